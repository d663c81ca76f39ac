//go:build linux

package drain

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
	"time"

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

// merger is what a source needs to turn rings into batches of events.
type merger struct {
	clock      uint32
	converter  *sys.TickConverter
	sites      *journal.Sites
	rings      []*journal.Reader
	ringsAdded uint32
	rescan     bool              // look for new rings, even if ringsAdded is the same
	waiting    []*journal.Reader // rings that have records for this pass
	passTime   int64             // no record that is written is newer
	mergedTick uint64            // all records before it are taken

	// Logged is when a pass last found more than changes of a context, which are no sign of progress.
	Logged  time.Time
	changes int // of contexts, in this pass

	contexts    *contexts // nil until a thread has one
	joinedSites map[[2]*record.Site]*record.Joined

	events       []record.Event
	values       []byte
	joined       value.List // the values of events with a context
	lastRun      int        // bytes
	largestBatch int        // since the last call of Tidy

	// urgent has the rings with a record that observers must see before it is released.
	urgent []*journal.Reader
	// withheld is set while some ring has room that is not released.
	withheld bool
	// announced is when writers last heard of a batch, and unannounced is set if there was one since.
	announced   time.Time
	unannounced bool
}

// Pass writes out all records that were logged before it began. It returns the
// fullest ring's share in use, which is 0 only if every ring was empty.
func (s *Source) Pass() (fullest float64) {
	// A pass takes no record that is newer than its start. A goroutine moves between
	// rings, so its earlier record might be in a ring that the pass has looked at already.
	anchor := sys.NewAnchor(s.clock)
	for sys.Monotonic() < anchor.Monotonic+visibleNanos {
		continue
	}
	if s.hasNewRings() {
		s.ringsAdded, s.rescan = atomic.LoadUint32(&s.control.RingsAdded), false
		s.rings = s.journal.OpenRings(s.rings, s.continued)
		s.flights.rings = s.journal.OpenFlightRings(s.flights.rings)
		s.openDevices()
	}
	waiting := s.waiting[:0]
	for _, ring := range s.rings {
		fullest = max(fullest, ring.Refresh())
		if ring.Peek() {
			waiting = insertByTick(waiting, ring)
		}
	}
	s.followDroppedContexts()
	s.converter.Advance(anchor)
	window := window{cutoff: anchor.Tick, now: sys.Tick(s.clock), birth: s.journal.Table.Birth.Tick, final: s.Final}
	var hasLogged bool
	if len(waiting) > 0 {
		records := s.waitingRecords()
		s.changes = 0
		s.Reopen()
		s.beginPacking(records)
		s.merge(waiting, &window)
		s.endPacking()
		hasLogged = records-s.waitingRecords() > s.changes
	}
	s.passTime, s.mergedTick = max(s.converter.Time(anchor.Tick), s.passTime), anchor.Tick
	beside := max(s.takeDevices(s.passTime), s.printed.Take(s.passTime))
	if hasLogged || beside > 0 {
		s.Logged = time.Now()
	}
	s.Deliver()
	if s.unannounced {
		s.unannounced = false
		s.Pipeline.options.Host.Progress()
	}
	s.journal.SaveAnchor(anchor)
	s.noteTime(anchor.Tick)
	s.waiting = waiting
	return max(fullest, beside)
}

