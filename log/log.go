// Package log is hpclog for Go programs: named channels, zap fields, and
// records that survive the death of their process.
//
//	var solver = log.Channel("solver")
//
//	func main() {
//		if err := log.Start(); err != nil {
//			panic(err)
//		}
//		defer log.Close()
//		solver.Info("step done", zap.Int("step", 1), zap.Float64("residual", 0.5))
//	}
//
// Whoever runs the program chooses channels with HPCLOG_TRACE and outputs with
// HPCLOG_OUTPUT. Unnamed channels show warnings and above, on stderr.
//
// Between [Start] and [Close] a call only copies its values into shared memory.
// At any other time it writes its record before it returns, so a library may
// log whether or not its program knows of hpclog.
//
// Everything in the package is safe for concurrent use.
package log

import (
	"math"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/sinks"
)

// Level is how much a record matters.
type Level = sinks.Level

// The levels, from least to most severe.
const (
	TraceLevel = sinks.Trace
	DebugLevel = sinks.Debug
	InfoLevel  = sinks.Info
	WarnLevel  = sinks.Warn
	ErrorLevel = sinks.Error
	FatalLevel = sinks.Fatal
)

// Logger writes to one channel. Its methods capture each field's value before
// they return.
type Logger struct{ core core.Logger }

// Channel returns a logger for the channel of that name. Dots make a
// hierarchy: HPCLOG_TRACE=solver also turns on "solver.time". Spaces, control
// characters and any of [],;= in the name become underscores.
func Channel(name string) *Logger { return &Logger{core.Logger{Channel: core.Named(name)}} }

// Name returns the name of the channel.
func (l *Logger) Name() string { return l.core.Name }

// Enabled reports whether a record of this level would be written or recorded.
// Use it around fields that are costly to make.
func (l *Logger) Enabled(level Level) bool { return l.core.Enabled(record.Level(level)) }

// The next methods spell out the check, which keeps them small enough to inline.

// Trace logs the finest detail.
func (l *Logger) Trace(message string, fields ...zap.Field) {
	if atomic.LoadUint32(&l.core.Kept) <= uint32(record.Trace) {
		l.core.Log(record.Trace, message, fields)
	}
}

// Debug logs detail for whoever looks into a problem.
func (l *Logger) Debug(message string, fields ...zap.Field) {
	if atomic.LoadUint32(&l.core.Kept) <= uint32(record.Debug) {
		l.core.Log(record.Debug, message, fields)
	}
}

// Info logs the normal course of the program.
func (l *Logger) Info(message string, fields ...zap.Field) {
	if atomic.LoadUint32(&l.core.Kept) <= uint32(record.Info) {
		l.core.Log(record.Info, message, fields)
	}
}

// Warn logs what is shown unless it is turned off.
func (l *Logger) Warn(message string, fields ...zap.Field) {
	if atomic.LoadUint32(&l.core.Kept) <= uint32(record.Warn) {
		l.core.Log(record.Warn, message, fields)
	}
}

// Error logs a failure. By default it returns only once the record is written,
// and it writes out the flight recorder.
func (l *Logger) Error(message string, fields ...zap.Field) {
	if atomic.LoadUint32(&l.core.Kept) <= uint32(record.Error) {
		l.core.Log(record.Error, message, fields)
	}
}

// Fatal logs, even on a channel that is turned off, closes the outputs and
// exits with status 1.
func (l *Logger) Fatal(message string, fields ...zap.Field) {
	unlimited := l.core
	unlimited.Limit = core.Limit{}
	unlimited.Log(record.Fatal, message, fields)
	core.Close()
	os.Exit(1)
}

// With returns a logger whose records begin with fields. A key that is given
// again, here or in a call, comes once, with its last value.
func (l *Logger) With(fields ...zap.Field) *Logger { return &Logger{l.core.With(fields)} }

// AddCallerSkip returns a logger for a wrapper. Its records have the file and line
// of the call that is n further up the stack, and its limits count for that call.
func (l *Logger) AddCallerSkip(n int) *Logger {
	skipping := *l
	skipping.core.Skip += n
	return &skipping
}

// Once returns a logger through which each statement logs only its first call.
//
// The count of a limit belongs to the statement, so solver.Once().Warn(...)
// works inside a loop. The calls held back are given in the field held_back of
// the statement's next record, or in a last record at [Close]. After
// that, every count starts afresh.
func (l *Logger) Once() *Logger { return l.limited(core.Limit{Calls: math.MaxUint64}) }

// Every returns a logger through which each statement logs its first call and
// then every nth. See [Logger.Once].
func (l *Logger) Every(n int) *Logger { return l.limited(core.Limit{Calls: uint64(max(n, 1))}) }

// AtMostEvery returns a logger through which each statement logs at most once
// per interval. See [Logger.Once].
func (l *Logger) AtMostEvery(interval time.Duration) *Logger {
	return l.limited(core.Limit{Interval: interval})
}

func (l *Logger) limited(limit core.Limit) *Logger {
	limited := *l
	limited.core.Limit = limit
	return &limited
}
