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

// consult asks the observers, and tells them of the threads' MPI calls.
func (s *Source) consult(occasion Occasion, at time.Time) {
	s.pipeline.consult(occasion, at, s.readCalls(at))
}

// readCalls returns News.Calls for that time. The MPI layer keeps each thread's
// current call in the header of the thread's ring.
func (s *Source) readCalls(at time.Time) (inside []Call) {
	var last Call
	now := s.converter.Time(sys.Tick(s.clock)) - int64(time.Since(at))
	age := func(tick uint64) time.Duration { return time.Duration(max(now-s.converter.Time(tick), 0)) }
	for _, ring := range s.rings {
		slot, ok := ring.Call(atomic.LoadUint32(&s.control.Image))
		if slot.Finalized {
			return nil
		}
		site := s.sites.ByID(slot.Site)
		values := value.AppendNumber(slices.Clone(slot.Values[:min(int(slot.Bytes), len(slot.Values))]), 0)
		if !ok || site == nil || !site.Timed || values.Measure(site.ValueKinds) != len(values) {
			continue
		}
		c := Call{Event: record.Event{Time: at.UnixNano(), Site: site, Values: values, Thread: cmp.Or(slot.Thread, int32(s.journal.ID.PID))}}
		switch {
		case slot.PollingSince != 0 && (slot.Began != 0 || age(slot.Ended) < pollGap):
			c.State, c.Since = record.Polling, slot.PollingSince
		case slot.Began != 0:
			c.State, c.Since = record.Blocked, slot.Began
		default:
			c.State, c.Since = record.Outside, slot.Ended
		}
		if c.Age = age(c.Since); c.State != record.Outside {
			inside = append(inside, c)
		} else if c.Since > last.Since {
			last = c
		}
	}
	if len(inside) == 0 && last.Site != nil {
		return []Call{last}
	}
	return inside
}
