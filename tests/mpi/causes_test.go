//go:build linux

package mpi

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// cause is a failure and what the verdict must say of it. In a pattern, {text} stands for the file and line that has text in a comment.
type cause struct {
	scenario, kind, ranks string
	hangs                 bool
	says                  []string
}

var placeholder = regexp.MustCompile(`\{([a-z][^}]*)\}`)

func (c cause) patterns(t *testing.T, source string) (patterns []string) {
	comment := map[string]string{"c": "/* %s */", "cpp": "// %s\n", "go": "// %s\n", "F90": "! %s\n", "py": "# %s\n"}[source[strings.LastIndexByte(source, '.')+1:]]
	for _, pattern := range c.says {
		patterns = append(patterns, placeholder.ReplaceAllStringFunc(pattern, func(name string) string {
			line := LineOf(t, Data(source), fmt.Sprintf(comment, name[1:len(name)-1]))
			return fmt.Sprintf(`%s:%d\b`, regexp.QuoteMeta(source[strings.LastIndexByte(source, '/')+1:]), line)
		}))
	}
	return patterns
}

// judgeCopy does not reach the job, and so shows only what that has logged by itself.
func judgeCopy(j *Job) string {
	j.Must(os.RemoveAll(j.Path("copy")))
	_ = os.CopyFS(j.Path("copy"), os.DirFS(j.Path("hpclog-logs")))
	return j.RunBeside(Hpclog(), "why", "copy").Stdout
}

func awaitVerdict(j *Job, patterns ...string) {
	j.Helper()
	for began := time.Now(); ; time.Sleep(300 * time.Millisecond) {
		text := judgeCopy(j)
		if !slices.ContainsFunc(patterns, func(pattern string) bool { return !regexp.MustCompile(pattern).MatchString(text) }) {
			return
		}
		if time.Since(began) > HangsAfter/2 {
			j.Fatalf("the verdict never said %q:\n%s", patterns, text)
		}
	}
}

// cancel does not wait long for the launcher once its ranks are gone: if one was
// in MPI_Finalize, Open MPI 4.1's mpirun hangs now and then, with or without hpclog.
func cancel(j *Job, p *Process) Result {
	j.Must(p.Process.Signal(syscall.SIGTERM))
	j.Eventually("the ranks are gone", func() bool { return len(j.JournalPaths()) == 0 })
	defer time.AfterFunc(5*time.Second, func() { _ = p.Process.Kill() }).Stop()
	return p.Wait()
}

func mustSay(j *Job, patterns ...string) string {
	j.Helper()
	text := j.RunBeside(Hpclog(), "why").Stdout
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			j.Errorf("%q is not in:\n%s", pattern, text)
		}
	}
	return text
}

func (c cause) check(j *Job, m MPI, source string, program ...string) {
	j.Helper()
	j = j.With("HWLOC_COMPONENTS=-opencl")
	patterns := c.patterns(j.T, source)
	p := m.Launch(j, "4", slices.Concat([]string{Hpclog(), "run", "--hang", "1s", "--"}, program, strings.Fields(c.scenario))...)
	if c.hangs {
		awaitVerdict(j, patterns...)
		cancel(j, p)
	} else {
		p.Wait()
	}
	text := mustSay(j, patterns...)
	if found := why(j); len(found) == 0 || found[0].Kind != c.kind || found[0].Ranks != c.ranks {
		j.Errorf("want first %s of ranks %s:\n%s", c.kind, c.ranks, text)
	}
}

func eachCause(t *testing.T, all []MPI, source string, build func(j *Job, m MPI) []string, causes ...cause) {
	t.Parallel()
	for i, c := range causes {
		t.Run(c.scenario, func(t *testing.T) {
			EachOf(t, inTurn(all, i), func(j *Job, m MPI) { c.check(j, m, source, build(j, m)...) })
		})
	}
}

// inTurn returns the MPIs for the case at a place in a table: all of them, or with -short each in its turn.
func inTurn(all []MPI, place int) []MPI {
	if testing.Short() {
		return all[place%len(all):][:1]
	}
	return all
}

func causesInC(j *Job, m MPI) []string { return []string{m.Compile(j, Data("mpi_causes.c"))} }

