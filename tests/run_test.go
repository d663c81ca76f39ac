//go:build linux

package tests

import (
	"fmt"
	"os"
	"syscall"
	"testing"
)

func TestRunEndsAsItsProgramDid(t *testing.T) {
	j := newJob(t)
	j.run(hpclog(), "run", "--", "true").quiet()
	j.run(hpclog(), "run", "--", "sh", "-c", "exit 3").exits(3).says(`rank 0 on \S+: process \d+ ended with status 3`)
	j.run(hpclog(), "run", "--", "sh", "-c", "kill -9 $$").diesOf(syscall.SIGKILL).says("killed by SIGKILL")
	j.run(hpclog(), "run", "--", goProgram(t), "fatal", "1").exits(1).says("last words", "ended with status 1")
	j.run(hpclog(), "run", "--drain", "/nowhere", "--", "sh", "-c", "exit 3").exits(3).says("no drain", "ended with status 3")
	j.run(hpclog(), "run", "--", "no-such-program").exits(127).says("cannot run no-such-program")
	j.run(hpclog(), "run", "--", j.dir).exits(126)
	j.run(hpclog(), "run").exits(2).says("name the program")
}

func TestRunCoversScriptsAndPython(t *testing.T) {
	need(t, "python3")
	j := newJob(t)
	j.write("script", compile(t, "cc", data("crashes.c"))+" null\nexit 4\n")
	j.run(hpclog(), "run", "./script").exits(4).says("#0 write_through_null", "ended with status 4")
	j.run(hpclog(), "run", "python3", "-c", "import ctypes; ctypes.string_at(8)").diesOf(syscall.SIGSEGV).says(`SEGV_MAPERR \(.* at address 0x8`)
	j.run(hpclog(), "run", "python3", "-c", "import multiprocessing as m; assert m.Pool(2).map(abs, [-1]) == [1]").quiet()
}

func TestRunLeavesTheProgramItsSurroundings(t *testing.T) {
	j := newJob(t)
	const script = `ls /proc/$$/fd; ulimit -n; cat; echo "$0"; exec grep '^Sig[BI]' /proc/self/status`
	outer := `ulimit -Sn 200; trap '' HUP; exec 3</dev/null 7</dev/null; echo in | %s sh -c "$1" 'a  --trace'`
	j.equal("reports", []string{j.shell(fmt.Sprintf(outer, "hpclog run"), script).quiet().stdout}, []string{j.shell(fmt.Sprintf(outer, ""), script).stdout})
}

func TestRunForwardsSignals(t *testing.T) {
	j := newJob(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1, syscall.SIGKILL} {
		p := j.start(hpclog(), "run", "--trace", "all", "--output", "run.log", "--", linked(t, "lives.c"), "unflushed_halves", "200").paused(1)
		j.must(p.Process.Signal(signal))
		j.eventually("the program has ended", func() bool { return len(j.journalPaths()) == 0 })
		p.wait().diesOf(signal).says("killed by SIG")
		j.counts(j.log("run.log"), "record", 100)
		j.must(os.Remove(j.path("run.log")))
	}
}

func TestRunGoesOnAfterATypo(t *testing.T) {
	j := newJob(t)
	r := j.run(hpclog(), "run", "--trace", "test", "--trace", "a=b", "--signals", "SEGF", "--", linked(t, "lives.c"), "count", "5")
	j.counts(j.parse(r.exits(0).says(`"a=b"`, `"SEGF"`).stdout), "record", 5)
}

func TestRunFinishesForAKilledDrain(t *testing.T) {
	j := newJob(t, toFile...)
	p := j.start(hpclog(), "run", linked(t, "lives.c"), "two_halves", "200").paused(1)
	j.signalDrain(syscall.SIGKILL)
	j.must(p.Process.Signal(syscall.SIGTERM))
	j.eventually("the program has ended", func() bool { return len(j.journalPaths()) == 0 })
	p.exited().diesOf(syscall.SIGTERM).says("killed by SIGTERM")
	j.counts(j.log("run.log"), "record", 100)
}

func TestRunWorksFromAMovedTree(t *testing.T) {
	j := newJob(t, "PATH="+os.Getenv("PATH"))
	j.shell(`mkdir 'a b' && cp -R "$1/bin" "$1/lib" 'a b' && exec 'a b/bin/hpclog' run "$2" null`, build, compile(t, "cc", data("crashes.c"))).
		diesOf(syscall.SIGSEGV).says("#0 write_through_null")
}
