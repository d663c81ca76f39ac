package hlog

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// columns is the memory for decoding a slice.
type columns struct {
	numbers, texts input
	zeros          uint64 // still to come

	places, origins, times [sliceRecords]uint64
	// The records of each site make a list: firsts has its start, and next the record after each.
	firsts []int
	next   [sliceRecords]uint8
	groups [blockRecords]group
	slices uint64 // counts them

	// These are one site's: its columns, their strings, and the size of the raw values of each record and of all.
	cells []uint64
	words [][]byte
	sizes [sliceRecords]int
	bytes int
}

// group is a site's records in one slice.
type group struct {
	slice uint64
	rows  uint16
	last  uint8
}

var scratch = sync.Pool{New: func() any { return new(columns) }}

// readCells reads one site's columns, and returns the size of their raw values. The cell of a string is its place in words.
func (c *columns) readCells(definition *Definition, rows, mostBytes int) (bytes int) {
	kinds := definition.Site.ValueKinds
	if least := 4 * rows * len(kinds); least > mostBytes {
		return least
	}
	c.cells, c.words = slices.Grow(c.cells[:0], rows*len(kinds))[:rows*len(kinds)], c.words[:0]
	sizes, fixed := c.sizes[:rows], 0
	for _, gap := range definition.Site.Gaps {
		fixed += gap
	}
	for row := range sizes {
		sizes[row] = fixed
	}
	bytes = rows * fixed
	for i, kind := range kinds {
		column := c.cells[i*rows:][:rows]
		switch {
		case kind.IsText():
			bytes = min(bytes+c.readTexts(column, definition.samples[i].text), 2*MaxPayload)
		case isReal(kind):
			c.readReals(column, realBytes(kind))
		default:
			c.sums(column, definition.samples[i].number)
		}
	}
	return bytes
}

// fillRows appends the values of one site's events, of which the first is events[at].
func (c *columns) fillRows(values value.List, events []record.Event, at, rows int) value.List {
	values, kinds := slices.Grow(values, c.bytes), events[at].Site.ValueKinds
	// ends has each row's size, then where its next value goes, and at last its end.
	ends, end := c.sizes[:rows], len(values)
	for row, size := range ends {
		events[at].Values, at = values[end:end+size:end+size], int(c.next[at])
		ends[row], end = end, end+size
	}
	values = values[:end]
	for i, kind := range kinds {
		if column := c.cells[i*rows:][:rows]; kind.IsText() {
			c.spreadTexts(values, ends, column)
		} else {
			spreadNumbers(values, ends, column)
		}
	}
	return values
}

func spreadNumbers(values []byte, ends []int, column []uint64) {
	for row, at := range ends[:len(column)] {
		binary.LittleEndian.PutUint64(values[at:at+8], column[row])
		ends[row] = at + 8
	}
}

func (c *columns) spreadTexts(values []byte, ends []int, column []uint64) {
	for row, at := range ends[:len(column)] {
		text := c.words[column[row]]
		binary.LittleEndian.PutUint32(values[at:at+4], uint32(len(text)))
		ends[row] = at + 4 + copy(values[at+4:], text)
	}
}

// nextNumber returns 0 for each of a run of zeros.
func (c *columns) nextNumber() (n uint64) {
	if c.zeros > 0 {
		c.zeros--
	} else if n = c.numbers.unsigned(); n == 0 {
		c.zeros = c.numbers.unsigned()
	}
	return n
}

// sums reads a column of differences.
func (c *columns) sums(column []uint64, sum uint64) {
	for at := 0; at < len(column); {
		same := column[at:][:min(c.zeros, uint64(len(column)-at))]
		for i := range same {
			same[i] = sum
		}
		at, c.zeros = at+len(same), c.zeros-uint64(len(same))
		var taken, bytes int
		taken, bytes, sum = sumShort(column[at:], c.numbers.rest, sum)
		if at, c.numbers.rest = at+taken, c.numbers.rest[bytes:]; at < len(column) {
			sum += unzigzag(c.nextNumber())
			column[at], at = sum, at+1
		}
	}
}

// sumShort takes differences of one and two bytes, and stops at a zero.
func sumShort(column []uint64, from []byte, sum uint64) (taken, bytes int, _ uint64) {
	for ; taken < len(column) && uint(bytes+1) < uint(len(from)); taken, bytes = taken+1, bytes+1 {
		n := uint64(from[bytes])
		if n-1 >= 0x7f {
			if n == 0 || from[bytes+1] >= 0x80 {
				break
			}
			bytes++
			n = n&0x7f | uint64(from[bytes])<<7
		}
		sum += unzigzag(n)
		column[taken] = sum
	}
	return taken, bytes, sum
}

func (c *columns) readReals(column []uint64, width int) {
	for i, raw := 0, c.numbers.take(uint64(width*len(column))); len(raw) > 0; i, raw = i+1, raw[width:] {
		if width == 4 {
			column[i] = uint64(binary.LittleEndian.Uint32(raw))
		} else {
			column[i] = binary.LittleEndian.Uint64(raw)
		}
	}
}

func (c *columns) readTexts(column []uint64, last []byte) (bytes int) {
	c.words = append(c.words, last)
	for at := 0; at < len(column); {
		if size := c.nextNumber(); size > 0 {
			last = c.texts.take(size - 1)
			c.words = append(c.words, last)
		}
		same := int(min(c.zeros, uint64(len(column)-at-1))) + 1
		word, size, sizes := uint64(len(c.words)-1), 4+len(last), c.sizes[at:at+same]
		for i, cells := 0, column[at:at+same]; i < len(sizes); i++ {
			cells[i], sizes[i] = word, sizes[i]+size
		}
		at, c.zeros, bytes = at+same, c.zeros-uint64(same-1), bytes+same*size
	}
	return bytes
}
