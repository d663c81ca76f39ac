// Package sys is what Linux and the Go runtime tell us: clocks, signals, the
// files of /proc, and the current goroutine and thread.
//
// The Go runtime's public functions take a microsecond for some of this. The
// shortcuts here take nanoseconds, and each is checked or has a fallback.
package sys
