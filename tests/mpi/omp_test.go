//go:build linux

package mpi

import (
	"fmt"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// openMPIsLogged takes the schedules that the runtime tells, in the order of the program's loops.
func openMPIsLogged(j *Job, schedules ...string) {
	j.Helper()
	out := j.Run(Hpclog(), "run", "--trace", "omp", "--", Compile(j.T, "clang", Data("openmp.c"), "-fopenmp")).Quiet().Stdout
	j.Once(out, "(?m)^69701$", "thread begins\tkind=worker", "single\t.*span=begin", "single, skipped\t.*span=begin",
		fmt.Sprintf(`openmp.c:%d \] parallel\tregion=1 threads=2 span=begin`, LineOf(j.T, Data("openmp.c"), "the region")),
		`parallel\tregion=1 span=end duration_ns=\d+`)
	j.Times(2, out, "barrier\tkind=explicit span=end")
	j.Times(6, out, "loop\tregion=1 span=end")
	for i, schedule := range schedules {
		j.Times(2, out, fmt.Sprintf(`openmp.c:\d+ \] loop\tregion=1 schedule=%s count=%d00 span=begin`, schedule, i+1))
	}
}

func TestOpenMPOnDebiansRuntime(t *testing.T) {
	openMPIsLogged(NewJob(t), "(unknown|static)", "(unknown|dynamic)", "(unknown|guided)")
}

func TestRuntimeWithoutOMPTIsNamed(t *testing.T) {
	j := NewJob(t)
	out := j.Run(Hpclog(), "run", "--trace", "omp", "--", Compile(t, "gcc", Data("openmp.c"), "-fopenmp")).Quiet().Stdout
	j.Once(out, "libgomp has no OMPT", "69701")
}

func TestProgramKeepsItsOwnOMPTTool(t *testing.T) {
	j := NewJob(t)
	j.Write("tool.c", `int puts(const char *);
		static int start() { return puts("the tool has started"); }
		static void end() {}
		void *ompt_start_tool() { static void *tool[3] = {start, end}; return tool; }`)
	j.Shell("cc -shared -fPIC tool.c -o tool.so").Quiet()
	for _, variable := range []string{"LD_PRELOAD", "OMP_TOOL_LIBRARIES"} {
		r := j.With(variable+"=./tool.so").Run(Hpclog(), "run", "--trace", "all", "--", Compile(t, "clang", Data("openmp.c"), "-fopenmp"))
		j.Once(r.Quiet().Stdout, "the tool has started", "has another OMPT tool", "69701")
	}
}