func TestWhySaysWhyInC(t *testing.T) {
	const neverSent = `1\. Deadlock: rank 2 never sent the message with tag 31 that rank 3 waits for in MPI_Waitall at \S+ for its MPI_Irecv at {the open request}`
	const wrongTag = `1\. Rank 1 sent tag 40 to rank 2, in MPI_Send at {the tag that is sent}; rank 2 waits for tag 41 from it, in MPI_Recv at {the tag that is awaited}`
	const tooLong = `rank 1 sent 50 MPI_INT \(200 bytes\) at {the long send}, and the receive has room for 5 MPI_INT \(20 bytes\)`
	eachCause(t, MPIs, "mpi_causes.c", causesInC,
		cause{"exits", "exit", "2", false, []string{`called exit at {the exit}`, `scenario_exits at {who exits}`, `\| giving up: no grid.nc`}},
		cause{"aborts", "abort", "2", false, []string{`MPI_Abort at {the abort} with code 4`, `scenario_aborts at {who aborts}`, `\| giving up: the mass is negative`}},
		cause{"asserts", "crash", "2", false, []string{`crashed at {the assertion}.* it printed: .*the mesh is closed`}},
		cause{"spins", "absence", "2", true, []string{`it is running, in scenario_spins at {the loop}`, `first:\n  r2  running\n.*{the loop}(\n      .*)*\n  r0-1,3  in MPI_Allreduce\n.*{the sum}`}},
		cause{"reads", "absence", "2", true, []string{`it is blocked in read of a pipe, in read_input at {the read}`, `scenario_reads at {who reads}`}},
		cause{"locks", "absence", "2", true, []string{`it is blocked in futex \(\w*mutex_lock\), for a lock that it holds itself, in scenario_locks at {the lock}`}},
		cause{"starts_late", "absence", "2", true, []string{`1\. Rank 2 never reached MPI_Init_thread.*{before MPI}`}},
		cause{"spins_beside_a_listener", "absence", "2", true, []string{`1\. Rank 2 never reached MPI_Allreduce.*{the main thread's loop}`, `Note: a thread of ranks 0-3 .* may be a listener`}},
		cause{"wrong_tag 1", "mismatch", "1-2", true, []string{wrongTag}},
		cause{"wrong_tag 200000", "mismatch", "1-2", true, []string{wrongTag}},
		cause{"skips_a_send 0", "deadlock", "2-3", true, []string{neverSent}},
		cause{"too_long 0", "error", "2", false, []string{tooLong, `MPI_Recv of 5 MPI_INT .* at {the short receive}`, `(?i)\n +.*message truncated`}},
		cause{"too_long 1", "error", "2", false, []string{tooLong, `MPI_Irecv of 5 MPI_INT .* at {the short request}`}},
		cause{"finalizes_early 0", "absence", "2", true, []string{`1\. Rank 2 called MPI_Finalize at {the early end}`, `the communicator of MPI_Comm_dup at {the copy}`}},
		cause{"finalizes_early 1", "absence", "2", true, []string{`1\. Rank 2 called MPI_Finalize`, `the communicator "ocean"`}},
		cause{"skips_a_write", "absence", "2", true, []string{`collective 1 on the file "restart.bin"`}},
		cause{"grows", "kill", "2", false, []string{`r2 +memory: up to 2\d\d MiB, growing by`, `r0-1,3 +memory, in the median: up to \d\d MiB`, `the limit is \d`}},
	)
}

// Each rank's recorder then starts at another step, and in the middle of one.
func TestOpenRequestIsFoundInAFullFlightRecorder(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		c := cause{"skips_a_send 100", "deadlock", "2-3", true, []string{`rank 2 never sent the message with tag 31 that rank 3 .* {the open request}`}}
		c.check(j.With("HPCLOG_RECORD_SIZE=16KiB"), m, "mpi_causes.c", causesInC(j, m)...)
		j.Times(4, j.Cat("hpclog-logs").Stdout, "overwritten=true")
	})
}

func TestWhySaysWhyUnderAScript(t *testing.T) {
	script := func(j *Job, m MPI) []string {
		return append([]string{"sh", "-c", `"$@"; true`, "sh"}, causesInC(j, m)...)
	}
	eachCause(t, MPIs, "mpi_causes.c", script,
		cause{"exits", "exit", "2", false, []string{`called exit at {the exit}`, `\| giving up: no grid.nc`}},
		cause{"spins", "absence", "2", true, []string{`it is running, in scenario_spins at {the loop}`}},
	)
}

func TestWhySaysWhyInCxx(t *testing.T) {
	eachCause(t, MPIs, "mpi_causes.cpp", func(j *Job, m MPI) []string { return []string{m.Compile(j, Data("mpi_causes.cpp"))} },
		cause{"throws", "crash", "2", false, []string{`1\. .* printed: terminate .*runtime_error.: cell 12 is inverted\n +refine at {the throw}`}})
}

func TestWhySaysWhyInFortran(t *testing.T) {
	build := func(j *Job, m MPI) []string {
		return []string{Product(j.T, "causes", "mpif90."+m.Name, "-g", "-O1", "-fcheck=bounds", "-o", "OUT", Data("mpi_causes.F90"))}
	}
	eachCause(t, MPIs, "mpi_causes.F90", build,
		cause{"stops", "exit", "2", false, []string{`exit at {the stop}.* printed: ERROR STOP the solver diverged`}},
		cause{"overruns", "exit", "2", false, []string{`exit at {the index}.* printed: .*Index '4' .* 'levels' above upper bound of 3`, `bound of 3\n2\. `}},
		cause{"spins", "absence", "2", true, []string{`it is running, in MAIN__ at {the loop}`}},
	)
}

