// Package numbers finds the numbers in the text of records, and tells which of them are values of one quantity.
// It goes by the text, since that is all that every format of log has, and all that a printed line is.
package numbers

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/record/words"
)

// A shape has these bytes in place of what differs from record to record. A log's text has none of its own, since it escapes control characters.
const (
	numberMark = 1
	// digitsMark is for a date, an address, a version and the like.
	digitsMark = 2
)

// Hole is where a record's text has what its shape leaves out.
type Hole struct {
	From, To int
	kind     kind
}

type kind uint8

const (
	digits kind = iota
	integer
	fraction
	notFinite
	// tooWide is the stars that Fortran prints for a number that does not fit. They count as NaN.
	tooWide
)

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 || c == '_' }

// skip returns the first place from at on whose byte is not of a class.
func skip(text string, at int, class func(byte) bool) int {
	for at < len(text) && class(text[at]) {
		at++
	}
	return at
}

// byteAt returns a space for a place outside the text.
func byteAt(text string, at int) byte {
	if uint(at) >= uint(len(text)) {
		return ' '
	}
	return text[at]
}

func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// colourStart is how a record's text has the start of a terminal's colour code. The code ends with a letter.
const colourStart = `\u001b[`

// splitter cuts one text into a shape and holes.
type splitter struct {
	shape []byte
	holes []Hole
	text  string
	// fields is where the text's fields begin, or its length. afterColour is the end of the last colour code.
	fields, afterColour int
	// wordEnd is the next space or = after the last number in the fields.
	wordEnd int
}

// fieldsAt returns where a text's fields begin, after a tab, or its length. A tab after a newline only continues the message.
func fieldsAt(text string) int {
	for at := 0; ; {
		tab := strings.IndexByte(text[at:], '\t')
		if at += tab + 1; tab < 0 {
			return len(text)
		} else if byteAt(text, at-2) != '\n' {
			return at
		}
	}
}

// split appends to the shape, and replaces the holes.
func (s *splitter) split(body []byte) {
	text, copied := view(body), 0
	s.text, s.holes, s.fields, s.afterColour, s.wordEnd = text, s.holes[:0], fieldsAt(text), -1, 0
	odd, oddEnd := cause.NextOdd(body, 0)
	stars := nextStars(text, 0)
	for at := 0; ; {
		if odd < at {
			odd, oddEnd = cause.NextOdd(body, at)
		}
		if stars < at {
			stars = nextStars(text, at)
		}
		var h Hole
		switch digit := nextDigit(body, at); {
		case stars < min(odd, digit):
			h = Hole{stars, skip(text, stars, func(c byte) bool { return c == '*' }), tooWide}
		case odd < digit:
			h = Hole{odd, oddEnd + unitLength(text[oddEnd:], true), notFinite}
		case digit == len(text):
			s.shape = append(s.shape, text[copied:]...)
			return
		case s.continuesName(digit):
			at = s.skipName(digit)
			continue
		default:
			h = s.measure(digit, copied)
		}
		if at = h.To; h.From >= s.fields && s.isInKey(h) {
			continue
		} else if h.kind != digits && h.kind != tooWide && h.From > copied && s.isSign(h.From-1) {
			h.From--
		}
		mark := byte(numberMark)
		if h.kind == digits {
			mark = digitsMark
		}
		s.shape, s.holes, copied = append(append(s.shape, text[copied:h.From]...), mark), append(s.holes, h), h.To
	}
}

func nextStars(text string, from int) int {
	before, _, _ := strings.Cut(text[from:], "****")
	return from + len(before)
}

// continuesName reports whether a letter stands before a place, as in x1. The end of an escape is none.
func (s *splitter) continuesName(at int) bool {
	c := byteAt(s.text, at-1)
	return isLetter(c) && at != s.afterColour && (byteAt(s.text, at-2) != '\\' || c != 't' && c != 'r')
}

