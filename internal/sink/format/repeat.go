package format

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

// A flood mostly comes from a statement in a loop, whose lines differ only in a few digits. This file copies the
// first such line, and then writes those digits over the copies, one value at a time. That takes a third of the
// time, since each loop is short. It stops at a line whose strings differ. Numbers whose width changes are put in last.

const (
	mostRepeatedSteps = 32
	// A try begins with fewestRepeats lines, and doubles while it succeeds. After a failure, restLines are written one by one.
	fewestRepeats, mostRepeats, restLines = 8, 128, 64
)

// repeats is the copies of a line.
type repeats struct {
	// events are those that have fitted the line so far.
	events []record.Event
	model  *record.Event
	// line is the model's, and the copies follow it.
	line []byte
}

// loose is a number whose width changes: its step, its place among the values, and the bytes that it has in the line.
type loose struct {
	step             *record.Step
	valueAt, at, end int
}

// repeat appends lines for some of the events after the first, whose line ends dst. It returns how many.
func (q *quick) repeat(dst []byte, from int, h *head, events []record.Event, limit int) ([]byte, int) {
	width, model := len(dst)-from, &events[0]
	wanted := min(max(q.reach, fewestRepeats), len(events)-1, (limit-len(dst))/width, maxQuickBytes/width)
	n := countAlike(model, events[1:][:wanted], h.second-1)
	dst = slices.Grow(dst, n*width+8)
	for done, all := width, dst[from:len(dst)+n*width]; done < len(all); done *= 2 {
		copy(all[done:], all[:done])
	}
	r := repeats{events[1:][:n], model, dst[from:]}
	r.putFractions(h.fractionAt, h.second-1, q.style)
	values, at := model.Values, len(h.text)
	q.loose = q.loose[:0]
	for i := range len(h.recipe.Steps) - 1 {
		step := &h.recipe.Steps[i]
		if i > 0 {
			at += int(step.Bytes)
		}
		valueAt, end := len(model.Values)-len(values), q.ends[i]-from
		if kind := model.Site.ValueKinds[i]; kind.IsText() {
			values.Text()
			r.keepEqual(valueAt, len(model.Values)-len(values))
		} else {
			values.Number()
			if !q.putNumbers(&r, step, valueAt, at, end) {
				q.loose = append(q.loose, loose{step, valueAt, at, end})
			}
		}
		at = end
	}
	if n = len(r.events); len(q.loose) == 0 {
		dst = dst[:len(dst)+n*width]
	} else {
		dst, n = q.appendLoosely(dst, &r, limit)
	}
	if q.reach = fewestRepeats; n == wanted {
		q.reach = min(2*n, mostRepeats)
	} else if n < fewestRepeats/2 {
		q.rest = restLines
	}
	return dst, n
}

// appendLoosely makes each line anew from its copy and its loose numbers. It returns how many that is.
func (q *quick) appendLoosely(dst []byte, r *repeats, limit int) ([]byte, int) {
	width := len(r.line)
	q.copies = append(q.copies[:0], r.line[width:width*(1+len(r.events))]...)
	for i := range r.events {
		e, line, before, done := &r.events[i], q.copies[i*width:][:width], len(dst), 0
		for _, l := range q.loose {
			dst = append(dst, line[done:l.at]...)
			with := q.appendNumber(dst, e.Site, l.step, e.Values[l.valueAt:])
			if len(with) == 0 {
				return dst[:before], i
			}
			dst, done = with, l.end
		}
		if dst = append(dst, line[done:]...); len(dst) > limit {
			return dst[:before], i
		}
	}
	return dst, len(r.events)
}

func countAlike(model *record.Event, events []record.Event, second int64) int {
	site, process, thread, level, bytes := model.Site, model.Process, model.Thread, model.Level, len(model.Values)
	for i := range events {
		if e := &events[i]; e.Site != site || e.Process != process || e.Thread != thread || e.Level != level || len(e.Values) != bytes || uint64(e.Time-second) >= 1e9 {
			return i
		}
	}
	return len(events)
}

// numberAt needs no check, since all events have as many bytes of values as the model.
func numberAt(e *record.Event, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(start(e.Values), at))[:])
}

