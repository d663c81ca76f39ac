//go:build linux

package mpi

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// eachRankSays wants each pattern once in what each of four ranks has logged.
func eachRankSays(j *Job, patterns ...string) {
	j.Helper()
	for rank := range 4 {
		j.Once(j.Cat("logs", "--rank", fmt.Sprint(rank)).Quiet().Stdout, patterns...)
	}
}

func TestCPlusPlusExample(t *testing.T) {
	EachOf(t, MPIs[:Scaled(1, 2)], func(j *Job, m MPI) {
		const source = "examples/cpp-mesh/mesh.cpp"
		m.Run(j.With("HPCLOG_TRACE=mesh"), Compile(j.T, "c++", source, append(Shared(), "-std=c++17")...), "logs/%n.log").Quiet()
		eachRankSays(j, "refine\tmesh=wing span=begin\n.*now wing\\[2000\\]\n.*refine\tspan=end duration_ns=\\d+\n", "mass is not conserved: 1500\n", "held_back=2",
			fmt.Sprintf(`\[ mesh.cpp:%d \] pass 03 of wing has mass 4.500e\+03`, LineOf(j.T, source, "pass {:02}")))
		j.LacksOnlyTheStatus("logs")
		if files := j.Visible("logs"); len(files) != 1 {
			j.Errorf("the node has the files %v", files)
		}
	})
}

func TestFortranExample(t *testing.T) {
	EachOf(t, MPIs[:Scaled(1, 2)], func(j *Job, m MPI) {
		const source = "examples/fortran/newton.F90"
		m.Run(j, Hpclog(), "run", "--trace", "newton", "--output", "logs/%n.log", "--", Fortran(j.T, source, "-std=f2008")).Quiet()
		eachRankSays(j, fmt.Sprintf(`\[ newton.F90:%d \] step 1 is done\tz=-0.5\+1.5i\n`, LineOf(j.T, source, `"is done"`)),
			"solve\tspan=end", `finished\troot=2 errors=\[2.5,0.625\]`)
		j.FindsNothing("logs")
	})
}

func TestHangLimitFromCode(t *testing.T) {
	EachOf(t, NewestMPIs[:1], func(j *Job, m MPI) {
		const program = `from mpi4py import MPI
import hpclog, time
hpclog.configure("output", "logs/%n.log"); hpclog.configure("hang", "300ms")
if MPI.COMM_WORLD.rank == 0: time.sleep(1.5)
MPI.COMM_WORLD.Barrier()`
		m.Launch(j.With(PythonPath(), "HWLOC_COMPONENTS=-opencl"), "2", Hpclog(), "run", "--", m.Home+"/bin/python", "-c", program).Wait().Exits(0)
		j.Once(j.Cat("logs", "--rank", "1", "--field", "state=blocked").Stdout, `(?s)MPI_Barrier.*`)
	})
}

func TestPythonExample(t *testing.T) {
	EachOf(t, NewestMPIs[:2], func(j *Job, m MPI) {
		j = j.With(PythonPath(), "HWLOC_COMPONENTS=-opencl")
		source := filepath.Join(Repository, "examples/python/pi.py")
		run := func(output, strips string) Result {
			return m.Run(j, Hpclog(), "run", "--trace", "pi", "--output", output, "--", m.Home+"/bin/python", source, strips)
		}
		run("logs/%n.log", "1000").Quiet()
		eachRankSays(j, `summed 250 strips\tpart=0.78`, fmt.Sprintf(`\[ pi.py:%d \] finished\tpi=3.14159\n`, LineOf(j.T, source, `"finished"`)))
		j.FindsNothing("logs")

		run("failed/%n.log", "0").Exits(1).Says(`Traceback \(most recent call last\)`)
		j.Once(j.Run(Hpclog(), "why", "failed").Exits(1).Stdout,
			fmt.Sprintf(`(?m)^1\. Rank 0 .*pi.py:%d.*uncaught ZeroDivisionError`, LineOf(j.T, source, "1 / strips")))
	})
}

func TestPythonSharesTheStreamWithNativeCodeAndMPI(t *testing.T) {
	EachOf(t, NewestMPIs[:Scaled(1, 2)], func(j *Job, m MPI) {
		m.Launch(j.With(PythonPath(), "HWLOC_COMPONENTS=-opencl"), "2", Hpclog(), "run", "--trace", "test,plugin,mpi", "--output", "logs/%n.log", "--",
			m.Home+"/bin/python", Data("shares.py"), Linked(j.T, "plugin.c", "-shared", "-fPIC")).Wait().Quiet()
		for rank := range 2 {
			j.Counts(j.ReadLog("logs").OfRank(rank), "record", 1000)
			j.Once(j.Cat("logs", "--rank", fmt.Sprint(rank)).Stdout, `record 999\n.*MPI_Barrier.*\n.*after the barrier\n`)
		}
	})
}
