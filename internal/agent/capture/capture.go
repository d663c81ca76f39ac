//go:build linux

// Package capture turns what hpclog run has copied from a program's stdout and stderr into records.
package capture

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// Output is the captured streams of one process. It implements drain.Printed.
type Output struct {
	// Access is who may read the files that the streams go to.
	Access sys.Access

	streams []*relayed
	journal *journal.Journal
	// lender is set for a process below the one that hpclog run has started. It is the journal
	// of that one, whose lines belong in this process's dumps too: a script may not notice a failure.
	lender *journal.Journal
	source *drain.Source
	// progress tells a relay that waits for room that there is some.
	progress func()
	buffer   []byte
	// seeksCauses is not set for another process's streams.
	seeksCauses bool
	table       *cause.Table
	lastTime    int64 // that Take was given
	// leaving is set if the next drain would not know of a line that is begun.
	leaving bool
}

type relayed struct {
	*journal.Capture
	lines
	scan
	number int
	// stuck is set while the relay has not answered, as when nobody reads the stream.
	stuck bool
}

// relayPatience is how long a record waits for what the program printed before it.
const relayPatience = time.Second

// Open finds the streams of a journal's process, whose records go to source.
func (o *Output) Open(j *journal.Journal, origin *settings.Origin, source *drain.Source, progress func()) {
	o.journal, o.source, o.progress = j, source, progress
	if path := origin.Captured; path != "" && journal.IdentityOf(path) != j.ID {
		var err error
		if j, err = journal.Open(path); err != nil {
			return
		}
		o.lender = j
		// Around a launcher, hpclog run captures the words of all ranks.
		if above, err := j.Origin(); err != nil || above.Job.Launcher != origin.Job.Launcher || above.Job.Rank != origin.Job.Rank {
			return
		}
	}
	o.seeksCauses = o.lender == nil && origin.SeeksCauses()
	for number, channel := range settings.CaptureChannels {
		if memory := j.MapCapture(number); memory != nil {
			if !origin.SeeksCauses() && o.lender == nil {
				atomic.StoreUint32(&memory.Watched, 0)
			}
			o.streams = append(o.streams, &relayed{Capture: memory, lines: lines{channel: channel}, number: number})
			if memory.Access().HidesText() {
				o.Access = o.Access.And(memory.Access())
			}
		}
	}
}

// Close lets go of another process's journal.
func (o *Output) Close() {
	o.streams = nil
	if o.lender != nil {
		o.lender.Close()
	}
}

// SetModes tells the relays whether outputs want every line.
func (o *Output) SetModes(modes [3]settings.Capture) {
	for _, stream := range o.streams {
		var written uint32
		if modes[stream.number] == settings.Written {
			written = 1
		}
		if o.lender == nil {
			atomic.StoreUint32(&stream.Written, written)
		}
	}
}

func (c *relayed) isWritten() bool { return atomic.LoadUint32(&c.Written) != 0 }

// CatchUp returns once all that the program has printed is captured, and has reached the launcher.
func (o *Output) CatchUp() {
	for _, stream := range o.streams {
		if !o.journal.ID.Visible() || stream.stuck && atomic.LoadUint32(&stream.Done) != atomic.LoadUint32(&stream.Asked) {
			continue
		}
		// A relay that waits for room needs a pass, and this is in one.
		for began := time.Now(); ; {
			stream.stuck = !stream.AwaitRelay(relayPatience / 50)
			if !stream.stuck || time.Since(began) > relayPatience {
				break
			}
			o.Take(o.lastTime)
		}
	}
}

// HandOver comes before the last pass, if another drain goes on.
func (o *Output) HandOver() {
	o.CatchUp()
	o.leaving = true
	o.Conclude()
}

func (o *Output) isLast() bool { return o.source.Final || o.leaving }

func (o *Output) readLines(stream *relayed) journal.Captured {
	copied := stream.Copy(o.room())
	stream.describe(o.source.Pipeline.Process, o.source.Pipeline.Origin().Secrets, atomic.LoadUint32(&stream.Shared) != 0)
	if copied.Overwritten {
		stream.skipToNextLine()
	}
	for time, piece := range copied.Chunks {
		stream.add(time, piece)
	}
	return copied
}

// Take writes the new lines of the streams that outputs want. They
// all get the time that is given, which keeps the outputs in order.
func (o *Output) Take(time int64) (fullest float64) {
	o.lastTime = time
	for _, stream := range o.streams {
		if o.lender != nil || !stream.isWritten() || stream.Waiting() == 0 && !o.isLast() {
			continue
		}
		fullest = max(fullest, float64(stream.Waiting())/journal.CaptureBytes)
		copied := o.readLines(stream)
		if o.isLast() && !stream.stuck {
			stream.endLine()
		}
		for i := range stream.events {
			stream.events[i].Time = time
		}
		if len(stream.events) > 0 {
			o.source.Reopen()
			o.source.Deliver()
			stream.forget(o.source.Pipeline.Store(stream.events))
		}
		if lost := atomic.SwapUint64(&stream.Lost, 0); lost > 0 {
			o.source.Pipeline.ReportLoss(int64(lost), "of "+stream.channel+" dropped: the drain did not keep up")
		}
		if !o.source.Pipeline.Unsaved() {
			stream.Release(copied)
		}
		o.progress()
	}
	o.scanAll(o.isLast())
	return fullest
}

// HasRecorded reports whether a stream that no output takes has new lines.
func (o *Output) HasRecorded() bool {
	return slices.ContainsFunc(o.streams, func(c *relayed) bool { return !c.isWritten() && c.Waiting() > 0 })
}

// Recorded returns the lines that no output has had, with a last one that lacks its newline.
// The relay may read a line after the program has logged its next record, so none is left for later.
func (o *Output) Recorded(until int64) (flights []drain.Flight) {
	if len(o.streams) == 0 {
		return nil
	}
	unlock := cmp.Or(o.lender, o.journal).LockCaptures(relayPatience)
	for _, stream := range o.streams {
		f := drain.Flight{Done: func(bool) {}}
		if !stream.isWritten() {
			stream.stuck = stream.stuck || !stream.AwaitRelay(relayPatience/10)
			copied := o.readLines(stream)
			f.Done = func(written bool) {
				if written {
					stream.Release(copied)
				}
			}
		}
		stream.endLine()
		f.Events = stream.events
		stream.forget(true)
		for i := range f.Events {
			f.Events[i].Time = min(max(f.Events[i].Time, o.source.Pipeline.Origin().Since.UnixNano()), until)
		}
		flights = append(flights, f)
	}
	return append(flights, drain.Flight{Done: func(bool) { unlock() }})
}

// LastText returns the end of each stream.
func (o *Output) LastText() (text string) {
	for _, stream := range o.streams {
		text += stream.LastText(8<<10) + "\n"
	}
	return text
}

// ReportFailedWrites is for what a relay could not pass on. The program has taken those writes for a success.
func (o *Output) ReportFailedWrites() {
	for _, stream := range o.streams {
		if cause := atomic.LoadUint32(&stream.Error); cause != 0 && o.lender == nil {
			message := fmt.Sprintf("some of the program's %s could not be written: %v", stream.channel, syscall.Errno(cause))
			o.source.Pipeline.Store([]record.Event{o.source.Pipeline.Complete(record.New(record.OwnPlace(record.OwnChannel), record.Error, message))})
		}
	}
}
