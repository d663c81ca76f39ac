// Package failure logs a GPU call that failed, as the C library does.
package failure

import (
	"github.com/hpclog/hpclog/internal/core"
	"github.com/hpclog/hpclog/internal/record"
)

// Log logs the failure at the place in the program that checked it.
func Log(place *core.Place, channel, call, name string, code int32) {
	if logger := (core.Logger{Channel: core.Named(channel)}); logger.Enabled(record.Error) {
		logger.LogAt(place, record.Error, call+" failed: "+name, nil, record.String(record.CallKey, call), record.String(record.ErrorKey, name), record.Int(record.CodeKey, code))
	}
}
