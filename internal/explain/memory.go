package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
)

type memoryKey struct {
	Place
	kind string
}

// memoryFault is a leak or a bad free at one place, on any number of ranks.
type memoryFault struct {
	Finding
	blocks int
	bytes  uint64
}

const maxMemoryPlaces = 1000

func (r *Run) seeMemory(k *rank, e *record.Event, kind record.Kind) {
	key := memoryKey{Place{File: e.Site.File, Line: e.Site.Line}, "leak"}
	if kind == record.KindBadFree {
		key.kind = "free"
	}
	if r.memory[key] == nil && len(r.memory) < maxMemoryPlaces {
		r.memory[key] = &memoryFault{Finding: Finding{Kind: key.kind, Place: key.Place, Summary: e.Message(), time: e.Time}}
	}
	if f := r.memory[key]; f != nil {
		f.Ranks.Add(k.number)
		f.blocks, f.bytes = f.blocks+int(e.Field(record.BlocksKey).Int()), f.bytes+e.Field(record.BytesKey).Number
	}
}

// memoryFindings returns the bad frees, and all leaks as one finding, largest first.
func (r *Run) memoryFindings() (frees, leaks []Finding) {
	all, total := Finding{Kind: "leak"}, uint64(0)
	for _, f := range slices.SortedFunc(maps.Values(r.memory), func(a, b *memoryFault) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.File, b.File), a.Line-b.Line)
	}) {
		if f.Kind == "free" {
			f.Summary = fmt.Sprintf("%s%s: %s", Named(f.Ranks), at(f.File, f.Line), f.Summary)
			frees = append(frees, f.Finding)
			continue
		}
		text := fmt.Sprintf("%s in %s allocated%s", printf.Size(f.bytes), english.Plural(f.blocks, "block", ""), at(f.File, f.Line))
		all.Ranks.AddAll(f.Ranks)
		all.Details, total, all.time = append(all.Details, Detail{f.Ranks, text, f.Place}), total+f.bytes, max(all.time, f.time)
	}
	if len(all.Details) > 0 {
		all.Place, all.Summary = all.Details[0].Place, fmt.Sprintf("%s leaked %s", Named(all.Ranks), printf.Size(total))
		leaks = append(leaks, all)
	}
	return frees, leaks
}
