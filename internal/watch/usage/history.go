//go:build linux

package usage

import (
	"strconv"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// A history has at most mostSteps, which is even: when they run out, pairs of them merge.
const mostSteps, firstStep = 128, 250 * time.Millisecond

// history is what the ranks of one launch have used of their node over time. It stays in memory until they dump or end,
// so a job that is well causes no writes.
type history struct {
	mutex sync.Mutex
	began time.Time
	// age is that of the newest sample.
	age, width time.Duration
	steps      []step
	// live has the last sample of each rank by its pid, and resident is the sum of their memory.
	live     map[int]*sample
	resident int64
}

// step has what was used in one stretch of time, and the most memory.
type step struct {
	cpu, read, written float64
	resident           int64
}

// sample is a rank's use from its start until a time.
type sample struct {
	time           time.Time
	total          totals
	resident, peak int64
	// hasDumped is set if the rank has dumped since the history was last written.
	hasDumped bool
}

func newHistory(began time.Time) *history {
	return &history{began: began, width: firstStep, live: map[int]*sample{}}
}

// join does nothing for a rank that an earlier observer has followed.
func (h *history) join(pid int, began time.Time) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.live[pid] == nil {
		h.live[pid] = &sample{time: began}
	}
}

// add spreads what a rank has used since its last sample evenly over that time, since the ranks are not looked at together.
func (h *history) add(pid int, next sample) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	last := h.live[pid]
	if last == nil {
		return
	}
	from := max(last.time.Sub(h.began), 0)
	to := max(next.time.Sub(h.began), from+1) // an end is dated before the look that follows it
	h.reach(to)
	next.total.raise(last.total)
	more := next.total.plus(last.total, -1)
	for at := from / h.width; at*h.width < to; at++ {
		s, share := &h.steps[at], float64(min(to, (at+1)*h.width)-max(from, at*h.width))/float64(to-from)
		s.cpu, s.read, s.written = s.cpu+share*float64(more.cpu), s.read+share*float64(more.read), s.written+share*float64(more.written)
	}
	h.resident += next.resident - last.resident
	now := &h.steps[(to-1)/h.width]
	now.resident = max(now.resident, h.resident)
	if next.peak > last.peak { // it has had that much at some time since the last look
		now.resident = max(now.resident, h.resident-next.resident+next.peak)
	}
	next.time, next.hasDumped, h.age = h.began.Add(to), last.hasDumped, max(h.age, to)
	*last = next
}

// reach makes steps up to an age.
func (h *history) reach(age time.Duration) {
	for time.Duration(len(h.steps))*h.width < age {
		if len(h.steps) == mostSteps {
			for at := range mostSteps / 2 {
				a, b := h.steps[2*at], h.steps[2*at+1]
				h.steps[at] = step{a.cpu + b.cpu, a.read + b.read, a.written + b.written, max(a.resident, b.resident)}
			}
			h.steps, h.width = h.steps[:mostSteps/2], 2*h.width
		}
		h.steps = append(h.steps, step{resident: h.resident})
	}
}

// report takes note of a rank's dump or end. Only the last of the node's ranks gets the history, so that it is written once.
func (h *history) report(pid int, hasEnded bool) []record.Field {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	own := h.live[pid]
	if own == nil {
		return nil
	}
	own.hasDumped = true
	if hasEnded {
		h.resident -= own.resident
		delete(h.live, pid)
	}
	// What follows a rank's last sample would lack that rank's share.
	lasted := h.age
	for _, s := range h.live {
		if !s.hasDumped {
			return nil
		}
		lasted = min(lasted, s.time.Sub(h.began))
	}
	for _, s := range h.live {
		s.hasDumped = false
	}
	return h.fields(lasted)
}

func (h *history) fields(lasted time.Duration) []record.Field {
	if lasted <= 0 {
		return nil
	}
	list := func(key string, of func(s step, seconds float64) float64) record.Field {
		var text []byte
		for at := time.Duration(0); at*h.width < lasted; at++ {
			seconds := min(h.width, h.age-at*h.width).Seconds()
			text = strconv.AppendFloat(append(text, ','), of(h.steps[at], seconds), 'f', 0, 64)
		}
		return record.String(key, string(text[1:]))
	}
	return []record.Field{
		record.String(record.NodeBeganKey, h.began.UTC().Format(time.RFC3339Nano)), record.Int(record.NodeDurationKey, int64(lasted)), record.Int(record.NodeStepKey, int64(h.width)),
		list(record.NodeCPUKey, func(s step, seconds float64) float64 { return s.cpu / 1e6 / seconds }),
		list(record.NodeResidentKey, func(s step, _ float64) float64 { return float64(s.resident) }),
		list(record.NodeReadKey, func(s step, seconds float64) float64 { return s.read / seconds }),
		list(record.NodeWrittenKey, func(s step, seconds float64) float64 { return s.written / seconds }),
	}
}
