package diff

import (
	"fmt"
	"strings"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/settings"
)

// laneID names those of a rank's records that are compared as one sequence.
type laneID struct {
	// stream is stdout or stderr for captured lines. They have no order against records, nor against each other.
	stream string
	order  order
	// inFlight keeps the gaps of a flight recorder away from the channels that were written in full.
	inFlight bool
}

// lane is the comparison of one.
type lane struct {
	*plan
	id laneID
	// at are the first records that are not known to agree, and last the ones before.
	at   [2]*tape.Cursor
	last [2]*tape.Record
	// passed counts each statement's records before those.
	passed map[uint64]int
	// hasGaps is set for a run that may lack records anywhere in the lane.
	hasGaps [2]bool
}

func (p *plan) newLane(id laneID) *lane {
	l := &lane{plan: p, id: id, passed: map[uint64]int{}}
	wanted := func(r *tape.Record) bool {
		return r.Statement != lastCalls && !p.uneven[r.Statement] && p.laneOf(id.stream, r.Channel, r.Statement) == id && p.takes(r)
	}
	for side, k := range p.sides {
		var tapes []*tape.Tape
		l.hasGaps[side] = k.hasGaps()
		for _, part := range k.parts {
			if part.stream != id.stream {
				continue
			}
			if tapes = append(tapes, part.tape); part.isFlight && id.inFlight && !l.isWhole(side, part) {
				l.hasGaps[side] = true
				p.limits = append(p.limits, remark{text: fmt.Sprintf("the flight recorder of %s may hold only part of the run", names[side])})
			}
		}
		l.at[side] = tape.Read(tapes, wanted)
	}
	return l
}

// isWhole reports whether a flight recorder has been written at the rank's end, and had overwritten nothing.
func (l *lane) isWhole(side int, p *part) bool {
	// Nothing says if output was overwritten. Its ring has 128 KiB, and a write of one byte takes 17.
	const surelyKept = 7 << 10
	if p.stream != "" {
		return l.endings[side].hasFailed && p.bytes < surelyKept && l.options.Ignore == nil && len(l.options.Channels) == 0 && l.unshared == nil
	}
	// Nor do the logs of older releases say so of the recorder that takes allocations, and the records of many threads.
	const headBytes = 32
	return l.endings[side].hasFailed && p.bytes+headBytes*p.records < settings.DefaultRingBytes/2 && !l.sides[side].has(func(p *job.Process) bool { return p.LastGap != 0 })
}

// same takes a record of one side, and one of the other.
func (p *plan) same(side int, own, other *tape.Record) bool {
	if side == 1 {
		own, other = other, own
	}
	p.comparer.PassedDuration = false
	isSame := own.Statement == other.Statement && own.Level == other.Level && p.comparer.Same(own.Text, other.Text)
	if isSame && p.comparer.PassedDuration && (p.otherDuration == nil || other.Time < p.otherDuration.Time) {
		p.otherDuration = other.Detached()
	}
	return isSame
}

// compare returns nil if it finds no difference.
func (l *lane) compare() *parting {
	if l.hasGaps[0] || l.hasGaps[1] {
		return l.compareAcrossGaps()
	}
	l.walk()
	here := [2]*tape.Record{l.at[0].Record(), l.at[1].Record()}
	switch {
	case here[0] == nil && here[1] == nil:
		return nil
	case here[0] == nil || here[1] == nil:
		return l.partHere(here)
	case l.breaksOff(0):
		return l.partHere([2]*tape.Record{1: here[1]})
	case l.breaksOff(1):
		return l.partHere([2]*tape.Record{0: here[0]})
	case l.id.order == fixed && l.id.stream == "" && !l.at[0].IsTied() && !l.at[1].IsTied():
		return l.partHere(here)
	case l.looksSequential(here) && (l.isSurplus(0, here[0]) || l.isSurplus(1, here[1])):
		return l.partHere(here)
	}
	return l.compareInAnyOrder()
}

// walk moves past the records that agree in their order.
func (l *lane) walk() {
	var last [2]tape.Record
	for a, b := l.at[0], l.at[1]; a.Record() != nil && b.Record() != nil && l.same(0, a.Record(), b.Record()); {
		last = [2]tape.Record{*a.Record(), *b.Record()}
		if _, isListed := l.orders[last[0].Statement]; isListed {
			l.passed[last[0].Statement]++
		}
		a.Next()
		b.Next()
	}
	if l.agreed += l.at[0].Index; l.at[0].Index == 0 {
		return
	}
	for side := range last {
		l.last[side] = last[side].Detached()
		if newest := l.lastSame[side]; newest == nil || newest.Time < last[side].Time && l.id.stream == "" {
			l.lastSame[side] = l.last[side]
		}
	}
}

// breaksOff reports whether a run's record is its last, and only the start of the other's: a buffer of output ends anywhere.
func (l *lane) breaksOff(side int) bool {
	own, next := l.at[side].Record(), l.at[side].Clone()
	next.Next()
	if next.Record() != nil || !l.endings[side].isOpen && (!l.endings[side].hasFailed || l.id.stream == "") {
		return false
	}
	// The last word may be cut, and those before it may differ within the tolerance.
	other := l.at[1-side].Record().Text
	whole := strings.Fields(own.Text)
	whole = whole[:max(len(whole)-1, 0)]
	start := strings.Fields(other)
	return strings.HasPrefix(other, own.Text) ||
		len(whole) > 0 && len(start) > len(whole)+1 && l.comparer.Same(strings.Join(whole, " "), strings.Join(start[:len(whole)], " "))
}

// looksSequential reports whether the first records that differ are likely to be each other's counterparts.
// That matters where values repeat: in any order, a wrong one would be taken for a later right one.
func (l *lane) looksSequential(here [2]*tape.Record) bool {
	const enough = 4 // so many in the same order are rare for goroutines that share a statement
	return l.id.order == fixed || l.id.order == untold && here[0].Statement == here[1].Statement && l.passed[here[0].Statement] >= enough
}

// partHere is for the records at which the walk has ended.
func (l *lane) partHere(records [2]*tape.Record) *parting {
	at := l.part(records, l.last[1])
	if at != nil {
		at.setPlace(l.passed, l.statements)
		isAlone := func(side int) bool {
			return records[side] == nil || l.last[side] != nil && l.last[side].Time < records[side].Time
		}
		at.isBuffered = at.isBuffered && (!isAlone(0) || !isAlone(1))
	}
	return at
}

// part returns nil if a record is lacking only because a log stops.
func (l *lane) part(records [2]*tape.Record, lastSame *tape.Record) *parting {
	at := l.newParting(l.id, records, lastSame)
	for side, r := range records {
		if r == nil && l.endings[side].hasFailed {
			at.Kind = OtherEnd
		} else if r == nil && l.endings[side].isOpen {
			l.stopsShort = true
			return nil
		}
	}
	return at
}
