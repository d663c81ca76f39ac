//go:build linux

package harness

import (
	"os"
	"slices"
	"testing"
)

func NeedOpenCL(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("/etc/OpenCL/vendors/pocl.icd"); err != nil {
		missing(t, "PoCL")
	}
}

// OpenCLJob shares one cache of compiled kernels among the tests.
func OpenCLJob(t *testing.T, env ...string) *Job {
	NeedOpenCL(t)
	return NewJob(t, append(env, "POCL_CACHE_DIR="+Built("pocl"), "OCL_ICD_VENDORS=pocl.icd")...)
}

func (j *Job) OpenCLBug(scenario string, flags ...string) Result {
	j.Helper()
	program := Compile(j.T, "cc", Data("opencl_bugs.c"), "-lOpenCL")
	return j.Run(slices.Concat([]string{Hpclog(), "run"}, flags, []string{"--", program, scenario})...).Exits(0)
}
