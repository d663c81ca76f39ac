package diff

import (
	"cmp"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/words"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// parting is a Parting with what it takes to tell whether it comes before another.
type parting struct {
	Parting
	pair    *rankPair
	lane    laneID
	records [2]*tape.Record
	// times are corrected for the host's clock, or 0.
	times [2]int64
	// passed counts each statement's records before it, and totals all of them. They are nil if the order means nothing.
	passed map[uint64]int
	totals [2]map[uint64]int
	// followsGap is set if the statement's records before it are missing, so that the rank may have parted long before.
	followsGap bool
	// isBuffered is set for a line that was read together with the one before, and may be far older than its time.
	isBuffered bool
	// isBlamed is set for an end of a rank that the verdict blames.
	isBlamed bool
	// isReceived is set if other ranks differ in just the same values of the same statement, as after a sum over all of them.
	isReceived bool
}

func (p *plan) newParting(lane laneID, records [2]*tape.Record, lastSame *tape.Record) *parting {
	at := &parting{pair: p.rankPair, lane: lane}
	for side, r := range records {
		if r != nil {
			at.records[side], at.times[side] = r.Detached(), p.sides[side].Correct(r.Time)
		}
	}
	at.isBuffered = lane.stream != ""
	a, b := at.records[0], at.records[1]
	at.Parting = Parting{Kind: OnlyOne, Rank: p.number, A: shown(a), B: shown(b), LastSame: shown(lastSame)}
	if a == nil || b == nil {
		return at
	}
	// A word in a message is a value too, if the place shows that the statement is the same.
	at.Kind = OtherStatement
	if a.Statement == b.Statement || a.Channel == b.Channel && at.A.Place != "" && at.A.Place == at.B.Place && !record.JoinsRanks(a.Channel) {
		at.Kind = OtherValue
		if a.Level != b.Level {
			at.Values = append(at.Values, Value{Name: "level", A: at.A.Level, B: at.B.Level})
		}
		for _, d := range p.comparer.Differences(a.Text, b.Text) {
			at.Values = append(at.Values, valueOf(d))
		}
	}
	return at
}

func valueOf(d words.Difference) Value {
	v := Value{Name: d.Name, A: d.A.Text, B: d.B.Text}
	if d.A.IsNumber() && d.B.IsNumber() {
		a, b := d.A.Value(), d.B.Value()
		if larger := max(math.Abs(a), math.Abs(b)); larger > 0 && larger <= math.MaxFloat64 {
			v.Relative = min(math.Abs(a-b)/larger, 2) // the difference may overflow
		}
	}
	return v
}

// setPlace is for a parting at the end of a walk.
func (at *parting) setPlace(passed map[uint64]int, statements [2]map[uint64]*statement) {
	if at.lane.order == free {
		return
	}
	at.passed = maps.Clone(passed)
	for side, all := range statements {
		at.totals[side] = make(map[uint64]int, len(all))
		for id, s := range all {
			at.totals[side][id] = s.records
		}
	}
	if r := at.records[0]; at.Kind == OtherValue && at.totals[0][r.Statement] > 1 && r.Statement == at.records[1].Statement {
		at.Nth = passed[r.Statement] + 1
	}
}

func shown(r *tape.Record) *Record {
	if r == nil {
		return nil
	}
	s := &Record{Time: time.Unix(0, r.Time).UTC(), Channel: strings.Clone(r.Channel), Level: r.Level.String(), Text: strings.Clone(cmp.Or(r.Shown, r.Text))}
	if r.Place != format.NoPlace && r.Place != record.OwnFile+":0" {
		s.Place = strings.Clone(r.Place)
	}
	return s
}

// isBeforeInRank compares two partings of one rank.
func (at *parting) isBeforeInRank(other *parting) bool {
	// Output may be read long after it was printed, but a value was there before the end.
	if at.Kind == OtherValue && other.Kind == OtherEnd {
		return true
	}
	for side := len(at.times) - 1; side >= 0; side-- {
		if at.times[side] != 0 && other.times[side] != 0 {
			return at.times[side] < other.times[side]
		}
	}
	return at.elapsed() < other.elapsed()
}

// elapsed is the time since the start of a run that has the parting.
func (at *parting) elapsed() int64 {
	if at.times[1] != 0 {
		return at.times[1] - at.pair.runs[1].launch.Began
	}
	return at.times[0] - at.pair.runs[0].launch.Began
}
