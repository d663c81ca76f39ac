package job

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// clocks finds how far each host's clock is ahead. No rank leaves a barrier
// before all have entered it, which bounds the difference of two clocks.
type clocks struct {
	pairs   map[[2]string]bounds // bounds of the second host's clock minus the first's
	offsets map[string]bounds
}

type bounds struct{ low, high int64 }

// estimate returns the middle of the bounds, or 0 if they allow that the clocks agree.
func (b bounds) estimate() int64 {
	if b.low <= 0 && b.high >= 0 {
		return 0
	}
	return b.low + (b.high-b.low)/2
}

func (c *clocks) learn(arrivals []Arrival) {
	if !slices.ContainsFunc(arrivals, func(a Arrival) bool { return a.Rank.Host != arrivals[0].Rank.Host }) {
		return
	}
	type span struct{ lastIn, firstOut int64 }
	spans, lowest := map[string]span{}, arrivals[0].Rank
	for _, a := range arrivals {
		s, seen := spans[a.Rank.Host]
		if !seen {
			s = span{math.MinInt64, math.MaxInt64}
		}
		spans[a.Rank.Host] = span{max(s.lastIn, a.Began), min(s.firstOut, cmp.Or(a.Ended, math.MaxInt64))}
		if a.Rank.Number < lowest.Number {
			lowest = a.Rank
		}
	}
	if c.pairs == nil {
		c.pairs = map[[2]string]bounds{}
	}
	base := spans[lowest.Host]
	for h, s := range spans {
		if h == lowest.Host || max(s.firstOut, base.firstOut) == math.MaxInt64 {
			continue
		}
		const textStep = 1000 // text logs have microseconds
		pair, b := [2]string{lowest.Host, h}, bounds{s.lastIn - base.firstOut - textStep, s.firstOut - base.lastIn + textStep}
		// Intersect with the earlier bounds. If the two do not overlap, the clocks
		// have drifted: keep the new ones, since the end of the job matters most.
		if earlier, known := c.pairs[pair]; known && max(b.low, earlier.low) <= min(b.high, earlier.high) {
			b = bounds{max(b.low, earlier.low), min(b.high, earlier.high)}
		}
		if b.low <= b.high {
			c.pairs[pair] = b
		}
	}
}

// settle computes each host's offset from base, by chaining the known pairs.
func (c *clocks) settle(base string) {
	type link struct {
		to string
		bounds
	}
	links := map[string][]link{}
	for _, pair := range slices.SortedFunc(maps.Keys(c.pairs), func(a, b [2]string) int {
		return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1]))
	}) {
		b := c.pairs[pair]
		links[pair[0]] = append(links[pair[0]], link{pair[1], b})
		links[pair[1]] = append(links[pair[1]], link{pair[0], bounds{-b.high, -b.low}})
	}
	c.offsets = map[string]bounds{base: {}}
	for queue := []string{base}; len(queue) > 0; queue = queue[1:] {
		from := c.offsets[queue[0]]
		for _, l := range links[queue[0]] {
			if _, known := c.offsets[l.to]; !known {
				c.offsets[l.to], queue = bounds{from.low + l.low, from.high + l.high}, append(queue, l.to)
			}
		}
	}
}

// Ahead returns how far a host's clock is ahead of that of the lowest rank's host, give or take margin.
// It reports false if no logged collective ties the two.
func (l *Launch) Ahead(host string) (offset, margin int64, known bool) {
	b, known := l.meetings.clocks.offsets[host]
	return b.estimate(), (b.high - b.low) / 2, known
}

// Correct returns a time of the rank's on the clock of the lowest rank's host.
func (k *Rank) Correct(time int64) int64 { return time - k.Ahead }

// Span returns the corrected times at which the launch began and had its last record.
func (l *Launch) Span() (from, to int64) {
	from, to = math.MaxInt64, math.MinInt64
	for _, k := range l.Ranks {
		first, last := k.Span()
		from, to = min(from, first), max(to, last)
	}
	return from, to
}

// Span is as for a launch.
func (k *Rank) Span() (from, to int64) {
	from, to = math.MaxInt64, math.MinInt64
	for _, p := range k.Processes {
		from, to = min(from, p.Began), max(to, p.Last)
	}
	return k.Correct(from), k.Correct(to)
}
