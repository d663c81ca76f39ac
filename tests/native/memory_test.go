//go:build linux

package native

import (
	"fmt"
	"os"
	"regexp"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestThreeLeaksAtTwoSites(t *testing.T) {
	const source = "examples/leaks/leaks.c"
	for name, env := range map[string][]string{
		"traced": {"HPCLOG_TRACE=mem"}, "recorded": {"HPCLOG_RECORD=mem"}, "filtered_from_the_output": {"HPCLOG_TRACE=mem", "HPCLOG_OUTPUT=stderr?level=warn"},
	} {
		for how, verdict := range map[string]string{"exit": "leak", "kill": "still live"} {
			t.Run(name+"/"+how, func(t *testing.T) {
				j := NewJob(t, env...)
				r := j.Run(Compile(t, "cc", source, Shared()...), how)
				j.Times(2, r.Stdout+r.Stderr, "allocated here")
				j.Once(r.Stdout+r.Stderr, fmt.Sprintf(`host at .*: 1.01 MB in 3 blocks live, peak 1.01 MB\t.*\n`+
					`.*leaks.c:%d \] %s: 1 MB in 1 block allocated here\tspace=host blocks=1 bytes=1048576 _kind=%[4]s\n`+
					`.*leaks.c:%[3]d \] %[2]s: 8 KB in 2 blocks allocated here\tspace=host blocks=2 bytes=8192 _kind=%[4]s\n`,
					LineOf(t, source, `"host", grid`), verdict, LineOf(t, source, `"host", halos[i]`), map[string]string{"exit": "leak", "kill": "live_blocks"}[how]))
			})
		}
	}
}

func TestBadFreesAreNamed(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=mem")
	out := j.Run(Linked(t, "memory.c"), "bad_frees").Quiet().Stdout
	j.Once(out, "nativeAlloc: 1000 B 0x20\tspace=\"device 0\" address=0x20 bytes=1000 _kind=alloc\n", "nativeFree: 0x30\tspace=host address=0x30 _kind=free\n",
		`double free of 0x10: 100 B allocated at memory.c:6, and freed at memory.c:7`, `unknown free of 0x20 in host: it was allocated in device 0`,
		`unknown free of 0x30`, `device 0 at exit: 0 B in 0 blocks live, peak 1000 B`)
	j.Times(3, out, `\[warn\]`)
}

func TestLiveBlocksAreReportedAtTrouble(t *testing.T) {
	j, program := NewJob(t, "HPCLOG_RECORD=mem", "HPCLOG_SIGNALS=default"), Linked(t, "memory.c")
	j.Never(j.Run(program, "failure").Exits(0).Says(`\[error\].* nativeAlloc failed: 5 GB\t.*\n.*device 0 at the failed allocation: 3 GB .*\n.*still live: 3 GB`).Stderr, "leak")
	j.Run(program, "crash").DiesOf(syscall.SIGABRT).Says(`(?s)SIGABRT.*host at the crash`, "still live: 100 B")
	j.With("HPCLOG_RECORD=").Run(program, "failure").Exits(0).Says("\n", "nativeAlloc failed: 5 GB")
}

func TestPartialLedgerClaimsNothing(t *testing.T) {
	const claims = "leak|double free|unknown free"
	t.Run("started_late", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_OUTPUT=stdout")
		p := j.Start(Linked(t, "memory.c"), "late").Paused(1)
		j.RunBeside(Hpclog(), "set", "--trace", "mem", fmt.Sprint(p.Process.Pid)).Quiet()
		out := p.Wait().Quiet().Stdout
		j.Once(out, `200 B in 1 block live.*\(partial: it started late\)`)
		j.Never(out, claims)
	})
	t.Run("turned_off", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=mem")
		p := j.Start(Linked(t, "memory.c"), "late").Paused(1)
		j.RunBeside(Hpclog(), "set", "--trace", "", fmt.Sprint(p.Process.Pid)).Quiet()
		out := p.Wait().Quiet().Stdout
		j.Once(out, `\(partial: the channel was turned off\)`)
		j.Never(out, claims)
	})
	t.Run("drain_replaced", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=mem")
		p := j.Start(Linked(t, "memory.c"), "late").Paused(1)
		j.RunBeside(Hpclog(), "set", "--trace", "mem", fmt.Sprint(p.Process.Pid)).Quiet() // which waits for a pass
		j.SignalDrain(syscall.SIGKILL)
		out := p.Wait().Quiet().Stdout
		j.Once(out, `\(partial: another drain`)
		j.Never(out, claims)
	})
	t.Run("fork_child", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=mem")
		out := j.Run(Linked(t, "memory.c"), "fork").Quiet().Stdout
		j.Once(out, `\(partial`)
		j.Never(out, claims)
	})
	t.Run("records_dropped", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=mem", "HPCLOG_OUTPUT=stdout?level=info", "HPCLOG_BUFFER=4KiB", "HPCLOG_ON_FULL=drop")
		out := j.Run(Linked(t, "memory.c"), "churn", "100000").Exits(0).Stdout
		j.Once(out, `\(partial: records were lost\)`)
		j.Never(out, claims)
	})
}

func TestLedgerFollowsThreadsInLittleMemory(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=mem", "HPCLOG_OUTPUT=stdout?level=info")
	p := j.Start(Linked(t, "memory.c"), "churn", "1000000").Paused(1)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", j.Drains()[0]))
	j.Must(err)
	// It takes about 40 MiB, and more when a busy machine holds up the collector.
	// To remember each of the 4 million blocks would take hundreds.
	if peak := Number(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])); peak > 80<<10 {
		t.Errorf("the drain took %d KiB", peak)
	}
	j.Once(p.Wait().Quiet().Stdout, `^paused\n.*host at exit: 0 B in 0 blocks live, peak \d+ B\t.*\n$`)
}

func TestLedgerInGo(t *testing.T) {
	j, source := NewJob(t), Data("goprogram/main.go")
	j.With("HPCLOG_RECORD=mem").Run(GoProgram(t), "memory", "4096").Exits(0).Says(
		fmt.Sprintf(`main.go:%d \] double free of 0x10: 1 MB`, LineOf(t, source, "// again")), "nativeAlloc failed: 4 KB\tspace=host", "still live: 2 KB",
		fmt.Sprintf(`main.go:%d \] leak: 2 KB in 1 block allocated here\tspace=pinned`, LineOf(t, source, "// before Start")))
	j.Never(j.Run(GoProgram(t), "memory", "4096").Exits(0).Says(`\(partial: it started late\)`).Stderr, "leak|double")
}
