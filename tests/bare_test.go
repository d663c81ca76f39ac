//go:build linux

package tests

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hpclog/hpclog/sinks"
)

// The tests here run a program bare and under hpclog run, and want the same end and output.

var (
	ownRecord = regexp.MustCompile(`(?m)^(\[\w+\]\[\d{4}-|hpclog run: ).*\n(\t.*\n)*`)
	// changing matches addresses, process ids, MPICH's codes, which count errors, and a stray byte of Open MPI 5's.
	changing = regexp.MustCompile(`0x[0-9a-f]+|Abort\(\d+\)| \(rank \d+ in comm \d+\)|\[[\w.-]+:\d+\]|process \[\d+|\x00`)
)

func ownWords(stream string) string {
	return strings.TrimSpace(changing.ReplaceAllString(ownRecord.ReplaceAllString(stream, ""), ""))
}

func (j *job) sameAs(bare, wrapped result, what []string) {
	j.Helper()
	if wrapped.status != bare.status || ownWords(wrapped.stdout) != ownWords(bare.stdout) || ownWords(wrapped.stderr) != ownWords(bare.stderr) {
		j.Errorf("%v: wait status %#x, and bare %#x\nstdout:\n%s\nbare:\n%s\nstderr:\n%s\nbare:\n%s", what, wrapped.status, bare.status,
			clip(wrapped.stdout), clip(bare.stdout), clip(wrapped.stderr), clip(bare.stderr))
	}
}

func TestProgramsBehaveAsTheyDoBare(t *testing.T) {
	need(t, "python3")
	t.Parallel()
	const checkpoint = `import os, signal, subprocess, time
signal.signal(signal.SIGTERM, lambda *_: (print("checkpoint written", flush=True), os._exit(0)))
subprocess.run(["true"])
os.kill(os.getpid(), signal.SIGTERM)
time.sleep(5)`
	habits, crashes := compile(t, "cc", data("habits.c")), compile(t, "cc", data("crashes.c"))
	for name, c := range map[string]struct {
		command []string
		prints  string
	}{
		"python_starts_a_child":   {[]string{"python3", "-c", checkpoint}, "checkpoint written"},
		"vfork_child_resets":      {[]string{habits, "vfork"}, "handled"},
		"fork_child_sets_its_own": {[]string{habits, "fork"}, "the child's\nhandled"},
		"handler_serves_once":     {[]string{habits, "once"}, "^handled\n$"},
		"handler_set_in_a_race":   {[]string{habits, "race", "200000"}, "whole"},
		"handler_in_small_thread": {[]string{habits, "small_thread", "64"}, "handled"},
		"handler_in_2MiB_thread":  {[]string{habits, "small_thread", "2048"}, "handled"},
		"abort_is_handled":        {[]string{habits, "abort_handled"}, "handled"},
		"raise_is_handled":        {[]string{habits, "raise_handled"}, "handled\ngoes on"},
		"fault_is_recovered":      {[]string{crashes, "recovers", "100"}, ""},
		"handler_exits":           {[]string{crashes, "own_handler", "2"}, ""},
		"stack_overflows":         {[]string{crashes, "overflow_in_thread"}, ""},
		"script_with_helpers":     {[]string{"sh", "-c", "which nope; yes | head -n 2; exit 3"}, "y\ny"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			bare := j.run(c.command...)
			if !regexp.MustCompile(c.prints).MatchString(bare.stdout) {
				t.Fatalf("bare, it prints %q and %q", bare.stdout, bare.stderr)
			}
			for _, flags := range [][]string{{"--signals", "default,TERM,USR1"}, {"--signals", "default,TERM,USR1", "--record", "all"}} {
				j.sameAs(bare, j.run(slices.Concat([]string{hpclog(), "run"}, flags, c.command)...), flags)
			}
		})
	}
}

func TestHandlerThatWaitsForOtherWorkIsLeftToIt(t *testing.T) {
	j := newJob(t)
	r := j.run(hpclog(), "run", compile(t, "cc", data("habits.c")), "slow_handler").exits(int(syscall.SIGABRT))
	j.once(r.says("has not ended the process yet").stdout, "checkpoint written")
}

func TestSmallThreadsTakeLittleMoreAddressSpace(t *testing.T) {
	j, program := newJob(t), compile(t, "cc", data("habits.c"))
	bare, wrapped := number(j.run(program, "threads", "2000").quiet().stdout), number(j.run(hpclog(), "run", program, "threads", "2000").quiet().stdout)
	if t.Logf("%d MiB, and bare %d", wrapped>>10, bare>>10); bare == 0 || wrapped > bare*5/4 {
		t.Fail()
	}
	j.run(hpclog(), "run", program, "small_overflow").diesOf(syscall.SIGSEGV).says("a stack overflow")
}

var (
	plainAndTraced = [][]string{{"--"}, {"--trace", "mpi", "--output", "logs/", "--"}}
	// A launcher can end before it has passed all of these on, also in a bare job.
	mpiLastWords = regexp.MustCompile(`(?m)\*\*\* (An error occurred in|MPI_ERR_).*|Fatal error in .*\n.*`)
)

// behavesAsBare returns the last run under hpclog.
func (m mpi) behavesAsBare(j *job, ranks string, settings [][]string, command ...string) (wrapped result) {
	j.Helper()
	bare := m.runToItsOwnEnd(j, ranks, command)
	for _, flags := range settings {
		wrapped = m.runToItsOwnEnd(j, ranks, slices.Concat([]string{hpclog(), "run"}, flags, command))
		left, right := bare, wrapped
		if bare.status != 0 {
			left.stderr, right.stderr = lastWords(bare.stderr), lastWords(wrapped.stderr)
			if strings.HasPrefix(left.stderr, right.stderr) || strings.HasPrefix(right.stderr, left.stderr) {
				left.stderr = right.stderr
			}
		}
		j.sameAs(left, right, append(flags, command[1:]...))
	}
	return wrapped
}

