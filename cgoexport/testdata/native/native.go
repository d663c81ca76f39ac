// Package native logs from C, which a test file cannot do.
package native

// #cgo CFLAGS: -I${SRCDIR}/../..
// #include "hpclog.h"
// static void warn(void) { HPCLOG_WARN("mesh", "from C"); }
import "C"

import _ "github.com/hpclog/hpclog/cgoexport"

// Warn logs one record.
func Warn() { C.warn() }
