//go:build linux

// The tests here are about MPI jobs, OpenMP and the verdicts on them.
package mpi

import (
	"testing"

	"github.com/hpclog/hpclog/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