// runToItsOwnEnd repeats a job whose status Hydra lost. On a busy machine, Hydra may see a rank's
// socket close before it has read the rank's abort, and then reports a hangup. Bare jobs have that too.
func (m mpi) runToItsOwnEnd(j *job, ranks string, command []string) (r result) {
	j.Helper()
	for range 3 {
		if r = m.launch(j, ranks, command...).wait(); !strings.Contains(r.stdout, "EXIT STRING: Hangup") {
			break
		}
	}
	return r
}

func lastWords(stderr string) string {
	return strings.Join(mpiLastWords.FindAllString(ownWords(stderr), -1), "\n")
}

func TestMPIErrorsThatReturnAreAsTheyAreBare(t *testing.T) {
	everyMPI(t, func(j *job, m mpi) {
		program := m.compile(j, data("mpi_errors.c"))
		for _, how := range []string{"return", "own multiple", "world_returns", "self_returns"} {
			ranks := map[bool]string{true: "1", false: "2"}[strings.HasSuffix(how, "returns")] // two would race to end the job
			wrapped := m.behavesAsBare(j.with("HPCLOG_OUTPUT=plain/"), ranks, plainAndTraced, append([]string{program}, strings.Fields(how)...)...)
			if ranks == "2" { // the others are fatal in some MPIs
				j.once(wrapped.exits(0).stdout, "send_buffer gives", "handler_comm gives")
			}
		}
		log := j.log("logs").ofRank(0)
		for _, message := range []string{"MPI_Bcast failed: MPI_ERR_ROOT", "MPI_Recv failed: MPI_ERR_TRUNCATE", "MPI_Put failed: MPI_ERR_RANK"} {
			if count := strings.Count(strings.Join(log.messages(), "\n"), message); count < 2 {
				j.Errorf("%q is logged %d times", message, count)
			}
		}
	})
}

func TestFatalMPIErrorsEndTheJobAsTheyDoBare(t *testing.T) {
	source := data("mpi_errors.c")
	everyMPI(t, func(j *job, m mpi) {
		nullComm := map[bool]string{true: "fatal_allgather_comm", false: "allgather_comm"}[m.isOpenMPI()]
		for _, c := range []struct{ arguments, line, message string }{
			{"fatal send_rank", "send_rank", "MPI_Send failed: MPI_ERR_RANK"},
			{"fatal " + nullComm, nullComm, "MPI_Allgather failed: MPI_ERR_COMM"},
			{"fatal multiple local_group", "local_group", "MPI_Group_incl failed: MPI_ERR_RANK"},
			{"set_fatal multiple put_rank", "put_rank", "MPI_Put failed: MPI_ERR_RANK"},
		} {
			// After some errors, MPICH 5 exits without a word to its launcher. With a second rank, the bare job's end is then a race.
			ranks := map[bool]string{true: "1", false: "2"}[m.conda == "mpich>=5" && c.line != "send_rank"]
			wrapped := m.behavesAsBare(j, ranks, plainAndTraced[1:], append([]string{m.compile(j, source)}, strings.Fields(c.arguments)...)...)
			if j.never(wrapped.stderr, "Assertion failed|deadlock avoided"); wrapped.status == 0 {
				j.Errorf("%s: the job went on", c.arguments)
			}
			j.once(j.run(hpclog(), "why", "logs").exits(1).stdout,
				fmt.Sprintf(`1\. Rank 0 on \S+ had a fatal error at mpi_errors.c:%d: %s`, lineOf(t, source, "CASE("+c.line+","), c.message))
		}
	})
}

func TestFortranSeesErrorHandlersAsItDoesBare(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		for _, binding := range []string{"MODULE", "F08"} {
			program := product(j.T, "errors", "mpif90."+m.name, "-g", "-w", "-fallow-argument-mismatch", "-D"+binding, "-o", "OUT", data("mpi_errors.F90"))
			j.times(5, m.behavesAsBare(j, "1", plainAndTraced[1:], program).stdout, " T")
		}
		j.times(2, j.read("logs/hpclog.r0.log"), "failed: MPI_ERR_COUNT", "failed: MPI_ERR_TAG", "failed: MPI_ERR_RANK.*fatal=true")
	})
}

func TestProgramFindsOnlyTheCallsThatItsMPIHas(t *testing.T) {
	everyMPI(t, func(j *job, m mpi) {
		// For a script, every layer is loaded.
		m.behavesAsBare(j, "2", plainAndTraced[:1], "sh", "-c", `exec "$0" ask`, m.compile(j, data("mpi_newer.c"))).exits(0)
	})
}

func TestMpi4pyRunsAndIsSeen(t *testing.T) {
	const program = `from mpi4py import MPI
world, data = MPI.COMM_WORLD, bytearray(b"abc")
world.Send(data, 1) if world.rank == 0 else world.Recv(data, 0)
world.Bcast(data)
if world.rank == 0: print(world.allreduce(2), data)
else: world.allreduce(3)`
	eachOf(t, newestMPIs[:2], func(j *job, m mpi) {
		j.once(m.behavesAsBare(j, "2", plainAndTraced, m.home+"/bin/python", "-c", program).exits(0).stdout, `^5 bytearray`)
		if j.findsNothing("logs"); len(j.log("logs").calls("MPI_Recv").where(func(r sinks.Record) bool { return field(r, "bytes") == "3" })) != 1 {
			j.Errorf("the calls are %q", j.log("logs").messages())
		}
	})
}
