package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
)

const mostCrashes, shownCrashes, crashBytes = 1000, 20, 8000

// crashes groups crash reports by signal, status, exception and stack.
type crashes struct {
	records int
	groups  []*crash
	index   map[string]*crash
}

type crash struct {
	Ranks settings.Ranks
	Count int
	// Text and After are those of the first.
	Text, After string
	level       record.Level
	rank        *rank
	time        int64
}

func (all *crashes) add(r *rank, e *record.Event) {
	all.records++
	text := value.Cut(e.Message(), crashBytes)
	_, stack, _ := strings.Cut(text, "\n") // the first line names the rank
	key := fmt.Sprint(e.Field(record.SignalKey).Text, e.Field(record.StatusKey).Number, e.Field(record.ErrorKey).Text, stack)
	if all.index[key] == nil {
		if len(all.groups) == mostCrashes {
			return
		} else if all.index == nil {
			all.index = map[string]*crash{}
		}
		all.index[key] = &crash{Text: text, level: e.Level, rank: r, time: e.Time}
		all.groups = append(all.groups, all.index[key])
	}
	all.index[key].Count++
	all.index[key].Ranks.Add(r.Number)
}

// shownCrashes returns the most severe groups in time order, and how many reports are in none of them.
func (s *survey) shownCrashes() (shown []*crash, rest int) {
	since := func(c *crash) int64 { return c.rank.Correct(c.time) - s.from }
	byTime := func(a, b *crash) int { return cmp.Compare(since(a), since(b)) }
	shown = slices.SortedStableFunc(slices.Values(s.crashes.groups), func(a, b *crash) int { return cmp.Or(cmp.Compare(b.level, a.level), byTime(a, b)) })
	shown, rest = shown[:min(len(shown), shownCrashes)], s.crashes.records
	slices.SortStableFunc(shown, byTime)
	for _, c := range shown {
		c.After, rest = duration(max(since(c), 0)), rest-c.Count
	}
	return shown, rest
}
