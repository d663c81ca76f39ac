package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
)

// occasion is why a report is made.
type occasion string

// Only at exit is a live block a leak.
const (
	atExit             occasion = "exit"
	atDump             occasion = "the dump"
	atCrash            occasion = "the crash"
	atFailedAllocation occasion = "the failed allocation"
)

// maxSites is how many call sites a report lists.
const maxSites = 100

type origin struct {
	record.Place
	space string
}

type total struct {
	origin
	blocks int
	bytes  uint64
}

func (t *total) String() string {
	return fmt.Sprintf("%s in %s", printf.Size(t.bytes), english.Plural(t.blocks, "block", ""))
}

func (t *total) fields() []record.Field {
	return []record.Field{record.String(record.SpaceKey, t.space), record.Int(record.BlocksKey, t.blocks), record.Int(record.BytesKey, int64(t.bytes))}
}

// report returns records without time or origin: one for each space, and then
// one for each call site with live blocks, largest first. A dump gets only those for the spaces.
func (l *Ledger) report(occasion occasion) (report []record.Event) {
	own := record.OwnPlace(record.MemoryChannel)
	level, kind, verdict, remark := record.Warn, record.KindLiveBlocks, "still live", ""
	var partial []record.Field
	if l.partial() {
		remark, partial = " (partial: "+l.gap+")", []record.Field{record.Bool(record.PartialKey, true)}
	} else if occasion == atExit {
		kind, verdict = record.KindLeak, "leak"
	}
	if !l.used() && l.inherited {
		return []record.Event{record.NewOfKind(record.KindMemoryTotal, own, level, fmt.Sprintf("nothing is known to be live at %s%s", occasion, remark), partial...)}
	}
	var sites []total
	for _, name := range slices.Sorted(maps.Keys(l.spaces)) {
		s := l.spaces[name]
		sum := s.totals(&sites)
		spaceLevel := level
		if occasion == atDump || occasion == atExit && sum.blocks == 0 {
			spaceLevel = record.Info
		}
		message := fmt.Sprintf("%s at %s: %s live, peak %s%s", name, occasion, &sum, printf.Size(s.peak), remark)
		report = append(report, record.NewOfKind(record.KindMemoryTotal, own, spaceLevel, message, slices.Concat(sum.fields(), []record.Field{record.Int(record.PeakBytesKey, int64(s.peak))}, partial)...))
	}
	if occasion == atDump {
		return report
	}
	slices.SortFunc(sites, func(a, b total) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.space, b.space))
	})
	for i, site := range sites {
		if i == maxSites {
			return append(report, record.New(own, level, english.Plural(len(sites)-i, "smaller call site is", "smaller call sites are")+" not listed"))
		}
		report = append(report, record.NewOfKind(kind, site.Place, level, fmt.Sprintf("%s: %s allocated here", verdict, &site), append(site.fields(), partial...)...))
	}
	return report
}

// totals adds those of the space's call sites to sites, and returns their sum.
func (s *space) totals(sites *[]total) total {
	sum, index := total{origin: origin{space: s.name}}, map[record.Place]int{}
	count := func(b block) {
		at, known := index[b.site.Place]
		if !known {
			at, index[b.site.Place] = len(*sites), len(*sites)
			*sites = append(*sites, total{origin: origin{b.site.Place, s.name}})
		}
		for _, t := range []*total{&(*sites)[at], &sum} {
			t.blocks, t.bytes = t.blocks+1, t.bytes+b.bytes
		}
	}
	for _, b := range s.live {
		count(b)
	}
	for _, blocks := range s.reused {
		for _, b := range blocks {
			count(b)
		}
	}
	return sum
}
