//go:build linux

package mpi

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// These runs hang outside MPI, or only seem to.

const inC, inPython, inShell = "stalls.c", "stalls.py", "sh"

func (r trial) plain(source, scenario string) []string {
	switch source {
	case inShell:
		return []string{"sh", "-c", scenario}
	case inPython:
		Need(r.T, "python3")
		return []string{"python3", Data(source), scenario}
	}
	return append([]string{Compile(r.T, "cc", Data(source))}, strings.Fields(scenario)...)
}

func under(flags string, words ...string) []string {
	return slices.Concat([]string{Hpclog(), "run"}, strings.Fields(flags), []string{"--"}, words)
}

// awaitStalls returns once so many ranks have been reported in that state.
func (r trial) awaitStalls(ranks int, state string) {
	r.Helper()
	reported := regexp.MustCompile(`\[r(\d+) .*state=(` + state + `) .*_kind=stall`)
	r.Eventually(fmt.Sprint(ranks, " ranks are ", state), func() bool {
		time.Sleep(50 * time.Millisecond)
		seen := map[string]bool{}
		for _, match := range reported.FindAllStringSubmatch(r.Peek(r.logPath()), -1) {
			seen[match[1]] = true
		}
		return len(seen) == ranks
	})
}

// says wants each pattern in the verdict. {comment} stands for the line that has it.
func (r trial) says(source string, patterns ...string) {
	r.Helper()
	for i, pattern := range patterns {
		patterns[i] = regexp.MustCompile(`\{[a-z' ]+\}`).ReplaceAllStringFunc(pattern, func(comment string) string {
			return fmt.Sprintf(`%s:%d\b`, source, r.line(source, strings.Trim(comment, "{}")))
		})
	}
	mustSay(r.Job, patterns...)
}

// hangs runs a program that is certainly stalled, until --stop-after ends it.
func hangs(source, scenario, line, words string) corpusRun {
	return corpusRun{source + "_" + scenario, slices.Contains([]string{"crosses_locks", "loses_worker"}, scenario), func(r trial) {
		result := r.Run(under("--stop-after 1s", r.plain(source, scenario)...)...).Exits(124)
		result.Says("ending the job, which has been stalled for", `The job hung\. Blamed: rank 0\.\n.*`+regexp.QuoteMeta(source))
		r.score(r.at(label{Outcomes: "hung", Blamed: "0"}, source, line))
		r.says(source, words, "from hpclog, for --stop-after")
	}}
}

// seemsToHang runs a healthy program, which --stop-after must leave alone. It ends at the file stop, or with its input.
func seemsToHang(source, scenario, words string) corpusRun {
	return corpusRun{strings.Fields(scenario)[0], scenario == "naps", func(r trial) {
		p := r.Start(under("--stop-after 500ms", r.plain(source, scenario)...)...)
		r.awaitStalls(1, "quiet")
		time.Sleep(2 * time.Second)
		r.score(label{Outcomes: "running"})
		r.says(source, "No fault found so far, but nothing was printed or written for", words)
		r.Write("stop", "")
		p.Wait().Quiet()
		r.score(well)
	}}
}

func (r trial) onATerminal(p *Process) {
	screen, device := r.Terminal()
	p.Stdin, p.SysProcAttr.Setctty = device, true
	p.Start()
	r.awaitStalls(1, "input")
	time.Sleep(2 * time.Second)
	r.score(label{Outcomes: "running", Awaited: "0"})
	r.says("", "rank 0 was waiting for input at a terminal")
	_, _ = screen.WriteString("yes\n")
	r.Eventually("the job ends", func() bool { return len(r.JournalPaths()) == 0 })
	p.Wait().Exits(0)
	r.score(label{Outcomes: "succeeded", Awaited: "0"})
}

func longKernel(name, scenario, line string) corpusRun {
	return corpusRun{name, name == "long_kernel", func(r trial) {
		NeedOpenCL(r.T)
		program := Compile(r.T, "cc", Data("opencl_bugs.c"), "-lOpenCL")
		p := r.With("POCL_CACHE_DIR="+Built("pocl"), "OCL_ICD_VENDORS=pocl.icd").Start(under("--stop-after 1s", program, "long_kernel", scenario)...)
		r.Eventually("the kernel hangs", func() bool {
			time.Sleep(200 * time.Millisecond)
			return strings.Contains(r.RunBeside(Hpclog(), "why").Stdout, "for the kernel linger")
		})
		time.Sleep(2 * time.Second)
		r.score(r.at(label{Outcomes: "hung", Blamed: "0"}, "opencl_bugs.c", line))
		r.Write("stop", "")
		p.Wait().Exits(0).Says(`has not returned for .*kernels=fill,linger`)
		r.score(label{Outcomes: "succeeded", Awaited: "0"})
	}}
}

