//go:build linux

package drain

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// calls is what the drain has told of the threads' MPI calls.
type calls struct {
	told  []threadCall // and not yet taken back
	ended bool
}

// threadCall is a thread's current call or, if it is outside MPI, its last.
type threadCall struct {
	record.Event
	state string
	since uint64 // tick
	age   time.Duration
	hung  bool
}

func (c *threadCall) same(other threadCall) bool {
	return c.Thread == other.Thread && c.since == other.since && c.state == other.state
}

// pollGap is the longest pause between two polls of a thread that is still polling.
const pollGap = 2 * time.Second

// readCalls returns the threads that are in a call, or else the one that left
// MPI last. After MPI_Finalize there is none.
func (d *Drain) readCalls(at time.Time) (inside []threadCall) {
	var last threadCall
	now := d.converter.Time(sys.Tick(d.clock)) - int64(time.Since(at))
	age := func(tick uint64) time.Duration { return time.Duration(max(now-d.converter.Time(tick), 0)) }
	for _, ring := range d.rings {
		slot, ok := ring.Call(atomic.LoadUint32(&d.control.Image))
		if slot.Finalized {
			return nil
		}
		site := d.sites.ByID(slot.Site)
		values := value.AppendNumber(slices.Clone(slot.Values[:min(int(slot.Bytes), len(slot.Values))]), 0)
		if !ok || site == nil || !site.Timed || values.Measure(site.ValueKinds) != len(values) {
			continue
		}
		c := threadCall{Event: record.Event{Time: at.UnixNano(), Site: site, Values: values, Thread: cmp.Or(slot.Thread, int32(d.journal.ID.PID))}}
		switch {
		case slot.PollingSince != 0 && (slot.Began != 0 || age(slot.Ended) < pollGap):
			c.state, c.since = record.Polling, slot.PollingSince
		case slot.Began != 0:
			c.state, c.since = record.Blocked, slot.Began
		default:
			c.state, c.since = record.Outside, slot.Ended
		}
		if c.age = age(c.since); c.state != record.Outside {
			inside = append(inside, c)
		} else if c.since > last.since {
			last = c
		}
	}
	if len(inside) == 0 && last.Site != nil {
		return []threadCall{last}
	}
	return inside
}

func (d *Drain) tell(c threadCall) {
	var message string
	switch name, age := c.Site.Text, record.RoundAge(c.age); c.state {
	case record.Blocked:
		message = fmt.Sprintf("%s has not returned for %v", name, age)
	case record.Polling:
		message = fmt.Sprintf("%s has found nothing for %v", name, age)
	case record.Outside:
		message = fmt.Sprintf("no MPI call for %v; the last was %s", age, name)
	case record.Resumed:
		message = "going on after " + name
	}
	if c.Level = record.Info; c.hung && c.state != record.Outside {
		c.Level = record.Warn
	}
	fields := []record.Field{record.String(record.StateKey, c.state)}
	if c.state != record.Resumed {
		fields = append(fields, record.Int(record.WaitedKey, int64(c.age)))
	}
	if c.hung && c.state != record.Resumed {
		fields = append(fields, record.Bool(record.HangKey, true))
	}
	d.pipeline.ReportCall(c.Event, message, fields...)
}

// watchCalls reports hangs, and takes back the reports that no longer hold.
func (d *Drain) watchCalls() {
	hang := d.pipeline.Config.Hang
	if hang == 0 && len(d.calls.told) == 0 || d.calls.ended {
		return
	}
	now := time.Now()
	current := d.readCalls(now)
	d.takeBack(current, now)
	for _, c := range current {
		if hang > 0 && c.age >= hang && !slices.ContainsFunc(d.calls.told, func(told threadCall) bool { return told.hung && c.same(told) }) {
			c.hung = true
			d.pipeline.Dump("hang")
			d.tellOnce(c)
		}
	}
}

func (d *Drain) takeBack(current []threadCall, now time.Time) {
	d.calls.told = slices.DeleteFunc(d.calls.told, func(told threadCall) bool {
		over := !slices.ContainsFunc(current, told.same)
		if over {
			told.state, told.Time = record.Resumed, now.UnixNano()
			d.tell(told)
		}
		return over
	})
}

func (d *Drain) tellOnce(c threadCall) {
	d.tell(c)
	if at := slices.IndexFunc(d.calls.told, c.same); at >= 0 {
		d.calls.told[at].hung = d.calls.told[at].hung || c.hung
	} else {
		d.calls.told = append(d.calls.told, c)
	}
}

// reportCalls says where each thread is.
func (d *Drain) reportCalls(at time.Time) {
	current := d.readCalls(at)
	d.takeBack(current, at)
	for _, c := range current {
		d.tellOnce(c)
	}
}

// reportLastCalls is for a process that ends, perhaps without MPI_Finalize.
func (d *Drain) reportLastCalls(at time.Time) {
	if !d.calls.ended && len(d.readCalls(at)) > 0 {
		d.pipeline.Dump("an end without MPI_Finalize")
	}
	if !d.calls.ended {
		d.reportCalls(at)
	}
	d.calls.ended = true
}

// idlePause is short enough to see a hang in time, and kernels, which cannot ring.
func (d *Drain) idlePause() time.Duration {
	if len(d.devices) > 0 {
		return sampleEvery
	}
	if hang := d.pipeline.Config.Hang; hang > 0 {
		return min(max(hang/4, sampleEvery), idlePoll)
	}
	return idlePoll
}
