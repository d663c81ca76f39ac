package format

import (
	"math"
	"testing"

	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/value"
)

// Package logfile tests the formats by reading them back.

func benchmark(b *testing.B, line Line, statement event.Statement) {
	statement.Place = event.Place{Channel: "bench", File: "work.h", Line: 28}
	site, _ := event.NewSite(statement)
	events, process := make([]event.Event, 1000), &event.Process{Host: "n01", PID: 37730}
	for i := range events {
		step := 2000000 + i
		values := value.AppendNumber(value.AppendNumber(nil, uint64(step)), math.Float64bits(1/float64(step)))
		events[i] = event.Event{Time: 1.8e18 + int64(i)*100, Site: site, Process: process, Thread: 37734, Values: value.AppendText(values, "cg")}
	}
	var buffer []byte
	for b.Loop() {
		buffer, _ = line.Encode(buffer[:0], events, math.MaxInt)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(events)), "ns/record")
}

func BenchmarkText(b *testing.B) {
	benchmark(b, Text(false), event.Statement{Text: "step %d residual %f solver %s"})
}

func BenchmarkJSON(b *testing.B) {
	keys := []event.Key{{Name: "step", Kind: value.Int}, {Name: "residual", Kind: value.Float}, {Name: "solver", Kind: value.String}}
	benchmark(b, JSON(), event.Statement{Text: "step done", Literal: true, Keys: keys})
}
