package watch

import (
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/watch/stacks"
)

// threads logs the process's stacks when any process of the node hangs, and for hpclog why on a live job.
type threads struct {
	diagnosis *Diagnosis
	takenAt   int64
}

func (*threads) Name() string { return "stack analysis" }

func (*threads) Kinds() record.KindSet { return 0 }

func (t *threads) Observe(news *drain.News) (findings []drain.Finding, wantsTicks bool) {
	limit, hungAt := news.Config.Hang, &t.diagnosis.hungAt
	for _, c := range news.Calls {
		if since := news.Time.Add(limit - c.Age).UnixNano(); limit > 0 && c.Age >= limit && since > hungAt.Load() {
			hungAt.Store(since)
		}
	}
	// A hang has lasted for the whole limit, so stacks from a little earlier show it already.
	var reason string
	if news.Occasion == drain.Inquiry {
		reason = "hpclog why"
	} else if news.Occasion == drain.Tick && hungAt.Load()-t.takenAt > int64(limit/2) && hungAt.Load() > news.Origin.Since.UnixNano() {
		reason = "hang"
	}
	if reason != "" && news.Proc != "" {
		t.takenAt = time.Now().UnixNano()
		findings = append(findings, drain.Finding{Dump: reason})
		for _, stack := range t.diagnosis.Stacks(news.Proc) {
			e := stack.Event(reason)
			e.Time = t.takenAt
			findings = append(findings, drain.Finding{Event: e})
		}
	}
	return findings, limit > 0
}

// Stacks implements drain.Diagnosis.
func (d *Diagnosis) Stacks(proc string) []record.Stack {
	return stacks.Take(proc, d.modules(), time.Now().Add(symbolTime))
}