func TestWhySaysWhyInGo(t *testing.T) {
	build := func(j *Job, m MPI) []string {
		return []string{Product(j.T, "gompi", "env", "CC=mpicc."+m.Name, "go", "build", "-trimpath", "-tags", "mpi", "-o", "OUT", "./tests/testdata/gompi")}
	}
	eachCause(t, MPIs, "gompi/main.go", build,
		cause{"aborts", "abort", "2", false, []string{`MPI_Abort at {the abort}`}},
		cause{"waits", "absence", "2", true, []string{`MPI_Barrier at {the last barrier}.* waiting in Go, in main.main at {the channel}`, `since MPI_Barrier at {the first barrier}`}},
	)
}

func TestWhySaysWhyInPython(t *testing.T) {
	eachCause(t, NewestMPIs[:2], "mpi_causes.py", func(_ *Job, m MPI) []string { return []string{m.Home + "/bin/python", Data("mpi_causes.py")} },
		cause{"sleeps", "absence", "2", true, []string{`MPI_Barrier at {the barrier}.* in sleeps at {the sleep}`, `<module> at {the call}`}},
		cause{"raises", "mismatch", "2", true, []string{`1\. Rank 2 called MPI_Finalize.* printed: mpi_causes.py: line \d+, in raises: ValueError: the learning rate is negative`}},
		cause{"aborts", "abort", "2", false, []string{`MPI_Abort at {the abort} with code 6`}},
		cause{"wrong_tag", "mismatch", "1-2", true, []string{`Rank 1 sent tag 40 .* rank 2 waits for tag 41 .* at {the receive}`}},
	)
}

func TestTracedJobThatEndsWellShowsWhatWasWrong(t *testing.T) {
	traced := func(j *Job, m MPI) []string {
		j.Env = append(j.Env, "HPCLOG_TRACE=mpi")
		return causesInC(j, m)
	}
	eachCause(t, MPIs, "mpi_causes.c", traced,
		cause{"wrong_type 0", "mismatch", "1-2", false, []string{`Rank 1 sent MPI_INT at {the ints}, and rank 2 received it as MPI_DOUBLE at {the doubles}`}},
		cause{"wrong_type 1", "mismatch", "2", false, []string{`Rank 2 called MPI_Bcast with 2 MPI_FLOAT \(8 bytes\) at {the odd type}, where others called MPI_Bcast with 2 MPI_INT`}},
		cause{"leaves_undone", "unreceived", "2", false, []string{`never received: MPI_Send at {the unwanted message}, first to rank 0 with tag 50`,
			`2\. Rank 2 never completed a request of MPI_Isend at {the forgotten request}\n(\n.*)*$`}},
	)
}

func launchCauses(j *Job, m MPI, limit string, scenario ...string) *Process {
	return m.Launch(j.With("HWLOC_COMPONENTS=-opencl"), "4", slices.Concat([]string{Hpclog(), "run", "--hang", limit, "--"}, causesInC(j, m), scenario)...)
}

func TestJobThatRunsOutOfTimeIsNotHung(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		p := launchCauses(j, m, "5m", "checkpoints")
		j.Eventually("rank 0 writes a checkpoint", func() bool { _, err := os.Stat(j.Path("checkpoint")); return err == nil })
		time.Sleep(1500 * time.Millisecond)
		j.Once(j.RunBeside(Hpclog(), "why").Quiet().Stdout, "No fault found", `Note: ranks 1-3 were in MPI_Allreduce`, `Note: rank 0 was waited for.* in scenario_checkpoints at`)
		cancel(j, p)
		j.Never(mustSay(j, "The job was stopped. No rank is blamed", `1\. Ranks 0-3 were ended from outside, by SIGTERM from`), "never reached", "OOM")
	})
}

func TestDeadlockOutlivesItsLauncher(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		p := m.Launch(j, "4", Hpclog(), "run", "--hang", "1s", "--", m.Compile(j, Data("mpi_bugs.c")), "cycle")
		awaitVerdict(j, `Deadlock`)
		j.Must(p.Process.Kill())
		p.Wait()
		j.Never(mustSay(j, `1\. Deadlock: ranks 1-3`, `2\. The launcher .* died`), `\n3\. `)
	})
}

