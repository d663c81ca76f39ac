// Package logtest lets a test see what it logs, also under t.Parallel.
package logtest

import (
	"context"
	"runtime/pprof"
	"sync"
	"testing"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/custom"
	"github.com/hpclog/hpclog/sinks"
)

// test is what the calls of Capture in one test share.
type test struct {
	labels   context.Context
	memories sync.Map // whose keys are *sinks.Memory
}

// tests has a *test for each testing.TB that captures.
var tests sync.Map

func (t *test) take(e *record.Event) {
	for memory := range t.memories.Range {
		_ = memory.(*sinks.Memory).Write([]sinks.Record{custom.RecordOf(e)}) // it never fails
	}
}

// Capture keeps the records that the test's goroutine logs from now until the
// test ends, and those of the goroutines that it starts. It takes every channel
// and level, and needs neither log.Start nor log.Flush. Limits such as Once count
// for each test alone. The records also go where they would go otherwise.
//
// Goroutines are told apart by their profiler labels. So it misses a goroutine
// that ran before it, the function of a time.AfterFunc, and code that sets
// labels itself, as pprof.Do does. A subtest that calls Capture keeps its records to itself.
// A second call in one test gets the records from then on, and so does the first.
//
// While any test captures, Enabled reports true for every logger.
func Capture(t testing.TB) *sinks.Memory {
	stored, known := tests.LoadOrStore(t, &test{labels: pprof.WithLabels(context.Background(), pprof.Labels("test", t.Name()))})
	own, memory := stored.(*test), new(sinks.Memory)
	own.memories.Store(memory, nil)
	pprof.SetGoroutineLabels(own.labels)
	if !known {
		t.Cleanup(core.Tap(own.take))
		t.Cleanup(func() { tests.Delete(t) })
	}
	return memory
}
