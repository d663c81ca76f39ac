//go:build linux

// The tests here are about OpenCL, CUDA and logging from kernels.
package gpu

import (
	"testing"

	"github.com/hpclog/hpclog/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
