package judge

import (
	"cmp"
	"fmt"
	"slices"

	patterns "github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record/value"
)

// quotedBytes is how much of a line of output a summary has.
const quotedBytes = 240

// printed is a job.PrintedCause whose time is on the job's clock.
type printed struct {
	job.PrintedCause
	rank *rank
}

// extras yields those of all processes that have any.
func (in *inquiry) extras(yield func(*rank, *job.Extra) bool) {
	for _, k := range in.ranks {
		for _, p := range k.Processes {
			if p.Extra != nil && !yield(k, p.Extra) {
				return
			}
		}
	}
}

// causesSince returns what the rank has printed from a time on, the most telling first. Without sections, it takes all.
func (k *rank) causesSince(time int64, sections ...patterns.Section) (found []printed) {
	for _, p := range k.Processes {
		for _, c := range p.Extras().Causes {
			if c.Time = k.Correct(c.Time); c.Time > time && (sections == nil || slices.Contains(sections, c.Section)) {
				found = append(found, printed{c, k})
			}
		}
	}
	slices.SortStableFunc(found, byPattern)
	return found
}

func byPattern(a, b printed) int { return cmp.Compare(a.Pattern, b.Pattern) }

// mostTelling returns the best line of those sections from any rank, or nil.
func (in *inquiry) mostTelling(sections ...patterns.Section) (best *printed) {
	for _, k := range in.ranks {
		if found := k.causesSince(0, sections...); len(found) > 0 && (best == nil || cmp.Or(byPattern(found[0], *best), cmp.Compare(found[0].Time, best.Time)) < 0) {
			best = &found[0]
		}
	}
	return best
}

func (c *printed) String() string {
	who := fmt.Sprint("rank ", c.rank.Number)
	if c.Shared {
		who = "a rank"
	}
	return fmt.Sprintf("%s printed: %s", who, value.Cut(c.Text, quotedBytes))
}

// findPrintedFaults is for what a program has said went wrong, if no rank has died. Otherwise that is evidence: see addEvidence.
func (in *inquiry) findPrintedFaults() {
	if len(in.causesOfDeath()) > 0 || in.found(Finding.isHang) {
		return
	}
	report := func(c *printed, w weight) {
		in.find(Finding{Kind: "output", Summary: c.String(), Ranks: ranksOf(c.rank.Number), time: c.Time, weight: w, blameless: true, Doubts: true})
	}
	if c := in.mostTelling(patterns.Fatal); c != nil {
		report(c, flaw)
	} else if c := in.mostTelling(patterns.Doubt, patterns.Disk); c != nil && (c.Section != patterns.Disk || !in.found(Finding.isOfDisk)) {
		report(c, 0)
	} else if c := in.mostTelling(patterns.Error); c != nil && c.rank.endedWell() && c.Time > c.rank.Correct(c.rank.Main.End.Time)-lag {
		in.note("just before it ended with status 0, %s", c)
	}
}
