//go:build linux

package mpi

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

const bugs, causes, verdicts = "mpi_bugs.c", "mpi_causes.c", "mpi_verdicts.c"

var well = label{Outcomes: "succeeded"}

func (r trial) program(source, scenario string) []string {
	var flags []string
	if source == verdicts {
		flags = Shared()
	}
	return append([]string{r.m.Compile(r.Job, Data(source), flags...)}, strings.Fields(scenario)...)
}

func (r trial) launch(flags, source, scenario string) *Process {
	return r.m.Launch(r.Job, "4", slices.Concat([]string{Hpclog(), "run"}, strings.Fields(flags), []string{"--"}, r.program(source, scenario))...)
}

func (r trial) awaitFile(name string) {
	r.Eventually(name+" is there", func() bool { _, err := os.Stat(r.Path(name)); return err == nil })
}

func (r trial) logPath() string {
	host, _ := os.Hostname()
	return "hpclog-logs/run." + host + ".log"
}

// awaitEndOrHang cancels a job once most ranks have long been in one state.
func (r trial) awaitEndOrHang(p *Process) {
	var hung bool
	r.Eventually("the job hangs or ends", func() bool {
		time.Sleep(100 * time.Millisecond)
		log := r.Peek(r.logPath())
		hung = strings.Count(log, "hang=true") >= 3
		return hung || strings.Count(log, "_kind=end") >= 4
	})
	if hung {
		time.Sleep(1500 * time.Millisecond)
		cancel(r.Job, p)
	} else {
		p.Wait()
	}
}

// plainRuns are those that end or hang with nothing done to them.
func plainRuns() (runs []corpusRun) {
	const usual, traced, patient = "--hang 2s", "--hang 2s --trace mpi", "--record all --hang 5m"
	for _, c := range []struct{ flags, source, scenario, outcomes, blamed, line string }{
		{usual, bugs, "cycle", "hung", "1-3", "the cycle"},
		{usual, bugs, "polling_cycle", "hung", "2-3", "the poll"},
		{usual, bugs, "kind", "hung failed", "2", "the odd call"},
		{usual, bugs, "spin", "hung", "2", "the last barrier"},
		{patient, bugs, "segfault", "failed", "2", "the fault"},
		{patient, bugs, "kill", "failed", "2", "the first barrier"},
		{patient, bugs, "leave", "failed", "2", "the first barrier"},
		{patient, bugs, "abort", "failed", "2", "the abort"},
		{patient, bugs, "error", "failed", "2", "the bad rank"},
		{traced, bugs, "op", "failed", "2", "the odd operation"},
		{traced, bugs, "root", "failed hung", "2", "the odd root"},
		{traced, bugs, "count", "failed hung", "2", "the odd count"},
		{patient, causes, "exits", "failed", "2", "the exit"},
		{patient, causes, "asserts", "failed", "2", "the assertion"},
		{patient, causes, "too_long 0", "failed", "2", "the short receive"},
		{usual, causes, "reads", "hung", "2", "the sum"},
		{usual, causes, "starts_late", "hung", "2", ""},
		{usual, causes, "wrong_tag 1", "hung", "1-2", "the tag that is awaited"},
		{usual, causes, "skips_a_send 0", "hung", "2", "the open request"},
		{usual, causes, "finalizes_early 0", "hung", "2", "the early end"},
		{traced, causes, "wrong_type 0", "failed", "1-2", "the doubles"},
		{traced, causes, "leaves_undone", "failed", "2", "the unwanted message"},
		{patient, verdicts, "child_sets_rank 0", "failed", "2", "the parent's fault"},
		{patient, verdicts, "child_sets_rank 2", "failed", "2", "the parent's fault"},
		{patient, verdicts, "outlives_fatal 1", "failed", "2", "the later fault"},
		{patient, verdicts, "crashes_after_fatal", "failed", "2", "the real end"},
		{usual, verdicts, "half_answered", "hung", "2", "the exchange"},
		{usual, verdicts, "one_does_not_report", "hung", "", ""}, // no log shows whose messages have arrived
		{usual, verdicts, "keeps_lock", "hung", "", ""},          // nor who holds a lock
		{traced, verdicts, "retries_collective", "succeeded", "", ""},
		{patient, verdicts, "outlives_fatal 0", "succeeded", "", ""},
		{patient, bugs, "steps 100", "succeeded", "", ""},
		{traced, bugs, "steps 30", "succeeded", "", ""},
		{traced + " --ranks 0", bugs, "steps 20", "succeeded", "", ""},
		{traced, bugs, "threads", "succeeded", "", ""},
		{traced, bugs, "tour", "succeeded", "", ""},
		{patient, bugs, "returned_error", "succeeded", "", ""},
		{patient, bugs, "threads 0", "succeeded", "", ""},
		{patient, bugs, "tour 0", "succeeded", "", ""},
		{patient, causes, "steps 2", "succeeded", "", ""},
		{traced, causes, "steps -1", "succeeded", "", ""},
		{traced, causes, "tidies_up_in_finalize", "succeeded", "", ""},
	} {
		runs = append(runs, corpusRun{c.scenario, c.source == verdicts && c.outcomes != "hung", func(r trial) {
			p := r.launch(c.flags, c.source, c.scenario)
			if strings.Contains(c.outcomes, "hung") {
				r.awaitEndOrHang(p)
			} else {
				p.Wait()
			}
			r.score(r.at(label{Outcomes: c.outcomes, Blamed: c.blamed}, c.source, c.line))
		}})
	}
	return runs
}

