//go:build !amd64 && !arm64

package sys

import (
	"runtime"
	"unsafe"
)

// ReturnPC gives, with depth 0, the address to which its caller returns. Past
// the last frame it gives 0.
func ReturnPC(depth int) uintptr {
	var pc [1]uintptr
	runtime.Callers(depth+3, pc[:])
	return pc[0]
}

func goroutine() unsafe.Pointer { return nil }
