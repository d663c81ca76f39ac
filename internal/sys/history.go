//go:build linux

package sys

import (
	"math"
	"sort"
)

// TickHistory converts ticks that are hours old, as those of the flight recorder can be.
// It keeps the moments at which the clock's rate has changed most, and interpolates between them.
// Its zero value is ready, and it may lie in shared memory.
type TickHistory struct {
	count   uint64
	moments [255]moment
}

type moment struct {
	tick uint64
	time int64
}

// recentMoments are never dropped, so that recent ticks get the times that their pass would have given them.
const recentMoments = 64

func (h *TickHistory) known() []moment { return h.moments[:min(h.count, uint64(len(h.moments)))] }

// Add notes the time of a tick that is newer than all before.
func (h *TickHistory) Add(tick uint64, time int64) {
	known := h.known()
	if len(known) == len(h.moments) {
		dropped, least := 1, math.Inf(1)
		for i := 1; i < len(known)-recentMoments; i++ {
			// Twice the area of the triangle with its neighbours: the error of leaving it out, times how long that lasts.
			a, b, c := known[i-1], known[i], known[i+1]
			if area := math.Abs(float64(b.time-a.time)*float64(int64(c.tick-b.tick)) - float64(c.time-b.time)*float64(int64(b.tick-a.tick))); area < least {
				dropped, least = i, area
			}
		}
		known = append(known[:dropped], known[dropped+1:]...)
	}
	h.moments[len(known)] = moment{tick, time}
	h.count = uint64(len(known) + 1)
}

// Time returns nanoseconds since 1970. It reports false for a tick that is not between two moments.
func (h *TickHistory) Time(tick uint64) (time int64, ok bool) {
	known := h.known()
	after := sort.Search(len(known), func(i int) bool { return known[i].tick > tick })
	if after == 0 || after == len(known) {
		return 0, false
	}
	a, b := known[after-1], known[after]
	return a.time + int64(float64(tick-a.tick)/float64(b.tick-a.tick)*float64(b.time-a.time)), true
}
