//go:build amd64 || arm64

package sys

import "unsafe"

// ReturnPC follows frame pointers. With depth 0 it returns its caller's return
// address; inlined calls have no frame. Past the last frame it returns 0.
func ReturnPC(depth int) uintptr

// goroutine returns the runtime's struct g for the calling goroutine.
func goroutine() unsafe.Pointer
