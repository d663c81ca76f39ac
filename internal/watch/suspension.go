package watch

import (
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/sys"
)

// suspension follows whether a process is kept from running. The time in which it could not run is no wait.
type suspension struct {
	stopped bool
	// tracedSince is zero unless a tracer had stopped it at the last look.
	tracedSince         time.Time
	lastTick, continued time.Time
}

// shortestTracedStop tells a debugger from the taking of stacks, which stops a thread too, but only for a moment.
const shortestTracedStop = time.Second

// follow shortens the ages in news.Calls to the time since the process was continued. It reports whether it has just been stopped or continued.
func (s *suspension) follow(news *drain.News) (changed bool) {
	limit := news.Config.Hang
	if news.Occasion == drain.Tick {
		changed = limit > 0 && !s.lastTick.IsZero() && hasMissedTicks(news, s.lastTick)
		s.lastTick = news.Time
	}
	waitsLong := slices.ContainsFunc(news.Calls, func(c drain.Call) bool { return c.Age >= limit/2 })
	if news.Proc != "" && (news.Occasion == drain.Dump || news.Occasion == drain.Tick && (waitsLong || s.stopped || !s.tracedSince.IsZero())) {
		state := sys.ReadStat(news.Proc).Field(sys.StatState)
		if state != "t" {
			s.tracedSince = time.Time{}
		} else if s.tracedSince.IsZero() {
			s.tracedSince = news.Time
		}
		stopped := state == "T" || state == "t" && (s.stopped || news.Time.Sub(s.tracedSince) >= shortestTracedStop)
		changed, s.stopped = changed || stopped != s.stopped, stopped
	}
	if changed && !s.stopped {
		s.continued = news.Time
	}
	if !s.continued.IsZero() {
		news.Calls = slices.Clone(news.Calls) // other observers have the same
		for i := range news.Calls {
			news.Calls[i].Age = min(news.Calls[i].Age, max(news.Time.Sub(s.continued), 0))
		}
	}
	return changed
}

// hasMissedTicks is how the agent learns that a batch system has suspended it too.
func hasMissedTicks(news *drain.News, lastTick time.Time) bool {
	const longestGap = 4 * time.Second // more than a drain takes for a turn, unless an output stands still
	return news.Time.Sub(lastTick) > max(news.Config.Hang/2, longestGap)
}
