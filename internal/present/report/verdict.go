package report

import (
	"slices"

	"github.com/hpclog/hpclog/internal/judge"
)

const (
	shownFindings, shownDetails = 30, 12
	mostWitnesses, mostMoments  = 6, 8
)

type finding struct {
	judge.Finding
	// Rank, which may be -1, and Moment are where the page goes to show it.
	Rank   int
	Moment int64
}

// witness is a rank whose last words stand beside the verdict. The script adds its last records.
type witness struct {
	Rank     int
	Evidence []judge.Evidence
}

func (p *page) addFindings() (on focus) {
	details := 0
	for i, f := range p.Verdict.Findings[:min(len(p.Verdict.Findings), shownFindings)] {
		details += max(len(f.Details)-shownDetails, 0)
		f.Details = f.Details[:min(len(f.Details), shownDetails)]
		_, first := f.Suspects()
		moment := min(max(f.Time.UnixNano(), p.from), p.from+p.span)
		p.Findings = append(p.Findings, finding{f, first, micros(moment, p.from)})
		if i < mostMoments {
			on.moments = append(on.moments, moment)
		}
		p.hear(first)
		for _, e := range f.Evidence {
			// The witness has its output already, and the script shows more records than these.
			if w := p.hear(e.Rank); w != nil && e.Kind != "output" && e.Kind != "records" {
				w.Evidence = append(w.Evidence, e)
			}
		}
	}
	for _, f := range p.Findings {
		blamed, _ := f.Suspects()
		for rank := range blamed.All {
			if p.hear(rank) == nil {
				break
			}
		}
	}
	p.leaveOut(len(p.Verdict.Findings)-shownFindings, "findings")
	p.leaveOut(details, "lines of findings")
	for _, w := range p.Witnesses {
		on.ranks = append(on.ranks, w.Rank)
	}
	return on
}

// hear returns a rank's witness, or nil if there are enough.
func (p *page) hear(rank int) *witness {
	if at := slices.IndexFunc(p.Witnesses, func(w *witness) bool { return w.Rank == rank }); at >= 0 {
		return p.Witnesses[at]
	} else if rank < 0 || len(p.Witnesses) == mostWitnesses {
		return nil
	}
	w := &witness{Rank: rank}
	if output := judge.LastOutput(p.Launch.Rank(rank)); len(output.Lines) > 0 {
		w.Evidence = append(w.Evidence, output)
	}
	p.Witnesses = append(p.Witnesses, w)
	return w
}
