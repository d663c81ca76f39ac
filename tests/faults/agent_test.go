//go:build linux

package faults

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/sinks"
	. "github.com/hpclog/hpclog/tests/harness"
)

// The tests here start ranks as a launcher would, and so know each one's pid.

var toNodeFile = []string{"HPCLOG_TRACE=test", "HPCLOG_OUTPUT=logs/run.%n.log"}

func asRank(j *Job, launch string, rank int) *Job {
	return j.With("PMIX_NAMESPACE="+launch, fmt.Sprint("PMIX_RANK=", rank))
}

func wantAgents(j *Job, count int) {
	j.Helper()
	j.Eventually(fmt.Sprint("there are ", count, " agents"), func() bool { return len(j.Drains()) == count })
}

func logFiles(j *Job) []string { return j.Visible("logs") }

// finish lets all ranks go on to their end.
func finish(ranks ...*Process) (stderr string) {
	for _, p := range ranks {
		p.Resume()
	}
	for _, p := range ranks {
		stderr += p.Exited().Exits(0).Stderr
	}
	return stderr
}

func TestRanksOfEveryKindShareOneAgentAndOneFile(t *testing.T) {
	j := NewJob(t, toNodeFile...)
	var ranks []*Process
	for _, program := range []string{Linked(t, "lives.c"), Compile(t, "cc", Data("lives.c"), Static()...), GoProgram(t)} {
		for _, wrapper := range [][]string{nil, {Hpclog(), "run"}} {
			ranks = append(ranks, asRank(j, "a", len(ranks)).Start(append(wrapper, program, "two_halves", "40000")...).Paused(1))
		}
	}
	wantAgents(j, 1)
	j.Times(6, j.RunBeside(Hpclog(), "ps").Quiet().Stdout, "running")
	j.Never(finish(ranks[0]), ".") // the agent outlives the rank that started it
	j.RunBeside(Hpclog(), "set", "--trace", "test=warn", fmt.Sprint(ranks[4].Process.Pid)).Quiet()
	j.Never(finish(ranks[1:]...), ".")
	wantAgents(j, 0)
	log := j.ReadLog("logs")
	for rank := range ranks {
		j.Counts(log.OfRank(rank), "record", map[bool]int{false: 40000, true: 20000}[rank == 4])
		j.Equal("own records", log.OfRank(rank).On("hpclog").Where(isNotOfUse).Messages(), []string{"start", "end"})
	}
	if files := logFiles(j); len(files) != 1 || len(j.JournalPaths()) > 0 {
		t.Errorf("the files are %q, and the journals %q", files, j.JournalPaths())
	}
}

func TestGoProgramThatCannotShareSaysSo(t *testing.T) {
	j := NewJob(t, toNodeFile...)
	asRank(j, "a", 3).Run(GoProgram(t), "direct", "10").Says(`%n: this process writes a file of its own, \S+\.r3\.log`)
	asRank(j, "a", 4).With(NoStandby).Run(GoProgram(t), "count", "10").Exits(0).Says(`a file of its own, \S+\.r4\.log`)
	j.Counts(j.ReadLog("logs").OfRank(3), "record", 10)
	j.Counts(j.ReadLog("logs").OfRank(4), "record", 10)
}

func TestGoProgramLogsThroughTheAgentAcrossStartAndClose(t *testing.T) {
	j := asRank(NewJob(t, append(toNodeFile, "GOMAXPROCS=4")...), "a", 0)
	j.Run(GoProgram(t, "-race"), "restarts", "3000").Exits(0)
	for thread := range 4 {
		j.Counts(j.ReadLog("logs"), fmt.Sprint("thread", thread), 3000)
	}
}

func TestLaunchesShareNoAgentAndNoFile(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"with_ids":        `for rank in 0 1; do PMIX_NAMESPACE=$$ PMIX_RANK=$rank "$@" <&3 & done; wait`,
		"steps_of_a_job":  `for rank in 0 1; do SLURM_JOB_ID=7 SLURM_STEP_ID=$$ SLURM_PROCID=$rank hpclog run "$@" <&3 & done; wait`,
		"without_ids":     `for rank in 0 1; do PMI_RANK=$rank hpclog run sh -c '"$@"; :' sh "$@" <&3 & done; wait`,
		"no_launcher":     `hpclog run sh -c '"$@" <&3 & "$@"; wait' sh "$@"`,
		"in_batch_script": `SLURM_JOB_ID=7 SLURM_PROCID=0 hpclog run sh -c '"$@" <&3 & "$@"; wait' sh "$@"`,
	} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t, toNodeFile...)
			start := func(records string) *Process {
				return j.Start("sh", "-c", "exec 3<&0; "+script, "sh", Linked(t, "lives.c"), "two_halves", records)
			}
			first, second := start("100"), start("300")
			first.Paused(2)
			second.Paused(2)
			wantAgents(j, 2)
			j.Never(finish(first, second), ".")
			var counts []string
			for _, path := range logFiles(j) {
				counts = append(counts, fmt.Sprint(len(j.ReadLog("logs/"+filepath.Base(path)).On("test"))))
			}
			j.Equal("records in each file", slices.Sorted(slices.Values(counts)), []string{"200", "600"})
		})
	}
}

