//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// The tests here end jobs as batch systems do, and kill drains at the worst times.

func recording(words ...string) []string {
	return append([]string{Hpclog(), "run", "--record", "all", "--hang", "5m", "--"}, words...)
}

// flightRecords reads the logs as they are now: a batch system may take away everything else.
func flightRecords(j *Job, rank int) Records { return j.ReadLog("hpclog-logs").OfRank(rank) }

func TestRecoveryAfterAKillOfEverythingHasTheRecordersAndNoCleanEnd(t *testing.T) {
	j := NewJob(t)
	p := j.Start(recording(Linked(t, "lives.c"), "unflushed_halves", "840")...).Paused(1)
	j.Must(syscall.Kill(-p.Process.Pid, syscall.SIGSTOP)) // so that the waiter starts no other agent
	j.SignalDrain(syscall.SIGKILL)
	j.Must(syscall.Kill(-p.Process.Pid, syscall.SIGKILL))
	p.Exited()
	var r Result
	j.Eventually("the program is gone", func() bool {
		r = j.RunBeside(Hpclog(), "recover")
		return len(j.JournalPaths()) == 0
	})
	r.Exits(0).Says("recovered 421 records", "ended without exit")
	j.Counts(flightRecords(j, 0), "record", 420)
	j.Once(j.Run(Hpclog(), "why").Exits(1).Stdout, `1\. Rank 0 was killed`, "The outcome is unknown", `\| paused`)
}

func TestOneRanksFailureWritesTheWholeNodeBeforeTheLauncherLearnsOfIt(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"exit": "exit 3", "kill": "kill -KILL $$", "crash": "kill -SEGV $$"} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t)
			other := asRank(j, "a", 1).Start(recording(Linked(t, "lives.c"), "unflushed_halves", "20000")...).Paused(1)
			asRank(j, "a", 0).RunBeside(recording("sh", "-c", script)...)
			j.Counts(flightRecords(j, 1), "record", 10000)
			j.Equal("output", flightRecords(j, 1).On("stdout").Messages(), []string{"paused"})
			other.Resume().Wait().Quiet()
		})
	}
}

// Slurm's proctrack/cgroup signals only the task itself, and kills the rest when that has ended or its time is up.
func TestSIGTERMToTheWaiterWritesAProgramBehindAScript(t *testing.T) {
	t.Parallel()
	for name, trap := range map[string]string{"that ends": "", "that holds out": "trap '' TERM;"} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t)
			p := asRank(j, "a", 0).Start(recording("sh", "-c", trap+`"$0" unflushed_halves 20000; :`, Linked(t, "lives.c"))...).Paused(1)
			j.Must(p.Process.Signal(syscall.SIGTERM))
			if trap == "" {
				_, _ = p.Process.Wait() // the program's stdin stays open
			} else {
				j.Eventually("the records are written", func() bool {
					return strings.Contains(j.RunBeside(Hpclog(), "cat", "hpclog-logs").Stdout, "record 9999")
				})
				j.Eventually("the output is written", func() bool { return strings.Contains(j.RunBeside(Hpclog(), "cat", "hpclog-logs").Stdout, "paused") })
			}
			j.Counts(flightRecords(j, 0), "record", 10000)
			j.Equal("output", flightRecords(j, 0).On("stdout").Messages(), []string{"paused"})
			j.Must(syscall.Kill(-p.Process.Pid, syscall.SIGKILL))
			j.Eventually("the journals are gone", func() bool { return len(j.JournalPaths()) == 0 })
		})
	}
}

func TestCapturedOutputOutlivesAnAgentThatIsKilledInADump(t *testing.T) {
	j := NewJob(t)
	// The dump stands still where it opens this, after it has read the lines.
	j.Must(syscall.Mkfifo(j.Path("run.flight.log"), 0o600))
	p := j.Start(Hpclog(), "run", "--record", "all", "--output", "run.log", "sh", "-c", "echo last words; echo paused; read go; exit 3").Paused(1)
	dump := j.Start(Hpclog(), "dump", "--all")
	agent := j.SignalDrain(0)
	j.Eventually("the agent waits for the file", func() bool {
		return strings.Contains(j.RunBeside("sh", "-c", fmt.Sprintf("cat /proc/%d/task/*/wchan", agent)).Stdout, "wait_for_partner")
	})
	j.Must(os.Remove(j.Path("run.flight.log")))
	j.SignalDrain(syscall.SIGKILL)
	dump.Exited()
	p.Resume().Wait().Exits(3)
	j.Equal("output", j.ReadLog("run.flight.log").On("stdout").Messages(), []string{"last words", "paused"})
}

func TestDrainThatIsKilledAsItStartsIsStartedAgain(t *testing.T) {
	j := NewJob(t, append(ToFile, "HPCLOG_DRAIN=./drain")...)
	j.Write("drain", "#!/bin/sh\nmkdir tried 2>/dev/null && kill -KILL $$\nexec hpclog-drain \"$@\"\n")
	for _, command := range [][]string{
		{Linked(t, "lives.c"), "count", "1000"}, {Hpclog(), "run", Linked(t, "lives.c"), "count", "1000"},
		{"env", "HPCLOG_OUTPUT=run.%n.log", GoProgram(t), "count", "1000"},
	} {
		j.Shell("rm -rf tried run*")
		j.Run(command...).Quiet()
		logs, _ := filepath.Glob(j.Path("run*"))
		j.Counts(j.ReadLog(filepath.Base(logs[0])), "record", 1000)
	}
}

