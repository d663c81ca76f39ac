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
// slog.LevelDebug are trace, and groups become nested objects. Groups of one name merge. Like every
// record, one from slog is stamped with the time at which hpclog gets it.
// InfoContext and the like add the fields of [NewContext].
//
// After [slog.SetDefault], the standard log.Fatal is a fatal record that closes
// the outputs, and log.Panic is an error.
func (l *Logger) Slog() *slog.Logger { return slog.New(&slogHandler{logger: l.core}) }

type slogHandler struct {
	logger core.Logger
	// bound has the fields that logger has already, if there is a group among them that a later one may add to.
	bound []zap.Field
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
	fields := append(append(make([]zap.Field, 0, 8), h.bound...), h.groups...)
	r.Attrs(func(attr slog.Attr) bool {
		fields = appendAttr(fields, attr)
		return true
	})
	fields = fields[len(h.bound):]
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
	all := appendAttrs(slices.Concat(h.bound, h.groups), attrs)
	added := all[len(h.bound):]
	if len(added) == len(h.groups) {
		return h
	}
	var bound []zap.Field
	for i, field := range all {
		if members, isGroup := field.Interface.(group); isGroup {
			all[i].Interface, bound = members.captured(), all
		}
	}
	return &slogHandler{logger: h.logger.With(added), bound: bound}
}

func (h *slogHandler) WithGroup(name string) slog.Handler {
	if name == "" {
		return h
	}
	members := membersOf(slices.Concat(h.bound, h.groups), name)
	return &slogHandler{logger: h.logger, groups: slices.Concat(h.groups, []zap.Field{zap.Namespace(name)}, members)}
}

// membersOf returns those of the group that key stands for at the end of fields. A later group of that key begins with them, and so the two merge.
func membersOf(fields []zap.Field, key string) group {
	for _, field := range slices.Backward(fields) {
		if field.Key == key || field.Type == zapcore.NamespaceType {
			members, _ := field.Interface.(group)
			return slices.Clip(members)
		}
	}
	return nil
}

func appendAttrs(fields []zap.Field, attrs []slog.Attr) []zap.Field {
	for _, attr := range attrs {
		fields = appendAttr(fields, attr)
	}
	return fields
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
		if attr.Key == "" {
			return appendAttrs(fields, v.Group())
		}
		if members := appendAttrs(membersOf(fields, attr.Key), v.Group()); len(members) > 0 {
			return append(fields, zap.Object(attr.Key, group(members)))
		}
		return fields
	default:
		if attr.Key == "" && v.Any() == nil {
			return fields
		}
		return append(fields, zap.Any(attr.Key, v.Any()))
	}
}

type group []zap.Field

// captured returns a copy in which later changes to the caller's data do not show.
func (g group) captured() (copied group) {
	for _, member := range g {
		if inner, isGroup := member.Interface.(group); isGroup {
			copied = append(copied, zap.Object(member.Key, inner.captured()))
			continue
		}
		var one record.Captured
		one.Add([]zap.Field{member})
		for _, field := range one.Finish() {
			copied = append(copied, field.Zap())
		}
	}
	return copied
}

func (g group) MarshalLogObject(encoder zapcore.ObjectEncoder) error {
	for _, field := range g {
		field.AddTo(encoder)
	}
	return nil
}
