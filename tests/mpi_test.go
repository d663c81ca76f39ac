//go:build linux

package tests

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/sinks"
)

var mainJob = []string{"HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run.%r.log?max_size=1MB", "SLURM_PROCID=0"}

// rankLog returns what the files of one rank hold, which must be several and within their size.
func (j *job) rankLog(rank int) records {
	j.Helper()
	names, _ := filepath.Glob(j.path(fmt.Sprintf(`logs/run.%d[.\-]*log`, rank)))
	for i := range names {
		if names[i], _ = filepath.Rel(j.dir, names[i]); len(names) < 2 || len(j.read(names[i])) > 1e6 {
			j.Errorf("%s, one of %d files, has %d bytes", names[i], len(names), len(j.read(names[i])))
		}
	}
	log := j.log(names...)
	if len(log.ofRank(rank)) != len(log) || field(log[0], "size") != "4" || log[len(log)-1].Message != "end" {
		j.Errorf("the log of rank %d has other ranks, or lacks its start or end", rank)
	}
	return log
}

func (j *job) allAt(log records, file string, line, want int) {
	j.Helper()
	if got := len(log.where(func(r sinks.Record) bool { return r.File == file && r.Line == line })); got != want || len(log) != want {
		j.Errorf("%d of %d records are from %s:%d, want %d", got, len(log), file, line, want)
	}
}

func TestStencilOnFourRanks(t *testing.T) {
	const source = "examples/stencil/stencil.c"
	eachMPI(t, func(j *job, m mpi) {
		// MPICH spins while it waits, which takes long where ranks share cores.
		steps := map[string]int{"openmpi": 6000, "mpich": 2500}[m.name]
		m.run(j.with(mainJob...), m.compile(j, source, shared()...), fmt.Sprint(steps)).quiet()
		for rank := range 4 {
			log := j.rankLog(rank)
			sweeps := log.on("solver.sweep")
			j.allAt(sweeps, "stencil.c", lineOf(j.T, source, `"solver.sweep"`), 2*steps)
			j.allAt(log.on("solver.halo"), "stencil.c", lineOf(j.T, source, `"solver.halo"`), steps)
			j.allAt(log.on("solver")[1:], "stencil.c", lineOf(j.T, source, `"step done"`), steps)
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
	eachMPI(t, func(j *job, m mpi) {
		m.run(j.with(mainJob...), goBuild(j.T, "examples/go-solver"), "-steps", fmt.Sprint(steps)).quiet()
		for rank := range 4 {
			done := j.rankLog(rank).where(func(r sinks.Record) bool { return r.Message == "step done" })
			j.allAt(done, "main.go", lineOf(j.T, "examples/go-solver/main.go", `"step done"`), steps)
			for i, r := range done {
				if field(r, "step") != fmt.Sprint(i) || r.Thread == 0 {
					j.Fatalf("rank %d, step %d: %+v", rank, i, r)
				}
			}
		}
	})
}

func TestTaggedOutputOfAJobReadsBack(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		flag := map[string]string{"openmpi": "--tag-output", "mpich": "-prepend-rank"}[m.name]
		out := m.run(j.with("HPCLOG_TRACE=all"), flag, linked(j.T, "lives.c"), "count", "5000").quiet().stdout
		j.never(out, "\x1b")
		log := j.parse(out)
		for rank := range 4 {
			j.counts(log.ofRank(rank), "record", 5000)
		}
		if !slices.IsSortedFunc(log, func(a, b sinks.Record) int { return a.Time.Compare(b.Time) }) {
			j.Error("the records are not in time order")
		}
	})
}

func TestRecordsThatALauncherSplicedAreNotTakenForSound(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		j.write("out", m.launch(j.with("HPCLOG_TRACE=all"), "16", linked(j.T, "lives.c"), "long_records", "50").wait().quiet().stdout)
		for _, r := range j.parse(j.cat("out").exits(0).stdout) {
			if field(r, "spliced") == "" && len(r.Message) > 1024 && r.Message != strings.Repeat(string(rune('a'+r.Rank)), 5000) {
				j.Fatalf("rank %d: %s", r.Rank, clip(r.Message))
			}
		}
	})
}

func TestCrashOfAnUnmodifiedRankIsNamed(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		program, line := m.compile(j, data("mpi_fault.c")), lineOf(j.T, data("mpi_fault.c"), "the faulting line")
		r := m.run(j, hpclog(), "run", "--", program, "null").says(
			`\[fatal\]`, `rank 2 on \S+: thread \d+ \(mpi_fault\) got SIGSEGV .*SEGV_MAPERR .* at address 0x8\n`,
			fmt.Sprintf(`#0 fill_halo at \S+/mpi_fault.c:%d\n\t#1 main at`, line))
		if r.status == 0 || r.took > 30*time.Second {
			j.Errorf("status %#x after %v", r.status, r.took)
		}
		if r = m.run(j, hpclog(), "run", "--", program, "early"); !strings.Contains(r.stderr, "#0 fill_halo at") {
			j.Errorf("a fault before MPI_Init:\n%s", r.stderr)
		}
	})
}

// The libraries' own handlers stand between the abort and the end.
func TestAbortOfARankIsReportedAndEndsTheJob(t *testing.T) {
	source := data("mpi_fault.c")
	eachMPI(t, func(j *job, m mpi) {
		for how, line := range map[string]string{"assert": "the assertion", "heap": "the allocation"} {
			m.run(j, hpclog(), "run", "--record", "mpi", "--", m.compile(j, source), how)
			j.findsFirst(finding{"crash", "2", "", "mpi_fault.c", "SIGABRT", lineOf(t, source, line)})
		}
	})
}

func TestNoRankLosesRecordsWhenOneEndsTheJob(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		program := m.compile(j, data("mpi_fault.c"), append(shared(), "-DLINKED")...)
		for _, how := range []string{"abort", "null"} {
			if r := m.run(j.with("HPCLOG_TRACE=all", "HPCLOG_OUTPUT="+how+"/"), program, how); r.status == 0 {
				j.Errorf("%s: the job succeeded", how)
			}
			log := j.log(how)
			for rank := range 4 {
				j.counts(log.ofRank(rank), "record", 5000)
				if len(log.ofRank(rank).on("crash")) != 1 {
					j.Errorf("%s: rank %d ends with %q", how, rank, log.ofRank(rank).messages()[5001:])
				}
			}
		}
	})
}

func TestGatherBringsAllRanksToOneFile(t *testing.T) {
	const steps = 30000 // for more than one round
	eachMPI(t, func(j *job, m mpi) {
		program := product(j.T, "gather", "env", "CC=mpicc."+m.name, "go", "build", "-tags", "mpi", "-o", "OUT", "./examples/mpi-gather")
		m.run(j, program, "-steps", fmt.Sprint(steps)).quiet()
		j.once(j.read("job.0.jsonl"), "mesh read", `"mesh read","fields":{"ranks":"r0-3"}`)
		last, next := "", map[string]int{}
		for line := range strings.Lines(j.read("job.0.jsonl")) {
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