func TestLaunchesShareNoFlightRecord(t *testing.T) {
	j := NewJob(t, "HPCLOG_RECORD=all", "HPCLOG_OUTPUT=logs/run.%n.log")
	var ranks []*Process
	for i, launch := range []string{"a", "b"} {
		ranks = append(ranks, asRank(j, launch, 0).Start(Linked(t, "lives.c"), "two_halves", "10").Paused(1))
		j.Eventually("it has its file", func() bool { return len(logFiles(j)) > i })
	}
	for _, p := range slices.Backward(ranks) {
		j.RunBeside(Hpclog(), "dump", fmt.Sprint(p.Process.Pid)).Quiet()
		finish(p)
	}
	for _, path := range logFiles(j) {
		j.Once(j.Read("logs/"+filepath.Base(path)), `\] start\t`)
	}
	if len(logFiles(j)) != 4 {
		t.Errorf("the files are %q", logFiles(j))
	}
}

func TestRankKeepsItsOwnLimitsOnFiles(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=%r.log")
	limited := asRank(j, "a", 0).Start("sh", "-c", `ulimit -f 6000; exec "$0" two_halves 2`, Linked(t, "lives.c")).Paused(1)
	asRank(j, "a", 1).RunBeside(Linked(t, "lives.c"), "count", "100000").Quiet()
	finish(limited)
	j.Counts(j.ReadLog("1.log"), "record", 100000)
}

func TestWhySaysWhenRotationHasDeletedARank(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run.%n.log?max_size=100KB&max_files=2")
	survivor := asRank(j, "a", 0).Start(Linked(t, "lives.c"), "late_records", "9000").Paused(1)
	asRank(j, "a", 1).RunBeside(Linked(t, "lives.c"), "count_and_kill", "1")
	j.Eventually("its end is written", func() bool { return len(j.JournalPaths()) == 1 })
	j.Never(j.RunBeside(Hpclog(), "why", "logs").Exits(1).Stdout, "rotated")
	finish(survivor)
	j.Once(j.Run(Hpclog(), "why", "logs").Exits(3).Stdout, "rotated files were deleted")
	j.Once(j.Shell("cat logs/* | hpclog cat -").Stdout, `\] start\t`)
}

func TestUsersShareNoAgentAndNoFile(t *testing.T) {
	Need(t, "setpriv")
	NeedRoot(t)
	j := NewJob(t, toNodeFile...)
	for _, folder := range []string{BuildFolder, filepath.Dir(j.Dir), j.Dir, j.Journals} {
		j.Must(os.Chmod(folder, 0o777))
	}
	j.Shell(`cp "$1" app && mkdir -m 777 logs`, Linked(t, "lives.c")).Quiet()
	start := func(user, rank int) *Process {
		return asRank(j, "same", rank).Start("setpriv", fmt.Sprint("--reuid=", user), "sh", "-c", "umask 0; exec hpclog run ./app two_halves 100").Paused(1)
	}
	ranks := []*Process{start(0, 0), start(65534, 1)}
	wantAgents(j, 2)
	j.Never(finish(ranks...), ".")
	j.Never(finish(start(65534, 2)), ".") // not even once the first has ended, and has left a file that anyone may write
	for _, path := range logFiles(j) {
		var info unix.Stat_t
		j.Must(unix.Stat(path, &info))
		if log := j.ReadLog("logs/" + filepath.Base(path)); len(log.OfRank(0)) != map[uint32]int{0: len(log), 65534: 0}[info.Uid] || len(log) == 0 {
			t.Errorf("%s of user %d has %d records, %d of them rank 0's", path, info.Uid, len(log), len(log.OfRank(0)))
		}
	}
}

// Launchers take a rank for ended only when its streams are.
func TestAgentLetsGoOfTheStreamsOfARankThatHasEnded(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all")
	first := asRank(j, "a", 0).Command(Linked(t, "lives.c"), "two_halves", "10")
	read, write := pipe(j)
	first.Stdout, first.Stderr = write, write
	first.Start()
	j.Must(write.Close())
	wantAgents(j, 1)
	second := asRank(j, "a", 1).Start(Linked(t, "lives.c"), "two_halves", "20").Paused(1)
	finish(first)
	j.Must(read.SetReadDeadline(time.Now().Add(30 * time.Second)))
	out, err := io.ReadAll(read)
	j.Must(err)
	finish(second)
	j.Counts(j.Parse(string(out)), "record", 10)
	j.Counts(j.Parse(Contents(second.Out)), "record", 20)
}

