// Package failure logs a GPU call that failed, as the C library does.
package failure

import (
	"runtime"

	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
)

// Log logs the failure at the place that called Check, its caller's caller, and returns that place.
//
//go:noinline
func Log(channel, call, name string, code int32) (file string, line int) {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	if logger := (core.Logger{Channel: core.Named(channel)}); logger.Enabled(record.Error) {
		logger.LogAt(core.PlaceAt(pc[0]), record.Error, call+" failed: "+name, nil, record.String(record.CallKey, call), record.String(record.ErrorKey, name), record.Int(record.CodeKey, code))
	}
	frame, _ := runtime.CallersFrames(pc[:]).Next()
	return frame.File, frame.Line
}
