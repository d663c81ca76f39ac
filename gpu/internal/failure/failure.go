// Package failure logs a GPU call that failed, as the C library does.
package failure

import (
	"runtime"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/event"
)

// Log returns the place of its caller's caller, which the record has too.
//
//go:noinline
func Log(channel, call, name string, code int32) (file string, line int) {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	if logger := (core.Logger{Channel: core.Named(channel)}); logger.Enabled(event.Error) {
		logger.LogAt(core.PlaceAt(pc[0]), event.Error, call+" failed: "+name, nil, event.String("call", call), event.String("error", name), event.Int("code", code))
	}
	frame, _ := runtime.CallersFrames(pc[:]).Next()
	return frame.File, frame.Line
}