func stallRuns() []corpusRun {
	return []corpusRun{
		hangs(inC, "opens_fifo", "the fifo", `blocked in open of input\.fifo`),
		hangs(inC, "crosses_locks", "the second lock", `for a lock that the thread at {the second lock} holds.*its 3 threads wait for each other`),
		hangs(inC, "waits_for_file_lock", "the file's lock", `flock of \S+/mesh\.lock, for a lock that process \d+ \(stalls\) holds`),
		hangs(inC, "waits_for_child", "the fifo", `(?s)input\.fifo, in process \d+ \(stalls\).*blocked in wait, for stalls\n`),
		hangs(inC, "loses_worker", "the lost result", `A worker of rank 0 \(process \d+\) was killed by SIGKILL`),
		hangs(inC, "loses_helper", "the fifo", `1\. Rank 0 was stalled`),
		hangs(inC, "ignores_term", "the fifo", `Rank 0 was stalled`),
		hangs(inPython, "crosses_locks", "the second lock", `its 2 threads wait for each other`),
		hangs(inPython, "loses_worker", "the pool", `was killed by SIGKILL, with up to 2\d\d MiB of memory`),
		hangs(inPython, "crashes_worker", "the pool", `A worker of rank 0 \(process \d+\) crashed at stalls\.py:\d+ with SIGABRT`),
		hangs(inPython, "worker_exits", "the pool", `A worker of rank 0 \(process \d+\) ended with status 3`),
		hangs(inPython, "worker_sticks", "the worker's lock", `1\. Rank 0 was stalled .* in process \d+`),
		hangs(inPython, "sticks_after_helpers", "the second lock", `1\. Rank 0 was stalled`),
		seemsToHang(inShell, "until [ -e stop ]; do sleep 0.2; done", `rank 0 was `),
		seemsToHang(inShell, "mkfifo result; ( (until [ -e stop ]; do sleep 1; done; : >result) & ); cat result", `rank 0 was `),
		seemsToHang(inC, "computes", `running at .*{the work}`),
		seemsToHang(inC, "naps", `blocked in nanosleep`),
		seemsToHang(inC, "reads_input", `blocked in read of a pipe, for process \d+ \(mpi\.test\) at its other end`),
		seemsToHang(inPython, "downloads", `blocked in recv of a socket`),
		longKernel("long_kernel", "0", "the long wait"),
		longKernel("long_kernel_before_a_read", "1", "the blocking read"),
		{"stalls_below_a_script", false, func(r trial) {
			r.Run(under("--stop-after 1s", slices.Concat([]string{"bash", "-c", `trap : EXIT; "$@"; touch went_on`, "sh"}, r.plain(inPython, "loses_worker"))...)...).Exits(124)
			r.score(r.at(label{Outcomes: "hung", Blamed: "0"}, inPython, "the pool"))
			r.Equal("files", r.Visible("."), []string{r.Path("hpclog-logs")})
		}},
		{"is_not_ended_unasked", false, func(r trial) {
			p := r.Start(under("--hang 500ms", r.plain(inC, "opens_fifo")...)...)
			r.awaitStalls(1, "stalled")
			time.Sleep(time.Second)
			r.score(r.at(label{Outcomes: "hung", Blamed: "0"}, inC, "the fifo"))
			r.RunBeside("sh", "-c", ": >input.fifo").Quiet()
			p.Wait().Exits(0).Says("nothing read, written or printed for")
			r.score(label{Outcomes: "succeeded", Awaited: "0"})
		}},
		{"suspended", false, func(r trial) {
			p := r.Start(under("--stop-after 500ms", "sh", "-c", "echo $$ >pid; mv pid stopped; kill -STOP $$")...)
			r.awaitFile("stopped")
			time.Sleep(2500 * time.Millisecond)
			r.Must(syscall.Kill(-p.Process.Pid, syscall.SIGCONT))
			p.Wait().Quiet()
			r.score(well)
		}},
		{"changes_its_limit", false, func(r trial) {
			script := `import hpclog, os
for limit in "500ms", os.environ["LIMIT"]: hpclog.configure("stop-after", limit)
os.mkfifo(os.environ["LIMIT"])
open(os.environ["LIMIT"])`
			for _, limit := range []string{"off", "1h"} {
				r.Must(os.RemoveAll(r.Path("hpclog-logs")))
				p := r.With(PythonPath(), "LIMIT="+limit).Start(under("--hang 500ms", "python3", "-c", script)...)
				r.awaitStalls(1, "stalled")
				time.Sleep(1500 * time.Millisecond)
				r.RunBeside("timeout", "5", "sh", "-c", ": >"+limit).Quiet()
				p.Wait().Exits(0)
			}
			r.score(label{Outcomes: "succeeded", Awaited: "0"})
		}},
		{"awaits_timer", false, func(r trial) {
			for _, scenario := range []string{"awaits_timer 3", "awaits_posix_timer 3"} {
				r.Run(under("--stop-after 500ms", r.plain(inC, scenario)...)...).Quiet()
			}
			r.score(well)
		}},
		{"one_thread_of_OpenMP_sleeps", false, func(r trial) {
			r.Write("omp.c", "#include <omp.h>\n#include <unistd.h>\nint main(void) {\n#pragma omp parallel num_threads(2)\nif (omp_get_thread_num()) sleep(3);\n}")
			r.Shell("cc -O2 -g -fopenmp omp.c && hpclog run --stop-after 500ms ./a.out").Quiet()
			r.score(well)
		}},
		{"at_a_terminal", false, func(r trial) {
			r.onATerminal(r.Command(under("--stop-after 500ms", r.plain(inC, "reads_input")...)...))
		}},
		{"pool", true, func(r trial) {
			r.Run(under("--stop-after 1s", r.plain(inPython, "pool")...)...).Quiet()
			r.score(well)
		}},
		{"kills_helpers", true, func(r trial) {
			r.Run(under("--stop-after 1s", r.plain(inPython, "kills_helpers")...)...).Quiet()
			if v := r.score(well); len(v.Findings)+len(v.Notes) > 0 {
				r.Errorf("%+v", v)
			}
		}},
	}
}