// afterAGoodJob starts a job in a folder whose log has one that went well.
func (r trial) afterAGoodJob(scenario string) *Process {
	r.launch("--hang 5m", bugs, "steps 1").Wait().Exits(0)
	p := r.launch("--hang 5m", verdicts, scenario)
	r.awaitFile("ready")
	return p
}

// killAll ends the job's processes as a batch system does, with their agent and with no time to write anything.
func (r trial) killAll(p *Process) {
	pids := append(r.Drains(), p.Process.Pid)
	for _, match := range regexp.MustCompile(` (?:pid|wrapper)=(\d+)`).FindAllStringSubmatch(r.Read(r.logPath()), -1) {
		if environ, _ := os.ReadFile("/proc/" + match[1] + "/environ"); strings.Contains(string(environ), r.Journals) {
			pids = append(pids, Number(match[1]))
		}
	}
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range pids {
			_ = syscall.Kill(pid, signal)
		}
	}
	p.Exited()
	r.Eventually("the processes are gone", func() bool {
		return !strings.Contains(r.RunBeside(Hpclog(), "ps").Stdout, "drained") && len(r.Drains()) == 0
	})
}

// signalRanks signals the hpclog run of each rank, as a batch system does.
func (r trial) signalRanks(scenario string, signal syscall.Signal) {
	for _, match := range regexp.MustCompile(scenario+`.* wrapper=(\d+)`).FindAllStringSubmatch(r.Read(r.logPath()), -1) {
		r.Must(syscall.Kill(Number(match[1]), signal))
	}
}

func (r trial) wantLimit(v verdict, pattern string) {
	r.Helper()
	r.Once(strings.Join(v.Limits, "\n"), pattern)
}

// launchAndSuspend returns once one rank is suspended, and the others wait for it.
func (r trial) launchAndSuspend() *Process {
	p := r.launch("--hang 1s", verdicts, "suspends")
	r.awaitFile("stopped")
	r.Eventually("the others wait", func() bool { return strings.Count(r.Peek(r.logPath()), "hang=true") >= 4 })
	return p
}

// runningThenWell scores a healthy job while it runs, and again after its end.
func runningThenWell(flags, scenario string) corpusRun {
	return corpusRun{scenario, false, func(r trial) {
		p := r.launch(flags, verdicts, scenario)
		r.awaitFile("ready")
		r.score(label{Outcomes: "running"})
		r.Write("stop", "")
		p.Wait().Exits(0)
		r.score(well)
	}}
}