// firstCopy returns the place in the first copy that matches a place in the line.
func (r *repeats) firstCopy(at int) unsafe.Pointer { return unsafe.Add(start(r.line), len(r.line)+at) }

func (r *repeats) putFractions(at int, second int64, s style) {
	out, width, events := r.firstCopy(at), len(r.line), r.events
	if s == inQuotes {
		for i := range events {
			putNanos(out, i*width, uint32(events[i].Time-second))
		}
		return
	}
	var word uint64
	for i, last := 0, uint32(math.MaxUint32); i < len(events); i++ {
		if micros := uint32(events[i].Time-second) / 1000; micros != last {
			word, last = microsWord(micros), micros
		}
		putWord(out, i*width, word)
	}
}

// keepEqual keeps the events that have the model's bytes of values there.
func (r *repeats) keepEqual(from, to int) {
	own := r.model.Values[from:to]
	if len(own) > 8 || to < 8 {
		if other := slices.IndexFunc(r.events, func(e record.Event) bool { return string(e.Values[from:to]) != string(own) }); other >= 0 {
			r.events = r.events[:other]
		}
		return
	}
	mask, wanted, events := ^uint64(0)<<(64-8*len(own)), numberAt(r.model, to-8), r.events
	for i := range events {
		if (numberAt(&events[i], to-8)^wanted)&mask != 0 {
			r.events = events[:i]
			return
		}
	}
}

// putNumbers writes the value at valueAt over the bytes of each copy from at up to end. It reports false if one has another width.
func (q *quick) putNumbers(r *repeats, step *record.Step, valueAt, at, end int) bool {
	done := 0
	if digits := end - at; (step.Op == opInt32 || step.Op == opInt64) && digits <= 8 {
		done = r.putIntegers(valueAt, at, digits)
	} else if step.Op == opFixed && digits == 8 {
		done = r.putFixed(valueAt, at)
	}
	copies, own := r.line[len(r.line):cap(r.line)], numberAt(r.model, valueAt)
	for i := done; i < len(r.events); i++ {
		if e := &r.events[i]; numberAt(e, valueAt) != own {
			if q.number = q.appendNumber(q.number[:0], e.Site, step, e.Values[valueAt:]); len(q.number) != end-at || at == end {
				return false
			}
			copy(copies[i*len(r.line)+at:], q.number)
		}
	}
	return true
}

// appendNumber returns nothing at all if the value needs an escape.
func (q *quick) appendNumber(dst []byte, site *record.Site, step *record.Step, values value.List) []byte {
	switch n := binary.LittleEndian.Uint64(values); step.Op {
	case opInt32:
		return printf.AppendInt(dst, int64(int32(n)))
	case opInt64:
		return printf.AppendInt(dst, int64(n))
	case opFixed:
		return printf.AppendFixed(dst, n)
	}
	dst = slices.Grow(dst, numberBytes)
	end, _ := q.other(dst, site, step, values)
	return dst[:end]
}

// putIntegers stops at the first that is negative, or has more or fewer digits.
func (r *repeats) putIntegers(valueAt, at, digits int) int {
	least := uint64(math.Pow10(digits - 1))
	span := 9 * least
	if digits == 1 {
		least, span = 0, 10
	}
	// A store of eight bytes also writes what follows the number, so that must be the same again.
	out, width, events, drop := r.firstCopy(at), len(r.line), r.events, uint(64-8*digits)&63
	var after [8]byte
	copy(after[digits:], r.line[at+digits:cap(r.line)])
	follows := binary.LittleEndian.Uint64(after[:])
	for i := range events {
		n := numberAt(&events[i], valueAt)
		if n-least >= span {
			return i
		}
		putWord(out, i*width, printf.EightDigits(uint32(n))>>drop|follows)
	}
	return len(events)
}

// putFixed stops at the first that has more than one digit before the point.
func (r *repeats) putFixed(valueAt, at int) int {
	out, width, events := r.firstCopy(at), len(r.line), r.events
	for i := range events {
		millionths, ok := printf.Millionths(numberAt(&events[i], valueAt))
		if !ok || millionths >= 1e7 {
			return i
		}
		putWord(out, i*width, printf.FixedWord(millionths))
	}
	return len(events)
}
