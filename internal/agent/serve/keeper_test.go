//go:build linux

package serve

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func updatesIn(t *testing.T, span time.Duration, during func(*Keeper)) (times []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		k := &Keeper{Period: time.Minute, Update: func() { times = append(times, time.Since(began)) }}
		k.Start(t.Context())
		for time.Since(began) < span {
			during(k)
			time.Sleep(time.Second)
		}
	})
	return times
}

func TestHealthyNodeIsSummarizedAtItsStartAndThenOnceAMinute(t *testing.T) {
	const s = time.Second
	if times := updatesIn(t, 200*s, func(*Keeper) {}); !slices.Equal(times, []time.Duration{2 * s, 62 * s, 122 * s, 182 * s}) {
		t.Error(times)
	}
}

func TestFindingsWithoutEndCostNoMore(t *testing.T) {
	times := updatesIn(t, time.Hour, (*Keeper).Soon)
	if last := len(times) - 1; times[1] > 6*time.Second || times[last]-times[last-1] != time.Minute {
		t.Error(times)
	}
}

func TestStuckUpdateDoesNotHoldTheJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var done atomic.Bool
		k, began := &Keeper{Update: func() { time.Sleep(time.Hour); done.Store(true) }}, time.Now()
		if k.Now(); time.Since(began) != keeperPatience || done.Load() {
			t.Error(time.Since(began))
		}
		time.Sleep(time.Hour)
	})
}
