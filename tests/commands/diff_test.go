//go:build linux

package commands

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func diff(j *Job, arguments ...string) Result {
	j.Helper()
	return j.Run(append([]string{Hpclog(), "diff"}, arguments...)...)
}

// Open MPI gives each rank a terminal, and MPICH a pipe, from which all lines come at the end.
func TestDiffFindsTheRankAndTheStepAtWhichJobsPart(t *testing.T) {
	EachOf(t, MPIs[:Scaled(1, len(MPIs))], func(j *Job, m MPI) {
		j = j.With("HWLOC_COMPONENTS=-opencl")
		source := Data("diverges.c")
		program := m.Compile(j, source, Shared()...)
		run := func(fault, output string) Result {
			return m.Run(j.With("FAULT="+fault), Hpclog(), "run", "--trace", "all", "--capture", "--output", output, "--", program)
		}
		run("", "good/%n.log").Quiet()
		run("", "again/%r.hlog,again/%n.jsonl?max_size=64KiB&compress=true").Quiet()
		j.Once(diff(j, "good", "again").Quiet().Stdout, `The runs are the same: 1,\d{3} records of 4 ranks`)

		run("value", "bad/%n.hlog").Quiet()
		out := diff(j, "good", "bad").Exits(1).Stdout
		j.Once(out, fmt.Sprintf("first on rank 2: a value differs at diverges.c:%d, in the 7th", LineOf(j.T, source, `"local"`)),
			`A: .*step=7 energy=`, `B: .*step=7 energy=`, `energy: 1.9594762\d+ -> 1.9594762\d+, relative difference 1.1e-10`, "last same: ", "ranks 0-1,3: .*step 7 total")
		j.Never(out, "set-up", "Limit")
		diff(j, "good", "bad", "--tolerance", "1e-9").Quiet()
		diff(j, "good", "bad", "--tolerance", "1e-11").Exits(1)
		diff(j, "good", "bad", "--ignore", "energy", "--ignore", "total").Quiet()
		diff(j, "good", "bad", "--channel", "-solver").Quiet()

		var result struct {
			Outcome string
			First   struct {
				Rank   int
				Values []struct{ Name string }
			}
			Others []struct{ Ranks string }
		}
		j.Must(json.Unmarshal([]byte(diff(j, "good", "bad", "--format", "json").Exits(1).Stdout), &result))
		if got := fmt.Sprint(result); got != "{different {2 [{energy}]} [{0-1,3}]}" {
			j.Errorf("JSON has %s", got)
		}

		run("crash", "dead/%n.log")
		j.Once(diff(j, "good", "dead").Exits(1).Stdout, `first on rank 2: it ended with status 0 in A, and got SIGSEGV at diverges.c:\d+ in B`, "only A: .*step=7")
		if !testing.Short() {
			run("print", "printed/%n.log").Quiet()
			j.Once(diff(j, "good", "printed").Exits(1).Stdout, "first on rank 2", "iterations: 5 -> 6", "No difference on ranks 0-1,3")
		}
	})
}

func TestDiffSetsTheRanksOfOneRunAgainstEachOther(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=solver", "HPCLOG_OUTPUT=logs/%r.log", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_NTASKS=4", "SLURM_STEP_NUM_TASKS=4")
	j.Write("app.c", `#include <hpclog.h>
#include <stdlib.h>
int main(void) {
    int rank = atoi(getenv("SLURM_PROCID"));
    for (int step = 1; step <= 9; step++)
        HPCLOG_INFO("solver", "rank %d step %d x %g took %d us", rank, step, rank == 2 && step >= 7 ? 0.75 : 0.5, rank);
}`)
	j.Shell(`cc app.c "$@" && for rank in 0 1 2 3; do SLURM_PROCID=$rank ./a.out & done; wait`, Shared()...).Quiet()
	for _, arguments := range []string{"--rank 0 logs", "--rank 2 logs/*.log", "--rank 0,2 logs", "logs/0.log logs/2.log"} {
		j.Once(j.Shell("hpclog diff "+arguments).Exits(1).Stdout, "first on rank 2: .* 7th", "x: 0.5 -> 0.75")
	}
	diff(j, "--rank", "0,1,3", "logs").Quiet()
	diff(j, "--rank", "0,1,3", "logs", "--durations").Exits(1)
	j.Once(diff(j, "--rank", "0,1", "logs", "-c", "solver,typo").Exits(1).Stdout, `no channel "typo"`)
}

