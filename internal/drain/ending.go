//go:build linux

package drain

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
)

// Stop ends the source of a process that lives on, for log.Close. The channels
// are those that the program has named.
func (s *Source) Stop(channels []string) {
	s.stop <- channels
	s.wake()
}

// reasonToLeave returns the source's last errand, or nil while it stays.
func (s *Source) reasonToLeave() func() {
	switch {
	case len(s.stop) > 0:
		return s.retire
	case s.host == nil:
		return nil
	case s.host.isGone():
		return func() {
			status := s.waitStatus()
			s.followTerms()
			if s.hasFailedAlone() {
				s.raiseAlarm("a failure")
			}
			s.finish(status)
			// Once hpclog run has ended, the batch system may kill the rest.
			s.awaitAlarm(s.drain.alarms.leave(s))
			s.remove()
		}
	case wantedByHost(s.journal):
		return s.handOver
	}
	return nil
}

// hasFailedAlone reports whether hpclog run is about to tell the launcher of a failure that is news to it.
func (s *Source) hasFailedAlone() bool {
	return atomic.LoadUint32(&s.control.WaitStatus) > 1 && atomic.LoadUint32(&s.control.Signalled) != journal.Marker
}

// lastPass writes out all that is logged so far, for a source that is leaving.
func (s *Source) lastPass() {
	s.checkGuards()
	asked := s.readChanges()
	s.pass()
	s.applyChanges(asked)
	s.pipeline.Flush()
}

// handOver leaves the journal to the host itself, which has called log.Start.
func (s *Source) handOver() {
	s.lastPass()
	s.reportLosses()
	s.pipeline.Suspend()
	for _, ring := range s.rings {
		ring.Release() // whatever observers are still doing, the next drain must not repeat these
	}
	s.journal.Table.Writing = 0
	s.detach()
	if onStandby := s.pipeline.options.OnStandby; onStandby != nil {
		onStandby()
	}
}

// retire ends the journal of a process that lives on. Native code that logs
// afterwards moves to a new journal.
func (s *Source) retire() {
	channels := <-s.stop
	atomic.StoreUint32(&s.journal.Table.Retired, 1)
	atomic.StoreUint32(&s.control.Attention, journal.AttentionAlways)
	s.journal.NextEpoch()
	if atomic.LoadUint32(&s.control.Writers) > 0 {
		// A native writer that missed the flag has published its record by the end
		// of this pause. One that saw the flag checks whether its record was taken.
		time.Sleep(time.Millisecond)
	}
	s.hostGone, s.rescan = true, true
	s.lastPass()
	s.end(channels, true)
	s.remove()
}

// finish empties the journal of a process that is gone. The status is nil if it is not known.
func (s *Source) finish(status *syscall.WaitStatus) {
	s.hostGone, s.rescan = true, true
	s.checkGuards()
	s.awaitRelays()
	s.pass()
	s.reportDevices()
	if t := s.journal.Table; t.Ended != 0 && (s.exited() || t.Postponed != 0) {
		s.pipeline.Suspend()
		s.pipeline.closeSinks()
		return
	}
	at := time.Now()
	if s.host != nil {
		at = s.host.goneAt
	}
	c := s.control
	death := &Death{
		Status: status, Exited: s.exited(), Supervised: atomic.LoadUint32(&c.Supervisor) != 0,
		Unloaded: atomic.LoadUint32(&c.FinalizedBy) == journal.FinalizedByUnload && atomic.LoadUint32(&c.Writers) == 0,
		// Without a status from hpclog run, that has died of the signal too.
		Signalled: atomic.LoadUint32(&c.Signalled) == journal.Marker || atomic.LoadUint32(&c.WaitStatus) == 0,
		Memory:    s.lastMemory(), Panic: s.readPanic(), Recovered: s.host == nil,
	}
	if status != nil && *status != 0 {
		death.Printed = s.lastPrinted()
	}
	s.reportFailedWrites()
	s.pipeline.death = death
	s.consult(Ending, at)
	s.end(nil, true, death.Fields()...)
}

func (s *Source) readPanic() string {
	file, err := s.journal.OpenFile(journal.PanicFile, os.O_RDONLY)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return string(text)
}

// end writes the closing reports and the end record. The channels are those
// that the journal does not know of.
func (s *Source) end(channels []string, last bool, fields ...record.Field) {
	for _, ring := range s.rings {
		if ring.Damaged() {
			s.pipeline.Notice(fmt.Sprintf("the program wrote over the cursor of ring %d: an unknown number of its records are lost", ring.Index))
		}
	}
	s.reportRemoval()
	s.reportLosses()
	if !s.summedUp {
		s.summedUp = true
		for site, held := range s.sites.All {
			if channels = append(channels, site.Channel); held > 0 {
				s.pipeline.Handle([]record.Event{s.pipeline.complete(record.HeldBack(site.Place, site.Level, int64(held)))})
			}
		}
		s.pipeline.Hint(channels)
	}
	s.pipeline.End(last, fields...)
	s.release()
	if !s.recovery().Unsaved() {
		s.journal.Table.Ended, s.journal.Table.Writing = 1, 0
	}
}

// reopen notes that records have come after the end record.
func (s *Source) reopen() {
	if t := s.journal.Table; t.Ended != 0 {
		t.Ended, t.Writing = 0, 1
	}
}

func (s *Source) remove() {
	s.journal.Remove()
	atomic.StoreUint32(&s.journal.Table.Finished, 1)
	s.detach()
}
