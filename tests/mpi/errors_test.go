//go:build linux

package mpi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/sinks"

	. "github.com/hpclog/hpclog/tests/harness"
)

// The tests here run an MPI job bare and under hpclog run, and want the same end and output.

var (
	plainAndTraced = [][]string{{"--"}, {"--trace", "mpi", "--output", "logs/", "--"}}
	// A launcher can end before it has passed all of these on, also in a bare job.
	mpiLastWords = regexp.MustCompile(`(?m)\*\*\* (An error occurred in|MPI_ERR_).*|Fatal error in .*\n.*`)
)

// behavesAsBare returns the last run under hpclog.
func behavesAsBare(m MPI, j *Job, ranks string, settings [][]string, command ...string) (wrapped Result) {
	j.Helper()
	bare := runToItsOwnEnd(m, j, ranks, command)
	compare := func(right Result, how []string) {
		j.Helper()
		left := bare
		if bare.Status != 0 {
			left.Stderr, right.Stderr = lastWords(left.Stderr), lastWords(right.Stderr)
			if strings.HasPrefix(left.Stderr, right.Stderr) || strings.HasPrefix(right.Stderr, left.Stderr) {
				left.Stderr = right.Stderr
			}
		}
		j.SameAs(left, right, append(how, command[1:]...))
	}
	if !testing.Short() {
		compare(runToItsOwnEnd(m, j.UnderSwitch(), ranks, command).WithoutVerdict(), []string{"under the switch"})
	}
	for _, flags := range settings {
		wrapped = runToItsOwnEnd(m, j, ranks, slices.Concat([]string{Hpclog(), "run"}, flags, command))
		compare(wrapped, flags)
	}
	return wrapped
}

// runToItsOwnEnd repeats a job whose status Hydra lost. On a busy machine, Hydra may see a rank's
// socket close before it has read the rank's abort, and then reports a hangup. Bare jobs have that too.
func runToItsOwnEnd(m MPI, j *Job, ranks string, command []string) (r Result) {
	j.Helper()
	for range 3 {
		if r = m.Launch(j, ranks, command...).Wait(); !strings.Contains(r.Stdout, "EXIT STRING: Hangup") {
			break
		}
	}
	return r
}

func lastWords(stderr string) string {
	return strings.Join(mpiLastWords.FindAllString(OwnWords(stderr), -1), "\n")
}

func TestMPIErrorsThatReturnAreAsTheyAreBare(t *testing.T) {
	EveryMPI(t, func(j *Job, m MPI) {
		program := m.Compile(j, Data("mpi_errors.c"))
		for _, how := range []string{"return", "own multiple", "world_returns", "self_returns"}[:Scaled(3, 4)] {
			ranks := map[bool]string{true: "1", false: "2"}[strings.HasSuffix(how, "returns")] // two would race to end the job
			wrapped := behavesAsBare(m, j.With("HPCLOG_OUTPUT=plain/"), ranks, plainAndTraced[Scaled(1, 0):], append([]string{program}, strings.Fields(how)...)...)
			if ranks == "2" { // the others are fatal in some MPIs
				j.Once(wrapped.Exits(0).Stdout, "send_buffer gives", "handler_comm gives")
			}
		}
		log := j.ReadLog("logs").OfRank(0)
		for _, message := range []string{"MPI_Bcast failed: MPI_ERR_ROOT", "MPI_Recv failed: MPI_ERR_TRUNCATE", "MPI_Put failed: MPI_ERR_RANK"} {
			if count := strings.Count(strings.Join(log.Messages(), "\n"), message); count < 2 {
				j.Errorf("%q is logged %d times", message, count)
			}
		}
	})
}

func TestFatalMPIErrorsEndTheJobAsTheyDoBare(t *testing.T) {
	source := Data("mpi_errors.c")
	EveryMPI(t, func(j *Job, m MPI) {
		nullComm := map[bool]string{true: "fatal_allgather_comm", false: "allgather_comm"}[m.IsOpenMPI()]
		for _, c := range []struct{ arguments, line, message string }{
			{"fatal send_rank", "send_rank", "MPI_Send failed: MPI_ERR_RANK"},
			{"fatal " + nullComm, nullComm, "MPI_Allgather failed: MPI_ERR_COMM"},
			{"fatal multiple local_group", "local_group", "MPI_Group_incl failed: MPI_ERR_RANK"},
			{"set_fatal multiple put_rank", "put_rank", "MPI_Put failed: MPI_ERR_RANK"},
		} {
			// After some errors, MPICH 5 exits without a word to its launcher. With a second rank, the bare job's end is then a race.
			ranks := map[bool]string{true: "1", false: "2"}[m.Conda == "mpich>=5" && c.line != "send_rank"]
			wrapped := behavesAsBare(m, j, ranks, plainAndTraced[1:], append([]string{m.Compile(j, source)}, strings.Fields(c.arguments)...)...)
			if j.Never(wrapped.Stderr, "Assertion failed|deadlock avoided"); wrapped.Status == 0 {
				j.Errorf("%s: the job went on", c.arguments)
			}
			j.Once(j.Run(Hpclog(), "why", "logs").Exits(1).Stdout,
				fmt.Sprintf(`1\. Rank 0 on \S+ had a fatal error at mpi_errors.c:%d: %s`, LineOf(t, source, "CASE("+c.line+","), c.message))
		}
	})
}

func TestFortranSeesErrorHandlersAsItDoesBare(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		for _, binding := range []string{"MODULE", "F08"} {
			program := Product(j.T, "errors", "mpif90."+m.Name, "-g", "-w", "-fallow-argument-mismatch", "-D"+binding, "-o", "OUT", Data("mpi_errors.F90"))
			j.Times(5, behavesAsBare(m, j, "1", plainAndTraced[1:], program).Stdout, " T")
		}
		j.Times(2, j.Read("logs/hpclog.r0.log"), "failed: MPI_ERR_COUNT", "failed: MPI_ERR_TAG", "failed: MPI_ERR_RANK.*fatal=true")
	})
}

func TestProgramFindsOnlyTheCallsThatItsMPIHas(t *testing.T) {
	EveryMPI(t, func(j *Job, m MPI) {
		// For a script, every layer is loaded.
		behavesAsBare(m, j, "2", plainAndTraced[:1], "sh", "-c", `exec "$0" ask`, m.Compile(j, Data("mpi_newer.c"))).Exits(0)
	})
}

func TestMpi4pyRunsAndIsSeen(t *testing.T) {
	const program = `from mpi4py import MPI
world, data = MPI.COMM_WORLD, bytearray(b"abc")
world.Send(data, 1) if world.rank == 0 else world.Recv(data, 0)
world.Bcast(data)
if world.rank == 0: print(world.allreduce(2), data)
else: world.allreduce(3)`
	EachOf(t, NewestMPIs[:2], func(j *Job, m MPI) {
		j.Once(behavesAsBare(m, j, "2", plainAndTraced, m.Home+"/bin/python", "-c", program).Exits(0).Stdout, `^5 bytearray`)
		if j.FindsNothing("logs"); len(calls(j.ReadLog("logs"), "MPI_Recv").Where(func(r sinks.Record) bool { return Field(r, "bytes") == "3" })) != 1 {
			j.Errorf("the calls are %q", j.ReadLog("logs").Messages())
		}
	})
}
