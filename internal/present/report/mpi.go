package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/settings"
)

const (
	mostCallNames, shownCalls = 1000, 8
	// labelledRanks is how many ranks can each have a bar with a name.
	labelledRanks, mostBars = 24, 128
)

type mpiView struct {
	Bars []bar
	// Dense is set if the bars have no room for names, and may stand for several ranks.
	Dense               bool
	Last                int
	Least, Median, Most string
	// Uncompared have no logged call, or have lost some.
	Uncompared settings.Ranks
	// IsUneven is set if the least is less than half of the median.
	IsUneven bool
	Calls    []*callTotal
}

// bar is one rank or group of ranks. Low and High are its least and most time
// in MPI, as percentages of the run. They are "" for a gap.
type bar struct{ Label, Time, Low, High string }

type callTotal struct {
	Name, Time, Share string
	Count             int
	nanos             int64
}

func (s *survey) addCall(r *rank, call present.Call) {
	r.usesMPI, r.inMPI = true, r.inMPI+call.End-call.Began
	a := &r.activity
	for at := a.index(call.Began); at <= min(a.index(call.End), len(a.bins)-1); at++ {
		a.bins[at].inMPI += float32(max(min(call.End, a.start(at+1))-max(call.Began, a.start(at)), 0))
	}
	total := s.calls[call.Name]
	if total == nil && len(s.calls) < mostCallNames {
		total = &callTotal{Name: strings.Clone(call.Name)}
		s.calls[total.Name] = total
	}
	if total != nil {
		total.Count, total.nanos = total.Count+1, total.nanos+call.End-call.Began
	}
}

func (r *rank) lacksCalls() bool { return !r.usesMPI || r.HasGaps || r.isCut }

func comparableInMPI(ranks []*rank) []*rank {
	return slices.DeleteFunc(slices.Clone(ranks), (*rank).lacksCalls)
}

func byTimeInMPI(a, b *rank) int { return cmp.Compare(a.inMPI, b.inMPI) }

func (s *survey) mpi(size int, missing settings.Ranks, span int64) *mpiView {
	if len(s.calls) == 0 {
		return nil
	}
	view := &mpiView{Dense: size > labelledRanks, Last: size - 1, Bars: s.bars(size, span), Calls: s.slowestCalls()}
	view.Uncompared.AddAll(missing)
	for _, r := range s.ranks {
		if r.lacksCalls() {
			view.Uncompared.Add(r.Rank)
		}
	}
	if sorted := slices.SortedStableFunc(slices.Values(comparableInMPI(s.ranks)), byTimeInMPI); len(sorted) > 1 {
		named := func(r *rank) string { return fmt.Sprintf("%s (rank %d)", duration(r.inMPI), r.Rank) }
		view.Least, view.Median, view.Most = named(sorted[0]), duration(sorted[len(sorted)/2].inMPI), named(sorted[len(sorted)-1])
		view.IsUneven = 2*sorted[0].inMPI < sorted[len(sorted)/2].inMPI
	}
	return view
}

func (s *survey) bars(size int, span int64) []bar {
	each := (size + mostBars - 1) / mostBars
	groups := make([][]*rank, (size+each-1)/each)
	for _, r := range s.ranks {
		if r.usesMPI && r.Rank >= 0 {
			groups[r.Rank/each] = append(groups[r.Rank/each], r)
		}
	}
	share := func(r *rank) string { return fmt.Sprintf("%.2f", 100*min(float64(r.inMPI)/float64(span), 1)) }
	bars := make([]bar, len(groups))
	for i, group := range groups {
		if len(group) == 0 {
			bars[i] = bar{Label: fmt.Sprint("rank ", i*each), Time: "not logged"}
			continue
		}
		low, high := slices.MinFunc(group, byTimeInMPI), slices.MaxFunc(group, byTimeInMPI)
		if bars[i] = (bar{fmt.Sprint("rank ", low.Rank), duration(low.inMPI), share(low), share(high)}); low != high {
			bars[i].Time += fmt.Sprintf(", rank %d: %s", high.Rank, duration(high.inMPI))
		}
	}
	return bars
}

func (s *survey) slowestCalls() []*callTotal {
	calls := slices.SortedFunc(maps.Values(s.calls), func(a, b *callTotal) int { return cmp.Or(cmp.Compare(b.nanos, a.nanos), cmp.Compare(a.Name, b.Name)) })
	total := int64(1)
	for _, call := range calls {
		total += call.nanos
	}
	calls = calls[:min(len(calls), shownCalls)]
	for _, call := range calls {
		call.Time, call.Share = duration(call.nanos), fmt.Sprintf("%.0f%%", 100*float64(call.nanos)/float64(total))
	}
	return calls
}
