package watch

import (
	"cmp"
	"os/exec"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
)

// InProgram implements drain.Diagnosis for a Go program that is its own drain, and for its standby copy. It lacks the observers
// that look at a process from outside, and has hpclog-drain read the files of native code. So the program stays small.
type InProgram struct {
	// Ledger, if set, is used in place of a new one. A Go program keeps its ledger from before log.Start until after log.Close.
	Ledger *Ledger
	// Examiners returns commands that run Answer, the best first.
	Examiners func() []*exec.Cmd

	warnings
}

var (
	// inProcess is nil unless ExamineInProcess was called.
	inProcess    examiner
	otherProcess remote
)

// ExamineInProcess makes each InProgram read files itself. Call it from an init.
func ExamineInProcess() { inProcess = (&Files{inHost: true}).examine }

func (p *InProgram) examine(q question) answer {
	if inProcess != nil {
		return inProcess(q)
	}
	return otherProcess.ask(q, p.Examiners)
}

// Observers has them in the order of Diagnosis.Observers.
func (p *InProgram) Observers() []drain.Observer {
	return []drain.Observer{
		&loads{examine: p.examine}, &hangs{diagnosis: p}, reaped{}, &crashes{modules: p.examine}, &memory{ledger: cmp.Or(p.Ledger, new(Ledger))},
	}
}

// Locate implements drain.Diagnosis.
func (p *InProgram) Locate(site *record.Site, since time.Time) record.Place {
	return examiner(p.examine).locate(site, since)
}

// Stacks returns none. hpclog stacks takes them itself.
func (*InProgram) Stacks(string) []record.Stack { return nil }

// IsGoProgram implements drain.Diagnosis.
func (*InProgram) IsGoProgram(path string) bool { return isGoProgram(path) }

// reaped is the one part of stalls that works from inside: it logs the failed children that native code has waited for.
type reaped struct{}

func (reaped) Name() string { return "analysis of children" }

func (reaped) Kinds() record.KindSet { return record.SetOf(record.KindReaped) }

func (reaped) Observe(news *drain.News) (findings []drain.Finding, wantsTicks bool) {
	for i := range news.Events {
		findings = append(findings, drain.Finding{Event: reapedChild(&news.Events[i], news.Origin.PID).event(), Unobtrusive: true})
	}
	return findings, false
}
