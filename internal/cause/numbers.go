package cause

import (
	"bytes"

	"github.com/hpclog/hpclog/internal/record/value"
)

// This file finds NaN and infinity in text, where they are called odd numbers.

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' || c >= 0x80 }
func isDigit(c byte) bool  { return c-'0' < 10 }

// oddAt returns the length of the odd number that begins there, or 0. Parts of words, paths and names are none.
func oddAt(text []byte, at int) (length int, odd value.Oddness) {
	switch rest := text[at:]; {
	case len(rest) < 3:
		return 0, 0
	case rest[0]|0x20 == 'n' && rest[1]|0x20 == 'a' && rest[2]|0x20 == 'n':
		length, odd = 3, value.NaN
	case rest[0]|0x20 != 'i' || rest[1]|0x20 != 'n' || rest[2]|0x20 != 'f':
		return 0, 0
	case len(rest) >= 8 && bytes.EqualFold(rest[3:8], []byte("inity")):
		length, odd = 8, value.Infinite
	default:
		length, odd = 3, value.Infinite
	}
	near := func(offset int) byte {
		if at+offset < 0 || at+offset >= len(text) {
			return ' '
		}
		return text[at+offset]
	}
	if near(-1) == ' ' && near(length) == ' ' {
		return length, odd
	}
	joins := func(c, beyond byte) bool {
		return isLetter(c) || isDigit(c) || c == '/' || c == '@' || (c == '.' || c == '-') && isLetter(beyond)
	}
	// In tight columns, the next number's sign follows at once.
	startsNumber := near(length) == '-' && (near(length+1)|0x20 == 'n' && near(length+3)|0x20 == 'n' || near(length+1)|0x20 == 'i' && near(length+3)|0x20 == 'f')
	endsColour := near(-1) == 'm' && isDigit(near(-2))
	// A record's text has a tab as \t.
	endsTab := near(-2) == '\\' && near(-1) == 't' || near(-3) == '\\' && near(-2) == 't' && near(-1) == '-'
	if joins(near(-1), near(-2)) && !endsColour && !endsTab || joins(near(length), near(length+1)) && !startsNumber {
		return 0, 0
	}
	return length, odd
}

// nextOdd returns the place of the first wanted odd number from a place on, or -1.
func nextOdd(text []byte, from int, wanted value.Oddness) int {
	for at := from; at < len(text); at++ {
		at += skipPlain(text[at:])
		if _, odd := oddAt(text, at); odd&wanted != 0 {
			return at
		}
	}
	return -1
}

const anyOdd = value.Infinite | value.NaN

// NextOdd returns where the first NaN or infinity from a place on begins and ends, without its sign. If there is none, both are the text's length.
func NextOdd(text []byte, from int) (begin, end int) {
	if begin = nextOdd(text, from, anyOdd); begin < 0 {
		return len(text), len(text)
	}
	length, _ := oddAt(text, begin)
	return begin, begin + length
}

// HasOdd is a quick test of whether Judge might find something in a text.
func HasOdd(text []byte) bool { return nextOdd(text, 0, anyOdd) >= 0 }

// appendShape adds what the lines of one statement have in common: their words, and a # for each number. It also returns the odd ones that it met.
func appendShape(shape, line []byte) (_ []byte, found value.Oddness) {
	for at := 0; at < len(line); {
		length, odd := oddAt(line, at)
		switch c := line[at]; {
		case length > 0:
			shape, found, at = append(shape, '#'), found|odd, at+length
		case isDigit(c):
			for shape = append(shape, '#'); at < len(line) && (isDigit(line[at]) || line[at] == '.' || isExponent(line[at:])); at++ {
				if isLetter(line[at]) {
					at++ // its sign
				}
			}
		case c > ' ' && c < 0x7f && c != '+' && c != '-' && c != '.':
			shape, at = append(shape, c), at+1
		default:
			at++
		}
	}
	return shape, found
}

func isExponent(text []byte) bool {
	return len(text) > 1 && (text[0]|0x20 == 'e' || text[0]|0x20 == 'd') && (isDigit(text[1]) || text[1] == '+' || text[1] == '-')
}

// without blanks what a section matches.
func (t *Table) without(section Section, line []byte) []byte {
	rest := bytes.Clone(line)
	for _, p := range t.patterns {
		if p.section == section {
			for _, span := range p.FindAllIndex(line, -1) {
				copy(rest[span[0]:span[1]], bytes.Repeat([]byte{' '}, span[1]-span[0]))
			}
		}
	}
	return rest
}

// Reader judges the odd numbers of many lines. It remembers each shape, since patterns are slow. Its Table must be set.
type Reader struct {
	Table *Table
	known map[string]reading
	key   []byte
	// misses counts the lines that needed the patterns.
	misses int
}

// reading has the odd numbers of a line that are neither harmless nor settings.
type reading struct {
	odd value.Oddness
	// isNamed is set if one has a result's name, and hasNaN if there is a NaN, be it a setting's.
	isNamed, hasNaN bool
}

func (r reading) isFinite() bool { return r.odd == 0 && !r.hasNaN }

func (r *Reader) read(line []byte) reading {
	const mostKnown = 256
	var met value.Oddness
	if r.key, met = appendShape(r.key[:0], line); met == 0 {
		return reading{}
	}
	// "0 NaN values" has the shape of "7 NaN values".
	r.key = append(r.key, byte(met), byte(countOdd(line)), byte(countZeros(line)))
	found, known := r.known[string(r.key)]
	if known {
		return found
	}
	if r.misses++; !r.Table.matches(ignore, line) {
		rest := r.Table.without(harmless, line)
		found.hasNaN, rest = nextOdd(rest, 0, value.NaN) >= 0, r.Table.without(setting, rest)
		_, found.odd = appendShape(nil, rest)
		found.isNamed = found.odd != 0 && r.Table.matches(computed, rest)
	}
	if r.known == nil || len(r.known) == mostKnown {
		r.known = map[string]reading{}
	}
	r.known[string(r.key)] = found
	return found
}

func countOdd(line []byte) (count int) {
	for at := nextOdd(line, 0, anyOdd); at >= 0; at = nextOdd(line, at+3, anyOdd) {
		count++
	}
	return count
}

func countZeros(line []byte) (count int) {
	for word := range bytes.FieldsFuncSeq(line, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }) {
		if string(word) == "0" {
			count++
		}
	}
	return count
}

// Judge returns the worst odd number in a line that is an alarm, or 0, and whether it looks like a result.
// wasFinite tells whether the same statement has been finite before. An infinity is an alarm only as a result.
func (r *Reader) Judge(line []byte, wasFinite func() bool) (odd value.Oddness, isComputed bool) {
	switch found := r.read(line); {
	case found.odd&value.NaN != 0:
		return value.NaN, found.isNamed || wasFinite()
	case found.hasNaN && wasFinite():
		return value.NaN, true
	case found.odd != 0 && (found.isNamed || wasFinite()):
		return value.Infinite, true
	}
	return 0, false
}

// Course follows the lines of one statement from its first odd number on.
type Course struct{ OddLines, FiniteInARow int }

// See takes the next line.
func (c *Course) See(isFinite bool) {
	if c.FiniteInARow++; !isFinite {
		c.OddLines, c.FiniteInARow = c.OddLines+1, 0
	}
}

// HasPassed wants as many finite lines as there were odd ones, since a statement may print each of several blocks in turn.
func (c Course) HasPassed() bool { return c.FiniteInARow >= c.OddLines }

// IsRepeated is not true of the last row of a table that lacks a value.
func (c Course) IsRepeated() bool { return c.OddLines >= 3 }
