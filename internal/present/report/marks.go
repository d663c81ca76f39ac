package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// marks is what the page says about single ranks.
type marks struct {
	Blamed []group
	// Odd has the ranks that are unlike the others and not blamed, the oddest first.
	Odd      []oddity
	OddRanks settings.Ranks
	// Missing have no log. Untraced have one, but with nothing on the channels that others have.
	Missing, Untraced settings.Ranks
	// Partial have lost records, or their flight recorder has overwritten some.
	Partial settings.Ranks
}

// group is the ranks that findings of one kind blame.
type group struct {
	Kind  string         `json:"kind"`
	Ranks settings.Ranks `json:"ranks"`
}

type oddity struct {
	Rank   int
	Reason string
	// excess is how many times the difference is that which counts as odd.
	excess float64
}

func (s *survey) marks(v *judge.Verdict, span int64) (m marks) {
	var blamed settings.Ranks
	for i := range v.Findings {
		ranks, _ := v.Findings[i].Suspects()
		at := slices.IndexFunc(m.Blamed, func(g group) bool { return g.Kind == v.Findings[i].Kind })
		if blamed.AddAll(ranks); ranks.Len() == 0 {
			continue
		} else if at < 0 {
			at, m.Blamed = len(m.Blamed), append(m.Blamed, group{Kind: v.Findings[i].Kind})
		}
		m.Blamed[at].Ranks.AddAll(ranks)
	}

	// Output counts only in a job that has nothing else, since it is captured from untraced ranks too.
	counts := isTraced
	if !slices.ContainsFunc(s.ranks, func(r *rank) bool { return r.count(isTraced) > 0 }) {
		counts = isOutput
	}
	traced := slices.DeleteFunc(slices.Clone(s.ranks), func(r *rank) bool { return r.count(counts) == 0 })
	var logged settings.Ranks
	for _, r := range s.ranks {
		logged.Add(r.Rank)
		if len(traced) > 0 && r.count(counts) == 0 {
			m.Untraced.Add(r.Rank)
		}
		if r.HasGaps {
			m.Partial.Add(r.Rank)
		}
	}
	m.Missing = logged.AbsentBelow(v.Size)
	found := oddities(traced, counts, span)
	// Where calls are traced, a rank without records was left out. Otherwise it may have had nothing to say.
	if len(traced) == 1 && len(s.ranks) >= fewestToCompare && !traced[0].usesMPI {
		found = []oddity{{Rank: traced[0].Rank, Reason: "is the only one that logged, with " + records(traced[0].count(counts))}}
	}
	for _, odd := range found {
		if !blamed.Has(odd.Rank) && !m.OddRanks.Has(odd.Rank) {
			m.Odd = append(m.Odd, odd)
			m.OddRanks.Add(odd.Rank)
		}
	}
	return m
}

func isOutput(channel string) bool {
	return channel == record.StdoutChannel || channel == record.StderrChannel
}

// isTraced is false for the channels that a rank writes to whatever is traced.
func isTraced(channel string) bool {
	return !isOutput(channel) && channel != record.OwnChannel && channel != record.CrashChannel && channel != record.StackChannel
}

// count leaves out warnings and errors, since a rank logs those without being traced.
func (r *rank) count(counts func(channel string) bool) (records int) {
	for _, s := range r.streams {
		if s.class == record.Trace && counts(s.channel) {
			records += s.records
		}
	}
	return records
}

// What makes a rank unlike the median one.
const (
	fewestToCompare = 3
	oddShareOfRun   = 0.25
	oddFactor       = 4
	fewestOdd       = 10 // records
)

// oddities compares ranks, and returns the largest differences first.
func oddities(ranks []*rank, counts func(channel string) bool, span int64) (found []oddity) {
	// compare calls judge with each rank's value and the median.
	compare := func(ranks []*rank, of func(*rank) int64, judge func(own, usual int64) (excess float64, reason func() string)) {
		if len(ranks) < fewestToCompare {
			return
		}
		values := make([]int64, len(ranks))
		for i, r := range ranks {
			values[i] = of(r)
		}
		// With an even number, go by the nearer of the two in the middle: neither half of a job is odd.
		low, high := median(values), values[len(values)/2]
		for _, r := range ranks {
			if excess, reason := judge(of(r), min(max(of(r), low), high)); excess >= 1 {
				found = append(found, oddity{r.Rank, reason(), excess})
			}
		}
	}
	whole := slices.DeleteFunc(slices.Clone(ranks), func(r *rank) bool { return r.HasGaps || r.isCut })
	compare(comparableInMPI(ranks), func(r *rank) int64 { return r.inMPI }, func(own, usual int64) (float64, func() string) {
		return math.Abs(float64(own-usual)) / float64(span) / oddShareOfRun, func() string {
			return fmt.Sprintf("spent %s in MPI, and the median rank %s", duration(own), duration(usual))
		}
	})
	compare(slices.DeleteFunc(slices.Clone(ranks), func(r *rank) bool { return r.isCut }), func(r *rank) int64 { return r.Last }, func(own, usual int64) (float64, func() string) {
		return float64(usual-own) / float64(span) / oddShareOfRun, func() string {
			return fmt.Sprintf("has its last record %s before that of the median rank", duration(usual-own))
		}
	})
	compare(whole, func(r *rank) int64 { return int64(r.count(counts)) }, func(own, usual int64) (float64, func() string) {
		more, fewer := float64(max(own, usual)), float64(min(own, usual))
		return min(math.Log(more/fewer)/math.Log(oddFactor), (more-fewer)/fewestOdd), func() string {
			return fmt.Sprintf("logged %s, and the median rank %s", records(int(own)), comma(int(usual)))
		}
	})
	found = append(found, rareChannels(whole, counts)...)
	slices.SortStableFunc(found, func(a, b oddity) int { return cmp.Compare(b.excess, a.excess) })
	return found
}

// rareChannels finds the ranks that log where at most a third of the ranks do, as when rank 0 reports progress.
func rareChannels(ranks []*rank, counts func(channel string) bool) (found []oddity) {
	users := map[string]int{}
	for _, r := range ranks {
		for _, s := range r.streams {
			if s.class == record.Trace {
				users[s.channel]++
			}
		}
	}
	for _, r := range ranks {
		for _, s := range r.streams {
			if n := users[s.channel]; s.class == record.Trace && s.channel != "" && counts(s.channel) && s.records >= fewestOdd && n*fewestToCompare <= len(ranks) {
				reason := fmt.Sprintf("logged %s to the channel %s, used by %s of %s ranks", records(s.records), s.channel, comma(n), comma(len(ranks)))
				found = append(found, oddity{r.Rank, reason, 1})
			}
		}
	}
	return found
}