var mpiRuns = []corpusRun{
	{"suspended_rank", true, func(r trial) {
		p := r.launchAndSuspend()
		r.score(label{Outcomes: "running", Awaited: "0-1"})
		r.Must(syscall.Kill(Number(r.Read("stopped")), syscall.SIGCONT))
		p.Wait().Exits(0)
		r.score(label{Outcomes: "succeeded", Awaited: "0-1"})
	}},
	{"slow_rank", false, func(r trial) {
		r.launch("--hang 500ms", bugs, "slow").Wait().Exits(0)
		r.score(label{Outcomes: "succeeded", Awaited: "0"})
	}},
	runningThenWell("--hang 5m", "steady"),
	{"script", false, func(r trial) {
		r.m.Run(r.Job, slices.Concat([]string{Hpclog(), "run", "--hang", "5m", "sh", "-c", `which nope; "$@"`, "sh"}, r.program(bugs, "steps 3"))...).Exits(0)
		r.score(well)
	}},
	{"script_hides_the_status", true, func(r trial) {
		r.m.Run(r.Job, slices.Concat([]string{Hpclog(), "run", "--hang", "5m", "sh", "-c", `"$@" | cat`, "sh"}, r.program(verdicts, "fails_after_finalize"))...).Exits(0)
		r.score(label{Outcomes: "failed", Blamed: "2"})
	}},
	runningThenWell("--hang 1s", "polls_between_work"),
	{"cancelled_while_a_rank_is_suspended", false, func(r trial) {
		p := r.launchAndSuspend()
		r.signalRanks("suspends", syscall.SIGTERM)
		_ = syscall.Kill(Number(r.Read("stopped")), syscall.SIGCONT) // its launcher may have ended it already
		cancel(r.Job, p)
		r.score(label{Outcomes: "stopped", Awaited: "0-1"})
	}},
	{"warning_signal_without_a_handler", false, func(r trial) {
		p := r.launch("--hang 5m", verdicts, "steady")
		r.awaitFile("ready")
		r.signalRanks("steady", syscall.SIGUSR2)
		p.Wait()
		r.score(label{Outcomes: "stopped"})
	}},
	{"interrupted_twice", false, func(r trial) {
		p := r.launch("--hang 5m", verdicts, "steady")
		r.awaitFile("ready")
		for range 2 {
			_ = p.Process.Signal(syscall.SIGINT)
			time.Sleep(200 * time.Millisecond)
		}
		p.Wait()
		r.score(label{Outcomes: "stopped"})
	}},
	{"aborts_long_after_term", false, func(r trial) {
		p := r.launch("--hang 5m", verdicts, "aborts_long_after_term")
		r.awaitFile("ready")
		r.signalRanks("aborts_long_after_term", syscall.SIGTERM)
		time.Sleep(2500 * time.Millisecond)
		r.Write("stop", "")
		p.Wait()
		// A handler that saves the state may end in the same way, so the abort is shown and not blamed.
		if v := r.score(label{Outcomes: "failed", Awaited: "2"}); v.Findings[0].Kind != "abort" {
			r.Errorf("%+v", v)
		}
	}},
	{"handled_error", true, func(r trial) {
		r.launch("--hang 5m", verdicts, "handles_error").Wait().Exits(0)
		if v := r.score(well); len(v.Findings) > 0 || !strings.Contains(strings.Join(v.Notes, ""), "and went on") || len(v.Limits) > 0 || len(r.ReadLog("hpclog-logs")) > 26 {
			r.Errorf("%+v, from %d records", v, len(r.ReadLog("hpclog-logs")))
		}
	}},
	{"cancelled", false, func(r trial) {
		cancel(r.Job, r.afterAGoodJob("steady"))
		r.score(label{Outcomes: "stopped"})
	}},
	{"handler_exits", true, func(r trial) {
		cancel(r.Job, r.afterAGoodJob("handles_term 7"))
		r.score(label{Outcomes: "stopped"})
		r.Once(r.Read(r.logPath()), `\[r0 .*got SIGTERM from process \d+\tsignal=SIGTERM sender_pid=\d+ sender_uid=\d+ sender=\S+ _kind=signal`)
	}},
	{"term_then_kill", false, func(r trial) {
		p := r.afterAGoodJob("ignores_term")
		r.signalRanks("ignores_term", syscall.SIGTERM)
		r.Eventually("the signals are logged", func() bool { return strings.Count(r.Peek(r.logPath()), "_kind=signal") == 4 })
		r.killAll(p)
		r.score(label{Outcomes: "stopped"})
	}},
	{"killed_whole", true, func(r trial) {
		r.killAll(r.afterAGoodJob("steady"))
		if v, status := (trial{r.With("HPCLOG_JOURNAL_DIR=" + r.Dir), r.m}).ask(); v.Outcome != "unknown" || status != 3 {
			r.Errorf("from another node: %+v, and status %d", v, status)
		}
		if v := r.score(label{Outcomes: "unknown"}); len(v.Findings) != 1 || len(r.JournalPaths()) > 0 {
			r.Errorf("the journals were not read: %+v", v)
		}
	}},
	{"launcher_killed", true, func(r trial) {
		p := r.afterAGoodJob("steady")
		r.Must(p.Process.Kill())
		p.Wait()
		if v := r.score(label{Outcomes: "stopped"}); len(v.Findings) != 1 || v.Findings[0].Kind != "launcher" {
			r.Errorf("%+v", v)
		}
	}},
	{"log_of_the_culprit_is_missing", false, func(r trial) {
		r.launch("--hang 5m --output hpclog-logs/run.%r.log", bugs, "segfault").Wait()
		lost, _ := filepath.Glob(r.Path("hpclog-logs/run.2.*"))
		for _, path := range lost {
			r.Must(os.Remove(path))
		}
		r.wantLimit(r.score(label{Outcomes: "unknown"}), "no log of rank 2")
	}},
	{"only_preloaded", false, func(r trial) {
		layer := "LD_PRELOAD=" + Built("lib", "libhpclog-mpi-"+r.m.Name+".so")
		r.m.Run(r.With("HPCLOG_RECORD=mpi", "HPCLOG_OUTPUT=hpclog-logs/run.%n.log"), append([]string{"env", layer}, r.program(bugs, "kill")...)...)
		// Only a launcher that waits before it ends the others shows which rank was the first.
		if v, _ := r.ask(); v.Blamed == "" {
			r.score(label{Outcomes: "unknown stopped"})
		} else {
			r.score(label{Outcomes: "failed", Blamed: "2"})
		}
	}},
	{"one_rank_traced", false, func(r trial) {
		p := r.launch("--trace mpi --ranks 1 --output hpclog-logs/run.%n.log", causes, "checkpoints")
		r.awaitFile("checkpoint")
		time.Sleep(2 * time.Second)
		cancel(r.Job, p)
		r.wantLimit(r.score(label{Outcomes: "stopped"}), "no MPI call of ranks 0,2-3")
	}},
}

