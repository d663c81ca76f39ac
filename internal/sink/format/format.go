// Package format turns events into lines of text or JSON.
package format

import (
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
)

// Encoder writes events in one format. It is not safe for concurrent use.
type Encoder interface {
	// Encode appends whole events while len(dst) stays within limit, and returns
	// how many. That is 0 only if the first does not fit.
	Encode(dst []byte, events []record.Event, limit int) ([]byte, int)
	// Reset makes what is encoded next readable without what came before.
	Reset()
}

// Line appends one event, with its newline.
type Line func(dst []byte, e *record.Event) []byte

// Encode implements Encoder.
func (line Line) Encode(dst []byte, events []record.Event, limit int) ([]byte, int) {
	for i := range events {
		before := len(dst)
		if dst = line(dst, &events[i]); len(dst) > limit {
			return dst[:before], i
		}
	}
	return dst, len(events)
}

// Reset implements Encoder: lines stand alone.
func (Line) Reset() {}

// clockText formats times in UTC, and keeps the part that changes once a second.
type clockText struct {
	second int64 // start of the cached second in nanoseconds, plus 1 so that 0 means unset
	block  [block]byte
}

const secondBytes = len("2006-01-02T15:04:05.")

// fraction updates block to the second that contains nanos, and returns the nanoseconds within that second.
func (c *clockText) fraction(nanos int64) uint32 {
	if uint64(nanos-c.second+1) >= 1e9 || c.second == 0 {
		c.set(nanos)
	}
	return uint32(nanos - c.second + 1)
}

func (c *clockText) set(nanos int64) {
	t := time.Unix(0, nanos).UTC()
	c.second = nanos - int64(t.Nanosecond()) + 1
	copy(c.block[:], t.Format("2006-01-02T15:04:05")+".")
}

func (c *clockText) appendMicros(dst []byte, nanos int64) []byte {
	micros := c.fraction(nanos) / 1000
	return append(printf.AppendSix(append(dst, c.block[:secondBytes]...), micros), 'Z')
}

func (c *clockText) appendNanos(dst []byte, nanos int64) []byte {
	fraction := c.fraction(nanos)
	return append(printf.AppendDigits(append(dst, c.block[:secondBytes]...), uint64(fraction), 9), 'Z')
}

// lineHead is the text between an event's time and its message. Runs of
// events share it, so it is built only when one of its parts changes.
type lineHead struct {
	site    *record.Site
	process *record.Process
	thread  int32
	level   record.Level
	text    []byte
}

// stale reports whether text must be built anew for e, and if so empties it.
func (h *lineHead) stale(e *record.Event) bool {
	if h.site == e.Site && h.thread == e.Thread && h.level == e.Level && h.process == e.Process {
		return false
	}
	*h = lineHead{e.Site, e.Process, e.Thread, e.Level, h.text[:0]}
	return true
}

func rendered(site *record.Site) *record.Rendered {
	if r := site.Rendered.Load(); r != nil {
		return r
	}
	return render(site)
}

func render(site *record.Site) *record.Rendered {
	r := new(record.Rendered)
	renderText(site, r)
	renderJSON(site, r)
	r.Text, r.JSON = textRecipe(site, r), jsonRecipe(site, r)
	site.Rendered.Store(r)
	return r
}