// suspected cancels a job that no log can tell from a slow one.
func suspected(scenario, line, words string) corpusRun {
	return corpusRun{scenario, scenario == "agrees_for_ever", func(r trial) {
		p := r.launch("--stop-after 1s --record-size 8KiB", verdicts, scenario)
		r.awaitStalls(4, "quiet")
		time.Sleep(2 * time.Second)
		r.score(label{Outcomes: "running"})
		r.says(verdicts, words)
		cancel(r.Job, p)
		r.score(r.at(label{Outcomes: "stopped"}, verdicts, line))
		r.says(verdicts, `1\. The job may have been hung, or only slow: no rank printed anything .* for \d.*`+words)
		r.Never(r.RunBeside(Hpclog(), "why").Stdout, "No rank had been in one")
	}}
}

// stopped wants --stop-after to end an MPI job.
func (r trial) stopped(source, scenario string) {
	r.Helper()
	p := r.launch("--stop-after 2s", source, scenario)
	r.Eventually("the job is ended", func() bool { return strings.Count(r.Peek(r.logPath()), "_kind=end") == 4 })
	// MPICH's launcher kills the others once one rank has exited, and reports that.
	if result := p.Wait().Says("The job hung"); result.Status == 0 || r.m.IsOpenMPI() && result.Status.ExitStatus() != 124 {
		r.Errorf("the launcher's wait status is %#x", result.Status)
	}
}

var quietMPIRuns = []corpusRun{
	suspected("spins_until_stop", "the spin", `ranks 0-3 were running at {the spin}`),
	suspected("agrees_for_ever", "", `ranks 0-3 were still making calls at .*{the probe}.*{the vote}`),
	{"all_open_a_fifo", false, func(r trial) {
		r.stopped(verdicts, "all_open_a_fifo")
		r.score(r.at(label{Outcomes: "hung", Blamed: "0-3"}, verdicts, "the fifo"))
	}},
	{"deadlock_is_ended", true, func(r trial) {
		r.stopped(bugs, "cycle")
		r.score(r.at(label{Outcomes: "hung", Blamed: "1-3"}, bugs, "the cycle"))
	}},
	{"wait_for_a_stalled_rank_is_ended", false, func(r trial) {
		r.stopped(causes, "locks")
		r.score(r.at(label{Outcomes: "hung", Blamed: "2"}, causes, "the sum"))
	}},
	{"wait_for_a_busy_rank_goes_on", false, func(r trial) {
		p := r.launch("--stop-after 1s", verdicts, "spins_until_stop 1")
		r.awaitStalls(3, "waiting")
		time.Sleep(3 * time.Second)
		r.Write("stop", "")
		p.Wait().Exits(0)
		r.score(label{Outcomes: "succeeded", Awaited: "2"})
	}},
	{"rank_asks_its_user", false, func(r trial) {
		r.onATerminal(r.m.Command(r.Job, "4", under("--stop-after 1s", r.program(verdicts, "asks_its_user")...)...))
	}},
}
