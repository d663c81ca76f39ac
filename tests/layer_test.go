//go:build linux

package tests

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/sinks"
)

// traced is the start of a command that logs every MPI call to logs/.
func traced(words ...string) []string {
	return append([]string{hpclog(), "run", "--trace", "mpi", "--output", "logs/run.%r.log", "--"}, words...)
}

func (all records) calls(name string) records {
	return all.where(func(r sinks.Record) bool { return field(r, "call") == name && field(r, "state") == "" })
}

func (j *job) callCounts(log records, rank int, want map[string]int) {
	j.Helper()
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got := len(log.ofRank(rank).calls("MPI_" + name)); got != want[name] {
			j.Errorf("rank %d has %d of MPI_%s, want %d", rank, got, name, want[name])
		}
	}
}

func (j *job) findsNothing(words ...string) {
	j.Helper()
	r := j.run(append([]string{hpclog(), "why"}, words...)...)
	j.once(r.stdout, "No fault found")
	r.quiet()
}

// melt runs LAMMPS on two ranks, and returns its table of temperatures and energies.
func (j *job) melt(words ...string) []string {
	j.Helper()
	const input = "/usr/share/lammps/examples/melt/in.melt"
	need(j.T, "lmp", "mpirun.openmpi")
	if _, err := os.Stat(input); err != nil {
		missing(j.T, "lammps-examples")
	}
	out := j.with(mpis[0].env...).with("TMPDIR=" + shortFolder(j.T)).
		run(slices.Concat([]string{"mpirun.openmpi", "--oversubscribe", "-n", "2"}, words, []string{"lmp", "-in", input})...).quiet().stdout
	_, table, _ := strings.Cut(out, "Step ")
	table, _, _ = strings.Cut(table, "Loop time")
	return strings.Fields(table)
}

func TestLAMMPSIsTracedWithoutChange(t *testing.T) {
	j := newJob(t)
	physics := j.melt(traced()...)
	if j.equal("the physics", physics, j.melt()); len(physics) < 36 {
		t.Errorf("the table is %q", physics)
	}
	log := j.log("logs")
	for rank := range 2 {
		j.callCounts(log, rank, map[string]int{
			"Send": 1017, "Irecv": 1017, "Wait": 1017, "Allreduce": 90, "Bcast": 64, "Sendrecv": 39, "Barrier": 5, "Reduce": 3, "Scan": 1,
		})
	}
	j.findsNothing("logs")
}

func TestEachKindOfCallIsDescribed(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		m.run(j, traced(m.compile(j, data("mpi_bugs.c")), "tour")...).quiet()
		j.once(j.read("logs/run.1.log"),
			`mpi_bugs.c:\d+ \] MPI_Bcast\tcall=MPI_Bcast comm=c\w{12} size=2 seq=1 root=3 count=2 type=MPI_INT bytes=8 duration_ns=\d+\n`,
			`MPI_Iallreduce comm=world size=4 seq=3 op=MPI_MIN count=1 type=MPI_DOUBLE`, `MPI_Wait of=MPI_Iallreduce comm=world seq=3`,
			`call=MPI_Test`, `MPI_Test of=MPI_Irecv .*peer=0 tag=11 done=true polls=\d\d+`, `MPI_Recv .*peer=0 tag=12`,
			`MPI_Waitall requests=2 peers="0"`, `MPI_Put comm=w\w{12} .*peer=0`, `MPI_File_open .*path=data.bin`, `MPI_File_write_at_all comm=f\w{12} .*offset=32`)
		log := j.log("logs")
		comm := func(rank int, call string, n int) string { return field(log.ofRank(rank).calls(call)[n], "comm") }
		if comm(0, "MPI_Bcast", 0) != comm(2, "MPI_Bcast", 0) || comm(0, "MPI_Bcast", 0) == comm(1, "MPI_Bcast", 0) ||
			comm(0, "MPI_Barrier", 1) != comm(3, "MPI_Barrier", 1) {
			j.Error("the ids of communicators do not follow their members")
		}
		j.findsNothing("logs")
	})
}

func TestFortranCountsAsC(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		source := data("mpi_calls.F90")
		for _, binding := range []string{"INCLUDE", "MODULE", "F08"} {
			j.must(os.RemoveAll(j.path("logs")))
			m.run(j, traced(product(j.T, "calls", "mpif90."+m.name, "-g", "-w", "-fallow-argument-mismatch", "-D"+binding, "-o", "OUT", source))...).quiet()
			log := j.log("logs")
			j.callCounts(log, 3, map[string]int{"Init": 1, "Comm_dup": 1, "Bcast": 1, "Allreduce": 1, "Irecv": 1, "Send": 1, "Wait": 1, "Barrier": 1, "Finalize": 1})
			j.once(j.read("logs/run.3.log"), `MPI_Bcast comm=c\w+ size=4 seq=1 root=1`, `MPI_Wait of=MPI_Irecv .*peer=2 tag=5`,
				fmt.Sprintf(`mpi_calls.F90:%d \] MPI_Allreduce\t.* op=MPI_MAX count=2 type=MPI_INTEGER bytes=8`, lineOf(j.T, source, "the reduction")))
		}
	})
}

func TestLayerFindsMPIHoweverItComes(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		source := data("mpi_bugs.c")
		for how, command := range map[string][]string{
			"local":  traced(compile(j.T, "cc", data("local_main.c")), m.compile(j, source, "-shared", "-fPIC")),
			"script": traced("sh", "-c", `"$0" "$1"`, m.compile(j, source)),
			"linked": {m.compile(j, source, "-L"+built("lib"), "-Wl,-rpath,"+built("lib"), "-lhpclog-mpi-"+m.name)},
		} {
			j.must(os.RemoveAll(j.path("logs")))
			m.run(j.with("HPCLOG_TRACE=mpi", "HPCLOG_OUTPUT=logs/"), append(command, "threads")...).quiet()
			exchanges, threads := j.log("logs").ofRank(2).calls("MPI_Sendrecv"), map[int]bool{}
			for _, r := range exchanges {
				threads[r.Thread] = true
			}
			if len(exchanges) != 60 || len(threads) != 3 {
				j.Errorf("%s: %d exchanges on %d threads", how, len(exchanges), len(threads))
			}
			j.findsNothing("logs")
		}
	})
}

func TestTracingSomeRanksIsSafe(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		m.run(j.with("HPCLOG_RANKS=1"), traced(m.compile(j, data("mpi_bugs.c")), "tour")...).quiet()
		if log := j.log("logs").on("mpi"); len(log) == 0 || len(log.ofRank(1)) != len(log) {
			j.Errorf("%d of %d records are of rank 1", len(log.ofRank(1)), len(log))
		}
		j.once(j.run(hpclog(), "why", "logs").quiet().stdout, "No fault found", "no MPI call of ranks 0,2-3 is logged")
	})
}

func TestMPIErrorsShowWithNoChannelNamed(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		program := m.compile(j, data("mpi_bugs.c"))
		m.run(j, hpclog(), "run", "--", program, "returned_error").exits(0).says("\n", `\[r2 .*mpi_bugs.c:\d+ \] MPI_Send failed: MPI_ERR_COUNT`)
	})
}
