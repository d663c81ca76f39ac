//go:build linux

package sys

import (
	"math"
	"os"
	"strings"
	"time"
	_ "unsafe" // for linkname
)

// Monotonic returns CLOCK_MONOTONIC, as native writers read it.
//
//go:linkname Monotonic runtime.nanotime
func Monotonic() int64

// ChooseClock returns ClockCounter if the kernel itself keeps time by the processor's counter, which
// means that the counter is steady and equal on all cores. Otherwise it returns ClockMonotonic.
func ChooseClock() uint32 {
	source, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	if counterSource != "" && strings.TrimSpace(string(source)) == counterSource {
		return ClockCounter
	}
	return ClockMonotonic
}

// Tick reads the given clock.
func Tick(clock uint32) uint64 {
	if clock == ClockCounter {
		return Counter()
	}
	return uint64(Monotonic())
}

// NewAnchor reads all clocks at one moment. It keeps the quickest of a few
// tries, which is the least likely to have been interrupted.
func NewAnchor(clock uint32) (best Anchor) {
	shortest := uint64(math.MaxUint64)
	for range 3 {
		before := Tick(clock)
		monotonic, wall := Monotonic(), time.Now().UnixNano()
		if took := Tick(clock) - before; took < shortest {
			shortest, best = took, Anchor{Tick: before + took/2, Wall: wall, Monotonic: monotonic}
		}
	}
	return best
}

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

// UntilBeat returns the time until the clock is next at a multiple of period. To wake
// an idle process costs far more than what it then does, so its timers share their beats.
func UntilBeat(period time.Duration) time.Duration { return period - time.Duration(Monotonic())%period }
