package sys

import _ "unsafe" // for linkname

// Pin keeps the goroutine on its P, whose number it returns. It is fatal to
// block before Unpin.
//
//go:linkname Pin runtime.procPin
func Pin() int

// Unpin ends Pin.
//
//go:linkname Unpin runtime.procUnpin
func Unpin()

// Goroutine returns a number that no other live goroutine has, or 0 on
// architectures where that is not available.
func Goroutine() uintptr { return uintptr(goroutine()) }
