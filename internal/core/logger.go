// Package core implements package log: channels, call sites, and the two
// paths of a Go record, through the journal or straight to the outputs.
package core

import (
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

// Channel is a name and the lowest level that is kept for it.
type Channel struct {
	Kept uint32 // atomic
	// flightBelow is the level below which only the flight recorder wants a record.
	flightBelow atomic.Uint32
	Name        string
}

func (c *Channel) follow(config *settings.Config) {
	write, _ := config.Thresholds(c.Name)
	c.flightBelow.Store(uint32(min(write, record.Warn)))
	atomic.StoreUint32(&c.Kept, uint32(config.Kept(c.Name)))
}

// Logger is a channel together with the fields, limit and kind that all its records get.
type Logger struct {
	*Channel
	Context *record.Captured // nil if there is none
	Limit   Limit
	Kind    record.Kind
}

// Enabled reports whether a record of this level would be kept.
func (c *Channel) Enabled(level record.Level) bool {
	return uint32(level) >= atomic.LoadUint32(&c.Kept)
}

// Log writes a record for the nearest caller outside hpclog. The level must be enabled.
//
//go:noinline
func (l *Logger) Log(level record.Level, message string, fields []zap.Field) {
	place := placeAt(sys.ReturnPC(0))
	for depth := 1; place.own; depth++ {
		place = placeAt(sys.ReturnPC(depth))
	}
	if l.Context != nil || l.Limit != (Limit{}) || !l.logPlain(place, level, message, fields) {
		l.LogAt(place, level, message, fields)
	}
}

// scratch is the memory that one call needs beyond its arguments.
type scratch struct {
	captured record.Captured
	payload  []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

var noContext record.Captured

// LogAt is the general path, which can write any record. The fields in own
// are hpclog's, and stay outside any zap namespace.
func (l *Logger) LogAt(place *Place, level record.Level, message string, fields []zap.Field, own ...record.Field) {
	var held uint64
	if l.Limit != (Limit{}) {
		var pass bool
		if held, pass = place.limiter(l.Channel, level, l.Limit).admit(l.Limit); !pass {
			return
		}
	}
	s := scratches.Get().(*scratch)
	if l.Context != nil {
		s.captured.CopyFrom(l.Context)
	} else {
		s.captured.CopyFrom(&noContext)
	}
	s.captured.Add(fields)
	for _, field := range own {
		s.captured.AddOutside(field)
	}
	if held > 0 {
		s.captured.AddOutside(record.Int(record.HeldKey, int64(held)))
	}
	message, captured := record.Fit(message, s.captured.Finish())
	r := call{level: level, shape: place.shapeOf(l, message, captured), message: message, fields: captured}
	// Retry if a concurrent Start or Close has switched paths between the two attempts.
	for !writeJournal(&r, s) && !writeDirect(&r) {
		continue
	}
	scratches.Put(s)
}

// With returns a logger whose records begin with fields.
func (l Logger) With(fields []zap.Field) Logger {
	var context record.Captured
	if l.Context != nil {
		context = l.Context.Clone()
	}
	context.Add(fields)
	if !context.Empty() {
		l.Context = &context
	}
	return l
}

// Crashed logs the report of a panic that has not ended the program yet.
func Crashed(report watch.CrashReport) {
	logger := Logger{Channel: Named(record.CrashChannel), Kind: record.KindPanic}
	place := &Place{file: report.Place.File, line: report.Place.Line, function: report.Place.Function}
	logger.LogAt(place, record.Fatal, report.Message, nil, report.Fields...)
}
