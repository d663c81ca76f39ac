//go:build linux

package gpu

import (
	"fmt"
	"regexp"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestFirstOpenCLErrorHasItsSourceLine(t *testing.T) {
	for _, c := range []struct{ scenario, file, mark, first, later string }{
		{"build_error", "opencl.h", "the build", "clBuildProgram failed: CL_BUILD_PROGRAM_FAILURE", `(?s)undeclared identifier.* 2 \| +x\[0\] = undeclared \+ 1;.*options="-DWIDTH=4"`},
		{"ignored_argument", "opencl_bugs.c", "the wrong size", "clSetKernelArg failed: CL_INVALID_ARG_SIZE", `(?s)kernel=fill index=1 bytes=8.*CL_INVALID_KERNEL_ARGS`},
		{"null_code", "opencl_bugs.c", "no bytes", "clCreateBuffer failed: CL_INVALID_BUFFER_SIZE", `(?s)clReleaseMemObject failed.*clEnqueueUnmapMemObject failed.*clFinish failed`},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			j := OpenCLJob(t)
			place := fmt.Sprintf("%s:%d", c.file, LineOf(t, Data(c.file), c.mark))
			r := j.OpenCLBug(c.scenario).Says(c.later)
			j.Once(regexp.MustCompile(`\[opencl\].*`).FindString(r.Stderr), place+" ] "+c.first)
			j.OpenCLBug(c.scenario, "--output", "run.log")
			j.Once(j.Run(Hpclog(), "why", "run.log").Exits(1).Stdout, `1\. Rank 0 .* had an error at `+place+": "+c.first)
		})
	}
}

func TestLeakedOpenCLBuffersAreReported(t *testing.T) {
	j := OpenCLJob(t)
	leak := fmt.Sprintf(`opencl_bugs.c:%d \] leak: 12 KB in 3 blocks`, LineOf(t, Data("opencl_bugs.c"), "the leak"))
	j.Once(j.OpenCLBug("leaks", "--trace", "mem").Stdout, leak, `\] leak: `)
}

func TestOpenCLCallsAreDescribed(t *testing.T) {
	j := OpenCLJob(t)
	j.Once(j.OpenCLBug("correct", "--trace", "opencl,mem", "--output", "run.log").Quiet().Job.Read("run.log"),
		`clCreateBuffer context=0x\w+ flags=0x1 bytes=256 host_ptr=0x0 result=0x`, `kernel=fill index=1 bytes=4 value=0x2a`,
		`kernel=fill dimensions=2 offset=none global=64x1 local=8x1 duration_ns=`, `answer=CL_DEVICE_NOT_FOUND`)
	j.FindsNothing("run.log")
}

func TestClinfoIsUnchanged(t *testing.T) {
	j := OpenCLJob(t, "POCL_MEMORY_LIMIT=1")
	Need(t, "clinfo")
	// It differs from run to run.
	changing := regexp.MustCompile(`Max clock frequency.*`)
	plain := changing.ReplaceAllString(j.Run("clinfo").Quiet().Stdout, "")
	j.Equal("outputs", []string{changing.ReplaceAllString(j.Run(Hpclog(), "run", "--", "clinfo").Quiet().Stdout, "")}, []string{plain})
	j.Once(plain, "Number of platforms +1")
}

func TestLayerHasWhatTheKhronosLoaderAsksFor(t *testing.T) {
	j := OpenCLJob(t)
	j.Times(2, j.Run(Hpclog(), "run", Compile(t, "cc", Data("opencl_loader.c"))).Exits(0).Stderr, "clFinish failed: CL_INVALID_COMMAND_QUEUE")
}
