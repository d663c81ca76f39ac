package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/record/words"
)

// loner is a record that has found no partner in the other run.
type loner struct {
	*tape.Record
	index int
	// previous is the record before it from its statement, if that has a partner.
	previous *tape.Record
}

// A block has about so many bytes in memory. Tests make it smaller.
var blockBytes = 24 << 20

// pair gives each record of a side a partner of its own on the other, wherever that stands. It yields those
// that find none, in order, and returns how many have found one until then. It takes a block of records at a
// time, and reads the other side until all have a partner. That is not far, unless the threads' paces differ much.
func (l *lane) pair(side int, yield func(*loner) bool) (paired int) {
	p := pairing{lane: l, side: side, untaken: l.at[1-side].Clone()}
	p.findReals()
	previous := map[uint64]*tape.Record{}
	var b block
	for own := l.at[side].Clone(); own.Record() != nil; {
		start := own.Index
		b.fill(own, &p)
		p.findPartners(&b)
		for i := range b.records {
			r := &b.records[i]
			if b.isPaired[i] {
				if _, isListed := l.orders[r.Statement]; isListed {
					previous[r.Statement] = r
				}
				paired++
				continue
			}
			lone := &loner{Record: r.Detached(), index: start + i, previous: previous[r.Statement]}
			if delete(previous, r.Statement); !yield(lone) {
				return paired
			}
		}
		for id, r := range previous {
			previous[id] = r.Detached() // the block's memory is used again
		}
	}
	return paired
}

type pairing struct {
	*lane
	side int
	// reals has for each statement the numbers that are a real in any of its records. It is nil without a tolerance.
	reals map[uint64]words.Columns
	// taken has a bit for each record of the other side, and untaken is at the first that has no partner.
	taken   []uint64
	untaken *tape.Cursor
	// resume is where most of the last block's partners stood, in a lane with gaps.
	resume *tape.Cursor
}

func (p *pairing) findReals() {
	const most = 1 << 16
	if p.comparer.Tolerance == (words.Tolerance{}) {
		return
	}
	p.reals = map[uint64]words.Columns{}
	for _, c := range p.at {
		for r := range c.All {
			if known, isListed := p.reals[r.Statement]; isListed || len(p.reals) < most {
				p.reals[r.Statement] = known | p.comparer.Reals(r.Text)
			}
		}
	}
}

func (p *pairing) keyOf(r *tape.Record) words.Key {
	inexact, isListed := p.reals[r.Statement]
	if !isListed && p.reals != nil {
		inexact = math.MaxUint64
	}
	key := p.comparer.Key(r.Text, inexact)
	key.Hash += r.Statement + uint64(r.Level)
	return key
}

func (p *pairing) isTaken(c *tape.Cursor) bool {
	return c.Index/64 < len(p.taken) && p.taken[c.Index/64]>>(c.Index%64)&1 != 0
}

func (p *pairing) markTaken(c *tape.Cursor) {
	for len(p.taken) <= c.Index/64 {
		p.taken = append(p.taken, 0)
	}
	p.taken[c.Index/64] |= 1 << (c.Index % 64)
}

func (p *pairing) findPartners(b *block) {
	left := len(b.records)
	search := func(c *tape.Cursor, until int) {
		for ; left > 0 && c.Record() != nil && c.Index < until; c.Next() {
			if r := c.Record(); p.isTaken(c) || !b.take(p.keyOf(r), func(own *tape.Record) bool { return p.same(p.side, own, r) }) {
				continue
			}
			p.markTaken(c)
			// What lies in a gap is never taken, and would be read again for each block.
			if left--; left == len(b.records)/2 && p.hasGaps[p.side] {
				p.resume = c.Clone()
			}
		}
	}
	until := math.MaxInt
	if p.resume != nil {
		until = p.resume.Index
		search(p.resume.Clone(), math.MaxInt)
	}
	search(p.untaken.Clone(), until)
	for p.untaken.Record() != nil && p.isTaken(p.untaken) {
		p.untaken.Next()
	}
}

// block is some records of one side, which can be looked up by their keys.
type block struct {
	records  []tape.Record
	isPaired []bool
	// slots are sorted by key. Of one that is paired, up and down lead towards the nearest that is not.
	slots    []slot
	up, down []int32
	// firsts has the first slot of each hash.
	firsts map[uint64]int32
}

type slot struct {
	words.Key
	record int32
}

func (b *block) fill(from *tape.Cursor, p *pairing) {
	const overhead = 160
	b.records, b.slots, b.up, b.down = b.records[:0], b.slots[:0], b.up[:0], b.down[:0]
	for bytes := 0; from.Record() != nil && bytes < blockBytes; from.Next() {
		r, at := from.Record().Detached(), int32(len(b.records))
		b.records, b.slots, b.up, b.down = append(b.records, *r), append(b.slots, slot{p.keyOf(r), at}), append(b.up, at), append(b.down, at)
		bytes += overhead + len(r.Place) + len(r.Text) + len(r.Shown)
	}
	slices.SortFunc(b.slots, func(x, y slot) int {
		if x.Hash != y.Hash {
			return cmp.Compare(x.Hash, y.Hash)
		}
		return cmp.Or(cmp.Compare(x.Size, y.Size), int(x.record-y.record))
	})
	b.isPaired, b.firsts = make([]bool, len(b.records)), make(map[uint64]int32, len(b.records))
	for at, s := range slices.Backward(b.slots) {
		b.firsts[s.Hash] = int32(at)
	}
}

// unpaired follows the links from a slot to one that is not paired, or beyond the ends. It shortens the way for the next time.
func unpaired(links []int32, from int32) int32 {
	at := from
	for uint(at) < uint(len(links)) && links[at] != at {
		at = links[at]
	}
	for from != at {
		from, links[from] = links[from], at
	}
	return at
}

// take pairs off a record that fits: the nearest in size, and of equal ones the first.
func (b *block) take(key words.Key, fits func(*tape.Record) bool) bool {
	// A partner that is missed costs no wrong answer, since each loner is checked.
	const mostMisfits = 16
	above, isKnown := b.firsts[key.Hash]
	if !isKnown {
		return false
	}
	if b.slots[above].Size < key.Size {
		more, _ := slices.BinarySearchFunc(b.slots[above:], key, func(s slot, key words.Key) int {
			return cmp.Or(cmp.Compare(s.Hash, key.Hash), cmp.Compare(s.Size, key.Size))
		})
		above += int32(more)
	}
	isAlike := func(at int32) bool { return uint(at) < uint(len(b.slots)) && b.slots[at].Hash == key.Hash }
	below := above - 1
	for range mostMisfits {
		above, below = unpaired(b.up, above), unpaired(b.down, below)
		at := above
		switch {
		case isAlike(below) && (!isAlike(above) || key.Size-b.slots[below].Size < b.slots[above].Size-key.Size):
			at, below = below, below-1
		case isAlike(above):
			above++
		default:
			return false
		}
		if r := b.slots[at].record; fits(&b.records[r]) {
			b.isPaired[r], b.up[at], b.down[at] = true, at+1, at-1
			return true
		}
	}
	return false
}
