package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// table groups the ranks that have the same text into one Detail.
type table struct {
	details []Detail
	index   map[string]int
	ranks   settings.Ranks
}

// add returns the index of the rank's Detail.
func (t *table) add(rank int, text string, place job.Place) int {
	at, known := t.index[text]
	if !known {
		if t.index == nil {
			t.index = map[string]int{}
		}
		at = len(t.details)
		t.index[text], t.details = at, append(t.details, Detail{Text: text, Place: place})
	}
	t.details[at].Ranks.Add(rank)
	t.ranks.Add(rank)
	return at
}

func ranksOf(numbers ...int) (set settings.Ranks) {
	for _, number := range numbers {
		set.Add(number)
	}
	return set
}

// ranksThat returns those with a log of which something holds.
func (in *inquiry) ranksThat(holds func(*rank) bool) (set settings.Ranks) {
	for _, k := range in.ranks {
		if holds(k) {
			set.Add(k.Number)
		}
	}
	return set
}

// only returns the items of which something holds.
func only[T any](items []T, holds func(T) bool) (kept []T) {
	for _, item := range items {
		if holds(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Named returns words such as "ranks 0-3,7".
func Named(ranks settings.Ranks) string {
	return english.PluralWord(ranks.Len(), "rank", "") + " " + ranks.Brief()
}

func were(ranks settings.Ranks) string {
	return Named(ranks) + english.PluralWord(ranks.Len(), " was", " were")
}

func few(names []string) string {
	const most = 4
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), fmt.Sprintf("%d more", len(names)-most+1))
	}
	return english.WordSeries(names, "and")
}

func age(nanos int64) time.Duration { return record.RoundAge(time.Duration(nanos)) }

// callAt returns words such as "MPI_Wait for an MPI_Irecv at solver.c:11".
func callAt(c *job.Call) string {
	if c.Of != "" && c.Of != "unknown" && !c.IsOfTorch() {
		return fmt.Sprintf("%s for an %s%s", c.At.Call, c.Of, c.At.Where())
	}
	return c.At.Call + c.At.Where()
}

func dataOf(s job.Signature) string {
	return fmt.Sprintf("%d %s (%d bytes)", s.Count, s.At.Type, s.Bytes)
}

func withData(s job.Signature) string {
	if s.At.Type == "" || s.Bytes < 0 {
		return s.At.Call + s.At.Where()
	}
	return s.At.Call + " of " + dataOf(s) + s.At.Where()
}

// communicator returns the words for the id of a communicator, a window or a file.
func (in *inquiry) communicator(id string) string {
	return cmp.Or(map[string]string{job.World: "MPI_COMM_WORLD", "self": "MPI_COMM_SELF"}[id], in.launch.Names[id], id)
}

// Median sorts its argument, and of two middle numbers returns the larger.
func Median[T cmp.Ordered](numbers []T) T {
	slices.Sort(numbers)
	return numbers[len(numbers)/2]
}

// CallsOf returns what the ranks spend time "in" when they call that library.
func CallsOf(library string) string {
	return map[string]string{"MPI": "MPI", "PyTorch": "collectives"}[library]
}

// library names what the ranks meet through.
func (in *inquiry) library() string {
	if c := in.ranks[0].whereabouts(); in.launch.IsOfTorchrun() || c != nil && c.IsOfTorch() {
		return "PyTorch"
	}
	return "MPI"
}
