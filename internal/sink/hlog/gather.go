package hlog

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// This file limits how fast a program can log. It takes one column at a time, since a
// short loop keeps its state in registers, and a loop over a record's kinds does not.

// slice gathers records, and turns them into columns.
type slice struct {
	count int
	times [sliceRecords]uint64
	// values has the raw values of all records, each of which is checked against its site.
	values []byte
	sites  []*siteState // in the order of their first records

	// The columns of the sites' places and of the origins grow row by row.
	places, origins       differences
	lastPlace, lastOrigin uint64

	numbers differences
	texts   []byte
}

// timeRows are the rows of a slice's times.
var timeRows = func() (rows [sliceRecords]uint32) {
	for i := range rows {
		rows[i] = 8 * uint32(i)
	}
	return rows
}()

func originOf(thread int32, level record.Level) uint64 { return uint64(thread)<<3 | uint64(level) }

// addEvents takes the first event, and those after it that have the same origin, until it has about mostBytes.
func (s *slice) addEvents(events []record.Event, site *siteState, mostBytes int) (n, bytes int) {
	first, start := &events[0], len(s.values)
	for ; n < len(events); n++ {
		e := &events[n]
		if n > 0 && (e.Site != first.Site || e.Thread != first.Thread || e.Level != first.Level || e.Process != first.Process || len(s.values)-start >= mostBytes) {
			break
		}
		s.times[s.count+n], site.rows, s.values = uint64(e.Time), append(site.rows, uint32(len(s.values))), append(s.values, e.Values...)
	}
	return n, len(s.values) - start
}

// endRow counts records that have their times, rows and values already.
func (s *slice) endRow(site *siteState, origin uint64, records int) {
	if len(site.rows) == records {
		s.sites = append(s.sites, site)
	}
	place := uint64(site.place - 1)
	s.places.repeat(place-s.lastPlace, records)
	s.origins.repeat(origin-s.lastOrigin, records)
	s.count, s.lastPlace, s.lastOrigin = s.count+records, place, origin
}

// finish appends the slice, and empties it.
func (s *slice) finish(dst []byte, firstTime int64) []byte {
	s.numbers.out = append(append(s.numbers.out[:0], s.places.take()...), s.origins.take()...)
	for i := 0; cpu.IsBigEndian && i < s.count; i++ {
		s.times[i] = bits.ReverseBytes64(s.times[i])
	}
	s.numbers.add(unsafe.Pointer(&s.times), timeRows[:s.count], uint64(firstTime))
	for _, site := range s.sites {
		s.addColumns(site)
		site.rows = site.rows[:0]
	}
	numbers := s.numbers.take()
	dst = appendText(appendText(binary.AppendUvarint(dst, uint64(s.count)), numbers), s.texts)
	s.count, s.lastPlace, s.lastOrigin, s.values, s.sites, s.texts = 0, 0, 0, s.values[:0], s.sites[:0], s.texts[:0]
	return dst
}

func (s *slice) addColumns(site *siteState) {
	// The value of a row is at values+row. The length of each string is added to its row, and all else to values.
	s.values = slices.Grow(s.values, 8)
	values := unsafe.Pointer(unsafe.SliceData(s.values))
	for i, kind := range site.Site.ValueKinds {
		switch {
		case kind.IsText():
			s.addTexts(values, site.rows, site.samples[i].text, i+1 < len(site.samples))
			values = unsafe.Add(values, 4)
			continue
		case isReal(kind):
			s.numbers.addReals(values, site.rows, realBytes(kind))
		default:
			s.numbers.add(values, site.rows, site.samples[i].number)
		}
		values = unsafe.Add(values, 8)
	}
}

func wordAt(base unsafe.Pointer, at uint32) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, at))[:])
}

// addTexts adds for each string its length plus 1, or 0 if it repeats the one before. Unless moves is set, the rows are not needed again.
func (s *slice) addTexts(values unsafe.Pointer, rows []uint32, last []byte, moves bool) {
	for len(rows) > 0 {
		n := 0
		if len(last) <= maxRepeatBytes {
			n = passRepeats(values, rows, last, moves)
		}
		if s.numbers.zeros += n; n == len(rows) {
			return
		}
		bytes := uint32(wordAt(values, rows[n]))
		last = unsafe.Slice((*byte)(unsafe.Add(values, rows[n]+4)), bytes)
		s.numbers.put(uint64(bytes) + 1)
		s.texts, rows[n], rows = append(s.texts, last...), rows[n]+bytes, rows[n+1:]
	}
}

