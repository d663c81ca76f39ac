package log

import (
	"context"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/record"
)

type contextKey struct{}

// NewContext returns a context that has fields besides those of ctx. A key that
// ctx has already gets the new value. They reach each record that is logged with
// the context: through [Logger.Ctx], or through InfoContext and the like of [Logger.Slog].
//
//	ctx = log.NewContext(ctx, zap.Int("step", step))
//	solver.Ctx(ctx).Info("converged")
//
// They follow the record's own fields and those of [Logger.With], and give way to any of these that has the same key.
func NewContext(ctx context.Context, fields ...zap.Field) context.Context {
	var captured record.Captured
	if before := contextOf(ctx); before != nil {
		captured.CopyFrom(before)
	}
	captured.Add(fields)
	captured.Finish()
	captured.DropRepeats()
	return context.WithValue(ctx, contextKey{}, &captured)
}

// contextOf returns nil if there are no fields. Inlined, it would make Ctx too large to be inlined itself.
//
//go:noinline
func contextOf(ctx context.Context) *record.Captured {
	if ctx == nil { // callers of a slog.Handler may pass that
		return nil
	}
	captured, _ := ctx.Value(contextKey{}).(*record.Captured)
	return captured
}

// Ctx returns a logger whose records have the fields that [NewContext] has put into ctx, in place of those of an earlier context.
func (l *Logger) Ctx(ctx context.Context) *Logger {
	with := *l // this function is inlined, so the copy need not be on the heap
	with.core.Context = contextOf(ctx)
	return &with
}
