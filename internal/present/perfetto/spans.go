package perfetto

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/record"
)

// spanKey is what the two records of a span have in common. Their lines may differ.
type spanKey struct{ Channel, name string }

type span struct {
	spanKey
	began int64
	on    *track
	args  []record.Field
}

// followSpan handles a record that begins or ends a span, and reports whether e is one.
func (t *Trace) followSpan(r *rank, e *record.Event, on *track, time int64) bool {
	phase := e.Field(record.SpanKey).Text
	if phase != "begin" && phase != "end" {
		return false
	}
	kept := e.Clone()
	key, args := spanKey{e.Site.Channel, e.Message()}, slices.DeleteFunc(arguments(&kept), func(f record.Field) bool { return f.Key == record.SpanKey })
	if phase == "begin" {
		s := &span{key, time, on, args}
		r.spans[key], on.open = append(r.spans[key], s), append(on.open, s)
		return true
	}

	began := time - e.Field(record.DurationKey).Int()
	s := r.takeSpan(key, on, began, strings.HasSuffix(e.Site.File, ".go"))
	if s == nil { // the begin record is missing, as when the flight recorder has overwritten it
		s = &span{key, began, on, nil}
	}
	for _, field := range args {
		if !slices.ContainsFunc(s.args, func(f record.Field) bool { return f.Key == field.Key }) {
			s.args = append(s.args, field)
		}
	}
	at := slices.Index(s.on.open, s)
	nests := s.on == on && at == len(on.open)-1
	if at >= 0 {
		s.on.open = slices.Delete(s.on.open, at, at+1)
	}
	if nests {
		t.complete(s.Channel, present.Call{Name: s.name, Began: s.began, End: time}, on, s.args)
		return true
	}
	t.ids++
	id := fmt.Sprintf(`,"id2":{"local":"%#x"}`, t.ids)
	t.begin("b", s.Channel, s.name, s.on, s.began)
	t.end(id, s.args...)
	t.begin("e", s.Channel, s.name, s.on, time)
	t.end(id)
	return true
}

// takeSpan removes and returns the open span whose start is closest to began; a tie goes to the
// innermost. Spans of the same thread are preferred: slightly in Go, where a goroutine changes
// threads, and always in other languages, since a delay before a record can shift began.
func (r *rank) takeSpan(key spanKey, on *track, began int64, isGo bool) *span {
	open, best := r.spans[key], -1
	otherThread := int64(math.MaxInt64 / 2)
	if isGo {
		otherThread = 50 * blur
	}
	distance := func(s *span) int64 {
		d := max(s.began-began, began-s.began)
		if s.on != on {
			d += otherThread
		}
		return d / blur
	}
	for i, s := range open {
		if best < 0 || distance(s) <= distance(open[best]) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	s := open[best]
	if r.spans[key] = slices.Delete(open, best, best+1); len(open) == 1 {
		delete(r.spans, key)
	}
	return s
}