func TestAgentRunsOnTheCoresOfItsRanks(t *testing.T) {
	Need(t, "taskset")
	j := NewJob(t, toNodeFile...)
	var ranks []*Process
	var ours, cores unix.CPUSet
	j.Must(unix.SchedGetaffinity(0, &ours))
	for core := 0; len(ranks) < min(2, runtime.NumCPU()); core++ {
		if !ours.IsSet(core) {
			continue
		}
		cores.Set(core)
		ranks = append(ranks, asRank(j, "a", core).Start("taskset", "-c", fmt.Sprint(core), Linked(t, "lives.c"), "two_halves", "10").Paused(1))
		wantAgents(j, 1)
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", j.Drains()[0]))
		for _, thread := range threads {
			if j.Must(unix.SchedGetaffinity(Number(thread.Name()), &ours)); ours != cores {
				t.Errorf("with %d ranks, a thread may run on %x, want %x", len(ranks), ours[0], cores[0])
			}
		}
		j.Must(unix.SchedGetaffinity(0, &ours))
	}
	finish(ranks...)
}

func TestRankInTroubleHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	cut := func(file string) func(*Job, *Process) {
		return func(j *Job, p *Process) {
			paths, _ := filepath.Glob(fmt.Sprintf("%s/hpclog-*-%d-*/%s", j.Journals, p.Process.Pid, file))
			j.Must(os.Truncate(paths[0], 0))
			j.Eventually("the agent says so", func() bool { return strings.Contains(Contents(p.Err), "is damaged") })
		}
	}
	for name, c := range map[string]struct {
		scenario, output string
		harm             func(*Job, *Process)
	}{
		"floods":         {"load", "/dev/null", nil},
		"stalled_stdout": {"load", "stdout,logs/run.%n.log?level=warn", nil},
		"ring_is_cut":    {"two_halves", "logs/run.%n.log", cut("ring.0")},
		"control_is_cut": {"two_halves", "logs/run.%n.log", cut("control")},
		"table_is_cut":   {"two_halves", "logs/run.%n.log", cut("table")},
	} {
		t.Run(name, func(t *testing.T) {
			// A wait for the troubled rank's output would outlast the test.
			j := NewJob(t, append(toNodeFile, "HPCLOG_ON_FULL=block=1h")...)
			j.Write("returned", strings.Repeat("\x00", 4096))
			troubled := asRank(j, "a", 0).With("HPCLOG_OUTPUT="+c.output).Command(Linked(t, "lives.c"), c.scenario, "10")
			read, write := pipe(j)
			if c.harm == nil {
				troubled.Stdout = write
				troubled.Start()
				j.Eventually("records flow", func() bool { return returned(j)[0] > 10000 })
			} else {
				troubled.Start().Paused(1)
			}
			agent := j.Drains()
			healthy := asRank(j, "a", 1).Start(Linked(t, "lives.c"), "two_halves", "200000").Paused(1)
			if c.harm != nil {
				c.harm(j, troubled)
			}
			j.Eventually("the first agent is the only one", func() bool { return slices.Equal(j.Drains(), agent) })
			j.Never(finish(healthy), ".")
			j.Counts(j.ReadLog("logs").OfRank(1), "record", 200000)
			j.Must(errors.Join(troubled.Process.Kill(), read.Close()))
			j.Never(troubled.Exited().Stderr, "goroutine")
			wantAgents(j, 0)
		})
	}
}

func TestDeathIsReportedThoughTheFlightRecorderIsDamaged(t *testing.T) {
	j := NewJob(t)
	p := j.Start(Hpclog(), "run", "--record", "all", Linked(t, "lives.c"), "two_halves", "10").Paused(1)
	j.Must(os.Truncate(j.JournalPaths()[0]+"/flight", 0))
	j.Must(p.Process.Kill())
	j.Eventually("the program has ended", func() bool { return len(j.JournalPaths()) == 0 }) // Wait would let it go on
	p.Wait().Says("is damaged", "killed by SIGKILL")
}

func TestRanksThatTheAgentCannotTakeShareAnother(t *testing.T) {
	j := NewJob(t, toNodeFile...)
	var ranks []*Process
	for rank := range 4 {
		ranks = append(ranks, asRank(j, "a", rank).Start("sh", "-c", `ulimit -n 100; exec "$0" two_halves 100`, Linked(t, "lives.c")).Paused(1))
	}
	wantAgents(j, 2)
	j.Never(finish(ranks...), ".")
	for rank := range ranks {
		j.Counts(j.ReadLog("logs").OfRank(rank), "record", 100)
	}
}

