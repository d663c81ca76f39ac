package format

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

// quick writes the same bytes as Text or JSON in half the time. It follows a
// recipe for each site, and makes room for a whole line before it begins. A
// message that needs escapes is left to the plain encoder.
type quick struct {
	plain   Line
	style   style
	clock   clockText
	origins [64]origin
}

// origin caches the part of a line that depends on the process, thread and
// level. In JSON, the channel is inserted at text[middle].
type origin struct {
	process *record.Process
	thread  int32
	level   record.Level
	text    []byte
	middle  int
}

// QuickText returns an encoder for Text without colour.
func QuickText() Encoder { return &quick{plain: Text(false), style: inMessage} }

// QuickJSON returns an encoder for JSON.
func QuickJSON() Encoder { return &quick{plain: JSON(), style: inQuotes} }

func (*quick) Reset() {}

func (q *quick) setOrigin(o *origin, e *record.Event) {
	*o = origin{process: e.Process, thread: e.Thread, level: e.Level, text: append(o.text[:0], 'Z')}
	if q.style == inMessage {
		o.text = appendTextOrigin(o.text, e, false)
	} else {
		o.text = appendJSONLevel(o.text, e)
		o.middle = len(o.text)
		o.text = appendJSONOrigin(o.text, e)
	}
	o.text = slices.Grow(o.text, block)
}

// put copies bytes to out+at, and returns the offset after them. It copies
// whole blocks, so source and destination each need a spare block at their end.
func put(out unsafe.Pointer, at int, from unsafe.Pointer, bytes int) int {
	for i := 0; i < bytes; i += block { // copy in two halves, or the compiler would call memmove
		to, origin := (*[2][block / 2]byte)(unsafe.Add(out, at+i)), (*[2][block / 2]byte)(unsafe.Add(from, i))
		to[0] = origin[0]
		to[1] = origin[1]
	}
	return at + bytes
}

func start(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

func (q *quick) Encode(dst []byte, events []record.Event, limit int) ([]byte, int) {
	var site *record.Site
	var recipe *record.Recipe
	for i := range events {
		e, before := &events[i], len(dst)
		if e.Site != site {
			if site, recipe = e.Site, &rendered(e.Site).Text; q.style == inQuotes {
				recipe = &rendered(site).JSON
			}
		}
		o := &q.origins[(uint32(e.Thread)+uint32(e.Level)*11)%uint32(len(q.origins))]
		if o.process != e.Process || o.thread != e.Thread || o.level != e.Level {
			q.setOrigin(o, e)
		}
		// Escaping turns one byte into at most six.
		if room := recipe.Room + len(o.text) + 6*len(e.Values) + 4*block; cap(dst)-before < room {
			dst = slices.Grow(dst, room)
		}
		if end := q.line(dst[:cap(dst)], before, e, recipe, o); end > 0 {
			dst = dst[:end]
		} else {
			dst = q.plain(dst, e)
		}
		if len(dst) > limit {
			return dst[:before], i
		}
	}
	return dst, len(events)
}

// maxQuickBytes leaves long records to the plain encoder, which knows how to cut an overlong message.
const maxQuickBytes = 64 << 10

// line writes e at buffer[at], and returns its end, or 0 if it cannot.
func (q *quick) line(buffer []byte, at int, e *record.Event, recipe *record.Recipe, o *origin) int {
	if len(recipe.Steps) == 0 || len(e.Values) > maxQuickBytes {
		return 0
	}
	out, constants, values := start(buffer), start(recipe.Constants), e.Values
	nanos := q.clock.fraction(e.Time)
	if q.style == inMessage {
		at = put(out, at, constants, recipe.Lead)
		at = put(out, at, unsafe.Pointer(&q.clock.block), secondBytes)
		binary.LittleEndian.PutUint64(buffer[at:], printf.SixDigits(nanos/1000))
		at = put(out, at+6, start(o.text), len(o.text))
	} else {
		at += copy(buffer[at:at+len(jsonStart)], jsonStart)
		at = put(out, at, unsafe.Pointer(&q.clock.block), secondBytes)
		binary.LittleEndian.PutUint64(buffer[at:], printf.SixDigits(nanos/1e6)>>24)
		binary.LittleEndian.PutUint64(buffer[at+3:], printf.SixDigits(nanos%1e6))
		at = put(out, at+9, start(o.text), o.middle)
		at = put(out, at, constants, recipe.Lead)
		at = put(out, at, start(o.text[o.middle:]), len(o.text)-o.middle)
	}
	for i := range recipe.Steps {
		step := &recipe.Steps[i]
		at = put(out, at, unsafe.Add(constants, step.From), int(step.Bytes))
		switch step.Op {
		case opInt32, opInt64:
			n := int64(binary.LittleEndian.Uint64(values))
			if values = values[8:]; step.Op == opInt32 {
				n = int64(int32(n))
			}
			if uint64(n) < 1e8 {
				digits, count := printf.Digits(uint32(n))
				binary.LittleEndian.PutUint64(buffer[at:], digits)
				at += count
			} else {
				at = len(printf.AppendInt(buffer[:at], n))
			}
		case opFixed:
			at, values = len(printf.AppendFixed(buffer[:at], binary.LittleEndian.Uint64(values))), values[8:]
		case opString, opStringField:
			end := 4 + int(binary.LittleEndian.Uint32(values))
			text := []byte(values[4:end])
			if values = values[end:]; step.Op == opStringField && q.style == inMessage {
				at = len(appendTextString(buffer[:at], text))
			} else if step.Op == opStringField {
				at = len(appendQuoted(buffer[:at], text))
			} else if len(text) < 8 {
				for _, c := range text {
					if needsEscape[c]>>q.style&1 != 0 {
						return 0
					}
					*(*byte)(unsafe.Add(out, at)) = c
					at++
				}
			} else if at += copy(buffer[at:], text); cleanPrefix(text, q.style) < len(text) {
				return 0
			}
		case opConversion, opOtherField:
			if at, values = q.other(buffer[:at], e.Site, step, values); at == 0 {
				return 0
			}
		}
	}
	return at
}

func (q *quick) other(dst []byte, site *record.Site, step *record.Step, values value.List) (end int, rest value.List) {
	if step.Op == opConversion {
		text := site.Plan().AppendPiece(dst, int(step.Index), &values)
		if cleanPrefix(text[len(dst):], q.style) < len(text)-len(dst) {
			return 0, nil
		}
		return len(text), values
	}
	switch kind := site.Keys[step.Index].Kind; {
	case kind == value.JSON && q.style == inQuotes:
		dst = appendRawJSON(dst, values.Text())
	case kind == value.JSON:
		dst = appendTextJSON(dst, values.Text())
	case q.style == inQuotes:
		dst = appendNumber(dst, kind, values.Number(), `"`)
	default:
		dst = appendNumber(dst, kind, values.Number(), "")
	}
	return len(dst), values
}

// needsEscape has, for each byte, bit s set if style s cannot copy the byte unchecked.
var needsEscape = func() (table [256]uint8) {
	for c := range table {
		for _, s := range []style{inMessage, inQuotes} {
			table[c] |= uint8(1-cleanPrefix([]byte{byte(c)}, s)) << s
		}
	}
	return table
}()