// passRepeats returns how many of the first rows have that text, and moves those past it.
func passRepeats(values unsafe.Pointer, rows []uint32, text []byte, moves bool) int {
	// The length and up to four bytes are compared as one word.
	var start [8]byte
	bytes := uint32(len(text))
	binary.LittleEndian.PutUint32(start[:], bytes)
	mask := ^uint64(0) >> (32 - 8*copy(start[4:], text))
	n := countEqual(values, rows, binary.LittleEndian.Uint64(start[:]), mask)
	// Each further word ends within the text.
	for end := uint32(4); end < bytes && n > 0; {
		end = min(end+8, bytes)
		var word [8]byte
		known := copy(word[max(8-int(end), 0):], text[max(int(end)-8, 0):end])
		n = countEqual(unsafe.Add(values, end-4), rows[:n], binary.LittleEndian.Uint64(word[:]), ^uint64(0)<<(64-8*known))
	}
	for i := 0; i < n && moves; i++ {
		rows[i] += bytes
	}
	return n
}

// countEqual returns how many of the first rows have a word, in the bits of mask.
//
//go:noinline
func countEqual(values unsafe.Pointer, rows []uint32, word, mask uint64) int {
	for i, row := range rows {
		if wordAt(values, row)&mask != word {
			return i
		}
	}
	return len(rows)
}

// differences is a row of LEB128 numbers, in which a 0 is followed by the count of further zeros.
type differences struct {
	out   []byte
	zeros int // that are still to be written
}

func zigzag(n uint64) uint64 { return n<<1 ^ uint64(int64(n)>>63) }

func (d *differences) flush() {
	if d.zeros > 0 {
		d.out, d.zeros = binary.AppendUvarint(append(d.out, 0), uint64(d.zeros-1)), 0
	}
}

// put takes a number other than 0.
func (d *differences) put(n uint64) {
	d.flush()
	d.out = binary.AppendUvarint(d.out, n)
}

// repeat adds a value count times, by its difference from the one before.
func (d *differences) repeat(difference uint64, count int) {
	if difference != 0 {
		d.put(zigzag(difference))
		count--
	}
	d.zeros += count
}

func (d *differences) add(values unsafe.Pointer, rows []uint32, last uint64) {
	for len(rows) > 0 {
		var n, bytes int
		if wordAt(values, rows[0]) == last {
			n = countEqual(values, rows, last, ^uint64(0))
			d.zeros += n
		} else {
			d.flush()
			n, bytes = putChanges(d.room(len(rows)*binary.MaxVarintLen64), values, rows, last)
		}
		last, rows, d.out = wordAt(values, rows[n-1]), rows[n:], d.out[:len(d.out)+bytes]
	}
}

func (d *differences) room(bytes int) unsafe.Pointer {
	d.out = slices.Grow(d.out, bytes)
	return unsafe.Pointer(&d.out[:cap(d.out)][len(d.out)])
}

// putChanges stops before a value that equals the one before. The caller has made room.
//
//go:noinline
func putChanges(out, values unsafe.Pointer, rows []uint32, last uint64) (taken, bytes int) {
	for i, row := range rows {
		next := wordAt(values, row)
		n := zigzag(next - last)
		if n-1 >= 0x7f {
			if n == 0 {
				return i, bytes
			}
			for ; n >= 0x80; n, bytes = n>>7, bytes+1 {
				*(*byte)(unsafe.Add(out, bytes)) = byte(n) | 0x80
			}
		}
		*(*byte)(unsafe.Add(out, bytes)) = byte(n)
		last, bytes = next, bytes+1
	}
	return len(rows), bytes
}

func realBytes(kind value.Kind) int {
	if kind == value.Float32 {
		return 4
	}
	return 8
}

// addReals stores them as they are: the differences of their bits would be no shorter.
func (d *differences) addReals(values unsafe.Pointer, rows []uint32, width int) {
	d.flush()
	out, at := d.room(8*len(rows)), 0
	for _, row := range rows {
		*(*[8]byte)(unsafe.Add(out, at)), at = *(*[8]byte)(unsafe.Add(values, row)), at+width
	}
	d.out = d.out[:len(d.out)+at]
}

// take returns all, which is valid until more is added.
func (d *differences) take() []byte {
	d.flush()
	all := d.out
	d.out = all[:0]
	return all
}
