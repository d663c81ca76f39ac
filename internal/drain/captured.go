//go:build linux

package drain

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// captured is what hpclog run has copied from the program's stdout and stderr.
type captured struct {
	streams []*capturedStream
	// lender is set for a process below the one that hpclog run has started. It is the journal
	// of that one, whose lines belong in this process's dumps too: a script may not notice a failure.
	lender *journal.Journal
	buffer []byte
	// access is who may read the files that the streams go to.
	access sys.Access
}

type capturedStream struct {
	*journal.Capture
	lines
	number int
	// stuck is set while the relay has not answered, as when nobody reads the stream.
	stuck bool
}

// relayPatience is how long a record waits for what the program printed before it.
const relayPatience = time.Second

func (s *Source) openCaptured(origin *settings.Origin) {
	j := s.journal
	if path := origin.Captured; path != "" && journal.IdentityOf(path) != j.ID {
		var err error
		if j, err = journal.Open(path); err != nil {
			return
		}
		s.captured.lender = j
		// Around a launcher, hpclog run captures the words of all ranks.
		if above, err := j.Origin(); err != nil || above.Job.Launcher != origin.Job.Launcher || above.Job.Rank != origin.Job.Rank {
			return
		}
	}
	for number, channel := range settings.CaptureChannels {
		if memory := j.MapCapture(number); memory != nil {
			s.captured.streams = append(s.captured.streams, &capturedStream{Capture: memory, lines: lines{channel: channel}, number: number})
			if memory.Access().HidesText() {
				s.captured.access = s.captured.access.And(memory.Access())
			}
		}
	}
}

func (c *captured) close() {
	if c.streams = nil; c.lender != nil {
		c.lender.Close()
	}
}

func (c *captured) setWritten(modes [3]settings.Capture) {
	for _, stream := range c.streams {
		var written uint32
		if modes[stream.number] == settings.Written {
			written = 1
		}
		if c.lender == nil {
			atomic.StoreUint32(&stream.Written, written)
		}
	}
}

func (c *capturedStream) isWritten() bool { return atomic.LoadUint32(&c.Written) != 0 }

// awaitRelays returns once all that the program has printed is captured, and has reached the launcher.
func (s *Source) awaitRelays() {
	for _, stream := range s.captured.streams {
		if !s.journal.ID.Visible() || stream.stuck && atomic.LoadUint32(&stream.Done) != atomic.LoadUint32(&stream.Asked) {
			continue
		}
		// A relay that waits for room needs a pass, and this is in one.
		for began := time.Now(); ; {
			if stream.stuck = !stream.AwaitRelay(relayPatience / 50); !stream.stuck || time.Since(began) > relayPatience {
				break
			}
			s.takeCaptured(s.passTime)
		}
	}
}

func (s *Source) readLines(stream *capturedStream) journal.Captured {
	if s.captured.buffer == nil {
		s.captured.buffer = make([]byte, 0, journal.CaptureBytes)
	}
	copied := stream.Copy(s.captured.buffer)
	stream.describe(s.pipeline.Process, s.pipeline.Origin().Secrets, atomic.LoadUint32(&stream.Shared) != 0)
	if copied.Overwritten {
		stream.skipToNextLine()
	}
	for time, piece := range copied.Chunks {
		stream.add(time, piece)
	}
	return copied
}

// takeCaptured writes the new lines of the streams that outputs want. They
// all get the time that is given, which keeps the outputs in order.
func (s *Source) takeCaptured(time int64) (fullest float64) {
	for _, stream := range s.captured.streams {
		if s.captured.lender != nil || !stream.isWritten() || stream.Waiting() == 0 && !s.hostGone {
			continue
		}
		fullest = max(fullest, float64(stream.Waiting())/journal.CaptureBytes)
		copied := s.readLines(stream)
		if s.hostGone && !stream.stuck {
			stream.endLine()
		}
		for i := range stream.events {
			stream.events[i].Time = time
		}
		if len(stream.events) > 0 {
			s.reopen()
			s.deliver()
			stream.forget(s.pipeline.outputs().Store(stream.events))
		}
		if lost := atomic.SwapUint64(&stream.Lost, 0); lost > 0 {
			s.reportLoss(int64(lost), "of "+stream.channel+" dropped: the drain did not keep up")
		}
		if !s.recovery().Unsaved() {
			stream.Release(copied)
		}
		s.progress() // the relay may be waiting for that room
	}
	return fullest
}

func (s *Source) hasCaptured() bool {
	return slices.ContainsFunc(s.captured.streams, func(c *capturedStream) bool { return !c.isWritten() && c.Waiting() > 0 })
}

// capturedFlights returns the lines that no output has had, with a last one that lacks its newline.
// The relay may read a line after the program has logged its next record, so none is left for later.
func (s *Source) capturedFlights(until int64) (flights []flight) {
	if len(s.captured.streams) == 0 {
		return nil
	}
	unlock := cmp.Or(s.captured.lender, s.journal).LockCaptures(relayPatience)
	for _, stream := range s.captured.streams {
		f := flight{done: func(bool) {}}
		if !stream.isWritten() {
			stream.stuck = stream.stuck || !stream.AwaitRelay(relayPatience/10)
			copied := s.readLines(stream)
			f.done = func(written bool) {
				if written {
					stream.Release(copied)
				}
			}
		}
		stream.endLine()
		f.events = stream.events
		stream.forget(true)
		for i := range f.events {
			f.events[i].Time = min(max(f.events[i].Time, s.pipeline.Origin().Since.UnixNano()), until)
		}
		flights = append(flights, f)
	}
	return append(flights, flight{done: func(bool) { unlock() }})
}

// lastPrinted returns the end of each stream.
func (s *Source) lastPrinted() (text string) {
	for _, stream := range s.captured.streams {
		text += stream.LastText(8<<10) + "\n"
	}
	return text
}

// reportFailedWrites is for what a relay could not pass on. The program has taken those writes for a success.
func (s *Source) reportFailedWrites() {
	for _, stream := range s.captured.streams {
		if cause := atomic.LoadUint32(&stream.Error); cause != 0 && s.captured.lender == nil {
			message := fmt.Sprintf("some of the program's %s could not be written: %v", stream.channel, syscall.Errno(cause))
			s.pipeline.outputs().Store([]record.Event{s.pipeline.complete(record.New(record.OwnPlace(record.OwnChannel), record.Error, message))})
		}
	}
}
