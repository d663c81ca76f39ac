package main

import (
	"bytes"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
)

const (
	addedNanos = "Added to a one-rank Allreduce, ns"
	addedCPU   = "The same in CPU of all processes, ns"
	meltShare  = "That times LAMMPS melt's calls, % of its loop"

	unwatched = "No tool"
	recorded  = "hpclog run --record all"
	tracing   = "hpclog run --trace mpi, binary file"
)

const melt = "/usr/share/lammps/examples/melt/in.melt"

var mpiGroup = group{"mpi", "MPI", prepareMPI, []target{
	atMost(tracing, addedNanos, 0.2, "EZTrace"),
	atMost(recorded, meltShare, 1),
}}

func mpirun(ranks int, words ...string) *exec.Cmd {
	cmd := exec.Command("mpirun.openmpi", slices.Concat([]string{"--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
		"--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "-n", strconv.Itoa(ranks)}, words)...)
	cmd.Dir = work("logs")
	return cmd
}

// launch returns the numbers that pattern finds in a job's output.
func launch(ranks int, pattern string, words ...string) (numbers []float64) {
	out, err := mpirun(ranks, words...).CombinedOutput()
	match := regexp.MustCompile(pattern).FindSubmatch(out)
	if err != nil || match == nil {
		check(fmt.Errorf("%v: %w\n%s", words, err, out))
	}
	for _, text := range match[1:] {
		numbers = append(numbers, must(strconv.ParseFloat(string(text), 64)))
	}
	return numbers
}

func countCalls(pattern string) int {
	return bytes.Count(must(exec.Command("hpclog", "cat", work("logs")).Output()), []byte(pattern))
}

// meltCallRate returns the MPI calls that a rank of LAMMPS makes for each nanosecond of its
// loop. Its wall time varies too much to show one per cent. Calls outside the loop count too.
// A call amid real work finds colder caches, and so costs more than the figure that this is multiplied with.
func meltCallRate(traced []string) float64 {
	const ranks, loop = 2, `Loop time of (\S+)`
	emptyLogs()
	launch(ranks, loop, append(traced, "lmp", "-in", melt)...)
	calls, quickest := countCalls("_kind=call"), math.Inf(1)
	for range 5 {
		quickest = min(quickest, launch(ranks, loop, "lmp", "-in", melt)[0])
	}
	return float64(calls) / ranks / quickest / 1e9
}

func prepareMPI() (all []trial) {
	const calls, callsForCPU = 1000000, 4000000
	check(attempt("mpicc.openmpi", "-O2", "-g", "-o", work("allreduce"), "native/allreduce.c"))
	tools := map[string][]string{
		unwatched: nil, "EZTrace": {"eztrace", "-t", "openmpi"}, recorded: {"hpclog", "run", "--record", "all", "--"},
		tracing: {"hpclog", "run", "--trace", "mpi", "--output", "run.hlog", "--"},
	}
	rate := meltCallRate(tools[tracing])
	for _, name := range []string{unwatched, tracing, recorded, "EZTrace"} {
		reduce := func(watched, plain int) []float64 {
			emptyLogs()
			return launch(1, `took (\S+) (\S+)`, append(tools[name], work("allreduce"), strconv.Itoa(watched), strconv.Itoa(plain))...)
		}
		all = append(all, trial{name, []string{addedNanos}, func() []float64 {
			took := reduce(calls, calls)
			if name == tracing && countCalls("call=MPI_Allreduce") != calls {
				check(fmt.Errorf("hpclog wrote %d of %d calls", countCalls("call=MPI_Allreduce"), calls))
			}
			return []float64{took[0] - took[1]}
		}}, trial{name, []string{addedCPU, meltShare}, func() []float64 {
			emptyLogs()
			plain := cpuTime(func() { reduce(0, callsForCPU) })
			added := float64(cpuTime(func() { reduce(callsForCPU, 0) })-plain) / callsForCPU
			return []float64{added, 100 * added * rate}
		}})
	}
	return all
}
