//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"

	. "github.com/hpclog/hpclog/tests/harness"
)

// eachWayToCatch gives test the command that runs a scenario of crashes.c with crash reports.
func eachWayToCatch(t *testing.T, test func(j *Job, scenario func(...string) []string)) {
	t.Parallel()
	t.Run("unmodified", func(t *testing.T) {
		test(NewJob(t), func(words ...string) []string {
			return append([]string{Hpclog(), "run", "--", Compile(t, "cc", Data("crashes.c"))}, words...)
		})
	})
	t.Run("linked", func(t *testing.T) {
		test(NewJob(t, "HPCLOG_SIGNALS=default"), func(words ...string) []string {
			return append([]string{Linked(t, "crashes.c", "-DLINKED")}, words...)
		})
	})
}

func TestCrashReports(t *testing.T) {
	null := fmt.Sprintf(`SEGV_MAPERR \(address not mapped\), at address 0x8\n\t#0 write_through_null at \S+/crashes.c:%d`, LineOf(t, Data("crashes.c"), "the faulting line"))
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
			eachWayToCatch(t, func(j *Job, command func(...string) []string) {
				j.Run(command(strings.Fields(scenario)...)...).DiesOf(c.signal).Says(`\[crash\]`, `rank 0 on \S+: thread \d+`, c.pattern)
			})
		})
	}
	for _, handler := range []string{"1", "2"} {
		t.Run("handler_that_exits_"+handler, func(t *testing.T) {
			eachWayToCatch(t, func(j *Job, command func(...string) []string) {
				j.Run(command("own_handler", handler)...).Exits(41).Says(`\[crash\]`, null)
			})
		})
	}
	t.Run("after_pocl_took_the_signals", func(t *testing.T) {
		NeedOpenCL(t)
		eachWayToCatch(t, func(j *Job, command func(...string) []string) {
			j.Run(command("after_opencl")...).DiesOf(syscall.SIGSEGV).Says(`\[crash\]`, null)
		})
	})
	t.Run("overflow_in_a_thread_that_never_logged", func(t *testing.T) {
		NewJob(t).Run(Hpclog(), "run", Compile(t, "cc", Data("crashes.c")), "overflow_in_thread").DiesOf(syscall.SIGSEGV).Says("a stack overflow")
	})
	t.Run("without_debug_information", func(t *testing.T) {
		NewJob(t).Run(Hpclog(), "run", Compile(t, "cc", Data("crashes.c"), "-s"), "null").Says(`#0 \?\? in \S+/crashes\+0x\w+\n\t#1 scenario_null in`)
	})
	t.Run("c++_is_demangled_and_inlined_calls_show", func(t *testing.T) {
		NewJob(t).Run(Hpclog(), "run", Compile(t, "c++", Data("crash.cpp"))).
			Says(`#0 mesh::Grid<int>::at\(int\) const at \S+:4 \(inlined\)\n\t#1 mesh::Grid<int>::corner\(long\) const at \S+:5\n`)
	})
}

func TestCrashReportReachesEveryOutputAfterTheLastRecord(t *testing.T) {
	j := NewJob(t, "HPCLOG_SIGNALS=segv", "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.log,run.hlog?channels=other,run.jsonl")
	j.Start(Linked(t, "crashes.c", "-DLINKED"), "null", "1000").Exited().DiesOf(syscall.SIGSEGV).Says("SEGV_MAPERR \\(")
	j.Counts(j.ReadLog("run.log"), "record", 1000)
	j.Once(j.Read("run.log"), `record 999\n\[crash\].*\[ crashes.c:\d+ \] rank 0`)
	if reports := j.ReadLog("run.hlog").On("crash"); len(reports) != 1 || Field(reports[0], "function") != "write_through_null" {
		t.Errorf("reports: %v", reports)
	}
	for _, name := range []string{"run.log", "run.hlog", "run.jsonl"} {
		var frames []record.Frame
		report := j.ReadLog(name).On("crash")[0]
		j.Must(json.Unmarshal([]byte(Field(report, "frames")), &frames))
		if report.Kind != "crash" || frames[0].Function != "write_through_null" || frames[0].Line != report.Line || frames[1].Function != "scenario_null" {
			t.Errorf("%s: a record of kind %q has the frames %+v", name, report.Kind, frames)
		}
	}
}

