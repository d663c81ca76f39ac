//go:build linux

package tests

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
)

// openCLJob shares one cache of compiled kernels among the tests.
func openCLJob(t *testing.T, env ...string) *job {
	if _, err := os.Stat("/etc/OpenCL/vendors/pocl.icd"); err != nil {
		missing(t, "PoCL")
	}
	return newJob(t, append(env, "POCL_CACHE_DIR="+built("pocl"), "OCL_ICD_VENDORS=pocl.icd")...)
}

func (j *job) openCLBug(scenario string, flags ...string) result {
	j.Helper()
	program := compile(j.T, "cc", data("opencl_bugs.c"), "-lOpenCL")
	return j.run(slices.Concat([]string{hpclog(), "run"}, flags, []string{"--", program, scenario})...).exits(0)
}

func TestFirstOpenCLErrorHasItsSourceLine(t *testing.T) {
	for _, c := range []struct{ scenario, file, mark, first, later string }{
		{"build_error", "opencl.h", "the build", "clBuildProgram failed: CL_BUILD_PROGRAM_FAILURE", `(?s)undeclared identifier.* 2 \| +x\[0\] = undeclared \+ 1;.*options="-DWIDTH=4"`},
		{"ignored_argument", "opencl_bugs.c", "the wrong size", "clSetKernelArg failed: CL_INVALID_ARG_SIZE", `(?s)kernel=fill index=1 bytes=8.*CL_INVALID_KERNEL_ARGS`},
		{"null_code", "opencl_bugs.c", "no bytes", "clCreateBuffer failed: CL_INVALID_BUFFER_SIZE", `(?s)clReleaseMemObject failed.*clEnqueueUnmapMemObject failed.*clFinish failed`},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			j := openCLJob(t)
			place := fmt.Sprintf("%s:%d", c.file, lineOf(t, data(c.file), c.mark))
			r := j.openCLBug(c.scenario).says(c.later)
			j.once(regexp.MustCompile(`\[opencl\].*`).FindString(r.stderr), place+" ] "+c.first)
			j.openCLBug(c.scenario, "--output", "run.log")
			j.once(j.run(hpclog(), "why", "run.log").exits(1).stdout, `1\. Rank 0 .* had an error at `+place+": "+c.first)
		})
	}
}

func TestLeakedOpenCLBuffersAreReported(t *testing.T) {
	j := openCLJob(t)
	leak := fmt.Sprintf(`opencl_bugs.c:%d \] leak: 12 KB in 3 blocks`, lineOf(t, data("opencl_bugs.c"), "the leak"))
	j.once(j.openCLBug("leaks", "--trace", "mem").stdout, leak, `\] leak: `)
}

func TestOpenCLCallsAreDescribed(t *testing.T) {
	j := openCLJob(t)
	j.once(j.openCLBug("correct", "--trace", "opencl,mem", "--output", "run.log").quiet().job.read("run.log"),
		`clCreateBuffer context=0x\w+ flags=0x1 bytes=256 host_ptr=0x0 result=0x`, `kernel=fill index=1 bytes=4 value=0x2a`,
		`kernel=fill dimensions=2 offset=none global=64x1 local=8x1 duration_ns=`, `answer=CL_DEVICE_NOT_FOUND`)
	j.findsNothing("run.log")
}

func TestClinfoIsUnchanged(t *testing.T) {
	j := openCLJob(t, "POCL_MEMORY_LIMIT=1")
	need(t, "clinfo")
	// It differs from run to run.
	changing := regexp.MustCompile(`Max clock frequency.*`)
	plain := changing.ReplaceAllString(j.run("clinfo").quiet().stdout, "")
	j.equal("outputs", []string{changing.ReplaceAllString(j.run(hpclog(), "run", "--", "clinfo").quiet().stdout, "")}, []string{plain})
	j.once(plain, "Number of platforms +1")
}

func TestLayerHasWhatTheKhronosLoaderAsksFor(t *testing.T) {
	j := openCLJob(t)
	j.times(2, j.run(hpclog(), "run", compile(t, "cc", data("opencl_loader.c"))).exits(0).stderr, "clFinish failed: CL_INVALID_COMMAND_QUEUE")
}
