package explain

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// timeInMPI is a record of record.KindTimeInMPI.
type timeInMPI struct{ lasted, waited, polled int64 }

func (r *Run) seeTimeInMPI(k *rank, e *record.Event) {
	r.apart = r.apart || e.Field(record.SizeKey).Int() == 1 && k.number > 0
	if t := (timeInMPI{e.Field(record.DurationKey).Int(), e.Field(record.WaitedKey).Int(), e.Field(record.PolledKey).Int()}); k.timeInMPI == nil || t.lasted > k.timeInMPI.lasted {
		k.timeInMPI = &t
	}
}

// A loss below either of these is noise.
const (
	leastLoss      = 500 * time.Millisecond
	leastLossShare = 0.15
)

// stragglers names the ranks for which the others keep waiting: they are those that hardly wait themselves.
func (r *Run) stragglers(ranks []*rank) []string {
	var waits, spans []int64
	for _, k := range ranks {
		if k.timeInMPI == nil || r.apart {
			return nil
		}
		waits, spans = append(waits, k.timeInMPI.waited), append(spans, k.timeInMPI.lasted)
	}
	usual, lasted := median(waits), median(spans)
	var slow settings.Ranks
	slowOn, least := map[string]int{}, usual
	for _, k := range ranks {
		// A rank that polls may be waiting or working, so it is neither blamed nor counted as waiting.
		own := k.timeInMPI.waited + k.timeInMPI.polled
		if own <= usual/2 && usual-own >= max(int64(leastLoss), int64(leastLossShare*float64(lasted))) {
			slow.Add(k.number)
			slowOn[k.host.name], least = slowOn[k.host.name]+1, min(least, own)
		}
	}
	if slow.Len() == 0 {
		return nil
	}
	who, age := Named(slow), func(nanos int64) time.Duration { return record.RoundAge(time.Duration(nanos)) }
	hosts := slices.Sorted(maps.Keys(slowOn))
	if fastBeside := slices.ContainsFunc(ranks, func(k *rank) bool { return slowOn[k.host.name] > 0 && !slow.Has(k.number) }); !fastBeside {
		who = fmt.Sprintf("%s %s (%s)", english.PluralWord(len(hosts), "node", ""), few(hosts), who)
	} else if len(r.hosts) > 1 {
		who += " on " + few(hosts)
	}
	return []string{fmt.Sprintf("the others kept waiting for %s, which cost them %v each, or %d%% of the run: they spent %v in MPI, against its %v",
		who, age(usual-least), 100*(usual-least)/max(lasted, 1), age(usual), age(least))}
}
