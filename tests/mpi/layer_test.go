//go:build linux

package mpi

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/sinks"

	. "github.com/hpclog/hpclog/tests/harness"
)

func calls(all Records, name string) Records {
	return all.Where(func(r sinks.Record) bool { return Field(r, "call") == name && Field(r, "state") == "" })
}

func callCounts(j *Job, log Records, rank int, want map[string]int) {
	j.Helper()
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got := len(calls(log.OfRank(rank), "MPI_"+name)); got != want[name] {
			j.Errorf("rank %d has %d of MPI_%s, want %d", rank, got, name, want[name])
		}
	}
}

func TestLAMMPSIsTracedWithoutChange(t *testing.T) {
	j := NewJob(t)
	physics := j.Melt(Traced()...)
	if j.Equal("the physics", physics, j.Melt()); len(physics) < 36 {
		t.Errorf("the table is %q", physics)
	}
	log := j.ReadLog("logs")
	for rank := range 2 {
		callCounts(j, log, rank, map[string]int{
			"Send": 1017, "Irecv": 1017, "Wait": 1017, "Allreduce": 90, "Bcast": 64, "Sendrecv": 39, "Barrier": 5, "Reduce": 3, "Scan": 1,
		})
	}
	j.FindsNothing("logs")
}

func TestEachKindOfCallIsDescribed(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		m.Run(j, Traced(m.Compile(j, Data("mpi_bugs.c")), "tour")...).Quiet()
		j.Once(j.Read("logs/run.1.log"),
			`mpi_bugs.c:\d+ \] MPI_Bcast\tcall=MPI_Bcast comm=c\w{12} size=2 seq=1 root=3 count=2 type=MPI_INT bytes=8 duration_ns=\d+ _kind=call\n`,
			`MPI_Iallreduce comm=world size=4 seq=3 op=MPI_MIN count=1 type=MPI_DOUBLE`, `MPI_Wait of=MPI_Iallreduce comm=world seq=3`,
			`call=MPI_Test`, `MPI_Test of=MPI_Irecv .*peer=0 tag=11 done=true polls=\d\d+`, `MPI_Recv .*peer=0 tag=12`,
			`MPI_Waitall requests=2 peers="0"`, `MPI_Put comm=w\w{12} .*peer=0`, `MPI_File_open .*path=data.bin`, `MPI_File_write_at_all comm=f\w{12} .*offset=32`)
		log := j.ReadLog("logs")
		comm := func(rank int, call string, n int) string { return Field(calls(log.OfRank(rank), call)[n], "comm") }
		if comm(0, "MPI_Bcast", 0) != comm(2, "MPI_Bcast", 0) || comm(0, "MPI_Bcast", 0) == comm(1, "MPI_Bcast", 0) ||
			comm(0, "MPI_Barrier", 1) != comm(3, "MPI_Barrier", 1) {
			j.Error("the ids of communicators do not follow their members")
		}
		j.FindsNothing("logs")
	})
}

func TestFortranCountsAsC(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		source := Data("mpi_calls.F90")
		for _, binding := range []string{"INCLUDE", "MODULE", "F08"} {
			j.Must(os.RemoveAll(j.Path("logs")))
			m.Run(j, Traced(Product(j.T, "calls", "mpif90."+m.Name, "-g", "-w", "-fallow-argument-mismatch", "-D"+binding, "-o", "OUT", source))...).Quiet()
			log := j.ReadLog("logs")
			callCounts(j, log, 3, map[string]int{"Init": 1, "Comm_dup": 1, "Bcast": 1, "Allreduce": 1, "Irecv": 1, "Send": 1, "Wait": 1, "Barrier": 1, "Finalize": 1})
			j.Once(j.Read("logs/run.3.log"), `MPI_Bcast comm=c\w+ size=4 seq=1 root=1`, `MPI_Wait of=MPI_Irecv .*peer=2 tag=5`,
				fmt.Sprintf(`mpi_calls.F90:%d \] MPI_Allreduce\t.* op=MPI_MAX count=2 type=MPI_INTEGER bytes=8`, LineOf(j.T, source, "the reduction")))
		}
	})
}

