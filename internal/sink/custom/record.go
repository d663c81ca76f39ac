package custom

import (
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/sinks"
)

// RecordOf returns a record that shares no buffer with e.
func RecordOf(e *record.Event) sinks.Record {
	r := sinks.Record{
		Time: time.Unix(0, e.Time).UTC(), Level: sinks.Level(e.Level), Channel: e.Site.Channel,
		Rank: e.Process.Rank, Host: e.Process.Host, PID: e.Process.PID, Thread: int(e.Thread),
		File: e.Site.File, Line: e.Site.Line, Function: e.Site.Function, Kind: e.Site.Kind.Name(), Message: e.Message(),
	}
	if len(e.Site.Keys) > 0 {
		r.Fields = make([]zap.Field, 0, len(e.Site.Keys))
		for field := range e.Fields {
			r.Fields = append(r.Fields, field.Zap())
		}
	}
	return r
}
