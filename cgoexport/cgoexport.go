// Package cgoexport compiles hpclog's C library into a Go program. Import it
// for its side effect, and the program's cgo code can use hpclog.h:
//
//	import _ "github.com/hpclog/hpclog/cgoexport"
//
// After log.Start, Go and native records form one ordered stream. Native code
// that is linked to libhpclog.so joins that stream without this package.
//
// The same sources, built by a C compiler, are libhpclog.
package cgoexport

//go:generate go run ./internal/gen ..

// #cgo CFLAGS: -std=gnu11 -O2
// #cgo LDFLAGS: -pthread
import "C"
