//go:build linux

package tests

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hpclog/hpclog/internal/sys"
)

// eachWayToCatch gives test the command that runs a scenario of crashes.c with crash reports.
func eachWayToCatch(t *testing.T, test func(j *job, scenario func(...string) []string)) {
	t.Parallel()
	t.Run("unmodified", func(t *testing.T) {
		test(newJob(t), func(words ...string) []string {
			return append([]string{hpclog(), "run", "--", compile(t, "cc", data("crashes.c"))}, words...)
		})
	})
	t.Run("linked", func(t *testing.T) {
		test(newJob(t, "HPCLOG_SIGNALS=default"), func(words ...string) []string {
			return append([]string{linked(t, "crashes.c", "-DLINKED")}, words...)
		})
	})
}

func TestCrashReports(t *testing.T) {
	null := fmt.Sprintf(`SEGV_MAPERR \(address not mapped\), at address 0x8\n\t#0 write_through_null at \S+/crashes.c:%d`, lineOf(t, data("crashes.c"), "the faulting line"))
	for scenario, c := range map[string]struct {
		signal  syscall.Signal
		pattern string
	}{
		"null":                     {syscall.SIGSEGV, null + `\n\t#1 scenario_null at (?s:.*)signal=SIGSEGV si_code=SEGV_MAPERR si_errno=0 address=0x8`},
		"read_only":                {syscall.SIGSEGV, `SEGV_ACCERR \(no permission`},
		"past_the_file":            {syscall.SIGBUS, `BUS_ADRERR \(`},
		"bad_call":                 {syscall.SIGSEGV, `at address 0x0\n\t#0 \?\? at address 0x0\n\t#1 scenario_bad_call at`},
		"wrecked_stack":            {syscall.SIGSEGV, null},
		"overflow":                 {syscall.SIGSEGV, `a stack overflow.*\n\t#0 recurse at (?s:.*)the same \d+ more times`},
		"abort_in_malloc":          {syscall.SIGABRT, `sent by the process itself\n(?s:.*)malloc(?s:.*)scenario_abort_in_malloc at`},
		"handler_deadlocks":        {syscall.SIGKILL, `scenario_abort_in_malloc at (?s:.*)waits for a lock of malloc's`},
		"handler_returns_to_abort": {syscall.SIGABRT, `SIGABRT(?s:.*)scenario_handler_returns_to_abort at`},
		"in_threads 1":             {syscall.SIGSEGV, null + `\n\t#1 fault_together`},
		"in_threads 8":             {syscall.SIGSEGV, null},
		"own_handler 0":            {syscall.SIGSEGV, `own handler\n(?s:.*)` + null},
		"own_handler 3":            {syscall.SIGABRT, null},
	} {
		t.Run(scenario, func(t *testing.T) {
			eachWayToCatch(t, func(j *job, command func(...string) []string) {
				j.run(command(strings.Fields(scenario)...)...).diesOf(c.signal).says(`\[crash\]`, `rank 0 on \S+: thread \d+`, c.pattern)
			})
		})
	}
	for _, handler := range []string{"1", "2"} {
		t.Run("handler_that_exits_"+handler, func(t *testing.T) {
			eachWayToCatch(t, func(j *job, command func(...string) []string) {
				j.run(command("own_handler", handler)...).exits(41).says(`\[crash\]`, null)
			})
		})
	}
	t.Run("after_pocl_took_the_signals", func(t *testing.T) {
		needOpenCL(t)
		eachWayToCatch(t, func(j *job, command func(...string) []string) {
			j.run(command("after_opencl")...).diesOf(syscall.SIGSEGV).says(`\[crash\]`, null)
		})
	})
	t.Run("overflow_in_a_thread_that_never_logged", func(t *testing.T) {
		newJob(t).run(hpclog(), "run", compile(t, "cc", data("crashes.c")), "overflow_in_thread").diesOf(syscall.SIGSEGV).says("a stack overflow")
	})
	t.Run("without_debug_information", func(t *testing.T) {
		newJob(t).run(hpclog(), "run", compile(t, "cc", data("crashes.c"), "-s"), "null").says(`#0 \?\? in \S+/crashes\+0x\w+\n\t#1 scenario_null in`)
	})
	t.Run("c++_is_demangled_and_inlined_calls_show", func(t *testing.T) {
		newJob(t).run(hpclog(), "run", compile(t, "c++", data("crash.cpp"))).
			says(`#0 mesh::Grid<int>::at\(int\) const at \S+:4 \(inlined\)\n\t#1 mesh::Grid<int>::corner\(long\) const at \S+:5\n`)
	})
}

func needOpenCL(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("/etc/OpenCL/vendors/pocl.icd"); err != nil {
		missing(t, "PoCL")
	}
}

