//go:build linux

package tests

import (
	"fmt"
	"testing"
)

// openMPIsLogged takes the schedules that the runtime tells, in the order of the program's loops.
func openMPIsLogged(j *job, schedules ...string) {
	j.Helper()
	out := j.run(hpclog(), "run", "--trace", "omp", "--", compile(j.T, "clang", data("openmp.c"), "-fopenmp")).quiet().stdout
	j.once(out, "(?m)^69701$", "thread begins\tkind=worker", "single\t.*span=begin", "single, skipped\t.*span=begin",
		fmt.Sprintf(`openmp.c:%d \] parallel\tregion=1 threads=2 span=begin`, lineOf(j.T, data("openmp.c"), "the region")),
		`parallel\tregion=1 span=end duration_ns=\d+`)
	j.times(2, out, "barrier\tkind=explicit span=end")
	j.times(6, out, "loop\tregion=1 span=end")
	for i, schedule := range schedules {
		j.times(2, out, fmt.Sprintf(`openmp.c:\d+ \] loop\tregion=1 schedule=%s count=%d00 span=begin`, schedule, i+1))
	}
}

func TestOpenMPOnDebiansRuntime(t *testing.T) {
	openMPIsLogged(newJob(t), "(unknown|static)", "(unknown|dynamic)", "(unknown|guided)")
}

func TestRuntimeWithoutOMPTIsNamed(t *testing.T) {
	j := newJob(t)
	out := j.run(hpclog(), "run", "--trace", "omp", "--", compile(t, "gcc", data("openmp.c"), "-fopenmp")).quiet().stdout
	j.once(out, "libgomp has no OMPT", "69701")
}