func (r trial) wrapped(words ...string) {
	r.Run(append([]string{Hpclog(), "run", "--hang", "5m", "--"}, words...)...)
}

var serialRuns = []corpusRun{
	{"true", true, func(r trial) {
		r.wrapped("true")
		r.score(well)
	}},
	{"script_with_failing_helpers", true, func(r trial) {
		r.wrapped("sh", "-c", "grep -q x /dev/null; ls absent; yes | head -n 1; sleep 9 & kill $!")
		r.score(well)
	}},
	{"status_3", true, func(r trial) {
		r.wrapped("sh", "-c", "exit 3")
		r.score(label{Outcomes: "failed", Blamed: "0"})
	}},
	{"pipeline", true, func(r trial) {
		r.wrapped("sh", "-c", "seq 1000 | sort | tail -n 1")
		r.score(well)
	}},
	{"linked_without_a_status", true, func(r trial) {
		r.With("HPCLOG_OUTPUT=hpclog-logs/run.log", "HPCLOG_TRACE=all").Run(Linked(r.T, "lives.c"), "count", "3").Quiet()
		r.wantLimit(r.score(label{Outcomes: "unknown"}), "exit status of rank 0")
	}},
	{"full_disk", true, func(r trial) {
		const script = `mkdir hpclog-logs && mount -t tmpfs -o size=64k none hpclog-logs && hpclog run --hang 5m true &&
			log=$(ls hpclog-logs/*.log) && yes '' >>"$log"; hpclog run --hang 5m "$1" null; hpclog why --format json`
		r.Once(r.Isolated("", script, Compile(r.T, "cc", Data("crashes.c"))).Exits(3).Stdout, `"outcome":"unknown"`, "could not write its log")
	}},
	{"two_users", true, func(r trial) {
		NeedRoot(r.T)
		r.wrapped("true")
		for _, folder := range []string{BuildFolder, filepath.Dir(r.Dir), r.Dir, r.Journals, r.Path("hpclog-logs")} {
			r.Must(os.Chmod(folder, 0o777|os.ModeSticky))
		}
		other := []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", Hpclog()}
		r.Run(append(other, "run", "--hang", "5m", "false")...).Exits(1)
		r.score(well)
		r.Must(os.Chmod(r.Path(r.logPath()), 0o600))
		r.Once(r.Run(append(other, "why", "--format", "json")...).Exits(1).Stdout, `"outcome":"failed"`, `"limits":\[\]`)
	}},
}
