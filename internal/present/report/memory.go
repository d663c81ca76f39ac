package report

import (
	"cmp"
	"slices"

	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/record/printf"
)

const shownSpaces, memoryColumns = 6, 240

// liveBytes is a bin of one rank's memory in one space.
type liveBytes struct {
	changed    bool
	peak, last float32
}

func (b liveBytes) then(later liveBytes) liveBytes {
	if !later.changed {
		return b
	}
	return liveBytes{true, max(b.peak, later.peak), later.last}
}

func (r *rank) follow(space *present.Space, time int64) {
	if r.curves[space.Name] == nil {
		if len(r.curves) > 4*shownSpaces {
			return
		} else if r.curves == nil {
			r.curves = map[string]*series[liveBytes]{}
		}
		r.curves[space.Name] = new(series[liveBytes])
	}
	now := r.curves[space.Name].at(time)
	*now = now.then(liveBytes{true, float32(space.Bytes), float32(space.Bytes)})
}

// memoryView has the peaks of live bytes in equal columns of the run's time.
type memoryView struct {
	Space  string                 `json:"-"`
	Peak   string                 `json:"-"`
	Rank   int                    `json:"-"`
	Most   [memoryColumns]float32 `json:"most"`
	Median [memoryColumns]float32 `json:"median"`
	peak   float32
}

func (r *rank) memoryPeaks(curve *series[liveBytes], from, span int64) (peaks [memoryColumns]float32) {
	column := func(time int64) int {
		return min(max(int(float64(time-from)/float64(span)*memoryColumns), 0), memoryColumns-1)
	}
	at, live := 0, float32(0)
	advance := func(to int) {
		for ; at < to; at++ {
			peaks[at+1] = live
		}
	}
	for i, b := range curve.bins {
		if b.changed {
			advance(column(curve.start(i) - r.Ahead))
			peaks[at], live = max(peaks[at], b.peak), b.last
		}
	}
	advance(column(r.Last))
	return peaks
}

// memory returns the spaces, the largest first.
func (s *survey) memory(from, span int64) (views []memoryView) {
	spaces := map[string][]*rank{}
	for _, r := range s.ranks {
		for name := range r.curves {
			spaces[name] = append(spaces[name], r)
		}
	}
	for name, users := range spaces {
		view, peaks, values := memoryView{Space: name}, make([][memoryColumns]float32, len(users)), make([]float32, len(users))
		for i, r := range users {
			peaks[i] = r.memoryPeaks(r.curves[name], from, span)
		}
		for at := range memoryColumns {
			for i, r := range users {
				if values[i] = peaks[i][at]; values[i] > view.peak {
					view.peak, view.Rank = values[i], r.Rank
				}
			}
			view.Most[at], view.Median[at] = slices.Max(values), median(values)
		}
		view.Peak = printf.Size(uint64(view.peak))
		views = append(views, view)
	}
	slices.SortFunc(views, func(a, b memoryView) int { return cmp.Or(cmp.Compare(b.peak, a.peak), cmp.Compare(a.Space, b.Space)) })
	return views
}
