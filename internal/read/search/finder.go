package search

import (
	"bytes"
	"math"
	"strings"
	"unicode/utf8"
)

// Finder finds the suspects in a log: the words of a term, and all bytes that a reader
// shows as others, since those could make such a word. It is safe for concurrent use.
type Finder struct {
	sieve   sieve
	needles []needle
	// pieces is set if the data is strings with nothing between them, so that no character beyond ASCII is sure to be whole.
	pieces bool
}

type needle struct {
	word
	printAt int
	bit     byte
	unless  func(data []byte, at int) bool
}

// Mark is text that a reader has to see, whatever it searches for.
type Mark struct {
	Texts []string
	// Unless, if set, says that the text at that place does not count.
	Unless func(data []byte, at int) bool
}

// Reach is more than a finder looks at on either side of a place.
const Reach = 256

// NewFinder takes up to six marks, and with tabs set it suspects those too. It looks for the parts of the words that are rarest in sample.
func NewFinder(term Term, sample []byte, tabs bool, marks ...Mark) *Finder {
	f := &Finder{sieve: newSieve("\t\n\r\\\x7f")}
	if tabs {
		f.sieve = newSieve("\n\r\\\x7f")
	}
	for i, mark := range marks {
		for _, text := range mark.Texts {
			f.add(needle{word: word{text: text}, printAt: max(len(text)-printBytes, 0), bit: 1 << i, unless: mark.Unless})
		}
	}
	sample = lowerHalves(sample)
	for i, w := range term.forms() {
		printAt, _ := rarestPrint(w, sample)
		f.add(needle{word: w, printAt: printAt, bit: 1 << (len(marks) + i%(8-len(marks)))})
	}
	return f
}

func (f *Finder) add(n needle) {
	f.needles = append(f.needles, n)
	f.sieve.add(n.text[n.printAt:], n.bit)
}

// lowerHalves returns data as a sieve sees it.
func lowerHalves(data []byte) []byte {
	halves := bytes.Clone(data)
	for i := range halves {
		halves[i] &= 15
	}
	return halves
}

func rarestPrint(w word, halves []byte) (printAt, count int) {
	own, count := lowerHalves([]byte(w.text)), math.MaxInt
	for at := 0; at <= max(len(own)-printBytes, 0) && count > 0; at++ {
		if n := bytes.Count(halves, own[at:min(at+printBytes, len(own))]); n < count {
			printAt, count = at, n
		}
	}
	return printAt, count
}

// Rarest returns the term that a finder would stop for least often in sample.
func Rarest(terms []Term, sample []byte) (rarest Term) {
	const parsing = 20 // costs that much more than a stop which finds no word
	least, halves := math.MaxInt, lowerHalves(sample)
	for _, term := range terms {
		cost := 0
		for _, w := range term {
			_, stops := rarestPrint(w, halves)
			cost += stops + parsing*bytes.Count(sample, []byte(w.text))
		}
		if cost < least {
			rarest, least = term, cost
		}
	}
	return rarest
}

// Next returns the place of the first suspect from at on, which may be inside a word, or else len(data).
func (f *Finder) Next(data []byte, at int) int {
	for ; ; at++ {
		from := at
		if at = f.sieve.next(data, at); at == len(data) {
			return at
		}
		for place := max(from, at-printBytes+1); place <= at; place++ {
			if f.hasNeedle(data, place) {
				return place
			}
		}
		if f.sieve.isUnusual(data[at]) && !f.staysAsItIs(data, at) {
			return at
		}
	}
}

// Suspects reports whether there is any in data.
func (f *Finder) Suspects(data []byte) bool { return f.Next(data, 0) < len(data) }

func (f *Finder) hasNeedle(data []byte, at int) bool {
	bits := f.sieve.bitsAt(data, at)
	for i := 0; i < len(f.needles) && bits != 0; i++ {
		if n := &f.needles[i]; bits&n.bit != 0 && n.isAt(data, at-n.printAt) && (n.unless == nil || !n.unless(data, at-n.printAt)) {
			return true
		}
	}
	return false
}

// staysAsItIs reports whether an unusual byte can make no word that the data does not show.
func (f *Finder) staysAsItIs(data []byte, at int) bool {
	if data[at] == '\\' { // other writers of JSON have escapes for plain characters
		return at+1 < len(data) && strings.IndexByte("u/bf", data[at+1]) < 0
	}
	start := at
	for start > max(0, at-utf8.UTFMax) && !utf8.RuneStart(data[start]) {
		start--
	}
	const longS, kelvin = '\u017f', '\u212a' // which match s and k in any case
	r, size := utf8.DecodeRune(data[start:])
	return !f.pieces && start+size > at && r >= 0xa0 && r != utf8.RuneError && r != '\u2028' && r != '\u2029' && r != longS && r != kelvin
}