func TestSlowRankGetsANoteAndAnEvenJobNone(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		launchCauses(j, m, "5m", "steps", "2").Wait().Quiet()
		j.Once(j.Run(Hpclog(), "why").Quiet().Stdout, "No fault found", `Note: the others kept waiting for rank 2, which cost them [\d.]+m?s each`)
		launchCauses(j, m, "5m", "steps", "-1").Wait().Quiet()
		j.Never(j.Run(Hpclog(), "why").Quiet().Stdout, "kept waiting")
	})
}

func TestMasterWithWorkersAndListenersIsHealthy(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		p := launchCauses(j.With("HPCLOG_TRACE=mpi"), m, "1s", "farm")
		awaitVerdict(j, `Note: rank 3 was in MPI_Recv`, `Note: a thread of ranks 0-3 .* may be a listener`)
		j.Once(j.RunBeside(Hpclog(), "why").Quiet().Stdout, "No fault found")
		j.Write("stop", "")
		p.Wait().Exits(0)
		j.FindsNothing()
	})
}

func TestWaitForSeveralRequestsIsNoDeadlockWhileOneMayStillEnd(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		for _, all := range []string{"0", "1"} {
			_ = os.Remove(j.Path("stop"))
			p := launchCauses(j, m, "5m", "waits_for_a_slow_rank", all)
			j.Eventually("the ranks wait", func() bool {
				time.Sleep(300 * time.Millisecond)
				text := j.RunBeside(Hpclog(), "why").Stdout
				j.Never(text, "Deadlock")
				return strings.Contains(text, "rank 0 was in MPI_Wait") && strings.Contains(text, "rank 1 was in MPI_Recv")
			})
			j.Write("stop", "")
			p.Wait().Quiet()
		}
	})
}

func TestCallbackInFinalizeMayTidyUp(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		launchCauses(j.With("HPCLOG_TRACE=mpi"), m, "5m", "tidies_up_in_finalize").Wait().Quiet()
		j.FindsNothing()
	})
}

func TestLauncherOfTheOtherMPIIsNamed(t *testing.T) {
	EachOf(t, MPIs[1:], func(j *Job, m MPI) {
		m.Run(j.With(MPIs[0].Env...), slices.Concat([]string{Hpclog(), "run", "--hang", "5m", "--"}, causesInC(j, MPIs[0]), []string{"steps", "-1"})...).Exits(0)
		mustSay(j, "every process was rank 0 of 1", "launcher is from another MPI")
	})
}

func TestLiveJobIsAskedAndAHangIsToldOnceANode(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		j.Run(Hpclog(), "why").Exits(2).Says("hpclog run --hang 5m")
		p := m.Launch(j, "4", Hpclog(), "run", "--hang", "1h", "--", m.Compile(j, Data("mpi_bugs.c")), "cycle")
		j.Eventually("the live job has a verdict", func() bool { time.Sleep(300 * time.Millisecond); return len(why(j)) > 0 })
		mustSay(j, `1\. Deadlock: ranks 1-3`, `r1-3  in MPI_Recv\n +scenario_cycle at`)
		j.Once(j.RunBeside(Hpclog(), "stacks").Quiet().Stdout, `^  r0  in MPI_Barrier\n`, `  r1-3  in MPI_Recv\n +scenario_cycle at mpi_bugs.c:`)
		cancel(j, p)

		p = m.Launch(j.With("HPCLOG_OUTPUT=hpclog-logs/other.%n.log"), "4", Hpclog(), "run", "--hang", "4s", "--", m.Compile(j, Data("mpi_bugs.c")), "cycle")
		awaitVerdict(j, `Run 2 of 2`, `Deadlock`, `r0 +in MPI_Barrier`)
		j.Once(cancel(j, p).Stderr, "hang=true")
	})
}

func TestCallSiteWithoutDebugInformationHasItsFunction(t *testing.T) {
	EachOf(t, MPIs[:1], func(j *Job, m MPI) {
		m.Run(j, Hpclog(), "run", "--hang", "1m", "--", m.Compile(j, Data("mpi_bugs.c"), "-g0"), "abort")
		mustSay(j, `MPI_Abort at scenario_abort in mpi_bugs\+0x`)
	})
}

func TestLAMMPSGetsItsOwnMessage(t *testing.T) {
	EachOf(t, MPIs[:1], func(j *Job, m MPI) {
		j.Melt(Hpclog(), "run", "--hang", "5m", "--trace", "mpi", "--")
		j.FindsNothing()
		j.Write("typo.in", "units lj\npair_stile lj/cut 2.5\n")
		j.Write("data.in", "units lj\nread_data absent.data\n")
		for input, want := range map[string]string{
			"typo.in": "ERROR: Unknown command: pair_stile", "data.in": "ERROR: Cannot open file absent.data", "absent.in": "Cannot open input script absent.in",
		} {
			m.Run(j, Hpclog(), "run", "--hang", "5m", "--", "lmp", "-in", input)
			mustSay(j, `1\. .* printed: .*`+want)
		}
	})
}
