package log

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
)

// Slog returns a standard logger that feeds the channel. Levels below
// slog.LevelDebug are trace, and groups become nested objects. Like every
// record, one from slog is stamped with the time at which hpclog gets it.
// InfoContext and the like add the fields of [NewContext].
//
// After [slog.SetDefault], the standard log.Fatal is a fatal record that closes
// the outputs, and log.Panic is an error.
func (l *Logger) Slog() *slog.Logger { return slog.New(&slogHandler{logger: l.core}) }

type slogHandler struct {
	logger core.Logger
	// groups are opened only once they get a member.
	groups []zap.Field
}

func fromSlogLevel(level slog.Level) record.Level {
	switch {
	case level >= slog.LevelError:
		return record.Error
	case level >= slog.LevelWarn:
		return record.Warn
	case level >= slog.LevelInfo:
		return record.Info
	case level >= slog.LevelDebug:
		return record.Debug
	}
	return record.Trace
}

// The next two methods must have frames of their own, from which ViaStandardLog starts.

//go:noinline
func (h *slogHandler) Enabled(_ context.Context, given slog.Level) bool {
	level := fromSlogLevel(given)
	if !h.logger.Enabled(level) && core.ViaStandardLog() {
		_, level = core.StandardCall(level)
	}
	return h.logger.Enabled(level)
}

//go:noinline
func (h *slogHandler) Handle(ctx context.Context, r slog.Record) error {
	fields := append(make([]zap.Field, 0, 8), h.groups...)
	r.Attrs(func(attr slog.Attr) bool {
		fields = appendAttr(fields, attr)
		return true
	})
	if len(fields) == len(h.groups) {
		fields = nil
	}
	logger, place, level := h.logger, core.PlaceAt(r.PC), fromSlogLevel(r.Level)
	if core.ViaStandardLog() {
		place, level = core.StandardCall(level)
	}
	logger.Context = cmp.Or(contextOf(ctx), logger.Context)
	if level == record.Fatal {
		logger.Limit = core.Limit{}
		defer core.Close() // os.Exit follows
	}
	logger.LogAt(place.Above(logger.Skip), level, r.Message, fields)
	return nil
}

func (h *slogHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	fields := appendAttr(slices.Clone(h.groups), slog.GroupAttrs("", attrs...))
	if len(fields) == len(h.groups) {
		return h
	}
	return &slogHandler{logger: h.logger.With(fields)}
}

func (h *slogHandler) WithGroup(name string) slog.Handler {
	if name == "" {
		return h
	}
	return &slogHandler{h.logger, append(slices.Clip(h.groups), zap.Namespace(name))}
}

func appendAttr(fields []zap.Field, attr slog.Attr) []zap.Field {
	v := attr.Value.Resolve()
	switch v.Kind() {
	case slog.KindString:
		return append(fields, zap.String(attr.Key, v.String()))
	case slog.KindInt64:
		return append(fields, zap.Int64(attr.Key, v.Int64()))
	case slog.KindFloat64:
		return append(fields, zap.Float64(attr.Key, v.Float64()))
	case slog.KindGroup:
		var members group
		for _, member := range v.Group() {
			members = appendAttr(members, member)
		}
		if attr.Key == "" || len(members) == 0 {
			return append(fields, members...)
		}
		return append(fields, zap.Object(attr.Key, members))
	default:
		if attr.Key == "" && v.Any() == nil {
			return fields
		}
		return append(fields, zap.Any(attr.Key, v.Any()))
	}
}

type group []zap.Field

func (g group) MarshalLogObject(encoder zapcore.ObjectEncoder) error {
	for _, field := range g {
		field.AddTo(encoder)
	}
	return nil
}