func (s *Source) waitingRecords() (records int) {
	for _, ring := range s.rings {
		records += ring.Waiting()
	}
	return records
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

func (s *Source) merge(waiting []*journal.Reader, w *window) {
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
					stamp = w.cutoff // the tick is impossible, so a stray write has changed it
				}
			}
			if last := min(w.cutoff-1, next); !s.packRun(ring, w.birth, last) && !s.takeRun(ring, w.birth, last) {
				if ring.Level() >= record.Error { // the last words of kernels and of the program come before the error
					s.printed.CatchUp()
					s.takeDevices(s.converter.Time(stamp))
					s.printed.Take(s.converter.Time(stamp))
				}
				s.take(ring, stamp)
			}
			if len(s.events) == batchEvents || len(s.values)+len(s.joined) >= batchBytes {
				s.Deliver()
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

// beganTick returns a call's last value, and setDuration replaces that with the nanoseconds since.
func beganTick(e *record.Event) uint64 { return binary.LittleEndian.Uint64(e.Values[len(e.Values)-8:]) }

func setDuration(e *record.Event, began int64) {
	binary.LittleEndian.PutUint64(e.Values[len(e.Values)-8:], uint64(max(e.Time-began, 0)))
}

// takeRun takes a row of ordinary records with ticks from first to last. It stops
// before a record that needs take, and reports whether it took any.
func (s *Source) takeRun(ring *journal.Reader, first, last uint64) bool {
	// One large copy fetches the writer's cache lines far sooner than many small ones.
	// The size of the last run is the guess for how much to copy.
	s.events = slices.Grow(s.events, min(ring.Waiting(), batchEvents-len(s.events)))
	start, run := len(s.values), ring.Run()
	s.values = append(s.values, run[:min(len(run), max(min(2*s.lastRun+128, runBytes), ring.Bytes()))]...)
	var (
		rest          = s.values[start:]
		events, count = s.events[:min(batchEvents, len(s.events)+ring.Waiting())], len(s.events)
		site          *record.Site
		siteID        = ^uint32(0)
		process       = s.Pipeline.Process
		hasContexts   = s.contexts != nil
		changes       = 0
	)
	for ; count < len(events) && len(rest) >= record.HeaderBytes; count++ {
		header, stamp := record.ReadHeader(rest)
		bytes, level := header.Bytes(), header.Level()
		if id := header.Site(); id != siteID {
			site, siteID = s.sites.Known(id), id
			if site != nil && site.Repeats {
				break
			}
		}
		if site == nil || stamp < first || stamp > last || level >= record.Error || bytes < record.HeaderBytes || bytes > len(rest) {
			break
		}
		values := value.List(rest[record.HeaderBytes:bytes])
		size := values.MeasureGaps(site.Gaps)
		if uint(len(values)-size) >= 8 {
			break
		}
		e := &events[count]
		e.Time, e.Site, e.Process, e.Values, e.Thread, e.Level = s.converter.Time(stamp), site, process, values[:size], header.Thread(), level
		rest = rest[bytes:]
		if site.Timed {
			setDuration(e, s.converter.Time(beganTick(e)))
		}
		if hasContexts && !s.follow(e, stamp) {
			events, count, changes = events[:len(events)-1], count-1, changes+1
		}
	}
	s.lastRun = len(s.values) - start - len(rest)
	ring.Skip(s.lastRun, count-len(s.events)+changes)
	s.events, s.values = events[:count], s.values[:start+s.lastRun]
	return s.lastRun > 0
}

// decode completes an event whose Values are all that follows a record's header. It reports false if that is damaged.
func (s *Source) decode(e *record.Event, header record.Header) bool {
	e.Process, e.Thread, e.Level = s.Pipeline.Process, header.Thread(), header.Level()
	if id := header.Site(); id == record.SiteInline {
		e.Site = s.sites.Inline(&e.Values)
	} else {
		e.Site = s.sites.ByID(id)
	}
	size := -1
	if e.Site != nil && e.Level <= record.Fatal {
		size = e.Values.Measure(e.Site.ValueKinds)
	}
	if size < 0 || len(e.Values)-size >= 8 {
		return false
	}
	e.Values = e.Values[:size]
	return true
}

// take copies a record before it checks it: the host could change the original.
func (s *Source) take(ring *journal.Reader, tick uint64) {
	start := len(s.values)
	s.values = append(s.values, ring.Take()...)
	n := len(s.events)
	s.events = append(s.events, record.Event{Time: s.converter.Time(tick), Values: s.values[start:]})
	e := &s.events[n]
	if !s.decode(e, ring.Header) {
		ring.Lost++
		s.events = s.events[:n]
		return
	}
	if e.Site.Timed {
		setDuration(e, s.converter.Time(beganTick(e)))
	}
	if !s.follow(e, tick) {
		s.events = s.events[:n]
		return
	}
	if e.Level >= record.Error && s.Pipeline.observedKinds.Has(e.Site.Kind) && !slices.Contains(s.urgent, ring) {
		s.urgent = append(s.urgent, ring)
	}
}
