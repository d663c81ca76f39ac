package sink

import (
	"math"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
)

func BenchmarkEncode(b *testing.B) {
	place := record.Place{Channel: "bench", File: "work.h", Line: 30}
	native, _ := record.NewSite(record.Statement{Place: place, Text: "step %d residual %f solver %s"})
	fields, _ := record.NewSite(record.Statement{Place: place, Text: "step done", Syntax: record.SyntaxLiteral,
		Keys: []record.Key{{Name: "step", Kind: value.Int}, {Name: "residual", Kind: value.Float}, {Name: "solver", Kind: value.String}}})
	for _, c := range []struct {
		name string
		spec settings.Output
		site *record.Site
	}{{"text", settings.Output{}, native}, {"binary", settings.Output{Format: settings.Binary}, native}, {"json", settings.Output{Format: settings.JSON}, fields}} {
		b.Run(c.name, func(b *testing.B) {
			events, process := make([]record.Event, 1000), &record.Process{Host: "n01", PID: 37730}
			for i := range events {
				step := uint64(1e6 + 2999*i)
				values := value.AppendNumber(value.AppendNumber(make([]byte, 0, 64), step), math.Float64bits(1/float64(step)))
				events[i] = record.Event{Time: 18e17 + int64(i)*70, Site: c.site, Process: process, Thread: 37734, Level: record.Info, Values: value.AppendText(values, "cg")}
			}
			encoder, buffer := NewEncoder(&c.spec, false), []byte(nil)
			for b.Loop() {
				buffer, _ = encoder.Encode(buffer[:0], events, math.MaxInt)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(events)), "ns/record")
		})
	}
}