func (s *splitter) skipName(digit int) int {
	if start := digit - len(`\u`); start >= 0 && strings.HasPrefix(s.text[start:], colourStart) {
		s.afterColour = min(skip(s.text, start+len(colourStart), func(c byte) bool { return isDigit(c) || c == ';' })+1, len(s.text))
		return s.afterColour
	}
	return skip(s.text, digit, isDigit)
}

func (s *splitter) isInKey(h Hole) bool {
	if s.text[h.From-1] == '=' {
		return false
	}
	s.wordEnd = skip(s.text, max(h.To, s.wordEnd), func(c byte) bool { return c != ' ' && c != '=' })
	return byteAt(s.text, s.wordEnd) == '='
}

// isSign tells a sign from the dash in rank-3 or 0-7. In tight columns, a sign follows the last digit of a real at once.
func (s *splitter) isSign(at int) bool {
	if c := s.text[at]; c != '-' && c != '+' {
		return false
	} else if last := len(s.holes) - 1; last >= 0 && s.holes[last].To == at {
		return s.holes[last].kind >= fraction
	}
	return !s.continuesName(at) && !isDigit(byteAt(s.text, at-1))
}

// measure returns the hole that begins with a digit, or with a point before it. The text from free on is in no hole yet.
func (s *splitter) measure(from, free int) Hole {
	text := s.text
	end := skip(text, from, isDigit)
	if byteAt(text, from-1) == '=' && byteAt(text, end) == ' ' && from >= s.fields { // most fields are such
		return Hole{from, end, integer}
	}
	if point := from - 1; point >= free && text[point] == '.' && !s.continuesName(point) && !isDigit(byteAt(text, point-1)) && byteAt(text, point-1) != '.' {
		from = point
	}
	word := words.First(text[from:])
	h := Hole{from, from + len(word.Text), fraction}
	switch rest := text[h.To:]; {
	case word.Kind == words.Duration && isLetter(text[h.To-1]) && strings.Count(word.Text, ".") < 2:
	case byteAt(text, from-1) == '.' && (isLetter(byteAt(text, from-2)) || isDigit(byteAt(text, from-2))): // as in libc.so.6
		h.kind = digits
	case !word.IsNumber() || byteAt(word.Text, 1)|0x20 == 'x':
		h.kind = digits
	case byteAt(rest, 0) == '.' && isDigit(byteAt(rest, 1)), isDigit(byteAt(rest, skip(rest, 0, isLetter))): // a version, a checksum, or 4x4
		h.To, h.kind = skip(text, h.To, func(c byte) bool { return isDigit(c) || isLetter(c) || c == '.' }), digits
	case word.Kind == words.Integer:
		h.To, h.kind = h.To+unitLength(rest, false), integer
	default:
		h.To += max(unitLength(rest, false), bareExponentLength(word.Text, rest))
	}
	return h
}

// bareExponentLength is for Fortran, which has no room for the E in 0.1234+100.
func bareExponentLength(number, rest string) int {
	const length = len("+100")
	if sign := byteAt(rest, 0); sign != '+' && sign != '-' || skip(rest, 1, isDigit) != length || byteAt(rest, length) == '.' ||
		byteAt(number, 1) != '.' || len(number) < len("0.123") || skip(number, 2, isDigit) != len(number) {
		return 0
	}
	return length
}

// nextDigit returns the place of the first digit from at on, or the text's length. It looks at eight bytes at a time.
func nextDigit(text []byte, at int) int {
	const ones = 0x01010101_01010101
	for ; at+8 <= len(text); at += 8 {
		// Digits become 0 to 9, and adding then sets the top bit of every other byte.
		word := binary.LittleEndian.Uint64(text[at:]) ^ '0'*ones
		if digits := ^(word&(0x7f*ones) + (0x80-10)*ones | word) & (0x80 * ones); digits != 0 {
			return at + bits.TrailingZeros64(digits)/8
		}
	}
	for at < len(text) && !isDigit(text[at]) {
		at++
	}
	return at
}
