package log

import (
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
)

// Span is a stretch of work that [Logger.Span] has begun.
type Span struct {
	logger core.Logger
	place  *core.Place // nil if the level was not enabled
	level  record.Level
	name   string
	began  time.Time
}

// Span logs name with the field span=begin. Its End logs name again, with
// span=end and duration_ns. Limits such as [Logger.Every] do not apply.
//
//	defer solver.Span(log.InfoLevel, "solve", zap.Int("step", i)).End()
func (l *Logger) Span(level Level, name string, fields ...zap.Field) Span {
	level = min(level, ErrorLevel)
	if !l.Enabled(level) {
		return Span{}
	}
	s := Span{logger: l.core, place: core.Caller(l.core.Skip), level: record.Level(level), name: name}
	s.logger.Limit = core.Limit{}
	s.logger.LogAt(s.place, s.level, name, fields, record.String(record.SpanKey, "begin"))
	s.began = time.Now()
	return s
}

// End logs the end of the span, at the place of its beginning.
func (s Span) End(fields ...zap.Field) {
	if s.place != nil {
		s.logger.LogAt(s.place, s.level, s.name, fields, record.String(record.SpanKey, "end"), record.Int(record.DurationKey, int64(time.Since(s.began))))
	}
}
