package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/crash"
	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/layout"
	"github.com/hpclog/hpclog/internal/ledger"
)

// analyse looks at an event whose site has a role, whatever the outputs take.
// It reports whether the event itself is for users, and may return what to do
// once the event and all before it are written.
func (p *Pipeline) analyse(e *event.Event) (shown bool, then func()) {
	switch e.Site.Role {
	case layout.RoleFault, layout.RoleFaultFatal, layout.RoleFaultRecovered:
		if fatal, report := p.faults.See(e); report {
			time := e.Time
			return false, func() { p.reportCrash(crash.Fault(&fatal), event.Fatal, fatal.Thread, time) }
		}
		return false, nil
	case layout.RolePanic:
		report, thread, time := crash.Report{Place: e.Site.Place, Message: e.Message(), Fields: slices.Collect(e.Fields)}, e.Thread, e.Time
		return false, func() { p.reportCrash(report, event.Fatal, thread, time) }
	case layout.RoleAllocated, layout.RoleFreed:
		p.memoryReported = false
		if warning, warn := p.Ledger.See(e); warn {
			return true, p.following(e, warning)
		}
	case layout.RoleAllocationFailed:
		return true, p.following(e, p.Ledger.Report(ledger.FailedAllocation)...)
	case layout.RoleGroup:
		if p.members == nil {
			p.members = map[string]string{}
		}
		p.members[strings.Clone(e.Field("comm").Text)] = strings.Clone(e.Field("members").Text)
	case layout.RoleGroupFreed:
		delete(p.members, e.Field("comm").Text)
		return false, nil
	case layout.RoleLedgerGap:
		p.Ledger.MarkPartial(cmp.Or(e.Message(), "it started late"))
		return false, nil
	case layout.RoleLoadBegun, layout.RoleLoadDone, layout.RoleLoadUndone, layout.RoleLoadFailed:
		return false, p.following(e, p.loads.See(e)...)
	}
	return true, nil
}

// following returns a function that handles findings as if cause's thread had logged them with it.
func (p *Pipeline) following(cause *event.Event, findings ...event.Event) func() {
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
	p.faults = crash.Faults{}
}

// reportMemory does so once, unless more is allocated or freed.
func (p *Pipeline) reportMemory(occasion ledger.Occasion) {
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
