package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/settings"
)

// blocks is the leaks or the bad frees at one place, on any number of ranks.
type blocks struct {
	job.Blocks
	ranks settings.Ranks
}

// sumBlocks returns the largest first.
func (in *inquiry) sumBlocks(leaked bool) []*blocks {
	sums := map[job.Place]*blocks{}
	for _, k := range in.ranks {
		for _, p := range k.Processes {
			for _, b := range only(p.Blocks, func(b job.Blocks) bool { return b.Leaked == leaked }) {
				if sum := sums[b.Place]; sum != nil {
					sum.Count, sum.Bytes = sum.Count+b.Count, sum.Bytes+b.Bytes
				} else {
					sums[b.Place] = &blocks{Blocks: b}
				}
				sums[b.Place].ranks.Add(k.Number)
			}
		}
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b *blocks) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
}

// findBadFrees needs the channel mem, as findLeaks does.
func (in *inquiry) findBadFrees() {
	for _, b := range in.sumBlocks(false) {
		in.find(Finding{Kind: "free", weight: flaw, Ranks: b.ranks, Place: b.Place, time: b.Time, Summary: fmt.Sprintf("%s%s: %s", Named(b.ranks), b.Where(), b.Message)})
	}
}

// findLeaks makes one finding of all leaks.
func (in *inquiry) findLeaks() {
	all, total := Finding{Kind: "leak"}, int64(0)
	for _, b := range in.sumBlocks(true) {
		text := fmt.Sprintf("%s in %s allocated%s", printf.Size(uint64(b.Bytes)), english.Plural(int(b.Count), "block", ""), b.Where())
		all.Ranks.AddAll(b.ranks)
		all.Details, total, all.time = append(all.Details, Detail{b.ranks, text, b.Place}), total+b.Bytes, max(all.time, b.Time)
	}
	if len(all.Details) > 0 {
		all.Place, all.Summary = all.Details[0].Place, fmt.Sprintf("%s leaked %s", Named(all.Ranks), printf.Size(uint64(total)))
		in.find(all)
	}
}
