// Package watch has the observers that diagnose a process while its records are
// drained: hangs, stalls, stacks, crashes, memory and library loads. Each gets the records of
// some kinds, and answers with findings, which become records themselves.
package watch

import (
	"cmp"
	"debug/buildinfo"
	"sync"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
)

// Diagnosis implements drain.Diagnosis. Its zero value is ready, and it is safe for concurrent use.
type Diagnosis struct {
	// InHost is set if the drain runs inside a Go program, whose heap is not hpclog's to tidy.
	InHost bool
	// Ledger, if set, is used in place of a new one. A Go program keeps its
	// ledger from before log.Start until after log.Close.
	Ledger *Ledger
	// Loads has the diagnoses of libraries.
	Loads elfdeps.Memory

	setUp   sync.Once
	symbols symbols.Cache
	// These are when a call on the node last became a hang, and when stderr was last told of one.
	hungAt, warnedAt atomic.Int64
	board            board
}

// Observers has the memory last, since a crash makes it report.
func (d *Diagnosis) Observers() []drain.Observer {
	return []drain.Observer{
		&loads{memory: &d.Loads}, &hangs{diagnosis: d}, &threads{diagnosis: d}, &stalls{diagnosis: d},
		&crashes{modules: d.modules()}, &memory{ledger: cmp.Or(d.Ledger, new(Ledger))},
	}
}

// IsGoProgram reports whether Go has built the executable at path.
func (*Diagnosis) IsGoProgram(path string) bool {
	_, err := buildinfo.ReadFile(path)
	return err == nil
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
