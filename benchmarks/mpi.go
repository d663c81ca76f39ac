package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
)

const (
	addedNanos = "Added to a one-rank Allreduce, ns"
	loopMillis = "LAMMPS melt loop, ms"

	unwatched = "No tool"
	recorded  = "hpclog run --record all"
	tracing   = "hpclog run --trace mpi, binary file"
)

var mpiGroup = group{"mpi", "MPI", prepareMPI, []target{
	atMost(tracing, addedNanos, 0.1, "EZTrace"),
	atMost(recorded, addedNanos, 0.1, "EZTrace"),
	atMost(recorded, loopMillis, 1.01, unwatched),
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

func prepareMPI() (all []trial) {
	const calls = 1000000
	check(attempt("mpicc.openmpi", "-O2", "-g", "-o", work("allreduce"), "native/allreduce.c"))
	tools := map[string][]string{
		unwatched: nil, "EZTrace": {"eztrace", "-t", "openmpi"}, recorded: {"hpclog", "run", "--record", "all", "--"},
		tracing: {"hpclog", "run", "--trace", "mpi", "--output", "run.hlog", "--"},
	}
	for _, name := range []string{unwatched, tracing, recorded, "EZTrace"} {
		all = append(all, trial{name, []string{addedNanos}, func() []float64 {
			took := launch(1, `took (\S+) (\S+)`, append(tools[name], work("allreduce"), strconv.Itoa(calls))...)
			if name == tracing {
				if got := bytes.Count(must(exec.Command("hpclog", "cat", work("logs")).Output()), []byte("call=MPI_Allreduce")); got != calls {
					check(fmt.Errorf("hpclog wrote %d of %d calls", got, calls))
				}
			}
			return []float64{took[0] - took[1]}
		}})
	}
	const melt = "/usr/share/lammps/examples/melt/in.melt"
	must(os.Stat(melt))
	// A loop takes a third of a second, and one per cent of that needs many samples.
	for range 5 {
		for _, name := range []string{unwatched, recorded} {
			all = append(all, trial{name, []string{loopMillis}, func() []float64 {
				return []float64{1000 * launch(2, `Loop time of (\S+)`, append(tools[name], "lmp", "-in", melt)...)[0]}
			}})
		}
	}
	return all
}
