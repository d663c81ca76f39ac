package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/settings"
)

const shownSpaces, mostSpaces, memoryColumns = 6, 24, 240

// holder is a process with records on the channel mem.
type holder struct {
	rank   *rank
	blocks present.Memory
	spaces map[string]*holding
}

// holding is what a process has had in one space.
type holding struct {
	// curve and loggedPeak are from the logged allocations, which may be only the last.
	curve      series[liveBytes]
	loggedPeak uint64
	// peak is from the ledger, which has seen every allocation unless isPartial. It is 0 without a report of the ledger.
	peak      uint64
	isPartial bool
}

// liveBytes is a bin of a curve.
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

func (s *survey) seeMemory(r *rank, p *job.Process, entry *logfile.Entry) {
	if s.holders[p] == nil {
		s.holders[p] = &holder{rank: r, spaces: map[string]*holding{}}
	}
	h, e := s.holders[p], entry.Event()
	name := e.Field(record.SpaceKey)
	if h.spaces[name.Text] == nil {
		if name.Key == "" || len(h.spaces) == mostSpaces {
			return
		}
		h.spaces[strings.Clone(name.Text)] = new(holding)
	}
	own := h.spaces[name.Text]
	if space := h.blocks.See(entry); space != nil {
		now := own.curve.at(e.Time)
		*now, own.loggedPeak = now.then(liveBytes{true, float32(space.Bytes), float32(space.Bytes)}), max(own.loggedPeak, space.Bytes)
	} else {
		own.peak, own.isPartial = max(own.peak, e.Field(record.PeakBytesKey).Number), e.Field(record.PartialKey).Number != 0
	}
}

// memoryView is one space of all ranks.
type memoryView struct {
	Space, Peak string
	Rank        int
	// MayBeMore is set if some rank's peak is not known.
	MayBeMore bool
	// Undrawn are the ranks of which some allocations are not in the logs, so that their curves would be too low.
	Undrawn settings.Ranks
	Plot    *plot

	peak   uint64
	curves [][memoryColumns]float32
}

// peaksOf returns the most live bytes in equal columns of the run's time.
func (s *survey) peaksOf(r *rank, curve *series[liveBytes]) (peaks [memoryColumns]float32) {
	column := func(time int64) int {
		return min(max(int(float64(time-s.from)/float64(s.span)*memoryColumns), 0), memoryColumns-1)
	}
	at, live := 0, float32(0)
	advance := func(to int) {
		for ; at < to; at++ {
			peaks[at+1] = live
		}
	}
	for i, b := range curve.bins {
		if b.changed {
			advance(column(r.Correct(curve.start(i))))
			peaks[at], live = max(peaks[at], b.peak), b.last
		}
	}
	advance(column(r.last))
	return peaks
}

// memory returns the spaces, the largest first.
func (s *survey) memory() (views []*memoryView) {
	byName := map[string]*memoryView{}
	for process, h := range s.holders {
		for name, own := range h.spaces {
			if byName[name] == nil {
				byName[name] = &memoryView{Space: name, Rank: h.rank.Number}
				views = append(views, byName[name])
			}
			view, peak := byName[name], max(own.peak, own.loggedPeak)
			if peak > view.peak || peak == view.peak && h.rank.Number < view.Rank {
				view.peak, view.Rank = peak, h.rank.Number
			}
			isLedgerOld := own.peak == 0 || process.End == nil && !process.Live
			view.MayBeMore = view.MayBeMore || own.isPartial || isLedgerOld && (process.LastGap != 0 || process.Cut)
			if own.peak > own.loggedPeak || process.LastGap != 0 {
				view.Undrawn.Add(h.rank.Number)
			} else {
				view.curves = append(view.curves, s.peaksOf(h.rank, &own.curve))
			}
		}
	}
	for _, view := range views {
		view.Peak, view.Plot = printf.Size(view.peak), s.plotOf(view.curves)
	}
	slices.SortFunc(views, func(a, b *memoryView) int { return cmp.Or(cmp.Compare(b.peak, a.peak), cmp.Compare(a.Space, b.Space)) })
	return views
}

// plotOf returns nil without curves.
func (s *survey) plotOf(curves [][memoryColumns]float32) *plot {
	if len(curves) == 0 {
		return nil
	}
	most := curve{Name: "largest", To: s.span / 1000, Step: float64(s.span) / 1000 / memoryColumns}
	median, values := most, make([]float32, len(curves))
	median.Name = "median"
	for at := range memoryColumns {
		for i := range curves {
			values[i] = curves[i][at]
		}
		most.Values, median.Values = append(most.Values, slices.Max(values)), append(median.Values, judge.Median(values))
	}
	return &plot{Unit: "B", Curves: []curve{most, median}}
}