func isNotOfUse(r sinks.Record) bool { return r.Kind != "setup" && r.Kind != "use" }

func TestWaiterReplacesAKilledAgentAtOnce(t *testing.T) {
	j := NewJob(t, toNodeFile...)
	p := j.Start(Hpclog(), "run", Linked(t, "lives.c"), "two_halves", "100").Paused(1)
	killed := j.SignalDrain(syscall.SIGKILL)
	j.Eventually("there is another", func() bool { return len(j.Drains()) == 1 && !slices.Contains(j.Drains(), killed) })
	j.Never(finish(p), ".")
	j.Equal("own records", j.ReadLog("logs").On("hpclog").Where(isNotOfUse).Messages(), []string{"start", "end"})
}

var rankLine = regexp.MustCompile(`^\[test\]\[\S{27}\]\[r(\d) t\d+\]\[info\] \[ \S+ \] (\d+) end\n$`)

func TestKillingRanksAndAgentsLosesNothing(t *testing.T) {
	const ranks = 8
	j := NewJob(t, append(toNodeFile, "HPCLOG_BUFFER=16KiB")...)
	// Each rank keeps its pid there, and how many of its calls have returned.
	shared := func(rank, word int) int {
		return int(binary.LittleEndian.Uint64([]byte(j.Read("returned"))[64*rank+8*word:]))
	}
	recovered := 0
	for seed := range uint64(Scaled(15, 200)) {
		random := rand.New(rand.NewPCG(seed, 14))
		j.Must(os.RemoveAll(j.Path("logs")))
		j.Write("returned", strings.Repeat("\x00", 4096))
		var started []*Process
		output := []string{"HPCLOG_OUTPUT=logs/run.%n.log", "HPCLOG_OUTPUT=logs/run.%n.hlog?compress=true"}[seed%2]
		for rank := range ranks {
			wrapper := [][]string{nil, {Hpclog(), "run"}}[random.IntN(2)*int(seed%3)/2]
			started = append(started, asRank(j.With(output), fmt.Sprint(seed), rank).Start(append(wrapper, Linked(t, "lives.c"), "load_of_rank", fmt.Sprint(rank))...))
		}
		for rank := range ranks {
			j.Eventually("a call has returned", func() bool { return shared(rank, 0) > 0 })
		}
		for _, rank := range random.Perm(ranks) {
			time.Sleep(time.Duration(random.Int64N(int64(time.Millisecond) << random.IntN(8))))
			victims := []int{[]int{started[rank].Process.Pid, shared(rank, 1)}[random.IntN(2)]}
			switch random.IntN(6) {
			case 0: // the agent, while all log on
				for _, pid := range j.Drains() {
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
				time.Sleep(time.Duration(random.Int64N(int64(150 * time.Millisecond))))
			case 1:
				victims = append(victims, j.Drains()...)
			}
			for _, pid := range victims {
				_ = syscall.Kill(pid, syscall.SIGKILL) // a drain may have ended by itself
			}
		}
		for _, p := range started {
			p.Exited().DiesOf(syscall.SIGKILL)
		}
		j.Eventually("all is written", func() bool {
			if len(j.Drains()) == 0 && len(j.JournalPaths()) > 0 { // the last agent died with the last ranks
				j.RunBeside(Hpclog(), "recover").Exits(0)
				recovered++
			}
			return len(j.JournalPaths()) == 0
		})

		var next [ranks]int
		printed := j.Cat("logs", "--channel", "test").Exits(0)
		if seed%2 == 0 { // a block that a kill has cut stays in the file, and is counted
			printed.Quiet()
		}
		for line := range strings.Lines(printed.Stdout) {
			parts := rankLine.FindStringSubmatch(line)
			if parts == nil {
				t.Fatalf("seed %d: torn line %q", seed, line)
			}
			if rank, i := Number(parts[1]), Number(parts[2]); i == next[rank] {
				next[rank]++
			} else if i > next[rank] {
				t.Fatalf("seed %d, rank %d: record %d stands where %d belongs", seed, rank, i, next[rank])
			}
		}
		for rank := range ranks {
			if next[rank] < shared(rank, 0) {
				t.Fatalf("seed %d, rank %d: %d calls returned, and %d are in the log", seed, rank, shared(rank, 0), next[rank])
			}
		}
		if files := logFiles(j); len(files) != 1 {
			t.Errorf("seed %d: the files are %q", seed, files)
		}
	}
	t.Logf("hpclog recover was needed %d times", recovered)
}
