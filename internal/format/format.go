// Package format turns events into lines of text or JSON.
package format

import (
	"time"

	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/printf"
)

// Encoder writes events in one format. It is not safe for concurrent use.
type Encoder interface {
	// Encode appends as many whole events as keep len(dst) within limit, and
	// returns how many that is.
	Encode(dst []byte, events []event.Event, limit int) ([]byte, int)
	// Reset makes what is encoded next readable without what came before.
	Reset()
}

// Line appends one event, with its newline.
type Line func(dst []byte, e *event.Event) []byte

// Encode implements Encoder.
func (line Line) Encode(dst []byte, events []event.Event, limit int) ([]byte, int) {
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
	secondStart int64
	prefix      [len("2006-01-02T15:04:05.")]byte
}

// appendSecond adds the time up to the decimal point, and returns the nanoseconds.
func (c *clockText) appendSecond(dst []byte, nanos int64) ([]byte, uint64) {
	if uint64(nanos-c.secondStart) >= 1e9 || c.prefix[0] == 0 {
		t := time.Unix(0, nanos).UTC()
		c.secondStart = nanos - int64(t.Nanosecond())
		t.AppendFormat(c.prefix[:0], "2006-01-02T15:04:05")
		c.prefix[len(c.prefix)-1] = '.'
	}
	return append(dst, c.prefix[:]...), uint64(nanos - c.secondStart)
}

func (c *clockText) appendMicros(dst []byte, nanos int64) []byte {
	dst, fraction := c.appendSecond(dst, nanos)
	return append(printf.AppendDigits(dst, fraction/1000, 6), 'Z')
}

func (c *clockText) appendNanos(dst []byte, nanos int64) []byte {
	dst, fraction := c.appendSecond(dst, nanos)
	return append(printf.AppendDigits(append(dst, '0'+byte(fraction/1e8)), fraction%1e8, 8), 'Z')
}

// lineHead is the text between an event's time and its message. Runs of
// events share it, so it is built only when one of its parts changes.
type lineHead struct {
	site    *event.Site
	process *event.Process
	thread  int32
	level   event.Level
	text    []byte
}

// stale reports whether text must be built anew for e, and if so empties it.
func (h *lineHead) stale(e *event.Event) bool {
	if h.site == e.Site && h.thread == e.Thread && h.level == e.Level && h.process == e.Process {
		return false
	}
	*h = lineHead{e.Site, e.Process, e.Thread, e.Level, h.text[:0]}
	return true
}

func rendered(site *event.Site) *event.Rendered {
	if r := site.Rendered.Load(); r != nil {
		return r
	}
	r := new(event.Rendered)
	renderText(site, r)
	renderJSON(site, r)
	site.Rendered.Store(r)
	return r
}
