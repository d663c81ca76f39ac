package diff

import (
	"cmp"
	"slices"
	"time"
)

// This file finds the rank that parted first. Its comparisons return a negative number if
// the first parting comes before the second, and 0 if the logs do not show their order.

// sumUp returns the first parting, and the others in groups.
func sumUp(all []*parting) (*Parting, []Group) {
	markReceived(all)
	slices.SortStableFunc(all, func(x, y *parting) int { return cmp.Compare(x.elapsed(), y.elapsed()) })
	first := all[0]
	for _, at := range all[1:] {
		if compareRanks(at, first) < 0 {
			first = at
		}
	}
	tied := slices.DeleteFunc(slices.Clone(all), func(at *parting) bool { return at != first && compareRanks(first, at) < 0 })
	if len(tied) > 1 {
		first = slices.MinFunc(tied, func(x, y *parting) int {
			return cmp.Or(firstIf(!x.isReceived, !y.isReceived), firstIf(!x.isBuffered, !y.isBuffered), cmp.Compare(y.largest(), x.largest()), x.Rank-y.Rank)
		})
		for _, at := range tied {
			first.Tied.Add(at.Rank)
		}
	}
	return &first.Parting, groupsOf(slices.DeleteFunc(all, func(at *parting) bool { return at == first }))
}

func (at *parting) largest() (relative float64) {
	for _, v := range at.Values {
		relative = max(relative, v.Relative)
	}
	return relative
}

func groupsOf(all []*parting) []Group {
	type likeness struct {
		kind, endA, endB string
		statements       [2]uint64
	}
	groups, places := []Group{}, map[likeness]int{}
	for _, at := range all {
		key := likeness{kind: at.Kind}
		if at.Kind == OtherEnd {
			key.endA, key.endB = at.EndA, at.EndB
		}
		for side, r := range at.records {
			if r != nil && at.Kind != OtherEnd {
				key.statements[side] = r.Statement
			}
		}
		if _, isKnown := places[key]; !isKnown {
			places[key], groups = len(groups), append(groups, Group{Example: &at.Parting})
		}
		groups[places[key]].Ranks.Add(at.Rank)
	}
	return groups
}

func markReceived(all []*parting) {
	type loggedValue struct {
		statement uint64
		Value
	}
	const several = -1
	ranks := map[loggedValue]int{}
	for _, at := range all {
		for _, v := range at.Values {
			key := loggedValue{at.records[0].Statement, v}
			if rank, isKnown := ranks[key]; isKnown && rank != at.Rank {
				ranks[key] = several
			} else {
				ranks[key] = at.Rank
			}
		}
	}
	for _, at := range all {
		isOwn := func(v Value) bool { return ranks[loggedValue{at.records[0].Statement, v}] != several }
		at.isReceived = len(at.Values) > 0 && !slices.ContainsFunc(at.Values, isOwn)
	}
}

// firstIf orders two partings by something that holds for only one of them.
func firstIf(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return -1
	}
	return 1
}

func compareRanks(x, y *parting) int {
	order := compareAsLogged(x, y)
	if order < 0 && y.followsGap || order > 0 && x.followsGap {
		return 0
	}
	return order
}

func compareAsLogged(x, y *parting) int {
	if x.Kind == OtherEnd || y.Kind == OtherEnd {
		return compareEnds(x, y)
	}
	byPlace, hasPlace := comparePlaces(x, y)
	byTime := compareTimes(x, y)
	switch {
	case byPlace == 0 && x.sharesValueWith(y):
		// Ranks leave a collective in any order, so their times say nothing here.
		return firstIf(!x.isReceived, !y.isReceived)
	case !hasPlace:
		return byTime
	case byPlace*byTime >= 0 || x.isOfStatementOf(y):
		return byPlace
	case firstIf(!x.isReceived, !y.isReceived) == byPlace:
		return byPlace
	}
	return 0 // in a pipeline, the later place in the program comes first
}

func (at *parting) sharesValueWith(other *parting) bool {
	return at.isOfStatementOf(other) && slices.ContainsFunc(at.Values, func(v Value) bool { return slices.Contains(other.Values, v) })
}

func (at *parting) isOfStatementOf(other *parting) bool {
	for side, r := range at.records {
		if r != nil && other.records[side] != nil {
			return r.Statement == other.records[side].Statement
		}
	}
	return false
}

// compareEnds leaves it to the verdict which rank has failed by itself. The others were ended wherever they happened to be.
func compareEnds(x, y *parting) int {
	switch {
	case x.Kind == OtherEnd && y.Kind == OtherEnd:
		return firstIf(x.isBlamed, y.isBlamed)
	case x.Kind == OtherEnd:
		return -compareEnds(y, x)
	case !y.isBlamed || x.Kind == OtherValue:
		return -1
	}
	return compareTimes(x, y)
}

// comparePlaces goes by how far each rank has come in the program, which needs no clocks. It counts the records
// of a statement that both ranks log equally often.
func comparePlaces(x, y *parting) (order int, isKnown bool) {
	if x.passed == nil || y.passed == nil || x.lane != y.lane {
		return 0, false
	}
	if order, isKnown = x.placeAgainst(y); isKnown {
		return order, true
	}
	order, isKnown = y.placeAgainst(x)
	return -order, isKnown
}

func (at *parting) placeAgainst(other *parting) (order int, isKnown bool) {
	for side, r := range at.records {
		if r == nil || at.totals[side][r.Statement] == 0 || at.totals[side][r.Statement] != other.totals[side][r.Statement] {
			continue
		}
		if order := cmp.Compare(at.passed[r.Statement], other.passed[r.Statement]); order != 0 {
			return order, true
		}
		if next := other.records[side]; next != nil && next.Statement == r.Statement {
			return 0, true
		}
		return 1, true // the other has yet to come to this record
	}
	return 0, false
}

// compareTimes wants both runs to agree.
func compareTimes(x, y *parting) (order int) {
	// Each rank's lines are read when its turn comes.
	if x.lane.stream != "" && y.lane.stream != "" {
		return 0
	}
	for side := range x.times {
		if x.times[side] == 0 || y.times[side] == 0 {
			continue
		}
		doubt := int64(time.Microsecond)
		if x.pair.sides[side].Host != y.pair.sides[side].Host {
			doubt = int64(10 * time.Millisecond) // far more than NTP leaves between the nodes of a cluster
		}
		later := x.times[side] - y.times[side]
		next := firstIf(later < -doubt, later > doubt)
		if next == 0 || next == -order {
			return 0
		}
		order = next
	}
	if order < 0 && y.isBuffered && y.Kind == OtherValue || order > 0 && x.isBuffered && x.Kind == OtherValue {
		return 0
	}
	return order
}
