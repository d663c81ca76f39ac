//go:build amd64 || arm64

package sys

import "unsafe"

// ReturnPC follows frame pointers. With depth 0 it gives the address to which
// its caller returns; inlined calls have no frame. Past the last frame it gives 0.
func ReturnPC(depth int) uintptr

// goroutine returns the runtime's g.
func goroutine() unsafe.Pointer
