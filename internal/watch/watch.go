// Package watch has the observers that diagnose a process while its records are
// drained: hangs, stalls, stacks, crashes, memory and library loads. Each gets the records of
// some kinds, and answers with findings, which become records themselves.
package watch

import (
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/elf/sections"
	"github.com/hpclog/hpclog/internal/record"
)

// Diagnosis implements drain.Diagnosis for hpclog's own programs. Its zero value is ready, and it is safe for concurrent use.
type Diagnosis struct {
	Files
	warnings
	// hungAt is when a call on the node last became a hang.
	hungAt atomic.Int64
	board  board
}

// warnings knows when stderr was last told of a hang.
type warnings struct{ warnedAt atomic.Int64 }

// hangDiagnosis is what hangs needs. With a *Diagnosis in its place, a Go program would link all of that.
type hangDiagnosis interface {
	Locate(site *record.Site, since time.Time) record.Place
	isFirstWarning(news *drain.News) bool
}

// Observers has the memory last, since a crash makes it report.
func (d *Diagnosis) Observers() []drain.Observer {
	return []drain.Observer{
		&loads{examine: d.examine}, &hangs{diagnosis: d}, &threads{diagnosis: d}, &stalls{diagnosis: d},
		&crashes{modules: d.examine}, &memory{ledger: new(Ledger)},
	}
}

// Locate implements drain.Diagnosis.
func (d *Diagnosis) Locate(site *record.Site, since time.Time) record.Place {
	return examiner(d.examine).locate(site, since)
}

// IsGoProgram implements drain.Diagnosis.
func (*Diagnosis) IsGoProgram(path string) bool { return isGoProgram(path) }

func isGoProgram(path string) bool {
	_, found := sections.Offset(path, ".go.buildinfo")
	return found
}

// following returns findings that look as if the thread of cause had logged them with it.
func following(cause *record.Event, events ...record.Event) []drain.Finding {
	findings := make([]drain.Finding, len(events))
	for i, e := range events {
		e.Time, e.Thread = cause.Time, cause.Thread
		findings[i].Event = e
	}
	return findings
}
