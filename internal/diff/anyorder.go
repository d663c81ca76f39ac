package diff

import (
	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/record/words"
)

// This file compares lanes whose records cannot be taken one after the other: those of threads, and those with gaps.

// mostTries is how many records without a partner are looked into. Each costs a reading of the lane.
const mostTries = 16

// copies counts the records that equal one of a side's: exactly among its own, and within the tolerance among the other's.
func (l *lane) copies(side int, r *tape.Record) (own, other int) {
	exact := words.Comparer{Hosts: l.comparer.Hosts, CountsDurations: l.options.Durations, IDs: [2]map[float64]bool{l.comparer.IDs[side], l.comparer.IDs[side]}}
	for next := range l.at[side].All {
		if next.Statement == r.Statement && next.Level == r.Level && exact.Same(r.Text, next.Text) {
			own++
		}
	}
	for next := range l.at[1-side].All {
		if l.same(side, r, next) {
			other++
		}
	}
	return own, other
}

// isSurplus reports whether a record is sure to be left without a partner, however the others are paired.
func (l *lane) isSurplus(side int, r *tape.Record) bool {
	own, other := l.copies(side, r)
	return own > other
}

// firstSurplus returns nil if all of a side's records have partners, or if it cannot tell.
func (l *lane) firstSurplus(side int) (first *loner, paired int) {
	tries := 0
	paired = l.pair(side, func(next *loner) bool {
		if l.isSurplus(side, next.Record) {
			first = next
		}
		tries++
		return first == nil && tries < mostTries
	})
	if first == nil && tries > 0 {
		l.limits = append(l.limits, remark{text: "records in another order are too close to be paired; try another --tolerance"})
	}
	return first, paired
}

func (l *lane) compareInAnyOrder() *parting {
	var loners [2]*loner
	var paired int
	loners[0], paired = l.firstSurplus(0)
	if l.agreed += paired; loners[0] != nil || paired != count(l.at[1]) {
		loners[1], _ = l.firstSurplus(1)
	}
	if loners[0] == nil && loners[1] == nil {
		l.noteOrder()
		return nil
	}
	side := 0
	if loners[0] == nil || loners[1] != nil && loners[1].index < loners[0].index {
		side = 1
	}
	var records [2]*tape.Record
	records[side] = loners[side].Record
	if other := loners[1-side]; other != nil {
		records[1-side] = l.likest(side, records[side], other.index)
		if records[1-side] == nil || !l.isSurplus(1-side, records[1-side]) {
			records[1-side] = other.Record
		}
	}
	if loners[side].index == l.at[side].Index && l.id.order != free {
		return l.partHere(records)
	}
	return l.part(records, l.before(side, loners[side]))
}

func count(c *tape.Cursor) (records int) {
	for range c.All {
		records++
	}
	return records
}

func (l *lane) noteOrder() {
	if l.id.order == fixed && l.id.stream != "" {
		l.limits = append(l.limits, remark{"the same lines are printed in another order; if threads print them, use --any-order", shown(l.at[1].Record()).line()})
	} else if l.id.order != fixed && !l.options.AnyOrder {
		l.notes = append(l.notes, remark{text: "some records come in another order, as those of threads and goroutines may"})
	}
}

// likest returns the other side's first record from an index on that is most like r, or nil if its statement has none.
func (l *lane) likest(side int, r *tape.Record, from int) *tape.Record {
	best, _ := l.likestAndRivals(side, r, from)
	return best
}

// likestAndRivals also counts the records that are just as like r.
func (l *lane) likestAndRivals(side int, r *tape.Record, from int) (best *tape.Record, rivals int) {
	most := -1
	for c := l.at[1-side].Clone(); c.Record() != nil; c.Next() {
		if c.Index < from || c.Record().Statement != r.Statement {
			continue
		}
		if score := l.comparer.Likeness(r.Text, c.Record().Text); score > most {
			best, most, rivals = c.Record().Detached(), score, 0
		} else if score == most {
			rivals++
		}
	}
	return best, rivals
}

// before returns the record that the loner's thread has logged before it, or else the last one that agreed in order.
func (l *lane) before(side int, lone *loner) *tape.Record {
	var last *tape.Record
	if l.last[side] != nil && (l.last[side].Thread == lone.Thread || l.id.order != free) {
		last = new(*l.last[side])
	}
	for c := l.at[side].Clone(); c.Index < lone.index; c.Next() {
		if c.Record().Thread == lone.Thread {
			last = new(*c.Record())
		}
	}
	return last
}

// after returns the other side's record that follows the partner of a loner's predecessor, in their statement.
// It returns nil if that is no sure way to the loner's counterpart.
func (l *lane) after(side int, lone *loner) *tape.Record {
	if lone.previous == nil || l.id.order != fixed || l.sides[0].has(hasLost) || l.sides[1].has(hasLost) {
		return nil
	}
	if own, other := l.copies(side, lone.previous); own != 1 || other != 1 {
		return nil
	}
	isNext := false
	for r := range l.at[1-side].All {
		if isNext && r.Statement == lone.Statement {
			return r.Detached()
		}
		isNext = isNext || l.same(side, lone.previous, r)
	}
	return nil
}

// compareAcrossGaps takes a record for a difference only if no gap can explain it.
func (l *lane) compareAcrossGaps() *parting {
	if l.hasGaps[0] && l.hasGaps[1] {
		return l.compareOverlap()
	}
	side := 0
	if l.hasGaps[1] {
		side = 1
	}
	lone, paired := l.firstSurplus(side)
	if l.agreed += paired; lone == nil {
		return nil
	}
	var records [2]*tape.Record
	best, rivals := l.likestAndRivals(side, lone.Record, 0)
	if best == nil || rivals > 0 || !l.isSurplus(1-side, best) {
		best = l.after(side, lone)
	}
	records[side], records[1-side] = lone.Record, best
	at := l.part(records, l.before(side, lone))
	if at != nil {
		at.followsGap = lone.previous == nil || l.sides[side].has(hasLost)
	}
	return at
}

// compareOverlap looks for a statement that goes on differently after a record which each run has once.
func (l *lane) compareOverlap() (at *parting) {
	tries := 0
	l.agreed += l.pair(0, func(lone *loner) bool {
		if lone.previous == nil {
			return true
		}
		if other := l.after(0, lone); other != nil && l.isSurplus(0, lone.Record) && l.isSurplus(1, other) {
			at = l.part([2]*tape.Record{lone.Record, other}, lone.previous)
		}
		tries++
		return at == nil && tries < mostTries
	})
	return at
}
