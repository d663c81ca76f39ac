//go:build linux

package mpi

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/sinks"

	. "github.com/hpclog/hpclog/tests/harness"
)

var mainJob = []string{"HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run.%r.log?max_size=1MB", "SLURM_PROCID=0"}

// rankLog returns what the files of one rank hold, which must be several and within their size.
func rankLog(j *Job, rank int) Records {
	j.Helper()
	names, _ := filepath.Glob(j.Path(fmt.Sprintf(`logs/run.%d[.\-]*log`, rank)))
	for i := range names {
		if names[i], _ = filepath.Rel(j.Dir, names[i]); len(names) < 2 || len(j.Read(names[i])) > 1e6 {
			j.Errorf("%s, one of %d files, has %d bytes", names[i], len(names), len(j.Read(names[i])))
		}
	}
	log := j.ReadLog(names...)
	if len(log.OfRank(rank)) != len(log) || Field(log[0], "size") != "4" || log[len(log)-1].Message != "end" {
		j.Errorf("the log of rank %d has other ranks, or lacks its start or end", rank)
	}
	return log
}

func TestStencilOnFourRanks(t *testing.T) {
	const source = "examples/stencil/stencil.c"
	// MPICH spins while it waits, which takes long where ranks share cores.
	EachOf(t, MPIs[:Scaled(1, 2)], func(j *Job, m MPI) {
		steps := map[string]int{"openmpi": 6000, "mpich": 2500}[m.Name]
		m.Run(j.With(mainJob...), m.Compile(j, source, Shared()...), fmt.Sprint(steps)).Quiet()
		for rank := range 4 {
			log := rankLog(j, rank)
			sweeps := log.On("solver.sweep")
			j.AllAt(sweeps, "stencil.c", LineOf(j.T, source, `"solver.sweep"`), 2*steps)
			j.AllAt(log.On("solver.halo"), "stencil.c", LineOf(j.T, source, `"solver.halo"`), steps)
			j.AllAt(log.On("solver")[1:], "stencil.c", LineOf(j.T, source, `"step done"`), steps)
			var next, threads [2]int
			for _, r := range sweeps {
				var step, part, saidRank int
				_, _ = fmt.Sscanf(r.Message, "step %d part %d of rank %d", &step, &part, &saidRank)
				if step == 0 {
					threads[part] = r.Thread
				}
				if step != next[part] || saidRank != rank || r.Thread != threads[part] || (r.Thread == r.PID) != (part == 0) {
					j.Fatalf("rank %d, after steps %v of threads %v: %+v", rank, next, threads, r)
				}
				next[part]++
			}
		}
	})
}

func TestGoSolverOnFourRanks(t *testing.T) {
	const steps = 30000
	EachMPI(t, func(j *Job, m MPI) {
		m.Run(j.With(mainJob...), GoBuild(j.T, "examples/go-solver"), "-steps", fmt.Sprint(steps)).Quiet()
		for rank := range 4 {
			done := rankLog(j, rank).Where(func(r sinks.Record) bool { return r.Message == "step done" })
			j.AllAt(done, "main.go", LineOf(j.T, "examples/go-solver/main.go", `"step done"`), steps)
			for i, r := range done {
				if Field(r, "step") != fmt.Sprint(i) || r.Thread == 0 {
					j.Fatalf("rank %d, step %d: %+v", rank, i, r)
				}
			}
		}
	})
}

func TestTaggedOutputOfAJobReadsBack(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		flag := map[string]string{"openmpi": "--tag-output", "mpich": "-prepend-rank"}[m.Name]
		out := m.Run(j.With("HPCLOG_TRACE=all"), flag, Linked(j.T, "lives.c"), "count", "5000").Quiet().Stdout
		j.Never(out, "\x1b")
		log := j.Parse(out)
		for rank := range 4 {
			j.Counts(log.OfRank(rank), "record", 5000)
		}
		if !slices.IsSortedFunc(log, func(a, b sinks.Record) int { return a.Time.Compare(b.Time) }) {
			j.Error("the records are not in time order")
		}
	})
}

