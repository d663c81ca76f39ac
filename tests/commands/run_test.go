//go:build linux

package commands

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestRunEndsAsItsProgramDid(t *testing.T) {
	j := NewJob(t)
	j.Run(Hpclog(), "run", "--", "true").Quiet()
	j.Run(Hpclog(), "run", "--", "sh", "-c", "exit 3").Exits(3).Says(`rank 0 on \S+: process \d+ ended with status 3`)
	j.Run(Hpclog(), "run", "--", "sh", "-c", "kill -9 $$").DiesOf(syscall.SIGKILL).Says("killed by SIGKILL")
	j.Run(Hpclog(), "run", "--", GoProgram(t), "fatal", "1").Exits(1).Says("last words", "ended with status 1")
	j.Run(Hpclog(), "run", "--drain", "/nowhere", "--", "sh", "-c", "exit 3").Exits(3).Says("no drain", "ended with status 3")
	j.Run(Hpclog(), "run", "--", "no-such-program").Exits(127).Says("cannot run no-such-program")
	j.Run(Hpclog(), "run", "--", j.Dir).Exits(126)
	j.Run(Hpclog(), "run").Exits(2).Says("name the program")
}

func TestRunCoversScriptsAndPython(t *testing.T) {
	Need(t, "python3")
	j := NewJob(t)
	j.Write("script", Compile(t, "cc", Data("crashes.c"))+" null\nexit 4\n")
	j.Run(Hpclog(), "run", "./script").Exits(4).Says("#0 write_through_null", "ended with status 4")
	j.Run(Hpclog(), "run", "python3", "-c", "import ctypes; ctypes.string_at(8)").DiesOf(syscall.SIGSEGV).Says(`SEGV_MAPERR \(.* at address 0x8`)
	j.Run(Hpclog(), "run", "python3", "-c", "import multiprocessing as m; assert m.Pool(2).map(abs, [-1]) == [1]").Quiet()
}

func TestRunLeavesTheProgramItsSurroundings(t *testing.T) {
	j := NewJob(t)
	const script = `ls /proc/$$/fd; ulimit -n; cat; echo "$0"; exec grep '^Sig[BI]' /proc/self/status`
	outer := `ulimit -Sn 200; trap '' HUP; exec 3</dev/null 7</dev/null; echo in | %s sh -c "$1" 'a  --trace'`
	j.Equal("reports", []string{j.Shell(fmt.Sprintf(outer, "hpclog run"), script).Quiet().Stdout}, []string{j.Shell(fmt.Sprintf(outer, ""), script).Stdout})
}

func TestRunForwardsSignals(t *testing.T) {
	j := NewJob(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1, syscall.SIGKILL} {
		p := j.Start(Hpclog(), "run", "--trace", "all", "--output", "run.log", "--", Linked(t, "lives.c"), "unflushed_halves", "200").Paused(1)
		j.Must(p.Process.Signal(signal))
		j.Eventually("the program has ended", func() bool { return len(j.JournalPaths()) == 0 })
		p.Wait().DiesOf(signal).Says("killed by SIG")
		j.Counts(j.ReadLog("run.log"), "record", 100)
		j.Must(os.Remove(j.Path("run.log")))
	}
}

func TestRunGoesOnAfterATypo(t *testing.T) {
	j := NewJob(t)
	r := j.Run(Hpclog(), "run", "--trace", "test", "--trace", "a=b", "--signals", "SEGF", "--", Linked(t, "lives.c"), "count", "5")
	j.Counts(j.Parse(r.Exits(0).Says(`"a=b"`, `"SEGF"`).Stdout), "record", 5)
}

func TestRunFinishesForAKilledDrain(t *testing.T) {
	j := NewJob(t, ToFile...)
	p := j.Start(Hpclog(), "run", Linked(t, "lives.c"), "two_halves", "200").Paused(1)
	j.SignalDrain(syscall.SIGKILL)
	j.Must(p.Process.Signal(syscall.SIGTERM))
	j.Eventually("the program has ended", func() bool { return len(j.JournalPaths()) == 0 })
	p.Exited().DiesOf(syscall.SIGTERM).Says("killed by SIGTERM")
	j.Counts(j.ReadLog("run.log"), "record", 100)
}

func TestRunWorksFromAMovedTree(t *testing.T) {
	j := NewJob(t, "PATH="+os.Getenv("PATH"))
	j.Shell(`mkdir 'a b' && cp -R "$1/bin" "$1/lib" 'a b' && exec 'a b/bin/hpclog' run "$2" null`, BuildFolder, Compile(t, "cc", Data("crashes.c"))).
		DiesOf(syscall.SIGSEGV).Says("#0 write_through_null")
}

func TestHelpersThatLogNothingLeaveNothing(t *testing.T) {
	j := NewJob(t)
	j.Write("own.c", "#include <stdio.h>\n#include <stdlib.h>\nint main(int n, char **a) { return n > 1 ? *(volatile int *)8 : puts(getenv(\"LD_PRELOAD\")) < !a; }")
	const script = `for i in $(seq 20); do /bin/true; env true; done; grep -c libhpclog /proc/self/maps; "$0"; sh -c 'grep -c libhpclog-preload /proc/$$/maps; :'`
	own := Compile(t, "cc", j.Path("own.c"))
	out := j.With("LD_PRELOAD=libm.so.6").Run(Hpclog(), "run", "--record", "all", "--", "sh", "-c", script, own).Quiet().Stdout
	j.Once(out, `^0\n[^:]*/libhpclog-helpers.so:libm.so.6\n[1-9]\n$`)
	j.Once(j.Shell("cat hpclog-logs/*").Stdout, `\] start\t`, `\] end\t`)
	j.Run(Hpclog(), "run", "--record", "all", "--", "sh", "-c", `"$0" crash; true`, own).Exits(0).Says(`#0 main at \S*own.c:3`)
}

func TestRunFromGoInstallNeedsNoWaiter(t *testing.T) {
	j := NewJob(t)
	j.Shell(`mkdir bin && cp "$1" bin`, GoBuild(t, "cmd/hpclog")).Quiet()
	r := j.Run("bin/hpclog", "run", "--trace", "test", "--", Linked(t, "lives.c"), "count", "5").Exits(0).Says("no crash reports")
	j.Counts(j.Parse(r.Stdout), "record", 5)
	j.Run("bin/hpclog", "run", "no-such-program").Exits(127).Says("cannot run no-such-program")
}

func TestRunReadsFlagsAsItsHelpSays(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=old")
	out := j.Run(Hpclog(), "run", "--trace=a", "--hang", "1s", "--trace", "b", "--hang=2s", "--output", "/dev/null", "printenv", "HPCLOG_TRACE", "HPCLOG_HANG").Quiet().Stdout
	j.Once(out, "^a,b\n2s\n$")
	j.Run(Hpclog(), "run", "--trac", "a", "true").Exits(2).Says("unknown flag: --trac")
	j.Run(Hpclog(), "run", "--trace").Exits(2).Says("needs an argument")
	j.Write("dos", "#!/bin/sh\r\n")
	j.Run(Hpclog(), "run", "./dos").Exits(127).Says("carriage return")
	j.Run(Hpclog(), "run", "a\n\x1b").Exits(127).Says(`cannot run a\\n\\u001b: it is not on PATH`)
}
