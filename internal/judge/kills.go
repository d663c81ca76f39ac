package judge

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/settings"
)

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func describeMemory(m job.Residence) string {
	if m.Growth < max(m.Bytes/1000, 1<<20) {
		return size(m.Bytes) + ", steady"
	}
	return fmt.Sprintf("%s, growing by %s a second", size(m.Bytes), size(m.Growth))
}

// compareMemory gives the figures that show whether a SIGKILL may have come from the OOM killer. Other failures get none.
func (in *inquiry) compareMemory(f *failure) (details []Detail) {
	own := f.Memory
	if f.Kind != job.Killed || own.Bytes == 0 || f.Signal != "SIGKILL" && f.Signal != "" {
		return nil
	}
	details = append(details, Detail{Ranks: ranksOf(f.rank.Number), Text: "memory: up to " + describeMemory(own)})
	var others settings.Ranks
	var sizes, growths []int64
	onHost := own.Bytes
	for _, k := range in.ranks {
		if k == f.rank || k.death == nil || k.death.Memory.Bytes == 0 {
			continue
		}
		others.Add(k.Number)
		sizes, growths = append(sizes, k.death.Memory.Bytes), append(growths, k.death.Memory.Growth)
		if k.Host == f.rank.Host {
			onHost += k.death.Memory.Bytes
		}
	}
	if len(sizes) > 0 {
		details = append(details, Detail{Ranks: others, Text: "memory, in the median: up to " + describeMemory(job.Residence{Bytes: Median(sizes), Growth: Median(growths)})})
	}
	if own.Limit > 0 {
		text := fmt.Sprintf("the limit is %s, of which this rank had %d%% and all on its node %d%%", size(own.Limit), 100*own.Bytes/own.Limit, 100*onHost/own.Limit)
		if own.OOMKills > 0 {
			text += "; the OOM killer has ended " + english.Plural(int(own.OOMKills), "process", "processes") + " under it"
		}
		details = append(details, Detail{Text: text})
	}
	return details
}
