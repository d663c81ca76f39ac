//go:build linux

package usage

import (
	"testing"
	"time"
)

func TestYoungIdleJobGetsALookAboutEachSecond(t *testing.T) {
	const firstLook, cost = 5 * time.Millisecond, time.Millisecond
	// The ticks keep the clock's beat, wherever the job's start falls.
	for firstTick := 10 * time.Millisecond; firstTick <= time.Second; firstTick += 10 * time.Millisecond {
		looked := firstLook
		for tick := firstTick; tick < 3*time.Second; tick += time.Second {
			if gap := tick - looked; gap > 1250*time.Millisecond {
				t.Fatalf("with the first tick at %v, no look comes for %v after %v", firstTick, gap, looked)
			} else if gap >= restAfterLook(looked, cost) {
				looked = tick
			}
		}
	}
}

func TestOldJobRestsLongerIfLooksAreCostly(t *testing.T) {
	for cost, want := range map[time.Duration]time.Duration{time.Millisecond: 10 * time.Second, 10 * time.Millisecond: 40 * time.Second} {
		if got := restAfterLook(time.Hour, cost); got != want {
			t.Errorf("after a look of %v, it rests for %v, want %v", cost, got, want)
		}
	}
}
