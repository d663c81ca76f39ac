//go:build linux

package sys

import (
	"math"
	"testing"
	"time"
)

func TestTimeStaysTrueOverDaysOfDriftAndAStep(t *testing.T) {
	at := Anchor{Tick: 1 << 50, Wall: 1.8e18, Monotonic: 1e12}
	c := NewTickConverter(at, at)
	const days, stepAt = 3, 100000
	for second := range days * 24 * 3600 {
		// The counter's rate wanders by 100 parts in a million.
		ticks := uint64(2.6e9 * (1 + 1e-4*math.Sin(float64(second)/5000)))
		midTick, midWall := at.Tick+ticks/2, at.Wall+5e8
		at = Anchor{Tick: at.Tick + ticks, Wall: at.Wall + 1e9, Monotonic: at.Monotonic + 1e9}
		if second == stepAt {
			at.Wall -= int64(time.Minute)
		}
		if c.Advance(at); math.Abs(float64(c.Time(midTick)-midWall)) > 10 {
			t.Fatalf("after %d s the error is %d ns", second, c.Time(midTick)-midWall)
		}
	}
}

func TestBothClocksFollowTheWallClock(t *testing.T) {
	for _, clock := range []uint32{ChooseClock(), ClockMonotonic} {
		first := NewAnchor(clock)
		c := NewTickConverter(first, first)
		time.Sleep(5 * time.Millisecond)
		before, tick, after := time.Now().UnixNano(), Tick(clock), time.Now().UnixNano()
		time.Sleep(5 * time.Millisecond)
		c.Advance(NewAnchor(clock))
		if got := c.Time(tick); got < before-1e6 || got > after+1e6 {
			t.Errorf("clock %d: %d is not between %d and %d", clock, got, before, after)
		}
	}
}

func TestHistoryConvertsTicksThatAreDaysOld(t *testing.T) {
	const seconds, stepAt = 3 * 24 * 3600, 100000
	var h TickHistory
	moments := []moment{{1 << 50, 1.8e18}}
	for second := range seconds {
		last := moments[second]
		h.Add(last.tick, last.time)
		// The counter's rate wanders by 1 part in a million, which adds up to 10 ms.
		next := moment{last.tick + uint64(2.6e9*(1+1e-6*math.Sin(float64(second)/5000))), last.time + 1e9}
		if second == stepAt {
			next.time -= int64(time.Minute)
		}
		moments = append(moments, next)
	}
	for second, m := range moments[:seconds-1] {
		limit := 500e3
		if second > seconds-recentMoments {
			limit = 1
		}
		if got, ok := h.Time(m.tick); !ok || math.Abs(float64(got-m.time)) > limit {
			t.Fatalf("at %d s the error is %d ns", second, got-m.time)
		}
	}
	if _, ok := h.Time(moments[seconds].tick); ok {
		t.Error("the history knows the future")
	}
}
