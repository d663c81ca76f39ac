// Package logtest lets a test see what it logs, also under t.Parallel.
package logtest

import (
	"context"
	"runtime/pprof"
	"testing"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/custom"
	"github.com/hpclog/hpclog/sinks"
)

// Capture keeps the records that the test's goroutine logs from now until the
// test ends, and those of the goroutines that it starts. It takes every channel
// and level, and needs neither log.Start nor log.Flush. Limits such as Once count
// for each test alone. The records also go where they would go otherwise.
//
// Goroutines are told apart by their profiler labels. So it misses a goroutine
// that ran before it, the function of a time.AfterFunc, and code that sets
// labels itself, as pprof.Do does. A subtest that calls Capture keeps its records to itself.
//
// While any test captures, Enabled reports true for every logger.
func Capture(t testing.TB) *sinks.Memory {
	memory := new(sinks.Memory)
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("test", t.Name())))
	t.Cleanup(core.Tap(func(e *record.Event) {
		_ = memory.Write([]sinks.Record{custom.RecordOf(e)}) // it never fails
	}))
	return memory
}
