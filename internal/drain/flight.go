//go:build linux

package drain

import (
	"math"
	"slices"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// flights is what a source needs to read the threads' flight rings at a dump.
type flights struct {
	rings   []*journal.FlightRing
	history *sys.TickHistory // nil while the flight recorder has never been on
}

// noteTime comes at the end of each pass.
func (s *Source) noteTime(tick uint64) {
	if s.Pipeline.recorder != nil || len(s.flights.rings) > 0 {
		s.tickHistory().Add(tick, s.converter.Time(tick))
	}
}

func (s *Source) tickHistory() *sys.TickHistory {
	if s.flights.history == nil {
		s.flights.history = s.journal.TickHistory()
	}
	return s.flights.history
}

func (s *Source) timeOfOld(tick uint64) int64 {
	if time, ok := s.tickHistory().Time(tick); ok {
		return time
	}
	return s.converter.Time(tick)
}

// HasRecorded reports whether a flight ring or the captured output has what no dump has had.
func (s *Source) HasRecorded() bool {
	return s.printed.HasRecorded() || slices.ContainsFunc(s.flights.rings, func(ring *journal.FlightRing) bool { return !ring.Empty() })
}

// Recorded returns those records, up to a time.
func (s *Source) Recorded(until int64) []Flight {
	all := s.printed.Recorded(until)
	for _, ring := range s.flights.rings {
		if !ring.Empty() {
			all = append(all, s.readFlight(ring.Copy(), until))
		}
	}
	return all
}

func (s *Source) readFlight(copied *journal.Flight, until int64) Flight {
	f := Flight{overwritten: copied.Overwritten, damaged: copied.Damaged}
	birth, now, taken := s.journal.Table.Birth.Tick, sys.Tick(s.clock), 0
	var joined value.List
	hasLookedAhead := until != math.MaxInt64 // a record that ends a dump comes after all the changes that matter
	for _, raw := range copied.Records() {
		header, tick := record.ReadHeader(raw)
		possible := tick >= birth && (tick <= now || s.Final) // a recovery may come after a reboot
		e := record.Event{Time: s.timeOfOld(tick), Values: raw[record.HeaderBytes:]}
		if possible && e.Time > until {
			break
		}
		taken++
		if !possible || !s.decode(&e, header) {
			f.damaged = true
			continue
		}
		if e.Site.Timed {
			setDuration(&e, s.timeOfOld(beganTick(&e)))
		}
		if tick >= s.mergedTick && !hasLookedAhead {
			hasLookedAhead = true
			s.lookAhead()
		}
		joined = s.join(joined, &e, s.contexts.recall(e.Thread, tick))
		f.Events = append(f.Events, e)
	}
	f.Done = func(written bool) {
		if written {
			copied.Forget(taken)
		}
	}
	return f
}
