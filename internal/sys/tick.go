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

// UntilBeat returns the time until the clock is next at a multiple of period. To wake
// an idle process costs far more than what it then does, so its timers share their beats.
func UntilBeat(period time.Duration) time.Duration { return period - time.Duration(Monotonic())%period }
