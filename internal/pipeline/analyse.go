package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/watch"
)

// analyse looks at an event whose site has a kind, whatever the outputs take.
// It reports whether the event itself is for users, and may return what to do
// once the event and all before it are written.
func (p *Pipeline) analyse(e *record.Event) (shown bool, then func()) {
	switch e.Site.Kind {
	case record.KindFault, record.KindFaultFatal, record.KindFaultRecovered:
		if fatal, report := p.faults.See(e); report {
			time := e.Time
			return false, func() { p.reportCrash(watch.Fault(&fatal), record.Fatal, fatal.Thread, time) }
		}
		return false, nil
	case record.KindPanic:
		report, thread, time := watch.CrashReport{Place: e.Site.Place, Message: e.Message(), Fields: slices.Collect(e.Fields)}, e.Thread, e.Time
		return false, func() { p.reportCrash(report, record.Fatal, thread, time) }
	case record.KindAllocated, record.KindFreed:
		p.memoryReported = false
		if warning, warn := p.Ledger.See(e); warn {
			return true, p.following(e, warning)
		}
	case record.KindAllocationFailed:
		return true, p.following(e, p.Ledger.Report(watch.FailedAllocation)...)
	case record.KindGroup:
		if p.members == nil {
			p.members = map[string]string{}
		}
		p.members[strings.Clone(e.Field("comm").Text)] = strings.Clone(e.Field("members").Text)
	case record.KindGroupFreed:
		delete(p.members, e.Field("comm").Text)
		return false, nil
	case record.KindLedgerGap:
		p.Ledger.MarkPartial(cmp.Or(e.Message(), "it started late"))
		return false, nil
	case record.KindLoadBegun, record.KindLoadDone, record.KindLoadUndone, record.KindLoadRefused:
		return false, p.following(e, p.loads.See(e)...)
	}
	return true, nil
}

// following returns a function that handles findings as if cause's thread had logged them with it.
func (p *Pipeline) following(cause *record.Event, findings ...record.Event) func() {
	if len(findings) == 0 {
		return nil
	}
	for i := range findings {
		findings[i].Time, findings[i].Process, findings[i].Thread = cause.Time, cause.Process, cause.Thread
	}
	return func() { p.handle(findings) }
}

// ForgetProgram is for a process that has become another by exec.
func (p *Pipeline) ForgetProgram() {
	p.Ledger.Clear()
	p.faults = watch.Faults{}
}

// reportMemory does so once, unless more is allocated or freed.
func (p *Pipeline) reportMemory(occasion watch.Occasion) {
	if p.memoryReported {
		return
	}
	p.memoryReported = true
	report := p.Ledger.Report(occasion)
	for i := range report {
		report[i] = p.stamp(report[i])
	}
	p.handle(report)
}
