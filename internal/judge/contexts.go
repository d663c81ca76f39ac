package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// addContexts says at which step, or whatever else the program has set, each finding's ranks were.
func (in *inquiry) addContexts() {
	const mostListed = 3
	for i := range in.Findings {
		f := &in.Findings[i]
		if f.hang {
			f.contexts = in.contextsOfWaits(f)
		}
		groups := only(f.contexts.details, func(d Detail) bool { return d.Text != "" })
		if at := slices.IndexFunc(groups, func(d Detail) bool { return hasAll(d, f) }); at >= 0 {
			f.Context = groups[at].Text
			f.Summary, groups = fmt.Sprintf("at %s: %s", f.Context, f.Summary), slices.Delete(groups, at, at+1)
		}
		// The odd ranks come first.
		slices.SortStableFunc(groups, func(a, b Detail) int { return cmp.Compare(a.Ranks.Len(), b.Ranks.Len()) })
		for _, d := range groups[:min(len(groups), mostListed)] {
			f.Details = append(f.Details, Detail{Ranks: d.Ranks, Text: "at " + d.Text})
		}
		if len(groups) > mostListed {
			f.Details = append(f.Details, Detail{Text: fmt.Sprintf("and %d more with another context", len(groups)-mostListed)})
		}
	}
}

func hasAll(group Detail, f *Finding) bool {
	for number := range f.Ranks.All {
		if !group.Ranks.Has(number) {
			return false
		}
	}
	return f.Ranks.Len() > 0
}

// contextsOfWaits also has the ranks that a finding only lists.
func (in *inquiry) contextsOfWaits(f *Finding) (all table) {
	for _, k := range in.ranks {
		context := k.contextOfWait()
		if context != "" && (f.Ranks.Has(k.Number) || slices.ContainsFunc(f.Details, func(d Detail) bool { return d.Ranks.Has(k.Number) })) {
			all.add(k.Number, context, job.Place{})
		}
	}
	return all
}

func (k *rank) contextOfWait() string {
	call, stall := k.whereabouts(), k.stall()
	switch wait := k.gpuWait(); {
	case call != nil && call.Waits():
		return call.Context
	case wait != nil:
		return wait.Context
	case stall != nil:
		return stall.Context
	case call != nil && call.State == record.Outside:
		return call.Context
	}
	return ""
}

// context takes that of the crash report for a fatal record of the program's, which does not name its own.
func (f *failure) context() string {
	if death := f.process.Death; f.Context == "" && f.Fatal && f.rank.death == f && death != nil && death.Signal == "SIGABRT" {
		return death.Context
	}
	return f.Context
}
