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
	heads   [64]head

	// These are for repeat: where each value of the last line ends, how many lines to try next, and how many to wait before that.
	ends           [mostRepeatedSteps]int
	reach, rest    int
	loose          []loose
	number, copies []byte
}

// head caches a line up to its first value, for one site, origin and second. Only the second's fraction is missing.
type head struct {
	site       *record.Site
	process    *record.Process
	thread     int32
	level      record.Level
	second     int64
	recipe     *record.Recipe
	text       []byte
	fractionAt int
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

func (q *quick) setHead(h *head, e *record.Event) {
	o := &q.origins[(uint32(e.Thread)+uint32(e.Level)*11)%uint32(len(q.origins))]
	if o.process != e.Process || o.thread != e.Thread || o.level != e.Level {
		q.setOrigin(o, e)
	}
	recipe := &rendered(e.Site).Text
	if q.style == inQuotes {
		recipe = &rendered(e.Site).JSON
	}
	h.site, h.process, h.thread, h.level, h.second, h.recipe = e.Site, e.Process, e.Thread, e.Level, q.clock.second, recipe
	if h.text = h.text[:0]; len(recipe.Steps) == 0 {
		return
	}
	first := &recipe.Steps[0]
	h.text = slices.Grow(h.text, int(first.From+first.Bytes)+len(o.text)+3*block)
	out, constants := start(h.text), start(recipe.Constants)
	var at int
	if q.style == inMessage {
		h.fractionAt = put(out, put(out, 0, constants, recipe.Lead), unsafe.Pointer(&q.clock.block), secondBytes)
		at = put(out, h.fractionAt+6, start(o.text), len(o.text))
	} else {
		h.fractionAt = put(out, copy(h.text[:len(jsonStart)], jsonStart), unsafe.Pointer(&q.clock.block), secondBytes)
		at = put(out, put(out, h.fractionAt+9, start(o.text), o.middle), constants, recipe.Lead)
		at = put(out, at, start(o.text[o.middle:]), len(o.text)-o.middle)
	}
	h.text = h.text[:put(out, at, unsafe.Add(constants, first.From), int(first.Bytes))]
}

func (q *quick) Encode(dst []byte, events []record.Event, limit int) ([]byte, int) {
	for i := 0; i < len(events); i++ {
		e, before := &events[i], len(dst)
		nanos := q.clock.fraction(e.Time)
		h := &q.heads[(uint(uintptr(unsafe.Pointer(e.Site)))/64*5+uint(e.Thread))%uint(len(q.heads))]
		if h.site != e.Site || h.thread != e.Thread || h.second != q.clock.second || h.level != e.Level || h.process != e.Process {
			q.setHead(h, e)
		}
		// Escaping turns one byte into at most six.
		if room := h.recipe.Room + len(h.text) + 6*len(e.Values) + 4*block; cap(dst)-before < room {
			dst = slices.Grow(dst, room)
		}
		end := q.line(dst[:cap(dst)], before, e, h, nanos)
		if end > 0 {
			dst = dst[:end]
		} else {
			dst = q.plain(dst, e)
		}
		if len(dst) > limit {
			return dst[:before], i
		}
		if q.rest--; q.rest < 0 && end > 0 && i+1 < len(events) && events[i+1].Site == e.Site && len(h.recipe.Steps) <= mostRepeatedSteps {
			var repeated int
			dst, repeated = q.repeat(dst, before, h, events[i:], limit)
			i += repeated
		}
	}
	return dst, len(events)
}

func putWord(out unsafe.Pointer, at int, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(out, at))[:], word)
}

// microsWord and putNanos write a time's fraction, and the two bytes that follow it in text and in JSON.
func microsWord(micros uint32) uint64 { return printf.SixDigits(micros) | 'Z'<<48 | ']'<<56 }

func putNanos(out unsafe.Pointer, at int, nanos uint32) {
	putWord(out, at, printf.SixDigits(nanos/1e6)>>24)
	putWord(out, at+3, printf.SixDigits(nanos%1e6)|'Z'<<48|'"'<<56)
}

// maxQuickBytes leaves long records to the plain encoder, which knows how to cut an overlong message.
const maxQuickBytes = 64 << 10

// line writes e at buffer[at], and returns its end, or 0 if it cannot.
func (q *quick) line(buffer []byte, at int, e *record.Event, h *head, nanos uint32) int {
	steps := h.recipe.Steps
	if len(steps) == 0 || len(e.Values) > maxQuickBytes {
		return 0
	}
	out, constants, values, fractionAt := start(buffer), start(h.recipe.Constants), e.Values, at+h.fractionAt
	at = put(out, at, start(h.text), len(h.text))
	if q.style == inMessage {
		putWord(out, fractionAt, microsWord(nanos/1000))
	} else {
		putNanos(out, fractionAt, nanos)
	}
	for i := range steps {
		step := &steps[i]
		if i > 0 {
			at = put(out, at, unsafe.Add(constants, step.From), int(step.Bytes))
		}
		switch step.Op {
		case opInt32, opInt64:
			n := int64(binary.LittleEndian.Uint64(values))
			if values = values[8:]; step.Op == opInt32 {
				n = int64(int32(n))
			}
			if uint64(n) < 1e8 {
				digits, count := printf.WithoutZeros(printf.EightDigits(uint32(n)))
				putWord(out, at, digits)
				at += count
			} else {
				at = len(printf.AppendInt(buffer[:at], n))
			}
		case opFixed:
			floatBits := binary.LittleEndian.Uint64(values)
			values = values[8:]
			if millionths, ok := printf.Millionths(floatBits); ok && millionths < 1e7 {
				putWord(out, at, printf.FixedWord(millionths))
				at += 8
			} else {
				at = len(printf.AppendFixed(buffer[:at], floatBits))
			}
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
		q.ends[uint(i)%mostRepeatedSteps] = at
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
		dst = printf.AppendNumber(dst, kind, values.Number(), `"`)
	default:
		dst = printf.AppendNumber(dst, kind, values.Number(), "")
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
