package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// clocks finds how far each host's clock is ahead. No rank leaves a barrier
// before all have entered it, which bounds the difference of two clocks.
type clocks struct {
	pairs   map[[2]*host]bounds // bounds of the second host's clock minus the first's
	offsets map[*host]bounds
}

type bounds struct{ low, high int64 }

// estimate returns the middle of the bounds, or 0 if they allow that the clocks agree.
func (b bounds) estimate() int64 {
	if b.low <= 0 && b.high >= 0 {
		return 0
	}
	return b.low + (b.high-b.low)/2
}

func (c *clocks) learn(arrivals []arrival) {
	if !slices.ContainsFunc(arrivals, func(a arrival) bool { return a.rank.host != arrivals[0].rank.host }) {
		return
	}
	type span struct{ lastIn, firstOut int64 }
	spans, lowest := map[*host]span{}, arrivals[0].rank
	for _, a := range arrivals {
		s, seen := spans[a.rank.host]
		if !seen {
			s = span{math.MinInt64, math.MaxInt64}
		}
		spans[a.rank.host] = span{max(s.lastIn, a.began), min(s.firstOut, cmp.Or(a.ended, math.MaxInt64))}
		if a.rank.number < lowest.number {
			lowest = a.rank
		}
	}
	if c.pairs == nil {
		c.pairs = map[[2]*host]bounds{}
	}
	base := spans[lowest.host]
	for h, s := range spans {
		if h == lowest.host || max(s.firstOut, base.firstOut) == math.MaxInt64 {
			continue
		}
		const textStep = 1000 // text logs have microseconds
		pair, b := [2]*host{lowest.host, h}, bounds{s.lastIn - base.firstOut - textStep, s.firstOut - base.lastIn + textStep}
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
func (c *clocks) settle(base *host) {
	type link struct {
		to *host
		bounds
	}
	links := map[*host][]link{}
	for _, pair := range slices.SortedFunc(maps.Keys(c.pairs), func(a, b [2]*host) int {
		return cmp.Or(cmp.Compare(a[0].name, b[0].name), cmp.Compare(a[1].name, b[1].name))
	}) {
		b := c.pairs[pair]
		links[pair[0]] = append(links[pair[0]], link{pair[1], b})
		links[pair[1]] = append(links[pair[1]], link{pair[0], bounds{-b.high, -b.low}})
	}
	c.offsets = map[*host]bounds{base: {}}
	for queue := []*host{base}; len(queue) > 0; queue = queue[1:] {
		from := c.offsets[queue[0]]
		for _, l := range links[queue[0]] {
			if _, known := c.offsets[l.to]; !known {
				c.offsets[l.to], queue = bounds{from.low + l.low, from.high + l.high}, append(queue, l.to)
			}
		}
	}
}

// correct gives a rank's time on the clock of the lowest rank's host.
func (r *Run) correct(k *rank, time int64) int64 { return time - r.clocks.offsets[k.host].estimate() }
