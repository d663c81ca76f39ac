// Package value reads and writes the raw values of a record.
package value

import (
	"encoding/binary"
	"unicode/utf8"
)

// Valid reports whether k is a known kind.
func (k Kind) Valid() bool { return k >= Int && k <= Numbers }

// IsText reports whether values of kind k are stored as a length and bytes.
func (k Kind) IsText() bool { return k == String || k >= JSON }

// NumbersHeader begins a value of the kind Numbers. Fortran programs have it compiled in.
type NumbersHeader struct {
	Element           Kind
	Complex, Array, _ uint8
	Omitted           uint32 // how many elements did not fit
}

// List is a record's values, not yet read. Number and Text panic on a list
// that is too short: check what comes from outside with Measure.
type List []byte

// Number consumes an 8-byte value.
func (l *List) Number() uint64 {
	n := binary.LittleEndian.Uint64(*l)
	*l = (*l)[8:]
	return n
}

// Text consumes a string. The result shares the list's memory.
func (l *List) Text() []byte {
	end := 4 + int(binary.LittleEndian.Uint32(*l))
	text := (*l)[4:end]
	*l = (*l)[end:]
	return text
}

// Skip passes over values of the given kinds.
func (l *List) Skip(kinds ...Kind) { *l = (*l)[l.Measure(kinds):] }

// Measure returns how many bytes values of the given kinds take at the start
// of l, or -1 if l does not hold them.
func (l List) Measure(kinds []Kind) int {
	size := 0
	for _, kind := range kinds {
		switch {
		case !kind.IsText():
			size += 8
		case size+4 > len(l):
			return -1
		default:
			size += 4 + int(min(binary.LittleEndian.Uint32(l[size:]), 1<<30))
		}
	}
	if size > len(l) {
		return -1
	}
	return size
}

// Gaps returns how many bytes of numbers lie before each string, and after
// the last. MeasureGaps takes the result.
func Gaps(kinds []Kind) []int {
	gaps := []int{0}
	for _, kind := range kinds {
		if kind.IsText() {
			gaps = append(gaps, 0)
		} else {
			gaps[len(gaps)-1] += 8
		}
	}
	return gaps
}

// MeasureGaps is a quicker Measure. If l does not hold the values, it returns more than len(l).
func (l List) MeasureGaps(gaps []int) int {
	size := gaps[0]
	for _, gap := range gaps[1:] {
		if size+4 > len(l) {
			return size + 4
		}
		size += 4 + int(binary.LittleEndian.Uint32(l[size:])) + gap
	}
	return size
}

// AppendNumber adds 8 bytes.
func AppendNumber(l List, n uint64) List { return binary.LittleEndian.AppendUint64(l, n) }

// AppendText adds a string.
func AppendText[T string | []byte](l List, text T) List {
	return append(binary.LittleEndian.AppendUint32(l, uint32(len(text))), text...)
}

// Cut shortens text to at most limit bytes and a CutMark, at a whole character.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > max(0, limit-utf8.UTFMax) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + CutMark
}
