package sys

import (
	"math"
	"time"
)

// TickConverter maps ticks to wall-clock time by interpolating between the two newest anchors. The
// rate is measured anew for each pair, so times follow NTP and do not drift over a run of days.
type TickConverter struct {
	birth, last Anchor
	// from is the anchor before last, with its Wall recomputed as Monotonic plus offset.
	from         Anchor
	nanosPerTick float64
	lifetimeRate float64
	offset       int64 // wall minus monotonic
}

// stepNanos is the least change of the wall clock that counts as a step, not
// as noise in reading two clocks.
const stepNanos = 100_000

// NewTickConverter returns a converter that resumes at the anchor last. birth is the first anchor of all.
func NewTickConverter(birth, last Anchor) *TickConverter {
	return &TickConverter{birth: birth, last: last, offset: last.Wall - last.Monotonic, lifetimeRate: rate(birth, last)}
}

func rate(from, to Anchor) float64 {
	if to.Tick <= from.Tick || to.Monotonic <= from.Monotonic {
		return 0
	}
	return float64(to.Monotonic-from.Monotonic) / float64(to.Tick-from.Tick)
}

// Advance adds an anchor.
func (c *TickConverter) Advance(next Anchor) {
	// A step of the wall clock takes effect at the first anchor that shows it.
	if offset := c.last.Wall - c.last.Monotonic; max(offset-c.offset, c.offset-offset) > stepNanos {
		c.offset = offset
	}
	c.from = c.last
	c.from.Wall = c.last.Monotonic + c.offset

	c.nanosPerTick = rate(c.last, next)
	known := c.last.Monotonic-c.birth.Monotonic > int64(time.Millisecond)
	if c.nanosPerTick == 0 || known && math.Abs(c.nanosPerTick/c.lifetimeRate-1) > 0.05 {
		c.nanosPerTick = c.lifetimeRate // the machine was suspended or rebooted between the two anchors
	} else {
		c.lifetimeRate = rate(c.birth, next)
	}
	c.last = next
}

// Time returns nanoseconds since 1970.
func (c *TickConverter) Time(tick uint64) int64 {
	since, rate := int64(tick-c.from.Tick), c.nanosPerTick
	if since < 0 {
		rate = c.lifetimeRate
	}
	return c.from.Wall + int64(float64(since)*rate)
}

// Times is Time for each of many ticks, in place.
func (c *TickConverter) Times(ticks []uint64) {
	own := *c // so that no store can change it
	for i, tick := range ticks {
		ticks[i] = uint64(own.Time(tick))
	}
}
