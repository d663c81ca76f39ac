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
	Groups []group
	// Odd has the ranks that are unlike the others and in no group, the oddest first.
	Odd      []oddity
	OddRanks settings.Ranks
	// Missing have no log. Untraced have one, but with nothing on the channels that others have.
	Missing, Untraced settings.Ranks
	// Partial have lost records, or their flight recorder has overwritten some.
	Partial settings.Ranks
}

// group is the ranks that the verdict names for one reason.
type group struct {
	Kind     string         `json:"kind"`
	IsBlamed bool           `json:"isBlamed"`
	Ranks    settings.Ranks `json:"ranks"`
}

type oddity struct {
	Rank   int
	Reason string
	// excess is how many times the difference is that which counts as odd.
	excess float64
}

func (m *marks) mark(kind string, isBlamed bool, ranks settings.Ranks) {
	at := slices.IndexFunc(m.Groups, func(g group) bool { return g.Kind == kind && g.IsBlamed == isBlamed })
	if ranks.Len() == 0 {
		return
	} else if at < 0 {
		at, m.Groups = len(m.Groups), append(m.Groups, group{Kind: kind, IsBlamed: isBlamed})
	}
	m.Groups[at].Ranks.AddAll(ranks)
}

func (m *marks) names(rank int) bool {
	return slices.ContainsFunc(m.Groups, func(g group) bool { return g.Ranks.Has(rank) })
}

func (m *marks) addVerdict(v *judge.Verdict) {
	for _, f := range v.Findings {
		ranks, _ := f.Suspects()
		if f.Doubts && f.File != "" { // without a place, it may be from a file that ranks share
			ranks = f.Ranks
		}
		m.mark(f.Kind, f.Blames, ranks)
	}
	m.mark("slow", false, v.Use.Slow)
}

func (s *survey) marks(v *judge.Verdict, library string) (m marks) {
	if v.Launch == s.launch {
		m.addVerdict(v)
	}

	// Output counts only in a job that has nothing else, since it is captured from untraced ranks too.
	counts := isTraced
	if !slices.ContainsFunc(s.ranks, func(r *rank) bool { return r.count(isTraced) > 0 }) {
		counts = isOutput
	}
	traced := slices.DeleteFunc(slices.Clone(s.ranks), func(r *rank) bool { return r.count(counts) == 0 })
	var logged settings.Ranks
	for _, r := range s.ranks {
		logged.Add(r.Number)
		if len(traced) > 0 && r.count(counts) == 0 && !m.names(r.Number) {
			m.Untraced.Add(r.Number)
		}
		if r.hasGaps {
			m.Partial.Add(r.Number)
		}
	}
	m.Missing = logged.AbsentBelow(s.launch.Size)
	found := oddities(traced, counts, s.span)
	if v.Launch == s.launch && v.Use.InMPI != nil {
		found = append(found, oddInMPI(s.ranks, s.span, library)...)
	}
	slices.SortStableFunc(found, func(a, b oddity) int { return cmp.Compare(b.excess, a.excess) })
	// Where calls are traced, a rank without records was left out. Otherwise it may have had nothing to say.
	if len(traced) == 1 && len(s.ranks) >= fewestToCompare && !traced[0].hasCalls {
		found = []oddity{{Rank: traced[0].Number, Reason: "is the only one that logged, with " + records(traced[0].count(counts))}}
	}
	for _, odd := range found {
		if !m.names(odd.Rank) && !m.OddRanks.Has(odd.Rank) {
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
			records += s.records - s.totals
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

// compare returns the ranks whose excess over the median is 1 or more. With an even number of ranks
// it goes by the nearer of the two in the middle, since neither half of a job is odd.
func compare(ranks []*rank, of func(*rank) int64, excess func(own, usual float64) float64, reason func(own, median int64) string) (found []oddity) {
	if len(ranks) < fewestToCompare {
		return nil
	}
	values := make([]int64, len(ranks))
	for i, r := range ranks {
		values[i] = of(r)
	}
	median := judge.Median(values)
	for _, r := range ranks {
		own := of(r)
		if by := excess(float64(own), float64(min(max(own, values[(len(values)-1)/2]), median))); by >= 1 {
			found = append(found, oddity{r.Number, reason(own, median), by})
		}
	}
	return found
}

func oddInMPI(ranks []*rank, span int64, library string) []oddity {
	return compare(timed(ranks), (*rank).inMPI, func(own, usual float64) float64 { return math.Abs(own-usual) / float64(span) / oddShareOfRun },
		func(own, median int64) string {
			return fmt.Sprintf("spent %s in %s, and the median rank %s", duration(own), judge.CallsOf(library), duration(median))
		})
}

// oddities compares the records of ranks.
func oddities(ranks []*rank, counts func(channel string) bool, span int64) []oddity {
	uncut := slices.DeleteFunc(slices.Clone(ranks), func(r *rank) bool { return r.isCut })
	whole := slices.DeleteFunc(slices.Clone(uncut), func(r *rank) bool { return r.hasGaps })
	early := compare(uncut, func(r *rank) int64 { return r.last }, func(own, usual float64) float64 { return (usual - own) / float64(span) / oddShareOfRun },
		func(own, median int64) string {
			return fmt.Sprintf("has its last record %s before that of the median rank", duration(median-own))
		})
	uneven := compare(whole, func(r *rank) int64 { return int64(r.count(counts)) },
		func(own, usual float64) float64 {
			return min(math.Abs(math.Log(own/usual))/math.Log(oddFactor), math.Abs(own-usual)/fewestOdd)
		},
		func(own, median int64) string {
			return fmt.Sprintf("logged %s, and the median rank %s", records(int(own)), comma(int(median)))
		})
	return slices.Concat(early, uneven, rareChannels(whole, counts))
}

// rareChannels finds the ranks that log where at most a third of the ranks do, as when rank 0 reports progress.
func rareChannels(ranks []*rank, counts func(channel string) bool) (found []oddity) {
	users := map[string]int{}
	for _, r := range ranks {
		for _, s := range r.streams {
			if s.class == record.Trace && s.records > s.totals {
				users[s.channel]++
			}
		}
	}
	for _, r := range ranks {
		for _, s := range r.streams {
			if n := users[s.channel]; s.class == record.Trace && s.channel != "" && counts(s.channel) && s.records >= fewestOdd && n*fewestToCompare <= len(ranks) {
				reason := fmt.Sprintf("logged %s to the channel %s, used by %s of %s ranks", records(s.records), s.channel, comma(n), comma(len(ranks)))
				found = append(found, oddity{r.Number, reason, 1})
			}
		}
	}
	return found
}
