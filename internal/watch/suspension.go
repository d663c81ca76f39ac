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
	// traced is set if a tracer had stopped it at the last look. Taking its stacks does that too, but only for a moment.
	traced              bool
	lastTick, continued time.Time
}

// follow shortens the ages in news.Calls to the time since the process was continued. It reports whether it has just been stopped or continued.
func (s *suspension) follow(news *drain.News) (changed bool) {
	limit := news.Config.Hang
	if news.Occasion == drain.Tick {
		changed = limit > 0 && !s.lastTick.IsZero() && hasMissedTicks(news, s.lastTick)
		s.lastTick = news.Time
	}
	waitsLong := slices.ContainsFunc(news.Calls, func(c drain.Call) bool { return c.Age >= limit/2 })
	if news.Proc != "" && (news.Occasion == drain.Dump || news.Occasion == drain.Tick && (waitsLong || s.stopped)) {
		state := sys.ReadStat(news.Proc).Field(sys.StatState)
		stopped := state == "T" || state == "t" && s.traced
		changed, s.stopped, s.traced = changed || stopped != s.stopped, stopped, state == "t"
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
