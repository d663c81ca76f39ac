package diff

import (
	"maps"
	"slices"

	"github.com/hpclog/hpclog/internal/diff/tape"
)

// This file compares limited statements of which the runs have logged different calls. No log says whether a limit
// is by count or by time. But held_back gives each record the number of its call, and equal numbers can be compared.

// lastCalls is the Statement of a record that only counts the calls after a statement's last record.
const lastCalls = 1

// isShared reports whether several threads are known to log it, so that chance decides which call has which number.
func (s *statement) isShared() bool { return s.order == fixed && s.thread == anyThread }

// calls reads the records from one place.
type calls struct {
	*tape.Cursor
	// passed counts the calls before the record, without those that it has held back.
	passed int64
	// odd is the first record with a NaN or an infinity that was not compared.
	odd *tape.Record
}

// next returns the next record and the number of its call, or nil and the number of all calls.
func (c *calls) next() (*tape.Record, int64) {
	for c.Record() != nil && c.Record().Statement == lastCalls {
		c.passed += c.Record().Held
		c.Next()
	}
	if r := c.Record(); r != nil {
		return r, c.passed + r.Held + 1
	}
	return nil, c.passed
}

func (p *plan) compareUneven() (found []*parting) {
	if len(p.uneven) == 0 {
		return nil
	}
	// Statements with the same words count their calls apart. Their lines may have moved, so they are paired in the order of their first records.
	var tapes [2][]*tape.Tape
	places := [2]map[uint64][]string{{}, {}}
	hasGaps := false
	for side, k := range p.sides {
		for _, part := range k.parts {
			tapes[side] = append(tapes[side], part.tape)
		}
		hasGaps = hasGaps || k.hasGaps()
		for r := range tape.Read(tapes[side], func(r *tape.Record) bool { return p.uneven[r.Statement] && p.takes(r) }).All {
			if !slices.Contains(places[side][r.Statement], r.Place) {
				places[side][r.Statement] = append(places[side][r.Statement], r.Detached().Place)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.uneven)) {
		for nth := range max(len(places[0][id]), len(places[1][id])) {
			var sides [2]*calls
			for side := range sides {
				own := places[side][id]
				sides[side] = &calls{Cursor: tape.Read(tapes[side], func(r *tape.Record) bool {
					return (r.Statement == id || r.Statement == lastCalls) && nth < len(own) && r.Place == own[nth] && p.takes(r)
				})}
			}
			a, b := p.statements[0][id], p.statements[1][id]
			if at := p.compareCalls(sides, !hasGaps && !p.channels[a.channel].inFlight, a.isShared() || b.isShared()); at != nil {
				found = append(found, at)
			}
		}
	}
	return found
}

// compareCalls returns nil if it finds no difference. Numbers are only true if no record is missing.
func (p *plan) compareCalls(sides [2]*calls, hasTrueNumbers, isShared bool) *parting {
	var lastSame, skipped *tape.Record
	for {
		var records [2]*tape.Record
		var numbers [2]int64
		for side, c := range sides {
			records[side], numbers[side] = c.next()
		}
		if records[0] == nil && records[1] == nil {
			break
		}
		first := 0
		if records[0] == nil || records[1] != nil && numbers[1] < numbers[0] {
			first = 1
		}
		isPair := records[1-first] != nil && numbers[0] == numbers[1]
		switch {
		case isPair && p.same(0, records[0], records[1]):
			p.agreed, lastSame = p.agreed+1, records[1].Detached()
			sides[1-first].passed = numbers[first]
			sides[1-first].Next()
		case isPair && hasTrueNumbers && !isShared:
			return p.newParting(laneID{order: free}, records, lastSame)
		case records[1-first] == nil && numbers[first] > numbers[1-first] && hasTrueNumbers:
			// That is no sure difference, since a loop that waits runs as often as chance has it.
			p.limits = append(p.limits, remark{names[first] + " has more calls of a limited statement", shown(records[first]).line()})
			return nil
		default:
			if skipped == nil {
				skipped = records[first].Detached()
			}
			if sides[first].odd == nil && p.comparer.Hosts.HasOddNumber(records[first].Text) {
				sides[first].odd = records[first].Detached()
			}
		}
		sides[first].passed = numbers[first]
		sides[first].Next()
	}
	for side, c := range sides {
		if c.odd != nil && sides[1-side].odd == nil {
			p.limits = append(p.limits, remark{"only " + names[side] + " has a NaN or an infinity in the calls of a limited statement that are not compared", shown(c.odd).line()})
		}
	}
	if skipped != nil {
		p.notes = append(p.notes, remark{"calls of a limited statement that only one side has logged are not compared", shown(skipped).line()})
	}
	return nil
}
