// Package cuda checks CUDA calls and lets kernels log. It works beside any
// binding, and needs no cgo.
package cuda

import (
	"fmt"
	"path/filepath"

	"github.com/hpclog/hpclog/gpu/internal/codes"
	"github.com/hpclog/hpclog/gpu/internal/failure"
	"github.com/hpclog/hpclog/internal/core"
)

// Code is a cudaError_t or a CUresult, which agree on their numbers, as in
// errors.Is(err, cuda.Code(C.cudaErrorMemoryAllocation)).
type Code int32

// Error returns the code's name in the runtime.
func (c Code) Error() string { return codes.Name(codes.CUDARuntime, int32(c)) }

// notReady is cudaErrorNotReady, which is a normal answer to a query and not a failure.
const notReady = 600

// Error is a call that failed, and where it was checked.
type Error struct {
	Call string
	Code Code
	File string
	Line int
}

// name returns the code's name in the driver API for a call such as cuInit,
// and otherwise its name in the runtime API.
func name(call string, code Code) string {
	if len(call) > 2 && call[:2] == "cu" && call[2] <= 'Z' {
		return codes.Name(codes.CUDADriver, int32(code))
	}
	return code.Error()
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: %s failed: %s", filepath.Base(e.File), e.Line, e.Call, name(e.Call, e.Code))
}

// Unwrap returns the Code.
func (e *Error) Unwrap() error { return e.Code }

// Check returns nil for success. Any other code is returned as an [*Error], and
// logged on the channel cuda unless it only means "not ready".
func Check[T ~int32 | ~uint32](call string, code T) error {
	if code == 0 {
		return nil
	}
	place := core.Caller(0)
	if code != notReady {
		failure.Log(place, "cuda", call, name(call, Code(code)), int32(code))
	}
	return &Error{call, Code(code), place.File, place.Line}
}