func TestBadStringOnTheCommonRingGetsItsReport(t *testing.T) {
	j := NewJob(t, "HPCLOG_SIGNALS=default", "HPCLOG_BUFFER=4KiB")
	j.Run(Linked(t, "crashes.c", "-DLINKED"), "bad_string").DiesOf(syscall.SIGSEGV).Says(`SEGV_ACCERR \((?s:.*)scenario_bad_string at`)
}

func TestReportNamesTheSender(t *testing.T) {
	j := NewJob(t, "HPCLOG_SIGNALS=TERM")
	p := j.Start(Linked(t, "crashes.c", "-DLINKED"), "wait").Paused(1)
	j.Must(p.Process.Signal(syscall.SIGTERM))
	p.Wait().DiesOf(syscall.SIGTERM).Says(fmt.Sprintf(`SI_USER \(sent by kill\), sent by process %d of user %d`, os.Getpid(), os.Getuid()))
}

func TestCoreDumpStays(t *testing.T) {
	j := NewJob(t, "HPCLOG_SIGNALS=default")
	const script = `ulimit -c "$(ulimit -Hc)"; exec "$1" null`
	plain := j.Shell(script, Compile(t, "cc", Data("crashes.c")))
	if caught := j.Shell(script, Linked(t, "crashes.c", "-DLINKED")).Says(`\[crash\]`); caught.Status != plain.Status {
		t.Errorf("wait status %#x, and %#x without hpclog", caught.Status, plain.Status)
	}
}

func TestHostThatRecoversGetsNoReport(t *testing.T) {
	t.Run("c", func(t *testing.T) {
		eachWayToCatch(t, func(j *Job, command func(...string) []string) { j.Run(command("recovers", "1000")...).Quiet() })
	})
	t.Run("java", func(t *testing.T) {
		Need(t, "java")
		j := NewJob(t)
		j.Once(j.Run(Hpclog(), "run", "java", Data("Recover.java")).Quiet().Stdout, "^4\n$")
	})
	t.Run("go", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Run(Hpclog(), "run", GoProgram(t, "-race"), "recovers", "200").Quiet()
		j.Counts(j.ReadLog("run.log"), "record", 200)
		j.Never(j.Read("run.log"), "crash")
	})
}

func TestGoPanicBecomesACrashRecord(t *testing.T) {
	for _, scenario := range []string{"panic", "panic_elsewhere"} {
		t.Run(scenario, func(t *testing.T) {
			j := NewJob(t, ToFile...)
			j.Run(GoProgram(t), scenario, "100").Exits(2).Says(`(?m)^panic: runtime error`)
			j.Once(j.Read("run.log"), `record 99\n\[crash\]`, `\[crash\]`,
				fmt.Sprintf(`\[ main.go:%d \] rank 0 on \S+: panic: runtime error: invalid memory`, LineOf(t, Data("goprogram/main.go"), "the faulting line")))
		})
	}
}

func TestSignalListsMeanTheSameInCAndGo(t *testing.T) {
	j, program := NewJob(t), Linked(t, "crashes.c", "-DLINKED")
	lists := []string{"8,11", " sigsegv; Fpe\r", "default,TERM", "SEGV none", "KILL,0,BUS", "32,-1,011", "SIG", "sigdefault", "'USR1'", "18446744073709551627"}
	for signal := range 32 {
		lists = append(lists, fmt.Sprint(signal), sys.SignalName(syscall.Signal(signal+1)))
	}
	for _, list := range lists {
		names, err := sys.ParseSignals(list)
		// A signal that is ignored, as SIGHUP is under nohup, would stay ignored.
		r := j.With("HPCLOG_SIGNALS="+list).Run("env", "--default-signal", program, "print_caught").Exits(0)
		j.Equal(list, slices.Sorted(slices.Values(strings.Fields(strings.ReplaceAll(r.Stdout, "SIG", "")))), names)
		if (err != nil) != (r.Stderr != "") {
			t.Errorf("%q: Go says %v, and C %q", list, err, r.Stderr)
		}
	}
	j.Run(program, "catch_list", "SEGV,SEGF").Exits(int(syscall.EINVAL)).Says(`"SEGF" is not a signal`)
}
