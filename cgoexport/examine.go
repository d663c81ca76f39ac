//go:build cgo

package cgoexport

// The program may run where nothing of hpclog is installed, and its C code's crashes must still have files and lines.
import _ "github.com/hpclog/hpclog/internal/agent/examine"
