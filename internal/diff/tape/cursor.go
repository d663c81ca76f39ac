package tape

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
)

// head is a place in one tape, and the record there.
type head struct {
	Record
	file *File
	rest []byte
	next int64
	// number is the tape's place among those that are read.
	number int
}

func (h *head) compare(other *head) int {
	return cmp.Or(cmp.Compare(h.moment(), other.moment()), h.number-other.number)
}

// advance reports false at the end. A chunk's memory is never used again, so the records stay valid.
func (h *head) advance() bool {
	if len(h.rest) == 0 && h.next != 0 {
		h.rest, h.next = h.file.read(h.next)
	}
	if len(h.rest) == 0 {
		return false
	}
	later, n := binary.Varint(h.rest)
	rest := h.rest[n:]
	h.Time, h.Statement = h.Time+later, binary.LittleEndian.Uint64(rest)
	h.Thread, h.Level, rest = int32(binary.LittleEndian.Uint32(rest[8:])), record.Level(rest[12]), rest[13:]
	h.Held, n = binary.Varint(rest)
	rest = rest[n:]
	for _, text := range [...]*string{&h.Channel, &h.Place, &h.Text, &h.Shown} {
		length, n := binary.Uvarint(rest)
		*text, rest = unsafe.String(unsafe.SliceData(rest[n:]), length), rest[n+int(length):]
	}
	h.rest = rest
	return true
}

// moment is the time as far as all formats have it.
func (r *Record) moment() int64 { return r.Time / 1000 }

// Detached returns a copy that does not keep a whole chunk in memory.
func (r *Record) Detached() *Record {
	own := *r
	own.Channel, own.Place, own.Text, own.Shown = strings.Clone(r.Channel), strings.Clone(r.Place), strings.Clone(r.Text), strings.Clone(r.Shown)
	return &own
}

// Cursor reads tapes as one, in time order. A record that two of them have, as from two outputs, comes once.
type Cursor struct {
	// Index counts the records before the current one.
	Index int

	heads  []head // the oldest first
	wanted func(*Record) bool
	tie    int64
}

// Read returns a cursor at the first record that is wanted. Within a microsecond, the earlier tape comes first.
func Read(tapes []*Tape, wanted func(*Record) bool) *Cursor {
	c := &Cursor{wanted: wanted}
	for number, t := range tapes {
		if h := (head{file: t.file, next: t.first, number: number}); c.advance(&h) {
			c.heads = append(c.heads, h)
		}
	}
	slices.SortFunc(c.heads, func(a, b head) int { return a.compare(&b) })
	return c
}

func (c *Cursor) advance(h *head) bool {
	for h.advance() {
		if c.wanted(&h.Record) {
			return true
		}
	}
	return false
}

// Record returns nil at the end. The result is valid until Next, and its strings for good.
func (c *Cursor) Record() *Record {
	if len(c.heads) == 0 {
		return nil
	}
	return &c.heads[0].Record
}

// IsTied reports whether another tape has a record of the current one's time, so that their order is not known.
func (c *Cursor) IsTied() bool {
	return len(c.heads) > 0 && (c.tie == c.heads[0].moment() || len(c.heads) > 1 && c.heads[1].moment() == c.heads[0].moment())
}

// Next moves on, and must not be called at the end.
func (c *Cursor) Next() {
	c.Index++
	last, tied := &c.heads[0], 1
	for tied < len(c.heads) && c.heads[tied].moment() == last.moment() {
		tied++
	}
	for i := tied - 1; i > 0; i-- { // from the back, since a move changes the places after it
		if other := &c.heads[i]; other.Thread == last.Thread && other.Statement == last.Statement && other.Text == last.Text {
			c.move(i)
		} else {
			c.tie = last.moment()
		}
	}
	c.move(0)
}

// move advances one head, and puts it in its place.
func (c *Cursor) move(at int) {
	if !c.advance(&c.heads[at]) {
		c.heads = slices.Delete(c.heads, at, at+1)
		return
	}
	for ; at+1 < len(c.heads) && c.heads[at+1].compare(&c.heads[at]) < 0; at++ {
		c.heads[at], c.heads[at+1] = c.heads[at+1], c.heads[at]
	}
}

// Clone returns a cursor that moves by itself.
func (c *Cursor) Clone() *Cursor {
	clone := *c
	clone.heads = slices.Clone(c.heads)
	return &clone
}

// All yields the records from the current one on, and leaves the cursor where it is.
func (c *Cursor) All(yield func(*Record) bool) {
	for at := c.Clone(); at.Record() != nil && yield(at.Record()); {
		at.Next()
	}
}
