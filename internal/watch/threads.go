package watch

import (
	"slices"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch/stacks"
)

// threads logs the stacks of a process and of those below it: when any process of the node hangs, for hpclog why on a live
// job, and when the job is about to end while a rank of PyTorch is away. The others may have timed out in waiting for that.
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
	switch {
	case news.Occasion == drain.Inquiry:
		reason = "hpclog why"
	case news.Occasion == drain.Tick && hungAt.Load()-t.takenAt > int64(limit/2) && hungAt.Load() > news.Origin.Since.UnixNano():
		reason = "hang"
	case news.Occasion == drain.Dump && (slices.ContainsFunc(news.Calls, isAwayFromTorch) || isBeforeTorch(news)):
		reason = "dump"
	}
	if reason != "" && news.Proc != "" {
		t.takenAt = time.Now().UnixNano()
		findings = stackFindings(t.diagnosis.Stacks(news.Proc), reason, t.takenAt)
	}
	return findings, limit > 0
}

func isAwayFromTorch(c drain.Call) bool {
	return c.Site.Channel == record.TorchChannel && c.State == record.Outside && c.Age > time.Second
}

func isBeforeTorch(news *drain.News) bool {
	return news.Origin.Job.Attempt > 0 && news.Origin.Role == record.RoleRank && len(news.Calls) == 0 && news.Config.Hang > 0
}

func stackFindings(taken []record.Stack, reason string, time int64) []drain.Finding {
	findings := []drain.Finding{{Dump: reason}}
	for _, stack := range taken {
		e := stack.Event(reason)
		e.Time = time
		findings = append(findings, drain.Finding{Event: e, Unobtrusive: reason == record.Quiet})
	}
	return findings
}

// Stacks implements drain.Diagnosis.
func (d *Diagnosis) Stacks(proc string) []record.Stack {
	const shared = 200 * time.Millisecond // a script and the program below it are asked together
	return d.stacksOf(readTree(proc, nil), shared)
}

// stacksOf may return a process's stacks that are as old as age. Those of children that are alike come once.
func (d *Diagnosis) stacksOf(processes tree, age time.Duration) (all []record.Stack) {
	const mostProcesses = 64
	live := processes.live()
	taken := make([][]record.Stack, min(len(live), mostProcesses))
	var takers sync.WaitGroup
	for i := range taken {
		takers.Go(func() {
			taken[i] = d.board.stacks(live[i].proc, age, func() []record.Stack { return stacks.Take(live[i].proc, d.modules(), time.Now().Add(symbolTime)) })
		})
	}
	takers.Wait()
	for i, ofProcess := range taken {
		for _, s := range ofProcess {
			if i > 0 {
				s.Process = sys.NameProcess(live[i].proc)
			}
			at := slices.IndexFunc(all, func(o record.Stack) bool {
				return o.Process != "" && o.State == s.State && slices.Equal(o.Frames, s.Frames)
			})
			if at < 0 {
				all = append(all, s)
			} else {
				all[at].Threads = slices.Concat(all[at].Threads, s.Threads)
			}
		}
	}
	return all
}