func TestPartsOfAnotherReleaseSaySoOnce(t *testing.T) {
	j := NewJob(t, ToFile...)
	const otherVersion = `printf '\143' | dd of="$journal/control" conv=notrunc status=none`
	j.Write("drain", "#!/bin/sh\njournal=$1\n"+otherVersion+"\nexec hpclog-drain \"$@\"\n")
	for _, wrapper := range [][]string{nil, {Hpclog(), "run"}} {
		r := j.With("HPCLOG_DRAIN=./drain").Run(append(wrapper, Linked(t, "lives.c"), "warn", "1")...)
		r.Exits(0).Says("has version 99, and this hpclog .* knows version", "no drain: ", "warning 0")
	}
	const script = `for journal in "$HPCLOG_JOURNAL_DIR"/*; do ` + otherVersion + `; done; exec "$0" warn 1`
	j.Run(Hpclog(), "run", "sh", "-c", script, Linked(t, "lives.c")).Exits(0).Says("a journal of another release of hpclog: it has version 99", "warning 0")
}

func TestStoppedDrainCostsTheProgramAndItsWaiterOneWait(t *testing.T) {
	j := NewJob(t, append(ToFile, "HPCLOG_ON_FULL=block=3s")...)
	p := j.Start(Hpclog(), "run", Linked(t, "lives.c"), "two_halves", "10").Paused(1)
	drain, began := j.SignalDrain(syscall.SIGSTOP), time.Now()
	p.Resume().Exited().Exits(0)
	if took := time.Since(began); took > 5900*time.Millisecond {
		t.Errorf("it ended after %v", took)
	}
	j.Must(syscall.Kill(drain, syscall.SIGCONT))
	p.Wait()
	j.Counts(j.ReadLog("run.log"), "record", 10)
}

func TestGoProgramNeedsNothingInstalled(t *testing.T) {
	j := NewJob(t, "PATH=/nowhere")
	j.Write("refusing-drain", "#!/bin/sh\nexit 1\n")
	const program = "./gopanic" // away from the hpclog-drain beside the tests' build
	j.Must(os.Link(GoBuild(t, "tests/testdata/gopanic"), j.Path(program)))
	for i, drain := range []string{"", j.Path("refusing-drain")} {
		j.Must(os.RemoveAll(j.Path("logs")))
		j.With("HPCLOG_DRAIN=" + drain).Run(program).Exits(2)
		log := j.ReadLog("logs")
		// The panic may come between a batch's write and its release, and the copy then writes that batch again.
		if numbers := slices.Compact(slices.Sorted(slices.Values(log.Numbered("record")))); len(numbers) != 1000 {
			t.Errorf("%d of 1000 records", len(numbers))
		}
		j.Once(strings.Join(log.On("crash").Messages(), "\n"), "panic: bad mesh")
		j.Times(i+1, j.Read("inits"), "initialised")
	}
	j.Run(program, "closes").Quiet()
	j.Eventually("the copy is gone", func() bool { return len(j.Drains()) == 0 })
}

func TestFailingHelpersRaiseNoAlarm(t *testing.T) {
	j, program := NewJob(t), Linked(t, "lives.c")
	other := asRank(j, "a", 1).Start(recording(program, "unflushed_halves", "20")...).Paused(1)
	asRank(j, "a", 0).RunBeside(recording("sh", "-c", `"$0" null; :`, Compile(t, "cc", Data("crashes.c")))...).Exits(0)
	other.Resume().Wait().Quiet()
	j.Counts(flightRecords(j, 1), "record", 0)
}

func TestRemovedJournalDoesNotSplitTheRun(t *testing.T) {
	j := NewJob(t)
	j.Run(recording("sh", "-c", `rm -r "$HPCLOG_JOURNAL_DIR"/*; exec "$0" null`, Compile(t, "cc", Data("crashes.c")))...).DiesOf(syscall.SIGSEGV)
	j.Once(j.Run(Hpclog(), "why").Exits(1).Stdout, "Run 1 of 1", `1\. Rank 0 .* crashed`)
}

func TestRequeuedJobIsAnotherRun(t *testing.T) {
	j := NewJob(t, "SLURM_JOB_ID=12", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=2", "SLURM_ARRAY_JOB_ID=9", "SLURM_ARRAY_TASK_ID=3")
	long := j.With("SLURM_PROCID=0").Start(recording("sh", "-c", "echo paused; read go; exit 3")...).Paused(1)
	j.With("SLURM_PROCID=1", "SLURM_RESTART_COUNT=1").RunBeside(recording("true")...).Quiet()
	long.Resume().Wait()
	j.Once(j.Run(Hpclog(), "why", "--run", "9_3").Exits(3).Stdout, "Run 2 of 2", "no log of rank 0")
}