func TestRecordsThatALauncherSplicedAreNotTakenForSound(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		j.Write("out", m.Launch(j.With("HPCLOG_TRACE=all"), "16", Linked(j.T, "lives.c"), "long_records", "50").Wait().Quiet().Stdout)
		for _, r := range j.Parse(j.Cat("out").Exits(0).Stdout) {
			if Field(r, "spliced") == "" && len(r.Message) > 1024 && r.Message != strings.Repeat(string(rune('a'+r.Rank)), 5000) {
				j.Fatalf("rank %d: %s", r.Rank, Clip(r.Message))
			}
		}
	})
}

func TestCrashOfAnUnmodifiedRankIsNamed(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		program, line := m.Compile(j, Data("mpi_fault.c")), LineOf(j.T, Data("mpi_fault.c"), "the faulting line")
		r := m.Run(j, Hpclog(), "run", "--", program, "null").Says(
			`\[fatal\]`, `rank 2 on \S+: thread \d+ \(mpi_fault\) got SIGSEGV .*SEGV_MAPERR .* at address 0x8\n`,
			fmt.Sprintf(`#0 fill_halo at \S+/mpi_fault.c:%d\n\t#1 main at`, line))
		if r.Status == 0 || r.Took > 30*time.Second {
			j.Errorf("status %#x after %v", r.Status, r.Took)
		}
		if r = m.Run(j, Hpclog(), "run", "--", program, "early"); !strings.Contains(r.Stderr, "#0 fill_halo at") {
			j.Errorf("a fault before MPI_Init:\n%s", r.Stderr)
		}
	})
}

// The libraries' own handlers stand between the abort and the end.
func TestAbortOfARankIsReportedAndEndsTheJob(t *testing.T) {
	source := Data("mpi_fault.c")
	EachMPI(t, func(j *Job, m MPI) {
		for how, line := range map[string]string{"assert": "the assertion", "heap": "the allocation"} {
			m.Run(j, Hpclog(), "run", "--record", "mpi", "--", m.Compile(j, source), how)
			findsFirst(j, finding{"crash", "2", "", "mpi_fault.c", "SIGABRT", LineOf(t, source, line)})
		}
	})
}

func TestNoRankLosesRecordsWhenOneEndsTheJob(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		program := m.Compile(j, Data("mpi_fault.c"), append(Shared(), "-DLINKED")...)
		for _, how := range []string{"abort", "null"} {
			if r := m.Run(j.With("HPCLOG_TRACE=all", "HPCLOG_OUTPUT="+how+"/"), program, how); r.Status == 0 {
				j.Errorf("%s: the job succeeded", how)
			}
			log := j.ReadLog(how)
			for rank := range 4 {
				j.Counts(log.OfRank(rank), "record", 5000)
				if len(log.OfRank(rank).On("crash")) != 1 {
					j.Errorf("%s: rank %d ends with %q", how, rank, log.OfRank(rank).Messages()[5001:])
				}
			}
		}
	})
}

func TestGatherBringsAllRanksToOneFile(t *testing.T) {
	const steps = 30000 // for more than one round
	EachMPI(t, func(j *Job, m MPI) {
		program := Product(j.T, "gather", "env", "CC=mpicc."+m.Name, "go", "build", "-trimpath", "-tags", "mpi", "-o", "OUT", "./examples/mpi-gather")
		m.Run(j, program, "-steps", fmt.Sprint(steps)).Quiet()
		j.Once(j.Read("job.0.jsonl"), "mesh read", `"mesh read","fields":{"ranks":"r0-3"}`)
		last, next := "", map[string]int{}
		for line := range strings.Lines(j.Read("job.0.jsonl")) {
			if line[:40] < last {
				j.Fatalf("out of time order: %s", line)
			}
			last = line[:40]
			if _, cells, isStep := strings.Cut(line, `"cells":`); isStep {
				if !strings.Contains(line, fmt.Sprintf(`"step":%d,`, next[cells])) {
					j.Fatalf("want step %d: %s", next[cells], line)
				}
				next[cells]++
			}
		}
		if got := slices.Collect(maps.Values(next)); !slices.Equal(got, []int{steps, steps, steps, steps}) {
			j.Errorf("the ranks have %v steps", got)
		}
	})
}
