// Package opencl checks OpenCL calls and lets kernels log. It works beside any
// binding, and needs no cgo.
package opencl

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/gpu/internal/codes"
	"github.com/hpclog/hpclog/gpu/internal/failure"
	"github.com/hpclog/hpclog/gpu/internal/protocol"
	"github.com/hpclog/hpclog/internal/core"
)

// Code is an OpenCL status, as in errors.Is(err, opencl.Code(C.CL_INVALID_VALUE)).
type Code int32

// Error returns the code's name.
func (c Code) Error() string { return codes.Name(codes.OpenCL, int32(c)) }

// Error is a call that failed, and where it was checked.
type Error struct {
	Call string
	Code Code
	File string
	Line int
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: %s failed: %v", filepath.Base(e.File), e.Line, e.Call, e.Code)
}

// Unwrap returns the Code.
func (e *Error) Unwrap() error { return e.Code }

// Check returns nil for CL_SUCCESS. Any other code is logged on the channel
// opencl, and returned as an [*Error].
func Check[T ~int32](call string, code T) error {
	if code == 0 {
		return nil
	}
	place := core.Caller(0)
	failure.Log(place, "opencl", call, Code(code).Error(), int32(code))
	return &Error{call, Code(code), place.File, place.Line}
}

//go:embed hpclog_cl.h
var header string

// Source returns kernels with hpclog_cl.h before them. Their records and
// compiler messages give name as the file, and count from their first line.
func Source(name, kernels string) string {
	return strings.Replace(header, `#include "hpclog_device.h"`, protocol.Header, 1) + "#line 1 " + strconv.Quote(name) + "\n" + kernels
}
