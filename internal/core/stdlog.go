package core

import (
	"regexp"
	"runtime"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// standardWriter is how the standard package log reaches a slog.Handler. It gives
// every message the same level, so only the stack tells log.Fatal from log.Print.
const standardWriter = "log/slog.(*handlerWriter).Write"

// ViaStandardLog reports whether the standard package log has called the calling method
// of a slog.Handler, directly or through one other handler. It takes a few nanoseconds.
//
//go:noinline
func ViaStandardLog() bool {
	return placeAt(sys.ReturnPC(1)).inStandardWriter || placeAt(sys.ReturnPC(2)).inStandardWriter
}

var lastWords = regexp.MustCompile(`^log\.(?:\(\*Logger\)\.)?(Fatal|Panic)`)

// StandardLevel returns Fatal within log.Fatal and its like, Error within log.Panic, and otherwise given.
func StandardLevel(given record.Level) record.Level {
	var callers [10]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if match := lastWords.FindStringSubmatch(frame.Function); match != nil && match[1] == "Fatal" {
			return record.Fatal
		} else if match != nil {
			return record.Error
		}
	}
	return given
}
