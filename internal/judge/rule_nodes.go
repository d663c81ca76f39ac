package judge

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/settings"
)

// LostNode is the kind of the finding for nodes whose logs just stop.
const LostNode = "node"

// findLostNodes names the nodes that logged nothing of the job's end, while another node saw all of it.
// After a rank's own fault it says nothing: the batch system may then have killed the agents too.
func (in *inquiry) findLostNodes() {
	if len(in.launch.Hosts)+len(in.job.Heard) < 2 || len(in.deathsFrom(ownFault)) > 0 || in.sawEveryEnd() || in.found(func(f Finding) bool { return f.weight == cause }) {
		return
	}
	byHost := map[string][]*rank{}
	for _, k := range in.ranks {
		byHost[k.Host] = append(byHost[k.Host], k)
	}
	f, witnessed := Finding{Kind: LostNode, weight: symptom, blameless: true, time: in.firstDeath() - 1}, false
	for _, host := range in.launch.Hosts {
		ranks := byHost[host]
		if !slices.ContainsFunc(ranks, func(k *rank) bool { return !k.isSilent() }) {
			f.Nodes, f.Details = append(f.Nodes, host), append(f.Details, in.lastKnown(host, ranks))
			f.Ranks.AddAll(f.Details[len(f.Details)-1].Ranks)
		}
		witnessed = witnessed || !slices.ContainsFunc(ranks, func(k *rank) bool { return !k.sawJobEnd() })
	}
	// A node may be lost before its first records have left its cache.
	if missing := in.ranksThat(func(*rank) bool { return true }).AbsentBelow(in.launch.Size); missing.Len() > 0 {
		for _, host := range slices.Sorted(maps.Keys(in.job.Heard)) {
			if byHost[host] == nil {
				f.Nodes = append(f.Nodes, host)
				f.Details = append(f.Details, Detail{Text: fmt.Sprintf("on %s: its log is empty; last heard of at %s", host, clockTime(in.job.Heard[host]))})
				f.Ranks.AddAll(missing)
			}
		}
	}
	if witnessed && len(f.Nodes) > 0 {
		f.Summary = fmt.Sprintf("%s %s %s lost with %s, or all of the job's processes there were killed at once",
			english.PluralWord(len(f.Nodes), "node", ""), few(f.Nodes), english.PluralWord(len(f.Nodes), "was", "were"), Named(f.Ranks))
		in.Findings = slices.Insert(in.Findings, 0, f)
	}
}

// isSilent reports whether the rank's log is whole, and stops without a sign of the end.
func (k *rank) isSilent() bool {
	return !k.hasEnded() && k.death == nil && k.askedToEnd() == nil && !k.isLive() && !k.Main.Cut && !k.mayLackErrors()
}

// sawJobEnd reports whether the rank's agent was there when the rank was ended, or is there while it waits in vain.
func (k *rank) sawJobEnd() bool {
	waits := k.isLive() && slices.ContainsFunc(k.states, func(c *job.Call) bool { return c.Hang })
	return waits || k.askedToEnd() != nil || k.death != nil && !k.death.Undated && k.hasEnded() && (k.death.origin == outside || k.death.Signal != "")
}

func clockTime(nanos int64) string { return time.Unix(0, nanos).UTC().Format(time.RFC3339) }

func (in *inquiry) lastKnown(host string, ranks []*rank) Detail {
	var numbers settings.Ranks
	last := in.job.Heard[host]
	for _, k := range ranks {
		numbers.Add(k.Number)
		last = max(last, k.Main.Last)
	}
	d := Detail{Ranks: numbers, Text: fmt.Sprintf("on %s: last heard of at %s, %v into the run", host, clockTime(last), age(max(ranks[0].Correct(last)-in.launch.Began, 0)))}
	if text, place := ranks[0].doing(); text != noCall {
		d.Text, d.Place = fmt.Sprintf("%s; rank %d was %s", d.Text, ranks[0].Number, text), place
	}
	return d
}

// hasLostNodes reports whether findLostNodes has found any.
func (in *inquiry) hasLostNodes() bool {
	return in.found(func(f Finding) bool { return f.Kind == LostNode })
}
