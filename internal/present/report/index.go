package report

import (
	"maps"
	"slices"

	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/settings"
)

// index is what the script needs beside the blocks. page/src/index.ts has the same types, and says
// what each field means. Times are in microseconds since Began.
type index struct {
	Began    int64          `json:"began"`
	Span     int64          `json:"span"`
	Size     int            `json:"size"`
	Ranks    []rankIndex    `json:"ranks"`
	Origins  []origin       `json:"origins"`
	Gaps     []*gap         `json:"gaps"`
	Others   int            `json:"others"`
	Blamed   []group        `json:"blamed"`
	Odd      settings.Ranks `json:"odd"`
	Untraced settings.Ranks `json:"untraced"`
	Pinned   []int          `json:"pinned"`
	Memory   []memoryView   `json:"memory"`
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

// overview lets the timeline show the records that are left out. Its strings have a digit for each bin.
type overview struct {
	From  int64   `json:"from"`
	Width float64 `json:"width"`
	Worst string  `json:"worst"`
	InMPI string  `json:"inMPI"`
}

// overviewBins is for all ranks together, and takes under a megabyte of the page.
const overviewBins = 1 << 20

// micros converts a time to the page's: microseconds since the one in which the run began.
func micros(time, from int64) int64 { return time/1000 - from/1000 }

func (p *page) index(s *survey, c contents) index {
	x := index{
		Began: p.from / 1000, Span: max(micros(p.from+p.span, p.from), 1), Size: p.rows, Others: c.others,
		Origins: orEmpty(c.origins), Gaps: orEmpty(c.gaps), Memory: orEmpty(p.Memory),
		Blamed: orEmpty(p.Marks.Blamed), Odd: p.Marks.OddRanks, Untraced: p.Marks.Untraced, Pinned: orEmpty(p.pinned()),
	}
	incomplete := map[int]bool{}
	for _, g := range c.gaps {
		incomplete[g.Rank] = true
	}
	for _, r := range s.ranks {
		own := rankIndex{Rank: r.Rank, Host: line(r.Host), First: micros(r.First, p.from), Last: micros(r.Last, p.from), Ahead: r.Ahead / 1000}
		if r.HasGaps {
			own.WholeSince = micros(r.WholeSince, p.from)
		}
		unfinished := r.calls.Unfinished()
		for _, thread := range slices.Sorted(maps.Keys(unfinished)) {
			own.Waits = append(own.Waits, waitOf(unfinished[thread], r.Ahead, p.from))
		}
		if incomplete[r.Rank] {
			own.Overview = r.overview(p.from, overviewBins/len(incomplete))
		}
		x.Ranks = append(x.Ranks, own)
	}
	return x
}

// orEmpty makes JSON have a list and not null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func waitOf(call present.Call, ahead, from int64) [2]int64 {
	return [2]int64{micros(call.Began-ahead, from), micros(call.End-ahead, from)}
}

// pinned returns the ranks that get rows of their own in a large job: some blamed ones, and the oddest.
func (p *page) pinned() (ranks []int) {
	for _, w := range p.Witnesses {
		if slices.ContainsFunc(p.Marks.Blamed, func(g group) bool { return g.Ranks.Has(w.Rank) }) {
			ranks = append(ranks, w.Rank)
		}
	}
	for _, odd := range p.ShownOdd {
		ranks = append(ranks, odd.Rank)
	}
	return ranks
}

func (r *rank) overview(from int64, mostBins int) *overview {
	a := &r.activity
	for len(a.bins) > max(mostBins, 1) {
		a.coarsen()
	}
	worst, inMPI := make([]byte, len(a.bins)), make([]byte, len(a.bins))
	for i, b := range a.bins {
		worst[i], inMPI[i] = '0'+b.worst, '0'+byte(min(10*b.inMPI/float32(a.width()), 9))
	}
	return &overview{micros(a.origin-r.Ahead, from), float64(a.width()) / 1000, string(worst), string(inMPI)}
}
