package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/job"
)

// ending is how a rank ended in one run.
type ending struct {
	// how is what is compared: a signal or a status. It is empty if neither is known. text says more.
	how, text string
	time      int64
	hasFailed bool
	// isOpen is set if its log may lack its last records.
	isOpen bool
}

func endingOf(k *job.Rank) ending {
	end, death := k.Main.End, cmp.Or(k.Caller.Death, k.Main.Death)
	e := ending{text: "ended", time: k.Main.Last, isOpen: k.Main.Cut || k.Caller.Cut || end == nil && death == nil && !k.Main.Streamed}
	switch {
	case end != nil && end.Signal != "":
		e.how, e.text, e.hasFailed = end.Signal, "got "+end.Signal, true
	case end != nil && end.HasStatus:
		e.how, e.hasFailed = fmt.Sprint(end.Status), end.Status != 0
		e.text = "ended with status " + e.how
	case death != nil:
		e.how, e.text, e.hasFailed = cmp.Or(death.Signal, death.Code, death.Kind), "failed", true
		if death.Signal != "" {
			e.text = "got " + death.Signal
		}
	case e.isOpen:
		e.text = "has logged no end"
	}
	if at := slices.IndexFunc(k.Processes, func(p *job.Process) bool { return p.Death != nil && p.Death.Kind == job.Crashed }); at >= 0 && !e.hasFailed {
		death = k.Processes[at].Death
		e.how, e.text, e.hasFailed = "child", "had a process that crashed", true
	}
	if e.hasFailed && death != nil {
		if e.time = death.Time; death.Line > 0 {
			e.text += fmt.Sprintf(" at %s:%d", death.File, death.Line)
		}
	}
	return e
}

// isLastWords reports whether a parting is only what a runtime prints when a signal ends the rank in one of the runs.
func (p *plan) isLastWords(at *parting) bool {
	for side, e := range p.endings {
		if r := at.records[side]; r != nil && e.isSignal() && e.how != p.endings[1-side].how && !p.endings[1-side].isOpen &&
			at.lane.stream != "" && at.Kind != OtherValue && r.Time > e.time-int64(10*time.Millisecond) {
			return true
		}
	}
	return false
}

func (e ending) isSignal() bool { return strings.HasPrefix(e.how, "SIG") }

// endParting takes the lanes in which a run that has failed just stops. It returns nil if the ends show no difference.
func (p *plan) endParting(stops []*parting) *parting {
	a, b := p.endings[0], p.endings[1]
	isBlamed := p.runs[0].blamed.Has(p.sides[0].Number) || p.runs[1].blamed.Has(p.number)
	switch {
	case a.how == b.how && len(stops) == 0, !a.hasFailed && !b.hasFailed, a.isOpen && !a.hasFailed, b.isOpen && !b.hasFailed:
		return nil
	case a.how == b.how && !isBlamed && a.isSignal():
		p.limits = append(p.limits, remark{text: "both A and B were ended from outside, at different points"})
		return nil
	case len(stops) == 0 && (a.how == "" || b.how == "") && !a.isSignal() && !b.isSignal() && cmp.Or(p.sides[0].Caller.Death, p.sides[1].Caller.Death) == nil:
		p.limits = append(p.limits, remark{text: "the exit status is logged for only one of A and B"})
		return nil
	}
	var next [2]*tape.Record
	if len(stops) > 0 {
		// The lanes of records come first. Output may stop long before a crash, with the rest still in the program's buffer.
		first := stops[0]
		for _, at := range stops {
			if at.lane.stream == first.lane.stream && at.isBeforeInRank(first) {
				first = at
			}
		}
		next = first.records
	}
	end := p.newParting(laneID{}, next, nil)
	end.Kind, end.isBlamed, end.times = OtherEnd, isBlamed, [2]int64{}
	for side, e := range p.endings {
		if e.hasFailed {
			end.times[side], end.LastSame = p.sides[side].Correct(e.time), shown(p.lastSame[side])
		}
	}
	return end
}
