// Package judge turns the facts of a job into a verdict. It is a pure function, and does no I/O.
//
// Each file named rule_*.go has one rule. A rule blames a rank only on evidence about that rank:
// where a fact that it needs was not seen, it adds a limit.
package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/settings"
)

// rules run in this order, and a rule may look at the findings of those before it.
var rules = []func(*inquiry){
	(*inquiry).findMismatches, (*inquiry).findTypeClashes, (*inquiry).findBadFrees, (*inquiry).findErrors, (*inquiry).findDeaths,
	(*inquiry).findHoards, (*inquiry).findLimits, (*inquiry).findFullDisks,
	(*inquiry).orderByTime,
	(*inquiry).findDeadWorkers, (*inquiry).findDeadlock, (*inquiry).findAbsence, (*inquiry).findLatecomers, (*inquiry).findGPUWaits, (*inquiry).findStall,
	(*inquiry).findLostNodes, (*inquiry).findPrintedFaults, (*inquiry).findAftermath, (*inquiry).findOddNumbers, (*inquiry).findLeftovers, (*inquiry).findLeaks,
	(*inquiry).noteOddities, (*inquiry).noteTermination,
}

// inquiry is the work on one launch.
type inquiry struct {
	job    *job.Job
	launch *job.Launch
	ranks  []*rank // in order
	byHost []*host
	// deaths are how the ranks ended badly, earliest first.
	deaths []*failure
	// unaccounted, once sawEveryEnd has set it, has the ranks whose logs just stop.
	unaccounted *settings.Ranks
	waits       *waits
	// hangLimit is HPCLOG_HANG, or 0. longestCall is how long the slowest call took that has returned.
	hangLimit, longestCall int64
	// gaveUp is set if ranks of PyTorch have died only of waits that failed, as at a time-out.
	gaveUp bool

	Verdict
}

// HeadingOf describes a launch. Its times are on the corrected clock.
func HeadingOf(j *job.Job, l *job.Launch) Heading {
	began, last := l.Span()
	return Heading{l.Command, j.ID, l.Name, j.User, max(l.Size, len(l.Ranks)), len(l.Hosts), time.Unix(0, began).UTC(), time.Unix(0, last).UTC()}
}

func judgeLaunch(j *job.Job, l *job.Launch) *Verdict {
	in := &inquiry{job: j, launch: l, ranks: make([]*rank, 0, len(l.Ranks))}
	in.Verdict = Verdict{Heading: HeadingOf(j, l), Findings: []Finding{}, Clocks: []Clock{}, Notes: []string{}, Limits: []string{}, Launch: l}
	for _, facts := range l.Ranks {
		k := newRank(facts)
		in.ranks = append(in.ranks, k)
		in.hangLimit, in.longestCall = max(in.hangLimit, k.MPI.HangLimit), max(in.longestCall, k.MPI.Longest)
	}
	in.settleDeaths()
	in.settleTorchWaits()
	in.waits = in.newWaits()
	for _, rule := range rules {
		rule(in)
	}
	in.decide()
	in.sumUse()
	in.noteWaste()
	in.addSetup()
	in.StalledSince = in.stalledSince()
	in.addEvidence()
	in.addContexts()
	in.addLimits()
	for i := range in.Findings {
		in.Findings[i].Time = time.Unix(0, in.Findings[i].time).UTC()
	}
	return new(in.Verdict)
}

// rank returns nil for one that has no log.
func (in *inquiry) rank(number int) *rank {
	if at := in.launch.IndexOf(number); at >= 0 {
		return in.ranks[at]
	}
	return nil
}

func (in *inquiry) find(f Finding) { in.Findings = append(in.Findings, f) }

func (in *inquiry) note(layout string, arguments ...any) {
	in.Notes = append(in.Notes, fmt.Sprintf(layout, arguments...))
}

func (in *inquiry) limit(layout string, arguments ...any) {
	in.Limits = append(in.Limits, fmt.Sprintf(layout, arguments...))
}

func (in *inquiry) orderByTime() {
	slices.SortStableFunc(in.Findings, func(a, b Finding) int { return cmp.Compare(a.time, b.time) })
}

// firstDeath returns its time, or the end of time.
func (in *inquiry) firstDeath() int64 {
	if len(in.deaths) == 0 {
		return math.MaxInt64
	}
	return in.deaths[0].Time
}

func (in *inquiry) found(holds func(Finding) bool) bool {
	return slices.ContainsFunc(in.Findings, holds)
}