func TestDiffComparesTheCallsOfLimitedStatements(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=solver")
	j.Write("app.c", `#include <hpclog.h>
#include <stdlib.h>
int main(int n, char **words) {
    for (int i = 0; i < atoi(words[1]); i++) HPCLOG_EVERY(100, "solver", HPCLOG_LEVEL_INFO, "step %d x %g", i, 0.5);
    for (int i = 0; i < 50; i++) HPCLOG_EVERY(10, "solver", HPCLOG_LEVEL_INFO, "step %d x %s", i, i < 30 ? "1" : words[2]);
}`)
	j.Shell(`cc app.c "$@" && HPCLOG_OUTPUT=a.log ./a.out 300 1 && HPCLOG_OUTPUT=b.hlog ./a.out 300 2 && HPCLOG_OUTPUT=c.jsonl ./a.out 80 1`, Shared()...).Quiet()
	j.Never(diff(j, "a.log", "a.log").Quiet().Stdout, "limited")
	j.Once(diff(j, "a.log", "b.hlog").Exits(1).Stdout, "B: .*step 30 x 2")
	j.Once(diff(j, "a.log", "c.jsonl").Exits(1).Stdout, "A has more calls .*step 100 ")
}

func TestDiffFollowsGoroutines(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=solver")
	program := GoBuild(t, "tests/testdata/godiverges")
	j.With("HPCLOG_OUTPUT=good.jsonl").Run(program).Quiet()
	j.With("HPCLOG_OUTPUT=bad.hlog").Run(program, "wrong").Quiet()
	j.Once(j.Shell(`"$1" | hpclog diff good.jsonl -`, program).Quiet().Stdout, "The runs are the same: 90 records of 1 rank")
	j.Once(diff(j, "good.jsonl", "bad.hlog").Exits(1).Stdout, `command: \S+ -> \S+ wrong`, "A: .*step=7 cell=3 ", "B: .*step=7 cell=3 ", "flux: 0.1 -> 0.1001")
}

func TestDiffTakesARanksWorkersInAnyOrder(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=solver")
	program := Linked(t, "diverges_workers.c")
	for _, order := range []string{"123", "312", "124"} {
		j.With("HPCLOG_OUTPUT="+order+"/run.log").Run(program, order).Quiet()
	}
	j.Once(diff(j, "123", "312").Quiet().Stdout, "The runs are the same: 4 records")
	j.Once(diff(j, "312", "124").Exits(1).Stdout, "worker: 3 -> 4")
}

func TestDiffShowsTheSetupAndChoosesRuns(t *testing.T) {
	j := NewJob(t)
	j.Write("app.c", "#include <stdio.h>\ndouble answer(void);\nint main(int n, char **words) { printf(\"x %g\\n\", answer()); if (n > 1) fputs(words[1], stderr); }\n")
	j.Write("answer.c", "double answer(void) { return X; }\n")
	j.Shell(`mkdir old new && cc -shared -DX=0.5 answer.c -o old/libanswer.so && cc -shared -DX=0.25 answer.c -o new/libanswer.so && cc app.c -Lold -lanswer -o app`).Quiet()
	run := func(setup string, arguments ...string) {
		j.Shell(setup+` hpclog run --capture -- ./app "$@"`, arguments...).Exits(0)
	}
	run("LD_LIBRARY_PATH=old")
	diff(j).Exits(2).Says("only one run")

	run("ulimit -n 200; LD_LIBRARY_PATH=old OMP_NUM_THREADS=3")
	out := diff(j).Quiet().Stdout
	j.Once(out, "A: ./app, run 1 of 2", `OMP_NUM_THREADS: \(none\) -> 3`, `limit open_files: \d+ -> 200`, "The runs are the same")
	j.Never(out, "libanswer")

	run("LD_LIBRARY_PATH=old", "trouble")
	run("LD_LIBRARY_PATH=new")
	j.Once(diff(j, "--run", "1").Exits(1).Stdout, `libanswer.so: \S+/old/libanswer.so .* -> \S+/new/libanswer.so`, "x: 0.5 -> 0.25")
	j.Once(diff(j, "hpclog-logs", "--run", "1,-2").Exits(1).Stdout, `only B: \[stderr\] trouble`)
	diff(j, "--run", "1", "--abs-tolerance", "0.25").Quiet()

	for says, arguments := range map[string][]string{
		`there is no run "9"`:          {"--run", "1,9"},
		"name a run for A and one for": {"hpclog-logs", "hpclog-logs", "--run", "1"},
		"nowhere: no such file":        {"hpclog-logs", "nowhere"},
		"no hpclog log":                {"hpclog-logs", "app.c"},
		"--tolerance: -1 is no":        {"--tolerance", "-1"},
		"--ignore: .*missing closing":  {"--ignore", "("},
		"no log of rank 3":             {"--rank", "3"},
		"--rank: .* is not one rank":   {"--rank", "0-3"},
		"at most 2":                    slices.Repeat([]string{"x"}, 3),
	} {
		diff(j, arguments...).Exits(2).Says(says)
	}
	diff(j.With("TMPDIR=nowhere")).Exits(2).Says("TMPDIR")
}
