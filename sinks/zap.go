package sinks

import (
	"errors"
	"slices"
	"syscall"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/internal/record"
)

// Zap returns a sink that writes to core. The channel becomes the logger's
// name, and rank, host, pid and tid become the first fields. A field of the
// record's with one of these keys gets an underscore after it. Trace is one
// level below zap's Debug. A fatal record does not end the program here.
func Zap(core zapcore.Core) Sink { return zapSink{core} }

type zapSink struct{ core zapcore.Core }

func (z zapSink) Write(records []Record) error {
	var failure writeFailure
	for _, r := range records {
		checked := z.core.Check(zapcore.Entry{
			Level: record.ZapLevel(record.Level(r.Level)), Time: r.Time, LoggerName: r.Channel, Message: r.Message,
			Caller: zapcore.EntryCaller{Defined: r.File != "", File: r.File, Line: r.Line, Function: r.Function},
		}, nil)
		if checked == nil {
			continue
		}
		checked.ErrorOutput = zapcore.AddSync(&failure)
		checked.Write(withOrigin(&r)...)
	}
	return failure.err
}

func withOrigin(r *Record) []zap.Field {
	origin := []zap.Field{zap.Int("rank", r.Rank), zap.String("host", r.Host), zap.Int("pid", r.PID), zap.Int("tid", r.Thread)}
	all := slices.Concat(origin, r.Fields)
	for i, field := range r.Fields {
		key := field.Key
		hasKey := func(other zap.Field) bool { return other.Key == key }
		for taken := slices.ContainsFunc(origin, hasKey); taken; taken = slices.ContainsFunc(all, hasKey) {
			key += "_"
		}
		all[len(origin)+i].Key = key
	}
	return all
}

func (z zapSink) Flush() error {
	// Terminals and pipes refuse fsync, and have nothing to hand on.
	if err := z.core.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.ENOTTY) {
		return err
	}
	return nil
}

func (z zapSink) Close() error { return z.Flush() }

// writeFailure catches an error that zap gives only as text.
type writeFailure struct{ err error }

func (f *writeFailure) Write(text []byte) (int, error) {
	f.err = errors.New(string(text))
	return len(text), nil
}
