package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
)

// oddNumber is a job.OddNumber whose time is on the job's clock.
type oddNumber struct {
	job.OddNumber
	rank *rank
}

// findOddNumbers finds the first NaN or infinity that has lasted. A job has failed if that was a result, again
// and again. Nobody is blamed: a NaN spreads with the next sum, and often one rank prints for all.
func (in *inquiry) findOddNumbers() {
	var lasting, passed []oddNumber
	var ranks settings.Ranks
	for k, t := range in.extras {
		for _, o := range t.Odd {
			if o.Time = k.Correct(o.Time); o.Passed {
				passed = append(passed, oddNumber{o, k})
			} else {
				lasting = append(lasting, oddNumber{o, k})
			}
		}
	}
	byTime := func(a, b oddNumber) int { return cmp.Compare(a.Time, b.Time) }
	if len(lasting) == 0 {
		if len(passed) > 0 {
			in.note("%s; the same line was finite again later", slices.MinFunc(passed, byTime))
		}
		return
	}
	results := only(lasting, func(o oddNumber) bool { return o.Computed })
	if len(results) > 0 {
		lasting = results
	}
	for _, o := range lasting {
		ranks.Add(o.rank.Number)
	}
	slices.SortStableFunc(lasting, byTime)
	first := lasting[0]
	f := Finding{Kind: "nan", Summary: first.String(), Ranks: ranksOf(first.rank.Number), Place: first.Place, time: first.Time, blameless: true, Doubts: true}
	if earlier := only(passed, func(o oddNumber) bool { return o.Time < first.Time && o.NaN }); len(earlier) > 0 {
		o := slices.MinFunc(earlier, byTime)
		f.Summary = first.describe("first lasting")
		f.Details = append(f.Details, Detail{Text: "before that, " + o.String() + "; that line was finite again later", Place: o.Place})
	}
	if at := slices.IndexFunc(lasting, func(o oddNumber) bool { return o.NaN }); at > 0 {
		f.Details = append(f.Details, Detail{Text: "then " + lasting[at].String(), Place: lasting[at].Place})
	}
	if ranks.Len() > 1 && !first.Shared {
		f.Details = append(f.Details, Detail{Ranks: ranks, Text: "had such a number in the end"})
	}
	// One that may be meant comes last. A result stands before what it may have led to.
	at := len(in.Findings)
	if len(results) > 0 && at > 0 && in.Findings[0].time > f.time {
		at = 0
	}
	if slices.ContainsFunc(results, func(o oddNumber) bool { return o.Repeated }) {
		f.weight = flaw
	}
	in.Findings = slices.Insert(in.Findings, at, f)
}

func (o oddNumber) String() string { return o.describe("first") }

func (o oddNumber) describe(which string) string {
	what, how, who := "infinity", "logged", fmt.Sprint("rank ", o.rank.Number)
	if o.NaN {
		what = "NaN"
	}
	if o.Stream != "" {
		how = "printed"
	}
	if o.Shared {
		who = "a rank"
	}
	return fmt.Sprintf("%s %s the %s %s%s: %s", who, how, which, what, o.Place.Where(), value.Cut(o.Text, quotedBytes))
}
