//go:build linux

package install

import (
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestGoProgramsAndTheDrainAreStatic(t *testing.T) {
	j := NewJob(t)
	Develop(t, "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", j.Path("program"), "./examples/go-solver")
	j.Times(2, j.Run("readelf", "-d", "program", Built("bin", "hpclog-drain")).Stdout, "no dynamic section")
}
