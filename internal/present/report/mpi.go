package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

const (
	mostCallNames, shownCalls = 1000, 8
	// labelledRanks is how many ranks can each have a bar with a name.
	labelledRanks, mostBars = 24, 128
)

// mpiView has each rank's time in MPI as the verdict has it: the rank's own count, which covers calls that are not logged.
type mpiView struct {
	// Bars is empty if no rank has counted.
	Bars []bar
	// Dense is set if the bars have no room for names, and may stand for several ranks.
	Dense               bool
	Last                int
	Least, Median, Most string
	Unknown             settings.Ranks
	Calls               []*callTotal
}

// bar is one rank or group of ranks. Low and High are its least and most time
// in MPI, as percentages of the longest that a rank has run. They are "" for a gap.
type bar struct {
	Label, Time, Low, High string
	IsSlow                 bool
}

// callTotal is the logged calls of one name that have returned.
type callTotal struct {
	Name, Mean, Share string
	Count             int
	nanos             int64
}

func (s *survey) seeCall(r *rank, e *record.Event) {
	if s.library == "" {
		s.library = map[string]string{record.MPIChannel: "MPI", record.TorchChannel: "PyTorch"}[e.Site.Channel]
	}
	call, completed := r.calls.See(e, e.Time)
	if !completed {
		return
	}
	if r.addWait(call); e.Level >= record.Error {
		return
	} else if e.Site.Channel == record.TorchChannel && e.Field(record.OfKey).Key != "" { // PyTorch logs the wait for a collective under its name
		call.Name = "wait for " + call.Name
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

func (r *rank) addWait(call present.Call) {
	r.hasCalls = true
	a := &r.activity
	for at := a.index(call.Began); at <= min(a.index(call.End), len(a.bins)-1); at++ {
		a.bins[at].inMPI += float32(max(min(call.End, a.start(at+1))-max(call.Began, a.start(at)), 0))
	}
}

// inMPI is only for ranks that are timed.
func (r *rank) inMPI() int64 { return r.MPI.Time.Waited }

// timed returns the ranks whose time in MPI is known.
func timed(ranks []*rank) []*rank {
	return slices.DeleteFunc(slices.Clone(ranks), func(r *rank) bool { return r.MPI.Time == nil })
}

func byTimeInMPI(a, b *rank) int { return cmp.Compare(a.inMPI(), b.inMPI()) }

func (s *survey) mpi(slow settings.Ranks) *mpiView {
	if s.library == "" {
		return nil
	}
	view, known := &mpiView{Dense: s.rows > labelledRanks, Last: s.rows - 1, Calls: s.slowestCalls()}, timed(s.ranks)
	var counted settings.Ranks
	var times []int64
	for _, r := range known {
		counted.Add(r.Number)
		times = append(times, r.inMPI())
	}
	if view.Unknown = counted.AbsentBelow(s.rows); len(known) > 0 {
		view.Bars = s.bars(known, slow)
	}
	if len(known) > 1 {
		named := func(r *rank) string { return fmt.Sprintf("%s (rank %d)", duration(r.inMPI()), r.Number) }
		view.Least, view.Median, view.Most = named(slices.MinFunc(known, byTimeInMPI)), duration(judge.Median(times)), named(slices.MaxFunc(known, byTimeInMPI))
	}
	return view
}

func (s *survey) bars(known []*rank, slow settings.Ranks) []bar {
	each := max((s.rows+mostBars-1)/mostBars, 1)
	groups, longest := make([][]*rank, (s.rows+each-1)/each), int64(1)
	for _, r := range known {
		if r.Number >= 0 {
			groups[r.Number/each], longest = append(groups[r.Number/each], r), max(longest, r.MPI.Time.Lasted)
		}
	}
	share := func(r *rank) string { return fmt.Sprintf("%.2f", 100*min(float64(r.inMPI())/float64(longest), 1)) }
	bars := make([]bar, len(groups))
	for i, group := range groups {
		if len(group) == 0 {
			bars[i] = bar{Label: fmt.Sprint("rank ", i*each), Time: "not known"}
			continue
		}
		low, high := slices.MinFunc(group, byTimeInMPI), slices.MaxFunc(group, byTimeInMPI)
		bars[i] = bar{fmt.Sprint("rank ", low.Number), duration(low.inMPI()), share(low), share(high), slow.Has(low.Number)}
		if low != high {
			bars[i].Time += fmt.Sprintf(", rank %d: %s", high.Number, duration(high.inMPI()))
		} else if polled := low.MPI.Time.Polled; polled > longest/100 {
			bars[i].Time += ", besides " + duration(polled) + " in polls"
		}
	}
	return bars
}

// slowestCalls leaves out the start and the end, as a rank's own count does.
func (s *survey) slowestCalls() []*callTotal {
	maps.DeleteFunc(s.calls, func(name string, _ *callTotal) bool {
		return strings.HasPrefix(name, "MPI_Init") || name == "MPI_Finalize"
	})
	calls := slices.SortedFunc(maps.Values(s.calls), func(a, b *callTotal) int { return cmp.Or(cmp.Compare(b.nanos, a.nanos), cmp.Compare(a.Name, b.Name)) })
	total := int64(1)
	for _, call := range calls {
		total += call.nanos
	}
	calls = calls[:min(len(calls), shownCalls)]
	for _, call := range calls {
		call.Mean, call.Share = duration(call.nanos/int64(call.Count)), fmt.Sprintf("%.0f%%", 100*float64(call.nanos)/float64(total))
	}
	return calls
}
