//go:build linux

package gpu

import (
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// The program is its own drain, and has to ask hpclog-drain for the places of the layer's records.
func TestLayersCallsInAGoProgramHaveFilesAndLines(t *testing.T) {
	j := OpenCLJob(t)
	out := j.Run(Hpclog(), "run", "--trace", "opencl", "--", GoBuild(t, "examples/opencl-go", "-tags", "opencl")).Exits(0).Stdout
	j.Once(out, `\[ [\w.-]+:[1-9]\d* \] clBuildProgram\t`)
	j.Never(out, `\+0x`)
}
