package judge

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/settings"
)

// A loss below either of these is noise.
const (
	leastLoss      = 500 * time.Millisecond
	leastLossShare = 0.15
)

// stragglers returns the ranks for which the others keep waiting, and words for that. They are those that hardly wait themselves.
// It needs the time in MPI of every rank.
func (in *inquiry) stragglers() (slow settings.Ranks, text string) {
	var waits, spans []int64
	for _, k := range in.ranks {
		if k.MPI.Time == nil || k.workedAlone() || !in.hasEveryLog() {
			return slow, ""
		}
		waits, spans = append(waits, k.MPI.Time.Waited), append(spans, k.MPI.Time.Lasted)
	}
	usual, lasted := Median(waits), Median(spans)
	slowOn, least, leastWaited := map[string]int{}, usual, usual
	for _, k := range in.ranks {
		// A rank that polls may be waiting or working, so it is neither blamed nor counted as waiting.
		own := k.MPI.Time.Waited + k.MPI.Time.Polled
		if own <= usual/2 && usual-own >= max(int64(leastLoss), int64(leastLossShare*float64(lasted))) {
			slow.Add(k.Number)
			slowOn[k.Host], least, leastWaited = slowOn[k.Host]+1, min(least, own), min(leastWaited, k.MPI.Time.Waited)
		}
	}
	if slow.Len() == 0 {
		return slow, ""
	}
	who, hosts := Named(slow), slices.Sorted(maps.Keys(slowOn))
	if in.hasWholeNodes(slow) {
		who = fmt.Sprintf("%s %s (%s)", english.PluralWord(len(hosts), "node", ""), few(hosts), who)
	} else if len(in.launch.Hosts) > 1 {
		who += " on " + few(hosts)
	}
	return slow, fmt.Sprintf("the others kept waiting for %s, which cost them %v each, or %d%% of the run: they spent %v in %s, against its %v",
		who, age(usual-least), 100*(usual-least)/max(lasted, 1), age(usual), CallsOf(in.library()), age(leastWaited))
}

// hasWholeNodes reports whether no other rank shares a node with one of these.
func (in *inquiry) hasWholeNodes(ranks settings.Ranks) bool {
	hosts := map[string]bool{}
	for number := range ranks.All {
		hosts[in.rank(number).Host] = true
	}
	return !slices.ContainsFunc(in.ranks, func(k *rank) bool { return hosts[k.Host] && !ranks.Has(k.Number) })
}
