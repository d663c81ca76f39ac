// Package sinks defines where records go: the [Sink] interface, and the sinks
// that come with hpclog.
//
// Most programs need none of this, since HPCLOG_OUTPUT and log.WithOutput name
// streams and files. Pass a sink of your own to log.WithSink, or [Register] a
// scheme so that whoever runs the job can choose it.
package sinks

import (
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/internal/record"
)

// Level is how much a record matters.
type Level uint8

// The levels, from least to most severe.
const (
	Trace = Level(record.Trace)
	Debug = Level(record.Debug)
	Info  = Level(record.Info)
	Warn  = Level(record.Warn)
	Error = Level(record.Error)
	Fatal = Level(record.Fatal)
)

// String returns the level's name in lower case.
func (l Level) String() string { return record.Level(l).String() }

// Record is one logged statement. Later releases may add fields.
type Record struct {
	Time    time.Time
	Level   Level
	Channel string

	Rank   int
	Host   string
	PID    int
	Thread int // the kernel's thread id

	File     string // without its folder
	Line     int
	Function string

	// Kind is empty for the program's records. For hpclog's own it says what they
	// mean, such as "start", "crash" or "leak". docs/formats.md lists them.
	Kind string

	Message string
	// Fields hold the values as they were when logged: Int64, Uint64, Float64,
	// Float32, Bool, Duration, Uintptr or String. Objects and arrays are
	// Reflect fields that hold a json.RawMessage.
	Fields []zap.Field
}

// FieldMap returns the values of Fields by their keys: int64, uint64, float64,
// float32, bool, time.Duration, uintptr, string or json.RawMessage.
func (r Record) FieldMap() map[string]any {
	encoder := zapcore.NewMapObjectEncoder()
	for _, field := range r.Fields {
		field.AddTo(encoder)
	}
	return encoder.Fields
}

// Sink receives records in time order.
//
// hpclog never calls a sink's methods concurrently. If a method fails or
// panics, the other sinks go on; the failure is reported once, and the records
// of each failed Write are counted as lost. A sink may log, but should not
// take the channel on which it does.
type Sink interface {
	// Write takes a batch. The sink may keep the slice and the records.
	Write(records []Record) error
	// Flush hands on whatever Write buffered. log.Flush calls it.
	Flush() error
	// Close flushes and releases the sink. It is the last call.
	Close() error
}
