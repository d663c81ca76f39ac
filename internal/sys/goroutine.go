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

// Goroutine tells the caller from other live goroutines, or is 0 where it cannot.
func Goroutine() uintptr { return uintptr(goroutine()) }
