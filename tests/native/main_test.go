//go:build linux

// The tests here are about C, C++, Fortran and Go programs that log, and their settings.
package native

import (
	"testing"

	"github.com/hpclog/hpclog/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
