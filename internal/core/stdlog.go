package core

import (
	"runtime"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// standardWriter is how the standard package log reaches a slog.Handler. It gives
// every message the same level, so only the stack tells log.Fatal from log.Print.
const standardWriter = "log/slog.(*handlerWriter).Write"

// handlerFrames is how many frames other handlers may have between that and ours.
const handlerFrames = 16

// ViaStandardLog reports whether the standard package log has called the calling method
// of a slog.Handler. It takes a few nanoseconds.
//
//go:noinline
func ViaStandardLog() bool {
	for depth := 1; depth <= handlerFrames; depth++ {
		if function := placeAt(sys.ReturnPC(depth)).function; function == standardWriter || strings.HasPrefix(function, "log/slog.(*Logger).") {
			return function == standardWriter
		}
	}
	return false
}

// StandardCall returns the place of the innermost call of the standard package log. The level
// is Fatal for log.Fatal and its like, Error for log.Panic, and otherwise the given one.
func StandardCall(level record.Level) (*Place, record.Level) {
	var callers [2*handlerFrames + 8]uintptr
	inLog := false
	for _, pc := range callers[:runtime.Callers(2, callers[:])] {
		place := PlaceAt(pc)
		if inLog && !strings.HasPrefix(place.function, "log.") {
			return place, level
		}
		if name, ofLog := strings.CutPrefix(place.function, "log."); ofLog {
			switch name = strings.TrimPrefix(name, "(*Logger)."); {
			case strings.HasPrefix(name, "Fatal"):
				level = record.Fatal
			case strings.HasPrefix(name, "Panic"):
				level = record.Error
			}
		}
		inLog = inLog || place.function == standardWriter
	}
	return PlaceAt(0), level
}