func TestLayerFindsMPIHoweverItComes(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		source := Data("mpi_bugs.c")
		for how, command := range map[string][]string{
			"local":                Traced(Compile(j.T, "cc", Data("local_main.c")), m.Compile(j, source, "-shared", "-fPIC")),
			"local, bound at once": Traced(Compile(j.T, "cc", Data("local_main.c")), m.Compile(j, source, "-shared", "-fPIC", "-fno-plt", "-Wl,-z,now")),
			"script":               Traced("sh", "-c", `"$0" "$1"`, m.Compile(j, source)),
			"linked":               {m.Compile(j, source, "-L"+Built("lib"), "-Wl,-rpath,"+Built("lib"), "-lhpclog-mpi-"+m.Name)},
		} {
			j.Must(os.RemoveAll(j.Path("logs")))
			m.Run(j.With("HPCLOG_TRACE=mpi", "HPCLOG_OUTPUT=logs/"), append(command, "threads")...).Quiet()
			exchanges, threads := calls(j.ReadLog("logs").OfRank(2), "MPI_Sendrecv"), map[int]bool{}
			for _, r := range exchanges {
				threads[r.Thread] = true
			}
			if len(exchanges) != 60 || len(threads) != 3 {
				j.Errorf("%s: %d exchanges on %d threads", how, len(exchanges), len(threads))
			}
			j.Never(j.Run(Hpclog(), "why", "logs").Stdout, `\n1\. `, "no MPI call")
		}
	})
}

// A Python program may have both mpi4py and a serial solver, which brings a stand-in for MPI.
// Open MPI makes itself visible to all libraries, and so takes such callers also bare.
func TestStandInForMPIKeepsItsCallers(t *testing.T) {
	EachOf(t, MPIs[1:], func(j *Job, m MPI) {
		j.Write("stub.c", `int puts(const char *); int MPI_Init_thread() { return puts("the stand-in") < 0; }`)
		j.Write("solver.c", `int MPI_Init_thread(); int main() { return MPI_Init_thread(); }`)
		j.Write("host.c", `#include <dlfcn.h>
			int main(int n, char **a) {
				for (int i = 1; i < n; i++)
					if (((int (*)(int, char **))dlsym(dlopen(a[i], RTLD_LAZY), "main"))(1, a))
						return 1;
				return dlsym(RTLD_DEFAULT, "MPI_Init") != 0;
			}`)
		j.Shell(`cc -shared -fPIC stub.c -o libseq.so && for s in a b; do cc -shared -fPIC solver.c ./libseq.so -o $s.so; done && cc host.c -o host`).Quiet()
		j.Write("real.c", `#include <mpi.h>
			int main(int n, char **a) { return MPI_Init_thread(&n, &a, 0, &n) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize(); }`)
		r := m.Launch(j, "1", Traced("./host", "./a.so", m.Compile(j, j.Path("real.c"), "-shared", "-fPIC"), "./b.so", "./a.so")...).CloseInput().Wait()
		j.Times(3, r.Quiet().Stdout, "the stand-in")
		callCounts(j, j.ReadLog("logs"), 0, map[string]int{"Init_thread": 1, "Barrier": 1})
	})
}

func TestAnotherToolIsNotTakenForTheMPIAndAnAbortWaitsForTheNode(t *testing.T) {
	EachOf(t, slices.Concat(MPIs, NewestMPIs[2:]), func(j *Job, m MPI) {
		tool := "LD_PRELOAD=" + Compile(j.T, "cc", Data("mpi_tool.c"), "-shared", "-fPIC")
		r := m.Run(j.With("HWLOC_COMPONENTS=-opencl"), "env", tool, Hpclog(), "run", "--record", "all", "--hang", "5m", m.Compile(j, Data("mpi_causes.c")), "aborts")
		j.Times(4, r.Stdout, "the tool has started")
		log := j.ReadLog("at-the-abort")
		for rank := range 4 {
			callCounts(j, log, rank, map[string]int{"Init_thread": 1, "Allreduce": 1})
			j.Once(strings.Join(log.OfRank(rank).On("stdout").Messages(), "\n"), "the tool has started")
		}
		j.Once(j.Run(Hpclog(), "why", "at-the-abort").Exits(1).Stdout, `1\. Rank 2 .* called MPI_Abort`, `r0-1,3 +still in MPI_Allreduce`)
	})
}

func TestTracingSomeRanksIsSafe(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		m.Run(j.With("HPCLOG_RANKS=1"), Traced(m.Compile(j, Data("mpi_bugs.c")), "tour")...).Quiet()
		if log := j.ReadLog("logs").On("mpi"); len(log) == 0 || len(log.OfRank(1)) != len(log) {
			j.Errorf("%d of %d records are of rank 1", len(log.OfRank(1)), len(log))
		}
		j.Once(j.Run(Hpclog(), "why", "logs").Quiet().Stdout, "No fault found", "no MPI call of ranks 0,2-3 is logged")
	})
}

func TestMPIErrorsShowWithNoChannelNamed(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		program := m.Compile(j, Data("mpi_bugs.c"))
		m.Run(j, Hpclog(), "run", "--", program, "returned_error").Exits(0).Says("\n", `\[r2 .*mpi_bugs.c:\d+ \] MPI_Send failed: MPI_ERR_COUNT`)
	})
}