func TestCrashReportReachesEveryOutputAfterTheLastRecord(t *testing.T) {
	j := newJob(t, "HPCLOG_SIGNALS=segv", "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.log,run.hlog?channels=other")
	j.start(linked(t, "crashes.c", "-DLINKED"), "null", "1000").exited().diesOf(syscall.SIGSEGV).says("SEGV_MAPERR \\(")
	j.counts(j.log("run.log"), "record", 1000)
	j.once(j.read("run.log"), `record 999\n\[crash\].*\[ crashes.c:\d+ \] rank 0`)
	if reports := j.log("run.hlog").on("crash"); len(reports) != 1 || field(reports[0], "function") != "write_through_null" {
		t.Errorf("reports: %v", reports)
	}
}

func TestBadStringOnTheCommonRingGetsItsReport(t *testing.T) {
	j := newJob(t, "HPCLOG_SIGNALS=default", "HPCLOG_BUFFER=4KiB")
	j.run(linked(t, "crashes.c", "-DLINKED"), "bad_string").diesOf(syscall.SIGSEGV).says(`SEGV_ACCERR \((?s:.*)scenario_bad_string at`)
}

func TestReportNamesTheSender(t *testing.T) {
	j := newJob(t, "HPCLOG_SIGNALS=TERM")
	p := j.start(linked(t, "crashes.c", "-DLINKED"), "wait").paused(1)
	j.must(p.Process.Signal(syscall.SIGTERM))
	p.wait().diesOf(syscall.SIGTERM).says(fmt.Sprintf(`SI_USER \(sent by kill\), sent by process %d of user %d`, os.Getpid(), os.Getuid()))
}

func TestCoreDumpStays(t *testing.T) {
	j := newJob(t, "HPCLOG_SIGNALS=default")
	const script = `ulimit -c "$(ulimit -Hc)"; exec "$1" null`
	plain := j.shell(script, compile(t, "cc", data("crashes.c")))
	if caught := j.shell(script, linked(t, "crashes.c", "-DLINKED")).says(`\[crash\]`); caught.status != plain.status {
		t.Errorf("wait status %#x, and %#x without hpclog", caught.status, plain.status)
	}
}

func TestHostThatRecoversGetsNoReport(t *testing.T) {
	t.Run("c", func(t *testing.T) {
		eachWayToCatch(t, func(j *job, command func(...string) []string) { j.run(command("recovers", "1000")...).quiet() })
	})
	t.Run("java", func(t *testing.T) {
		need(t, "java")
		j := newJob(t)
		j.once(j.run(hpclog(), "run", "java", data("Recover.java")).quiet().stdout, "^4\n$")
	})
	t.Run("go", func(t *testing.T) {
		j := newJob(t, toFile...)
		j.run(hpclog(), "run", goProgram(t, "-race"), "recovers", "200").quiet()
		j.counts(j.log("run.log"), "record", 200)
		j.never(j.read("run.log"), "crash")
	})
}

func TestGoPanicBecomesACrashRecord(t *testing.T) {
	for _, scenario := range []string{"panic", "panic_elsewhere"} {
		t.Run(scenario, func(t *testing.T) {
			j := newJob(t, toFile...)
			j.run(goProgram(t), scenario, "100").exits(2).says(`(?m)^panic: runtime error`)
			j.once(j.read("run.log"), `record 99\n\[crash\]`, `\[crash\]`,
				fmt.Sprintf(`\[ main.go:%d \] rank 0 on \S+: panic: runtime error: invalid memory`, lineOf(t, data("goprogram/main.go"), "the faulting line")))
		})
	}
}

func TestSignalListsMeanTheSameInCAndGo(t *testing.T) {
	j, program := newJob(t), linked(t, "crashes.c", "-DLINKED")
	lists := []string{"8,11", " sigsegv; Fpe\r", "default,TERM", "SEGV none", "KILL,0,BUS", "32,-1,011", "SIG", "sigdefault", "'USR1'", "18446744073709551627"}
	for signal := range 32 {
		lists = append(lists, fmt.Sprint(signal), sys.SignalName(syscall.Signal(signal+1)))
	}
	for _, list := range lists {
		names, err := sys.ParseSignals(list)
		r := j.with("HPCLOG_SIGNALS="+list).run(program, "print_caught").exits(0)
		j.equal(list, slices.Sorted(slices.Values(strings.Fields(strings.ReplaceAll(r.stdout, "SIG", "")))), names)
		if (err != nil) != (r.stderr != "") {
			t.Errorf("%q: Go says %v, and C %q", list, err, r.stderr)
		}
	}
	j.run(program, "catch_list", "SEGV,SEGF").exits(int(syscall.EINVAL)).says(`"SEGF" is not a signal`)
}
