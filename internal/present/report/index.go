package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/present/report/numbers"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// index is what the script needs beside the blocks. page/src/index.ts has the same types, and says
// what each field means. Times are in microseconds since Began.
type index struct {
	Began      int64              `json:"began"`
	Span       int64              `json:"span"`
	Size       int                `json:"size"`
	Ranks      []rankIndex        `json:"ranks"`
	Origins    [][3]int           `json:"origins"`
	Children   []child            `json:"children"`
	Gaps       []*gap             `json:"gaps"`
	Others     int                `json:"others"`
	Marked     []group            `json:"marked"`
	Odd        settings.Ranks     `json:"odd"`
	Untraced   settings.Ranks     `json:"untraced"`
	Pinned     []int              `json:"pinned"`
	Quantities []quantityIndex    `json:"quantities"`
	Units      map[string]float64 `json:"units"`
	Plots      []*plot            `json:"plots"`
}

type rankIndex struct {
	Rank       int        `json:"rank"`
	Host       string     `json:"host"`
	First      int64      `json:"first"`
	Last       int64      `json:"last"`
	Ahead      int64      `json:"ahead"`
	WholeSince int64      `json:"wholeSince,omitempty"`
	Waits      [][2]int64 `json:"waits,omitempty"`
	Overview   *overview  `json:"overview,omitempty"`
}

type child struct {
	Name    string `json:"name"`
	Command string `json:"command"`
}

type quantityIndex struct {
	numbers.Quantity
	Totals []total `json:"totals,omitempty"`
}

// overview lets the timeline show the records that are left out. Its strings have a digit for each bin.
type overview struct {
	From  int64   `json:"from"`
	Width float64 `json:"width"`
	Worst string  `json:"worst"`
	InMPI string  `json:"inMPI"`
}

// overviewBins is for all ranks together, and takes under a megabyte of the page.
const overviewBins = 1 << 20

func (p *page) index(c contents) index {
	s := p.survey
	x := index{
		Began: s.from / 1000, Span: max(s.micros(s.from+s.span, 0), 1), Size: s.rows, Others: c.others, Gaps: orEmpty(c.gaps),
		Marked: orEmpty(p.Marks.Groups), Odd: p.Marks.OddRanks, Untraced: p.Marks.Untraced, Pinned: orEmpty(p.pinned()),
		Quantities: orEmpty(c.quantities), Units: numbers.Units, Plots: orEmpty(p.Use),
	}
	for _, view := range p.Memory {
		if view.Plot != nil {
			x.Plots = append(x.Plots, view.Plot)
		}
	}
	x.addOrigins(c.origins)
	incomplete := map[int]bool{}
	for _, g := range c.gaps {
		incomplete[g.Rank] = true
	}
	for _, r := range s.ranks {
		own := rankIndex{Rank: r.Number, Host: line(r.Host), First: s.micros(r.first, 0), Last: s.micros(r.last, 0), Ahead: r.Ahead / 1000}
		if r.hasGaps {
			own.WholeSince = s.micros(r.wholeSince, 0)
		}
		unfinished := r.calls.Unfinished()
		for _, thread := range slices.Sorted(maps.Keys(unfinished)) {
			own.Waits = append(own.Waits, [2]int64{s.micros(unfinished[thread].Began, r.Ahead), s.micros(unfinished[thread].End, r.Ahead)})
		}
		if incomplete[r.Number] {
			own.Overview = s.overviewOf(r)
		}
		x.Ranks = append(x.Ranks, own)
	}
	return x
}

// addOrigins takes for the rank itself the process that was launched, and the one that calls MPI.
func (x *index) addOrigins(origins []origin) {
	x.Origins, x.Children = make([][3]int, len(origins)), []child{}
	known := map[*job.Process]int{}
	for i, o := range origins {
		x.Origins[i] = [3]int{o.rank.Number, int(o.thread), -1}
		if o.process == o.rank.Main || o.process == o.rank.Caller {
			continue
		}
		if _, isKnown := known[o.process]; !isKnown {
			known[o.process] = len(x.Children)
			x.Children = append(x.Children, child{line(fmt.Sprint(cmp.Or(o.process.Role, record.RoleHelper), " ", o.process.PID)), line(o.process.Command)})
		}
		x.Origins[i][2] = known[o.process]
	}
}

// orEmpty makes JSON have a list and not null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// pinned returns the ranks that get rows of their own in a large job: some that the verdict names, and the oddest.
func (p *page) pinned() (ranks []int) {
	pin := func(rank int) {
		if !slices.Contains(ranks, rank) {
			ranks = append(ranks, rank)
		}
	}
	for _, w := range p.Card.Witnesses {
		if p.Marks.names(w.Rank) {
			pin(w.Rank)
		}
	}
	for _, g := range p.Marks.Groups {
		if !slices.ContainsFunc(ranks, g.Ranks.Has) {
			pin(g.Ranks.First())
		}
	}
	for _, odd := range p.ShownOdd {
		pin(odd.Rank)
	}
	return ranks
}

func (s *survey) overviewOf(r *rank) *overview {
	a := &r.activity
	worst, inMPI := make([]byte, len(a.bins)), make([]byte, len(a.bins))
	for i, b := range a.bins {
		worst[i], inMPI[i] = '0'+b.worst, '0'+byte(min(10*b.inMPI/float32(a.width()), 9))
	}
	return &overview{s.micros(a.origin, r.Ahead), float64(a.width()) / 1000, string(worst), string(inMPI)}
}
