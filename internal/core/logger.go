// Package core implements package log: channels, call sites, and the two
// paths of a Go record, through the journal or straight to the outputs.
package core

import (
	"cmp"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

// Channel is a name and the lowest level that is kept for it.
type Channel struct {
	Kept uint32 // atomic
	// wanted is what the settings say. Kept is lower while there is a tap.
	wanted atomic.Uint32
	// flightBelow is the level below which only the flight recorder wants a record.
	flightBelow atomic.Uint32
	Name        string
}

// follow is called with the lock of channels held.
func (c *Channel) follow(config *settings.Config) {
	write, _ := config.Thresholds(c.Name)
	c.flightBelow.Store(uint32(min(write, record.Warn)))
	kept := config.Kept(c.Name)
	c.wanted.Store(uint32(kept))
	if channels.tapped {
		kept = record.Trace
	}
	atomic.StoreUint32(&c.Kept, uint32(kept))
}

// Logger is a channel together with the fields, limit and kind that all its records get.
type Logger struct {
	*Channel
	// Bound has the fields of With, and Context those of a context.Context. Either may be nil.
	Bound, Context *record.Captured
	Limit          Limit
	// Skip is how many wrappers lie between a statement and this logger.
	Skip int
	Kind record.Kind
}

// Enabled reports whether a record of this level would be kept.
func (c *Channel) Enabled(level record.Level) bool {
	return uint32(level) >= atomic.LoadUint32(&c.Kept)
}

// Wanted is Enabled by the settings alone, whatever a tap takes.
func (c *Channel) Wanted(level record.Level) bool { return uint32(level) >= c.wanted.Load() }

// Log writes a record for the nearest caller outside hpclog. The level must be enabled.
//
//go:noinline
func (l *Logger) Log(level record.Level, message string, fields []zap.Field) {
	place := placeAt(sys.ReturnPC(0))
	for depth := 1; place.own; depth++ {
		place = placeAt(sys.ReturnPC(depth))
	}
	if l.Skip > 0 {
		place = Caller(l.Skip)
	}
	if l.Limit != (Limit{}) || taps.Load() != nil || !l.logPlain(place, level, message, fields) {
		l.LogAt(place, level, message, fields)
	}
}

// scratch is the memory that one call needs beyond its arguments.
type scratch struct {
	captured record.Captured
	payload  []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

var noFields record.Captured

// LogAt is the general path, which can write any record. The fields in own
// are hpclog's, and stay outside any zap namespace.
func (l *Logger) LogAt(place *Place, level record.Level, message string, fields []zap.Field, own ...record.Field) {
	tap, wanted := l.recipients(level)
	if tap == nil && !wanted {
		return
	}
	var held uint64
	if l.Limit != (Limit{}) {
		counts := &programLimiters
		if tap != nil {
			counts = &tap.limiters
		}
		var pass bool
		if held, pass = counts.of(place, l.Channel, level, l.Limit).admit(l.Limit); !pass {
			return
		}
	}
	s := scratches.Get().(*scratch)
	s.captured.CopyFrom(cmp.Or(l.Bound, &noFields))
	s.captured.Add(fields)
	all := s.captured.Finish()
	if l.Context != nil {
		all = s.captured.AddMissing(l.Context)
	}
	for _, field := range own {
		all = s.captured.AddOwn(field)
	}
	if held > 0 {
		all = s.captured.AddOwn(record.Int(record.HeldKey, int64(held)))
	}
	r := call{level: level, message: message, fields: all}
	l.complete(&r, place, &s.captured)
	if tap != nil {
		tap.take(new(r.event(tap.process)))
	}
	// Retry if a concurrent Start or Close has switched paths between the two attempts.
	for wanted && !writeJournal(&r, s) && !writeDirect(&r) {
		continue
	}
	scratches.Put(s)
}

// complete cuts a call to the limits, and gives it its shape. No shape has a key
// twice, so only a call that fits none of its place's is searched for repeats.
func (l *Logger) complete(r *call, place *Place, captured *record.Captured) {
	message, fields := r.message, r.fields
	if len(fields) <= value.MaxFields { // otherwise a repeat may be among those that are cut
		r.message, r.fields = record.Fit(message, fields)
		r.shape = place.shapes.Load().find(l, r.message, r.fields)
	}
	if r.shape == nil {
		r.message, r.fields = record.Fit(message, captured.DropRepeats())
		r.shape = place.shapeOf(l, r.message, r.fields)
	}
}

// With returns a logger whose records begin with fields.
func (l Logger) With(fields []zap.Field) Logger {
	var bound record.Captured
	if l.Bound != nil {
		bound = l.Bound.Clone()
	}
	bound.Add(fields)
	bound.DropRepeats()
	if !bound.Empty() {
		l.Bound = &bound
	}
	return l
}

// Crashed logs the report of a panic that has not ended the program yet.
func Crashed(report watch.CrashReport) {
	logger := Logger{Channel: Named(record.CrashChannel), Kind: record.KindPanic}
	place := &Place{File: report.Place.File, Line: report.Place.Line, function: report.Place.Function}
	logger.LogAt(place, record.Fatal, report.Message, nil, report.Fields...)
}
