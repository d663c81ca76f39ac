package main

import (
	"context"
	"io"
	"log/slog"

	phuslu "github.com/phuslu/log"
	"github.com/rs/zerolog"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/log"
)

// logger has its loops inside, so that no call through a function value is measured.
type logger struct {
	steps func(from, to int)
	// guarded is disabled behind the logger's own check.
	disabled, guarded func(count int)
	flush, close      func()
}

var solver = "cg"

func residual(step int) float64 { return 1 / float64(step+1) }

func openHpclog(path string) logger {
	must(log.Start(log.WithTrace("bench=info"), log.WithOutput(path)))
	l := log.Channel("bench")
	return logger{
		steps: func(from, to int) {
			for i := from; i < to; i++ {
				l.Info("step done", zap.Int("step", i), zap.Float64("residual", residual(i)), zap.String("solver", solver))
			}
		},
		disabled: func(count int) {
			for i := range count {
				l.Debug("step done", zap.Int("step", i), zap.Float64("residual", residual(i)), zap.String("solver", solver))
			}
		},
		guarded: func(count int) {
			for i := range count {
				if l.Enabled(log.DebugLevel) {
					l.Debug("step done", zap.Int("step", i), zap.Float64("residual", residual(i)), zap.String("solver", solver))
				}
			}
		},
		flush: log.Flush, close: log.Close,
	}
}

// Each peer writes JSON with a time and its caller's file and line.
var peers = map[string]func(io.Writer) logger{"zap": openZap, "slog": openSlog, "zerolog": openZerolog, "phuslu/log": openPhuslu}

func openZap(out io.Writer) logger {
	l := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), zapcore.AddSync(out), zap.InfoLevel), zap.AddCaller())
	return logger{
		steps: func(from, to int) {
			for i := from; i < to; i++ {
				l.Info("step done", zap.Int("step", i), zap.Float64("residual", residual(i)), zap.String("solver", solver))
			}
		},
		disabled: func(count int) {
			for i := range count {
				l.Debug("step done", zap.Int("step", i), zap.Float64("residual", residual(i)), zap.String("solver", solver))
			}
		},
		guarded: func(count int) {
			for i := range count {
				if entry := l.Check(zap.DebugLevel, "step done"); entry != nil {
					entry.Write(zap.Int("step", i), zap.Float64("residual", residual(i)), zap.String("solver", solver))
				}
			}
		},
	}
}

func openSlog(out io.Writer) logger {
	l, ctx := slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{AddSource: true})), context.Background()
	at := func(level slog.Level, from, to int) {
		for i := from; i < to; i++ {
			l.LogAttrs(ctx, level, "step done", slog.Int("step", i), slog.Float64("residual", residual(i)), slog.String("solver", solver))
		}
	}
	return logger{steps: func(from, to int) { at(slog.LevelInfo, from, to) }, disabled: func(count int) { at(slog.LevelDebug, 0, count) }}
}

func openZerolog(out io.Writer) logger {
	zerolog.TimeFieldFormat = zerolog.TimeFormatUnixMicro // quicker than its default, a date
	l := zerolog.New(out).Level(zerolog.InfoLevel).With().Timestamp().Caller().Logger()
	return logger{
		steps: func(from, to int) {
			for i := from; i < to; i++ {
				l.Info().Int("step", i).Float64("residual", residual(i)).Str("solver", solver).Msg("step done")
			}
		},
		disabled: func(count int) {
			for i := range count {
				l.Debug().Int("step", i).Float64("residual", residual(i)).Str("solver", solver).Msg("step done")
			}
		},
	}
}

func openPhuslu(out io.Writer) logger {
	l := phuslu.Logger{Level: phuslu.InfoLevel, Caller: 1, Writer: phuslu.IOWriter{Writer: out}}
	return logger{
		steps: func(from, to int) {
			for i := from; i < to; i++ {
				l.Info().Int("step", i).Float64("residual", residual(i)).Str("solver", solver).Msg("step done")
			}
		},
		disabled: func(count int) {
			for i := range count {
				l.Debug().Int("step", i).Float64("residual", residual(i)).Str("solver", solver).Msg("step done")
			}
		},
	}
}
