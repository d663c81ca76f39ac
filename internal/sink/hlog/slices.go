package hlog

import (
	"io"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// Slices turns the columns of one block back into records. It needs nothing but the block
// and its index, so several blocks can be read side by side. Its zero value is ready.
type Slices struct {
	in       input
	index    *Index
	unpacked []byte
	// These count down from what the index promises.
	records, valueBytes int
}

// Begin takes a block that may be truncated. With a nil index, nothing can be read.
func (s *Slices) Begin(block []byte, index *Index) {
	if s.in, s.index = (input{failed: index == nil}), index; s.in.failed {
		return
	}
	s.in.rest, s.records, s.valueBytes = block[index.front:min(index.end, len(block))], index.Records, index.ValueBytes
	if index.flags&recordsCompressed != 0 {
		var err error
		s.unpacked, err = decompressor().DecodeAll(s.in.rest, s.unpacked[:0])
		s.in = input{s.unpacked, err != nil}
	}
}

// Texts yields the new strings of each slice, one after another without their lengths. It is quick, and leaves Next where it is.
func (s *Slices) Texts(yield func([]byte) bool) {
	for in := s.in; len(in.rest) > 0; {
		in.unsigned()
		in.text()
		if texts := in.text(); len(texts) > 0 && !yield(texts) {
			return
		}
	}
}

// AnyNumbers reports whether has holds for some site's values, which come as a column of so many rows for
// each kind. The columns of strings mean nothing. It is also true for a damaged block, and leaves Next where it is.
func (s *Slices) AnyNumbers(has func(place int, columns []uint64, rows int) bool) (found bool) {
	own, c := *s, scratch.Get().(*columns)
	defer scratch.Put(c)
	for !found && !own.isDone() {
		found = own.begin(c) == 0 || !own.eachSite(c, func(first, rows int) { found = found || has(int(c.places[first]), c.cells, rows) }) || found
	}
	return found
}

func (s *Slices) isDone() bool { return len(s.in.rest) == 0 && s.records == 0 && !s.in.failed }

// Next appends the events of one slice, and their values. It returns io.EOF after the last.
func (s *Slices) Next(events []record.Event, values value.List) ([]record.Event, value.List, error) {
	if s.isDone() {
		return events, values, io.EOF
	}
	c := scratch.Get().(*columns)
	defer scratch.Put(c)
	count := s.begin(c)
	all, with := slices.Grow(events, count)[:len(events)+count], values
	fresh := all[len(events):]
	for i := range fresh {
		e, origin := &fresh[i], c.origins[i]
		e.Time, e.Site, e.Process = int64(c.times[i]), s.index.Sites[c.places[i]].Site, s.index.Process
		e.Thread, e.Level = int32(origin>>3), record.Level(origin&7)
	}
	if count > 0 && s.eachSite(c, func(first, rows int) { with = c.fillRows(with, fresh, first, rows) }) {
		return all, with, nil
	}
	s.in, s.records = input{}, 0
	return events, values, ErrEntry
}

// begin reads the columns that all records of the next slice have. It returns their number, or 0 if they are damaged.
func (s *Slices) begin(c *columns) int {
	count := s.in.unsigned()
	c.numbers, c.texts, c.zeros = input{rest: s.in.text()}, input{rest: s.in.text()}, 0
	if s.in.failed || count > uint64(min(s.records, sliceRecords)) {
		return 0
	}
	n, sites := int(count), s.index.Sites
	c.sums(c.places[:n], 0)
	c.sums(c.origins[:n], originOf(int32(s.index.Process.PID), 0))
	c.sums(c.times[:n], uint64(s.index.first))
	c.firsts, c.slices, s.records = c.firsts[:0], c.slices+1, s.records-n
	for from, to := 0, 0; from < n; from = to {
		place, origin := c.places[from], c.origins[from]
		if place >= uint64(len(sites)) || sites[place] == nil || origin&7 > uint64(record.Fatal) {
			return 0
		}
		for to++; to < n && c.places[to] == place && c.origins[to] == origin; to++ {
			c.next[to-1] = uint8(to)
		}
		g := &c.groups[place]
		if g.slice != c.slices {
			c.firsts, *g = append(c.firsts, from), group{slice: c.slices}
		} else {
			c.next[g.last] = uint8(from)
		}
		g.last, g.rows = uint8(to-1), g.rows+uint16(to-from)
	}
	return n
}

// eachSite reads the rest of the slice. It reports false if that is damaged.
func (s *Slices) eachSite(c *columns, use func(first, rows int)) bool {
	for _, first := range c.firsts {
		place := c.places[first]
		rows := int(c.groups[place].rows)
		c.bytes = c.readCells(s.index.Sites[place], rows, s.valueBytes)
		if s.valueBytes -= c.bytes; s.valueBytes < 0 || c.numbers.failed || c.texts.failed {
			return false
		}
		use(first, rows)
	}
	return true
}
