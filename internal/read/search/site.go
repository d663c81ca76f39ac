package search

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

// SiteFinder searches a binary log, where a record's text is its statement with values put in.
type SiteFinder struct {
	// Strings is for the bytes of strings, and Lines for formatted records.
	Strings, Lines *Finder
	words          []word
}

// NewSiteFinder returns one for a term.
func NewSiteFinder(term Term) *SiteFinder {
	f := &SiteFinder{NewFinder(term, nil, false), NewFinder(term, nil, false), term.forms()}
	f.Strings.pieces = true
	return f
}

// part is a piece of a statement's text: a constant, or a value that is made of some letters. A string may have any.
type part struct {
	constant, letters string
	isString          bool
	Number
}

// Number is a value of a site, by its place among them, and how it is shown.
type Number struct {
	value int
	shape printf.Shape
	show  func(dst []byte, bits uint64) []byte
}

// Holders reports whether a record of the site can have a word only within a single value: a string, or one of those numbers.
func (f *SiteFinder) Holders(site *record.Site) (numbers []Number, only bool) {
	parts, known := partsOf(site)
	for i, p := range parts {
		if f.Strings.Suspects([]byte(p.constant)) || i > 0 && slices.ContainsFunc(f.words, func(w word) bool { return w.mayCross(parts[i-1], p) }) {
			return nil, false
		}
		if slices.ContainsFunc(f.words, func(w word) bool { return w.isMadeOf(p.letters) }) {
			numbers = append(numbers, p.Number)
		}
	}
	return numbers, known
}

// SuspectsNumbers takes a column of so many rows for each of a site's values.
func (f *SiteFinder) SuspectsNumbers(numbers []Number, columns []uint64, rows int, scratch *[]byte) bool {
	shown := (*scratch)[:0]
	for _, number := range numbers {
		for column := columns[number.value*rows:][:rows]; len(column) > 0; {
			if shown, column = appendShort(shown, column, number.shape); len(column) > 0 {
				shown, column = append(number.show(shown, column[0]), ' '), column[1:]
			}
		}
	}
	*scratch = shown
	return f.Lines.Suspects(shown)
}

// appendShort is a quicker show for the numbers of up to eight bytes at the start of column. It returns the rest.
func appendShort(dst []byte, column []uint64, shape printf.Shape) (_ []byte, rest []uint64) {
	const cell = 9
	if shape != printf.Fixed && shape != printf.Int32 && shape != printf.Int64 {
		return dst, column
	}
	dst = slices.Grow(dst, cell*len(column))
	for i, bits := range column {
		var word uint64
		if shape != printf.Fixed && bits < 1e8 {
			word = printf.EightDigits(uint32(bits)) // a zero in front can only make a suspect too many
		} else if millionths, ok := printf.Millionths(bits); shape == printf.Fixed && ok && millionths < 1e7 {
			word = printf.FixedWord(millionths)
		} else {
			return dst, column[i:]
		}
		out := dst[len(dst) : len(dst)+cell]
		binary.LittleEndian.PutUint64(out, word)
		out[8], dst = ' ', dst[:len(dst)+cell]
	}
	return dst, nil
}

func (w word) hasOf(i int, letters string) bool {
	return slices.ContainsFunc(w.cases(i), func(c byte) bool { return strings.IndexByte(letters, c) >= 0 })
}

func (w word) isMadeOf(letters string) bool {
	for i := range len(w.text) {
		if !w.hasOf(i, letters) {
			return false
		}
	}
	return true
}

// mayCross reports whether the word can begin in one part and go on in the next.
func (w word) mayCross(left, right part) bool {
	last, first := left.letters+left.constant[max(len(left.constant)-1, 0):], right.letters+right.constant[:min(len(right.constant), 1)]
	for i := 1; i < len(w.text); i++ {
		if (left.isString || w.hasOf(i-1, last)) && (right.isString || w.hasOf(i, first)) {
			return true
		}
	}
	return false
}

const digits = "-0123456789"

var fieldLetters = map[value.Kind]string{
	value.Int: digits, value.Uint: digits, value.Bool: "truefals", value.Pointer: digits + "abcdefx",
	value.Float: digits + ".e+NaInf", value.Float32: digits + ".e+NaInf", value.Duration: digits + ".hmsnµ",
}

// partsOf reports false if some value may be shown as any text.
func partsOf(site *record.Site) (parts []part, known bool) {
	pieces, tail := site.Plan().Pieces()
	for i, piece := range pieces {
		if piece.Letters == "" && !piece.IsString || piece.Shape == printf.Unbounded {
			return nil, false
		}
		show := func(dst []byte, bits uint64) []byte {
			return site.Plan().AppendPiece(dst, i, new(value.AppendNumber(nil, bits)))
		}
		parts = append(parts, part{constant: piece.Before}, part{letters: piece.Letters, isString: piece.IsString, Number: Number{i, piece.Shape, show}})
	}
	parts = append(parts, part{constant: tail})
	for i, key := range site.Keys {
		if key.Kind == value.Numbers {
			return nil, false
		}
		number := Number{len(pieces) + i, printf.Bounded, func(dst []byte, bits uint64) []byte { return printf.AppendNumber(dst, key.Kind, bits, "") }}
		if key.Kind == value.Int || key.Kind == value.Uint {
			number.shape = printf.Int64
		}
		parts = append(parts, part{constant: " " + key.Name + "="}, part{letters: fieldLetters[key.Kind], isString: key.Kind.IsText(), Number: number})
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.constant == "" && p.show == nil }), true
}
