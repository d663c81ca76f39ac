package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
)

// residence is the memory of a process that was killed.
type residence struct{ bytes, growth, limit, oomKills int64 }

func readResidence(e *record.Event) residence {
	number := func(key string) int64 { return e.Field(key).Int() }
	// The last look may be a second old, and the peak is exact.
	return residence{max(number(record.ResidentBytesKey), number(record.PeakBytesKey)), number(record.GrowthKey), number(record.LimitBytesKey), number(record.OOMKillsKey)}
}

func byResidence(a, b *failure) int { return cmp.Compare(a.memory.bytes, b.memory.bytes) }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func (m residence) String() string {
	if m.growth < max(m.bytes/1000, 1<<20) {
		return size(m.bytes) + ", steady"
	}
	return fmt.Sprintf("%s, growing by %s a second", size(m.bytes), size(m.growth))
}

// compareMemory says whether a SIGKILL may have come from the OOM killer.
func (r *Run) compareMemory(f *failure) (details []Detail) {
	own := f.memory
	if own.bytes == 0 || f.signal != "SIGKILL" && f.signal != "" {
		return nil
	}
	details = append(details, Detail{Ranks: ranksOf(f.rank.number), Text: "memory: up to " + own.String()})
	var others Detail
	var sizes, growths []int64
	onHost := own.bytes
	for _, k := range r.ranks {
		if k == f.rank || k.death == nil || k.death.memory.bytes == 0 {
			continue
		}
		others.Ranks.Add(k.number)
		if sizes, growths = append(sizes, k.death.memory.bytes), append(growths, k.death.memory.growth); k.host == f.rank.host {
			onHost += k.death.memory.bytes
		}
	}
	if len(sizes) > 0 {
		others.Text = fmt.Sprintf("memory, in the median: up to %s", residence{bytes: median(sizes), growth: median(growths)})
		details = append(details, others)
	}
	if own.limit > 0 {
		text := fmt.Sprintf("the limit is %s, of which this rank had %d%% and all on its node %d%%", size(own.limit), 100*own.bytes/own.limit, 100*onHost/own.limit)
		if own.oomKills > 0 {
			text += "; the OOM killer has ended " + english.Plural(int(own.oomKills), "process", "processes") + " under it"
		}
		details = append(details, Detail{Text: text})
	}
	return details
}

// median sorts its argument, and of two middle numbers returns the larger.
func median(numbers []int64) int64 {
	slices.Sort(numbers)
	return numbers[len(numbers)/2]
}
