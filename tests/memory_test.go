//go:build linux

package tests

import (
	"fmt"
	"os"
	"regexp"
	"syscall"
	"testing"
)

func TestThreeLeaksAtTwoSites(t *testing.T) {
	const source = "examples/leaks/leaks.c"
	for name, env := range map[string][]string{
		"traced": {"HPCLOG_TRACE=mem"}, "recorded": {"HPCLOG_RECORD=mem"}, "filtered_from_the_output": {"HPCLOG_TRACE=mem", "HPCLOG_OUTPUT=stderr?level=warn"},
	} {
		for how, verdict := range map[string]string{"exit": "leak", "kill": "still live"} {
			t.Run(name+"/"+how, func(t *testing.T) {
				j := newJob(t, env...)
				r := j.run(compile(t, "cc", source, shared()...), how)
				j.times(2, r.stdout+r.stderr, "allocated here")
				j.once(r.stdout+r.stderr, fmt.Sprintf(`host at .*: 1.01 MB in 3 blocks live, peak 1.01 MB\t.*\n`+
					`.*leaks.c:%d \] %s: 1 MB in 1 block allocated here\tspace=host blocks=1 bytes=1048576\n`+
					`.*leaks.c:%d \] %[2]s: 8 KB in 2 blocks allocated here\tspace=host blocks=2 bytes=8192\n`,
					lineOf(t, source, `"host", grid`), verdict, lineOf(t, source, `"host", halos[i]`)))
			})
		}
	}
}

func TestBadFreesAreNamed(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=mem")
	out := j.run(linked(t, "memory.c"), "bad_frees").quiet().stdout
	j.once(out, "nativeAlloc: 1000 B 0x20\tspace=\"device 0\" address=0x20 bytes=1000\n", "nativeFree: 0x30\tspace=host address=0x30\n",
		`double free of 0x10: 100 B allocated at memory.c:6, and freed at memory.c:7`, `unknown free of 0x20 in host: it was allocated in device 0`,
		`unknown free of 0x30`, `device 0 at exit: 0 B in 0 blocks live, peak 1000 B`)
	j.times(3, out, `\[warn\]`)
}

func TestLiveBlocksAreReportedAtTrouble(t *testing.T) {
	j, program := newJob(t, "HPCLOG_RECORD=mem", "HPCLOG_SIGNALS=default"), linked(t, "memory.c")
	j.never(j.run(program, "failure").exits(0).says(`\[error\].* nativeAlloc failed: 5 GB\t.*\n.*device 0 at the failed allocation: 3 GB .*\n.*still live: 3 GB`).stderr, "leak")
	j.run(program, "crash").diesOf(syscall.SIGABRT).says(`(?s)SIGABRT.*host at the crash`, "still live: 100 B")
	j.with("HPCLOG_RECORD=").run(program, "failure").exits(0).says("\n", "nativeAlloc failed: 5 GB")
}

func TestPartialLedgerClaimsNothing(t *testing.T) {
	const claims = "leak|double free|unknown free"
	t.Run("started_late", func(t *testing.T) {
		j := newJob(t, "HPCLOG_OUTPUT=stdout")
		p := j.start(linked(t, "memory.c"), "late").paused(1)
		j.runBeside(hpclog(), "set", "--trace", "mem", fmt.Sprint(p.Process.Pid)).quiet()
		out := p.wait().quiet().stdout
		j.once(out, `200 B in 1 block live.*\(partial: it started late\)`)
		j.never(out, claims)
	})
	t.Run("turned_off", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=mem")
		p := j.start(linked(t, "memory.c"), "late").paused(1)
		j.runBeside(hpclog(), "set", "--trace", "", fmt.Sprint(p.Process.Pid)).quiet()
		out := p.wait().quiet().stdout
		j.once(out, `\(partial: the channel was turned off\)`)
		j.never(out, claims)
	})
	t.Run("drain_replaced", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=mem")
		p := j.start(linked(t, "memory.c"), "late").paused(1)
		j.runBeside(hpclog(), "set", "--trace", "mem", fmt.Sprint(p.Process.Pid)).quiet() // which waits for a pass
		j.signalDrain(syscall.SIGKILL)
		out := p.wait().quiet().stdout
		j.once(out, `\(partial: another drain`)
		j.never(out, claims)
	})
	t.Run("fork_child", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=mem")
		out := j.run(linked(t, "memory.c"), "fork").quiet().stdout
		j.once(out, `\(partial`)
		j.never(out, claims)
	})
	t.Run("records_dropped", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=mem", "HPCLOG_OUTPUT=stdout?level=info", "HPCLOG_BUFFER=4KiB", "HPCLOG_ON_FULL=drop")
		out := j.run(linked(t, "memory.c"), "churn", "100000").exits(0).stdout
		j.once(out, `\(partial: records were lost\)`)
		j.never(out, claims)
	})
}

func TestLedgerFollowsThreadsInLittleMemory(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=mem", "HPCLOG_OUTPUT=stdout?level=info")
	p := j.start(linked(t, "memory.c"), "churn", "1000000").paused(1)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", j.drains()[0]))
	j.must(err)
	if peak := number(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])); peak > 40<<10 {
		t.Errorf("the drain took %d KiB", peak)
	}
	j.once(p.wait().quiet().stdout, `^paused\n.*host at exit: 0 B in 0 blocks live, peak \d+ B\t.*\n$`)
}

func TestLedgerInGo(t *testing.T) {
	j, source := newJob(t), data("goprogram/main.go")
	j.with("HPCLOG_RECORD=mem").run(goProgram(t), "memory", "4096").exits(0).says(
		fmt.Sprintf(`main.go:%d \] double free of 0x10: 1 MB`, lineOf(t, source, "// again")), "nativeAlloc failed: 4 KB\tspace=host", "still live: 2 KB",
		fmt.Sprintf(`main.go:%d \] leak: 2 KB in 1 block allocated here\tspace=pinned`, lineOf(t, source, "// before Start")))
	j.never(j.run(goProgram(t), "memory", "4096").exits(0).says(`\(partial: it started late\)`).stderr, "leak|double")
}
