//go:build linux

package drain

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// A batch is large enough to spread the cost of a write, and small enough to
// stay in the processor's cache.
const (
	batchEvents = 8192
	batchBytes  = 320 << 10
	runBytes    = 16 << 10
)

// visibleNanos is longer than a store takes to reach other cores.
const visibleNanos = 1000

// pass writes out all records that were logged before it began. It returns the
// fullest ring's share in use, which is 0 only if every ring was empty.
func (d *Drain) pass() (fullest float64) {
	// A goroutine moves between rings. Were a record newer than the cutoff
	// taken, an earlier one in a ring already looked at could be missed.
	anchor := sys.NewAnchor(d.clock)
	for sys.Monotonic() < anchor.Monotonic+visibleNanos {
		continue
	}
	if added := atomic.LoadUint32(&d.control.RingsAdded); added != d.ringsAdded || d.rescan {
		d.rings, d.ringsAdded, d.rescan = d.journal.OpenRings(d.rings, d.continued), added, false
		d.openDevices()
	}
	waiting := d.waiting[:0]
	for _, ring := range d.rings {
		fullest = max(fullest, ring.Refresh())
		if ring.Peek() {
			waiting = insertByTick(waiting, ring)
		}
	}
	d.converter.Advance(anchor)
	window := window{cutoff: anchor.Tick, now: sys.Tick(d.clock), birth: d.journal.Table.Birth.Tick, final: d.hostGone}
	if len(waiting) > 0 {
		d.reopen()
		d.merge(waiting, &window)
	}
	d.passTime = max(d.converter.Time(anchor.Tick), d.passTime)
	fullest = max(fullest, d.takeDevices(d.passTime))
	d.deliver()
	d.journal.SaveAnchor(anchor)
	d.waiting = waiting
	return fullest
}

// window says which ticks belong to a pass.
type window struct {
	birth, cutoff, now uint64
	final              bool // no writer is left, so nothing has to wait
}

// insertByTick keeps rings sorted with the oldest record last.
func insertByTick(rings []*journal.Reader, ring *journal.Reader) []*journal.Reader {
	rings = append(rings, ring)
	i := len(rings) - 1
	for ; i > 0 && rings[i-1].Tick < ring.Tick; i-- {
		rings[i] = rings[i-1]
	}
	rings[i] = ring
	return rings
}

func (d *Drain) merge(waiting []*journal.Reader, w *window) {
	for len(waiting) > 0 {
		ring := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		next := ^uint64(0)
		if len(waiting) > 0 {
			next = waiting[len(waiting)-1].Tick
		}
		for {
			stamp := ring.Tick
			if stamp >= w.cutoff || stamp < w.birth {
				if !w.final && stamp >= w.cutoff && stamp <= w.now {
					break // for the next pass
				}
				if !w.final || stamp < w.birth {
					stamp = w.cutoff // no clock gave that
				}
			}
			if len(d.devices) > 0 && ring.Level() >= record.Error {
				d.takeDevices(d.converter.Time(stamp)) // a kernel's last words come before the error that it caused
			}
			if !d.takeRun(ring, w.birth, min(w.cutoff-1, next)) {
				d.take(ring, d.converter.Time(stamp))
			}
			if len(d.events) == batchEvents || len(d.values) >= batchBytes {
				d.deliver()
			}
			if !ring.Peek() {
				break
			}
			if ring.Tick > next {
				waiting = insertByTick(waiting, ring)
				break
			}
		}
	}
}

// setDuration replaces the tick at which a call began.
func (d *Drain) setDuration(e *record.Event) {
	last := e.Values[len(e.Values)-8:]
	binary.LittleEndian.PutUint64(last, uint64(max(e.Time-d.converter.Time(binary.LittleEndian.Uint64(last)), 0)))
}

// takeRun is take for a row of ordinary records with ticks from first to last.
// It stops before any other, and reports whether it took one.
func (d *Drain) takeRun(ring *journal.Reader, first, last uint64) bool {
	// One large copy fetches the writer's cache lines far sooner than many small ones.
	// How much of it will be of use is guessed from the last run.
	d.events = slices.Grow(d.events, min(ring.Waiting(), batchEvents-len(d.events)))
	start, run := len(d.values), ring.Run()
	d.values = append(d.values, run[:min(len(run), 2*d.lastRun+128, runBytes)]...)
	var (
		rest          = d.values[start:]
		events, count = d.events[:min(batchEvents, len(d.events)+ring.Waiting())], len(d.events)
		site          *record.Site
		siteID        = ^uint32(0)
		process       = d.pipeline.Process
	)
	for ; count < len(events) && len(rest) >= journal.HeaderBytes; count++ {
		header, stamp := binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[8:])
		bytes, level := int(header&(1<<journal.LevelShift-1))*8, record.Level(header>>journal.LevelShift&7)
		if id := uint32(header>>journal.SiteShift) & journal.SitePadding; id != siteID {
			site, siteID = d.sites.Known(id), id
		}
		if site == nil || stamp < first || stamp > last || level >= record.Error || bytes < journal.HeaderBytes || bytes > len(rest) {
			break
		}
		values := value.List(rest[journal.HeaderBytes:bytes])
		size := values.MeasureGaps(site.Gaps)
		if uint(len(values)-size) >= 8 {
			break
		}
		e := &events[count]
		e.Time, e.Site, e.Process, e.Values, e.Thread, e.Level = d.converter.Time(stamp), site, process, values[:size], int32(header>>journal.ThreadShift), level
		if rest = rest[bytes:]; site.Timed {
			d.setDuration(e)
		}
	}
	d.lastRun = len(d.values) - start - len(rest)
	ring.Skip(d.lastRun, count-len(d.events))
	d.events, d.values = events[:count], d.values[:start+d.lastRun]
	return d.lastRun > 0
}

// take copies a record before it checks it: the host could change the original.
func (d *Drain) take(ring *journal.Reader, time int64) {
	start := len(d.values)
	d.values = append(d.values, ring.Take()...)
	n := len(d.events)
	d.events = append(d.events, record.Event{})
	e := &d.events[n]
	e.Time, e.Process, e.Values = time, d.pipeline.Process, d.values[start:]
	e.Thread, e.Level = ring.Thread(), ring.Level()
	if id := ring.Site(); id == record.SiteInline {
		e.Site = d.sites.Inline(&e.Values)
	} else {
		e.Site = d.sites.ByID(id)
	}
	size := -1
	if e.Site != nil && e.Level <= record.Fatal {
		size = e.Values.Measure(e.Site.ValueKinds)
	}
	if size < 0 || len(e.Values)-size >= 8 {
		ring.Lost++
		d.events = d.events[:n]
	} else if e.Values = e.Values[:size]; e.Site.Timed {
		d.setDuration(e)
	}
}

// deliver frees the rings' room only once the outputs have the batch, or the journal's backlog has.
func (d *Drain) deliver() {
	moved := len(d.events) > 0
	d.largestBatch = max(d.largestBatch, len(d.events))
	if d.pipeline.Handle(d.events) {
		d.events, d.values = nil, nil
	}
	d.events, d.values = d.events[:0], d.values[:0]
	if d.pipeline.Ledger.Used() {
		d.journal.Table.Allocations = 1
	}
	if !d.recovery.Unsaved() {
		for _, ring := range d.rings {
			ring.Release()
		}
	}
	if moved {
		d.progress()
	}
}
