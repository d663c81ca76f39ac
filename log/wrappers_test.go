package log_test

import (
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
)

var (
	wrapped = channel.AddCallerSkip(1)
	twice   = wrapped.AddCallerSkip(1)
)

// The compiler inlines these, in part or whole.
func infoThrough(l *log.Logger) { l.Info("wrapped") }
func warnThrough(l *log.Logger) { l.Span(log.WarnLevel, "span") }
func zapThrough(l *zap.Logger)  { l.Info("zap") }
func outerInlined()             { innerFramed(twice) }

//go:noinline
func innerFramed(l *log.Logger) { l.Info("framed") }

//go:noinline
func outerFramed() { zapThrough(twice.Zap()) }

//go:noinline
func slogThrough(l *log.Logger) { l.Slog().Info("slog") }

func TestWrappersGiveTheirCallersLines(t *testing.T) {
	records := start(t)
	byValue := innerFramed
	first := nextLine()
	infoThrough(wrapped)
	innerFramed(wrapped.With(zap.Int("a", 1)))
	byValue(twice.AddCallerSkip(-1))
	outerInlined()
	outerFramed()
	warnThrough(wrapped)
	zapThrough(wrapped.Zap())
	zapThrough(channel.Zap().WithOptions(zap.AddCallerSkip(1)))
	slogThrough(wrapped)
	channel.AddCallerSkip(-1).Info("below zero")
	channel.AddCallerSkip(1000).Info("beyond the stack")
	got := records()
	if len(got) != 11 || got[10].Line != 0 {
		t.Fatalf("%+v", got)
	}
	for i, r := range got[:10] {
		if r.File != "wrappers_test.go" || r.Line != first+i {
			t.Errorf("%s: %s:%d, want line %d", r.Message, r.File, r.Line, first+i)
		}
	}
}

func TestLimitsOfAWrapperCountForEachCallerAndLevel(t *testing.T) {
	records := start(t)
	both := func() {
		wrapped.Once().Info("first")
		wrapped.Once().Warn("second")
	}
	for range 2 {
		both()
		both()
	}
	want(t, records(), "info first {}", "warn second {}", "info first {}", "warn second {}")
}

func TestLimitsStartAfreshAfterClose(t *testing.T) {
	for range 2 {
		records := start(t)
		for range 2 {
			channel.Once().Info("once")
			channel.Every(5).Info("every")
			channel.AtMostEvery(time.Hour).Info("rare")
		}
		want(t, records(), "info once {}", "info every {}", "info rare {}")
		log.Close()
	}
}
