//go:build linux

package drain

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// pollGap is the longest pause between two polls of a thread that is still polling.
const pollGap = 2 * time.Second

// MPI returns News.MPI for that time. Each layer keeps each thread's
// current call in the header of the thread's ring.
func (s *Source) MPI(at time.Time) (state MPI) {
	var last Call
	var finalized, lastHasEnded bool
	now := s.converter.Time(sys.Tick(s.clock)) - int64(time.Since(at))
	age := func(tick uint64) time.Duration { return time.Duration(max(now-s.converter.Time(tick), 0)) }
	for _, ring := range s.rings {
		slot, ok := ring.Call(atomic.LoadUint32(&s.control.Image))
		finalized = finalized || slot.Finalized
		if slot.Started != 0 && slot.Ended > slot.Started {
			lasted := time.Duration(s.converter.Time(slot.Ended) - s.converter.Time(slot.Started))
			share := func(ticks uint64) time.Duration {
				return time.Duration(float64(lasted) * float64(ticks) / float64(slot.Ended-slot.Started))
			}
			state.WorldSize, state.Lasted, state.Waited, state.Polled = int(slot.WorldSize), lasted, share(slot.Waited), share(slot.Polled)
		}
		site := s.sites.ByID(slot.Site)
		values := value.AppendNumber(slices.Clone(slot.Values[:min(int(slot.Bytes), len(slot.Values))]), 0)
		if !ok || site == nil || site.Kind != record.KindCall || values.Measure(site.ValueKinds) != len(values) {
			continue
		}
		c := Call{Event: record.Event{Time: at.UnixNano(), Site: site, Values: values, Thread: cmp.Or(slot.Thread, int32(s.journal.ID.PID))}}
		c.Earlier = s.sites.ByID(slot.Earlier)
		switch {
		case slot.PollingSince != 0 && (slot.Began != 0 || age(slot.Ended) < pollGap):
			c.State, c.Since = record.Polling, slot.PollingSince
		case slot.Began != 0:
			c.State, c.Since = record.Blocked, slot.Began
		default:
			c.State, c.Since = record.Outside, slot.Ended
		}
		c.Age = age(c.Since)
		if c.State != record.Outside {
			state.Calls = append(state.Calls, c)
		} else if c.Since > last.Since && record.JoinsRanks(site.Channel) {
			last, lastHasEnded = c, slot.Thread == 0
		}
	}
	if last.Site != nil && (!lastHasEnded || !slices.ContainsFunc(state.Calls, Call.JoinsRanks)) {
		state.Calls = append(state.Calls, last)
	}
	if finalized {
		state.Calls = slices.DeleteFunc(state.Calls, func(c Call) bool { return c.Site.Channel == record.MPIChannel })
	}
	return state
}
