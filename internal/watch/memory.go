package watch

import (
	"cmp"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
)

// memory keeps the ledger. It warns of bad frees, and reports what is live when
// an allocation fails, at a crash and at the end.
type memory struct {
	ledger *Ledger
	// reported spares the end a second report after a crash, unless more was allocated or freed.
	reported bool
}

var blockKinds = record.SetOf(record.KindAllocated, record.KindFreed)

func (*memory) Name() string { return "memory ledger" }

func (*memory) Kinds() record.KindSet {
	return blockKinds | record.SetOf(record.KindAllocationFailed, record.KindLedgerGap, record.KindCrash)
}

func (m *memory) Observe(news *drain.News) (findings []drain.Finding, wantsTicks bool) {
	l := m.ledger
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if news.Occasion == drain.Exec {
		l.clear()
		return nil, false
	}
	if news.Lossy {
		l.markPartial("records were lost")
	}
	switch news.Occasion {
	case drain.Configured:
		if news.Inherited&blockKinds != 0 && !l.cleared {
			l.markInherited()
			m.reported = m.reported || news.Origin.Closed // log.Close has done so
		}
		if l.used() && news.Config.Kept(record.MemoryChannel) > record.Debug {
			l.markPartial("the channel was turned off")
		}
	case drain.Records:
		for i := range news.Events {
			findings = append(findings, m.see(&news.Events[i], &news.Subject)...)
		}
	case drain.Dump:
		findings = m.totals()
	case drain.Closing:
		findings = m.reportOnce(atExit)
	}
	// A flight recorder forgets allocations, and may not be written again. So files get the peaks whatever is traced.
	for i, f := range findings {
		findings[i].Unobtrusive = f.Event.Level < record.Warn && (news.Occasion == drain.Dump || !news.Config.Traces(record.MemoryChannel))
	}
	return findings, false
}

func (m *memory) see(e *record.Event, subject *drain.Subject) []drain.Finding {
	switch e.Site.Kind {
	case record.KindAllocationFailed:
		return following(e, m.ledger.report(atFailedAllocation)...)
	case record.KindLedgerGap:
		m.ledger.markPartial(cmp.Or(e.Message(), "it started late"))
	case record.KindCrash:
		// A program that exits with a bad status has had its chance to free everything.
		if e.Level < record.Fatal && subject.Death != nil && endedInOrder(subject) {
			return m.reportOnce(atExit)
		}
		return m.reportOnce(atCrash)
	default:
		m.reported = false
		if warning, warn := m.ledger.see(e); warn {
			return following(e, warning)
		}
	}
	return nil
}

func (m *memory) totals() []drain.Finding {
	if !m.ledger.used() {
		return nil
	}
	return following(new(record.Event), m.ledger.report(atDump)...)
}

func (m *memory) reportOnce(why occasion) []drain.Finding {
	if m.reported {
		return nil
	}
	m.reported = true
	return following(new(record.Event), m.ledger.report(why)...)
}
