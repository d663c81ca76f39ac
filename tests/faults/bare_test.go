//go:build linux

package faults

import (
	"regexp"
	"slices"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// The tests here run a program bare, under hpclog run and under a site's switch, and want the same end and output.

func TestProgramsBehaveAsTheyDoBare(t *testing.T) {
	Need(t, "python3")
	t.Parallel()
	const checkpoint = `import os, signal, subprocess, time
signal.signal(signal.SIGTERM, lambda *_: (print("checkpoint written", flush=True), os._exit(0)))
subprocess.run(["true"])
os.kill(os.getpid(), signal.SIGTERM)
time.sleep(5)`
	habits, crashes := Compile(t, "cc", Data("habits.c")), Compile(t, "cc", Data("crashes.c"))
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
		"pool_ends_in_order":      {[]string{"python3", Data("stalls.py"), "pool"}, "^204\n$"},
		"children_are_killed":     {[]string{"python3", Data("stalls.py"), "kills_helpers"}, "too slow\n-9"},
		"quiet_until_its_timer":   {[]string{Compile(t, "cc", Data("stalls.c")), "awaits_timer", "2"}, ""},
		"script_ends_its_group":   {[]string{"sh", "-c", "sleep 100 & trap '' TERM; kill -TERM -$$; wait; echo done"}, "done"},
		"python_ends_its_group":   {[]string{"python3", "-c", "import os, signal; signal.signal(10, lambda *_: print('got')); os.killpg(os.getpid(), 10)"}, "^got\n$"},
		"script_with_helpers":     {[]string{"sh", "-c", "which nope; yes | head -n 2; exit 3"}, "y\ny"},
	} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t)
			bare := j.Run(c.command...)
			if !regexp.MustCompile(c.prints).MatchString(bare.Stdout) {
				t.Fatalf("bare, it prints %q and %q", bare.Stdout, bare.Stderr)
			}
			for _, flags := range [][]string{{"--signals", "default,TERM,USR1"}, {"--signals", "default,TERM,USR1", "--record", "all", "--stop-after", "1s"}} {
				j.SameAs(bare, j.Run(slices.Concat([]string{Hpclog(), "run"}, flags, c.command)...), flags)
			}
			switched := j.UnderSwitch("hang = 1s").Run(j.AsRank(c.command...)...)
			j.SameAs(bare, switched.WithoutVerdict(), []string{"under the switch"})
			if j.Never(switched.Stderr, `\]\[r0 t|hpclog run`); len(j.SiteFiles()) == 0 {
				t.Error("the switch has not wrapped it")
			}
		})
	}
}

func TestHandlerThatWaitsForOtherWorkIsLeftToIt(t *testing.T) {
	j := NewJob(t)
	r := j.Run(Hpclog(), "run", Compile(t, "cc", Data("habits.c")), "slow_handler").Exits(int(syscall.SIGABRT))
	j.Once(r.Says("has not ended the process yet").Stdout, "checkpoint written")
}

func TestSmallThreadsTakeLittleMoreAddressSpace(t *testing.T) {
	j, program := NewJob(t), Compile(t, "cc", Data("habits.c"))
	bare, wrapped := Number(j.Run(program, "threads", "2000").Quiet().Stdout), Number(j.Run(Hpclog(), "run", program, "threads", "2000").Quiet().Stdout)
	if t.Logf("%d MiB, and bare %d", wrapped>>10, bare>>10); bare == 0 || wrapped > bare*5/4 {
		t.Fail()
	}
	j.Run(Hpclog(), "run", program, "small_overflow").DiesOf(syscall.SIGSEGV).Says("a stack overflow")
}

func TestHookForPyTorchLeavesPythonAsItWas(t *testing.T) {
	Need(t, "python3")
	j := NewJob(t, "PMI_RANK=0", "PMI_SIZE=1")
	j.Write("own/sitecustomize.py", "print('own')")
	const script = `import sys; print(sys.path, sys.modules.get("sitecustomize"), sorted(sys.modules))`
	for _, j := range []*Job{j, j.With("PYTHONPATH=" + j.Path("own"))} {
		wrapped := j.Run(Hpclog(), "run", "--hang", "5m", "sh", "-c", `echo $PYTHONPATH >path; python3 -c "$0"`, script)
		j.SameAs(j.Run("python3", "-c", script), wrapped, j.Env)
		j.Once(j.Read("path"), "hpclog-startup")
	}
}

func TestLibraryKeepsItsOwnFunctionOfANameThatIsWrapped(t *testing.T) {
	j := NewJob(t)
	j.Write("own.c", "void kill(long *cells) { ++*cells; }\nint run(void) { long cells = 6; kill(&cells); return cells; }")
	j.Write("main.c", "int run(void);\nint main(void) { return run(); }")
	j.Shell("cc -shared -fPIC own.c -o own.so && cc main.c ./own.so && hpclog run --hang 5m ./a.out").Exits(7)
}
