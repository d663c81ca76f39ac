package printf

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/hpclog/hpclog/internal/record/value"
)

// A composite value is one item, and compositeEnd. An item is the letter of a type and such a value, or begins with
// one of these. Programs have them compiled in, through hpclog_composite.hpp.
const (
	itemStreamed = 'S' // a string that is never quoted
	itemList     = '['
	itemSet      = '{'
	itemMap      = 'M' // its items are tuples
	itemTuple    = '('
	itemJoined   = 'J' // a separator, and then as a list
	itemDuration = 'D' // the numerator and denominator of its unit, and a number's item
	itemDump     = 'H' // the bytes for each line, and a string
	itemsEnd     = ')'
	compositeEnd = ';'
)

var brackets = map[byte]string{itemList: "[]", itemSet: "{}", itemMap: "{}", itemTuple: "()"}

// deepest is far more than programs nest, and keeps a damaged log from using up the stack.
const deepest = 64

// compositeReader formats as {fmt} does. It stops where the value is cut or damaged.
type compositeReader struct {
	rest    []byte
	limit   int // of the output
	stopped bool
	// last spares the elements of a range the parsing of their specification.
	last     conversion
	lastSpec string
}

func appendComposite(dst, packed []byte, spec string) []byte {
	r := compositeReader{rest: packed, limit: len(dst) + maxMessage}
	if !bytes.HasSuffix(packed, []byte{compositeEnd}) {
		r.rest = bytes.TrimSuffix(packed, []byte(value.CutMark))
	}
	dst = r.appendItem(dst, spec, false, 0)
	if r.stopped {
		dst = append(dst, value.CutMark...)
	}
	return dst
}

// take returns fewer bytes if there are no more.
func (r *compositeReader) take(count int) (taken []byte) {
	r.stopped = r.stopped || count > len(r.rest)
	count = min(count, len(r.rest))
	taken, r.rest = r.rest[:count], r.rest[count:]
	return taken
}

func (r *compositeReader) number(size int) uint64 {
	var word [8]byte
	copy(word[:], r.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *compositeReader) text() []byte { return r.take(int(min(r.number(4), 1<<30))) }

// appendItem writes strings and characters as literals if quoted is set.
func (r *compositeReader) appendItem(dst []byte, spec string, quoted bool, depth int) []byte {
	letter := byte(r.number(1))
	r.stopped = r.stopped || depth > deepest || len(dst) > r.limit
	switch {
	case r.stopped:
		return dst
	case letter == itemJoined:
		return r.appendItems(dst, string(r.text()), func(dst []byte) []byte { return r.appendItem(dst, spec, false, depth+1) })
	case letter == itemDuration:
		return r.appendDuration(dst, spec)
	case letter == itemDump:
		perLine := int(min(r.number(8), maxMessage))
		return appendDump(dst, r.text(), perLine, spec)
	case brackets[letter] != "":
		return r.appendBracketed(dst, letter, spec, depth)
	case letter == itemStreamed:
		letter, quoted = typeString, false
	}
	argument := r.scalar(letter)
	if r.stopped {
		return dst
	}
	if r.last.braces == nil || r.last.braces.argumentType != letter || r.lastSpec != spec {
		r.last, r.lastSpec = newReplacement(letter), spec
		(&braceParser{rest: spec}).specification(&r.last)
		r.last.width, r.last.precision = max(r.last.width, 0), max(r.last.precision, absent) // there are no arguments for these
	}
	c := r.last
	if quoted && (letter == typeString || letter == typeChar) {
		c.verb = '?'
	}
	return c.appendPadded(dst, &argument)
}

// scalar takes a value of that type.
func (r *compositeReader) scalar(letter byte) value.List {
	kind, known := kindOfType[letter]
	r.stopped = r.stopped || !known || letter == typeComposite
	start := r.rest
	if kind.IsText() {
		r.text()
	} else {
		r.take(8)
	}
	return start[:len(start)-len(r.rest)]
}

func (r *compositeReader) appendItems(dst []byte, separator string, appendOne func([]byte) []byte) []byte {
	for first := true; !r.stopped && !bytes.HasPrefix(r.rest, []byte{itemsEnd}); first = false {
		if !first {
			dst = append(dst, separator...)
		}
		dst = appendOne(dst)
	}
	r.take(1)
	return dst
}

// appendBracketed takes a specification such as ">20n:.2f": a width, n for no brackets, and that of the elements.
func (r *compositeReader) appendBracketed(dst []byte, letter byte, spec string, depth int) []byte {
	whole, p := newReplacement(typeString), braceParser{rest: spec}
	if !strings.HasPrefix(spec, ":") {
		p.fillAndAlign(whole.braces)
	}
	whole.width, _ = p.number()
	start, opening, closing := len(dst), brackets[letter][:1], brackets[letter][1:]
	if p.take("n") != 0 {
		opening, closing = "", ""
	}
	quoted := p.take(":") == 0
	appendOne := func(dst []byte) []byte { return r.appendItem(dst, p.rest, quoted, depth+1) }
	if letter == itemMap {
		appendOne = func(dst []byte) []byte {
			r.take(1) // the tuple's letter
			return r.appendItems(dst, ": ", func(dst []byte) []byte { return r.appendItem(dst, "", true, depth+1) })
		}
	}
	dst = r.appendItems(append(dst, opening...), ", ", appendOne)
	if !r.stopped {
		dst = append(dst, closing...)
	}
	return whole.realign(dst, start)
}

// realign gives the text from dst[start] on the conversion's width.
func (c *conversion) realign(dst []byte, start int) []byte {
	if c.width == 0 {
		return dst
	}
	return c.appendAlignedText(dst[:start], bytes.Clone(dst[start:]), 0)
}
