// Command godaily gives the key k twice in each way that Go has, and logs with a context. The last value is always 2.
package main

import (
	"context"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
)

func main() {
	if err := log.Start(); err != nil {
		panic(err)
	}
	defer log.Close()
	l, one, two := log.Channel("daily"), zap.Int("k", 1), zap.Int("k", 2)
	ctx := log.NewContext(context.Background(), one)
	for range 2 { // the second round may take the fast path
		l.Info("call", one, two)
		l.With(one).Info("with", two)
		l.Zap().With(one).Info("zap", two)
		l.Slog().With("k", 1).Info("slog", "k", 2)
		l.Ctx(ctx).Info("own", two)
		l.Slog().InfoContext(log.NewContext(ctx, two), "context")
		l.Info("nested", zap.Dict("d", one, two), zap.Namespace("n"), one, two)
	}
}
