// Package goruntime gets from the Go runtime, in nanoseconds, what its public
// functions take a microsecond for. Each shortcut is checked, or has a fallback.
package goruntime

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
