package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/explain"
	"github.com/hpclog/hpclog/internal/record/printf"
)

const maxCalls, maxSpaces, maxBars = 8, 6, 256

type mpiView struct {
	Bars []bar
	// Dense is set if a bar stands for a group of ranks.
	Dense               bool
	First, Last         int
	Least, Median, Most string
	Calls               []*callTotal
}

// bar is one rank or group of ranks. Low and High are its least and most time
// in MPI, as percentages of the run.
type bar struct{ Label, Time, Low, High string }

type callTotal struct {
	Name, Time, Share string
	Count             int
	nanos             int64
}

func (s *survey) mpi(ranks []*rank) *mpiView {
	if len(s.calls) == 0 {
		return nil
	}
	share := func(r *rank) string { return percent(min(float64(r.inMPI)/float64(s.span), 1)) }
	byTime := func(a, b *rank) int { return cmp.Compare(a.inMPI, b.inMPI) }
	view := &mpiView{Dense: len(ranks) > labelledRanks, First: ranks[0].number, Last: ranks[len(ranks)-1].number}
	for _, group := range groups(ranks, maxBars) {
		low, high := slices.MinFunc(group, byTime), slices.MaxFunc(group, byTime)
		b := bar{fmt.Sprint("rank ", low.number), duration(low.inMPI), share(low), share(high)}
		if low != high {
			b.Time += fmt.Sprintf(", rank %d: %s", high.number, duration(high.inMPI))
		}
		view.Bars = append(view.Bars, b)
	}
	sorted, total := slices.SortedStableFunc(slices.Values(ranks), byTime), int64(1)
	named := func(r *rank) string { return fmt.Sprintf("%s (rank %d)", duration(r.inMPI), r.number) }
	view.Least, view.Median, view.Most = named(sorted[0]), duration(sorted[len(sorted)/2].inMPI), named(sorted[len(sorted)-1])
	view.Calls = slices.SortedFunc(maps.Values(s.calls), func(a, b *callTotal) int { return cmp.Or(cmp.Compare(b.nanos, a.nanos), cmp.Compare(a.Name, b.Name)) })
	for _, call := range view.Calls {
		total += call.nanos
	}
	view.Calls = view.Calls[:min(len(view.Calls), maxCalls)]
	for _, call := range view.Calls {
		call.Time, call.Share = duration(call.nanos), fmt.Sprintf("%.0f%%", 100*float64(call.nanos)/float64(total))
	}
	return view
}

// curve is a rank's peak of live bytes in each column of time.
type curve struct {
	peaks  [columns]float32
	filled int // index of the column being filled; earlier ones are complete
	bytes  uint64
}

func (c *curve) extend(to int) {
	for ; c.filled < to; c.filled++ {
		c.peaks[c.filled+1] = float32(c.bytes)
	}
}

func (r *rank) follow(space *explain.Space, at int) {
	if r.curves[space.Name] == nil {
		if len(r.curves) > 4*maxSpaces {
			return
		} else if r.curves == nil {
			r.curves = map[string]*curve{}
		}
		r.curves[space.Name] = new(curve)
	}
	c := r.curves[space.Name]
	c.extend(at)
	c.bytes, c.peaks[c.filled] = space.Bytes, max(c.peaks[c.filled], float32(space.Bytes))
}

type memoryView struct {
	Space, Peak  string
	Rank         int
	Most, Median string // points of a line, in columns and percent from the top
	peak         float32
}

func (s *survey) memory(ranks []*rank, leaveOut func(int, string)) (views []memoryView) {
	spaces := map[string][]*rank{}
	for _, r := range ranks {
		for name, c := range r.curves {
			c.extend(s.column(r.last))
			spaces[name] = append(spaces[name], r)
		}
	}
	for name, users := range spaces {
		view := memoryView{Space: name}
		var most, middle [columns]float32
		values := make([]float32, len(users))
		for at := range columns {
			for i, r := range users {
				if values[i] = r.curves[name].peaks[at]; values[i] > view.peak {
					view.peak, view.Rank = values[i], r.number
				}
			}
			most[at], middle[at] = slices.Max(values), median(values)
		}
		view.Peak, view.Most, view.Median = printf.Size(uint64(view.peak)), steps(most, view.peak), steps(middle, view.peak)
		views = append(views, view)
	}
	slices.SortFunc(views, func(a, b memoryView) int { return cmp.Or(cmp.Compare(b.peak, a.peak), cmp.Compare(a.Space, b.Space)) })
	leaveOut(len(views)-maxSpaces, "smaller memory spaces")
	return views[:min(len(views), maxSpaces)]
}

func steps(values [columns]float32, top float32) string {
	var points strings.Builder
	for at, v := range values {
		fmt.Fprintf(&points, "%[1]d,%.1[2]f %[3]d,%.1[2]f ", at, 100-100*v/max(top, 1), at+1)
	}
	return points.String()
}
