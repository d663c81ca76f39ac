//go:build linux

package drain

import "time"

const (
	tickEvery = 100 * time.Millisecond
	tidyEvery = 900 * time.Millisecond // a little less than idlePoll, so that each idle pass does it
	// A node may have a hundred silent processes, whose folders need a look far less often.
	tidyWhenSilent = 10 * time.Second
)

// chores is the state of what a source does now and then, between passes.
type chores struct {
	ticked, tidied time.Time
	opened         bool
}

func (s *Source) doChores() {
	if s.hostGone { // the source is leaving, and a dead process does not hang
		return
	}
	now := time.Now()
	if now.Sub(s.chores.ticked) > tickEvery {
		s.chores.ticked = now
		s.pipeline.tick(now, s.readMPI)
		s.noteMemory(now)
	}
	silent := s.chores.tidied.Sub(s.lastRecord) > 4*tidyEvery && len(s.devices) == 0
	tidy := now.Sub(s.chores.tidied) > tidyEvery && (!silent || now.Sub(s.chores.tidied) > tidyWhenSilent)
	// A bad output shows now, not when the job has ended. A node file is taken at once, before another launch can.
	if !s.chores.opened && s.journal.Table.Ended == 0 && (tidy || s.pipeline.Config.SharesAFile()) {
		s.chores.opened = true
		s.pipeline.outputs().Open()
	}
	if !tidy {
		return
	}
	s.chores.tidied, s.rescan = now, true
	s.shrink()
	s.reportRemoval()
	s.reportDevices()
	for _, reader := range s.devices {
		reader.Rearm()
	}
	if s.pipeline.LossesDue() {
		s.reportLosses()
	}
}

// shrink gives back the memory of a burst that is over. It leaves the heap of a Go host alone.
func (s *Source) shrink() {
	if s.largestBatch < batchEvents/16 && cap(s.events) > batchEvents/8 && s.host != nil {
		s.events, s.values = nil, nil
		s.drain.freeMemorySoon()
	}
	s.largestBatch, s.packing.batch = 0, nil
}
