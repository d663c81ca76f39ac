package log

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
)

// Zap returns a zap logger that feeds the channel. A name given with Named
// becomes the field logger. DPanic and Panic are logged as errors.
func (l *Logger) Zap() *zap.Logger {
	return zap.New(&zapCore{l.core}, zap.AddCaller(), zap.AddCallerSkip(max(l.core.Skip, 0)), zap.WithFatalHook(closeAndExit{}))
}

type closeAndExit struct{}

func (closeAndExit) OnWrite(*zapcore.CheckedEntry, []zap.Field) {
	core.Close()
	os.Exit(1)
}

type zapCore struct{ logger core.Logger }

func (c *zapCore) Enabled(level zapcore.Level) bool {
	return c.logger.Enabled(record.FromZapLevel(level))
}

func (c *zapCore) With(fields []zap.Field) zapcore.Core { return &zapCore{c.logger.With(fields)} }

func (c *zapCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c *zapCore) Write(entry zapcore.Entry, fields []zap.Field) error {
	var own []record.Field
	if entry.LoggerName != "" {
		own = append(own, record.String("logger", entry.LoggerName))
	}
	if entry.Stack != "" {
		own = append(own, record.String("stacktrace", entry.Stack))
	}
	var returnPC uintptr
	if entry.Caller.PC != 0 {
		returnPC = entry.Caller.PC + 1 // zap gives an address inside the call
	}
	c.logger.LogAt(core.PlaceAt(returnPC), record.FromZapLevel(entry.Level), entry.Message, fields, own...)
	// zap panics or exits next, and does not call Sync.
	if entry.Level > zapcore.ErrorLevel {
		core.Flush()
	}
	return nil
}

func (c *zapCore) Sync() error {
	core.Flush()
	return nil
}
