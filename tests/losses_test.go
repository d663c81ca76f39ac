//go:build linux

package tests

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestRecoverKeepsWhatAFullDiskRefuses(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=disk/run.log,healthy.log", "HPCLOG_BUFFER=4MiB")
	p := j.start(linked(t, "lives.c"), "late_records", "30000").paused(1)
	j.signalDrain(syscall.SIGSTOP)
	p.resume().paused(2)
	j.signalDrain(syscall.SIGKILL)
	j.must(p.Process.Kill())
	p.exited()
	j.eventually("the drain has ended", func() bool { return len(j.drains()) == 0 })

	r := j.isolated("", `mount -t tmpfs -o size=4m none disk && head -c 3m /dev/zero >disk/ballast || exit
		for try in 1 2; do hpclog recover; echo "status $?"; done
		rm disk/ballast && hpclog recover && cp disk/run.log .`).exits(0)
	j.times(2, r.stdout, "status 1\n")
	j.times(2, r.stderr, `cannot write \S+/disk/run.log: .*no space left`, `\d+ records are not written, and the journal is kept`)
	j.once(r.stderr, `recovered \d+ records`)
	for _, name := range []string{"run.log", "healthy.log"} {
		j.counts(j.log(name), "record", 30000)
		j.once(j.read(name), `\[crash\]`, `\] end`)
	}
}

func TestBacklogOutlivesItsDrain(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stderr,run.log")
	p := j.command(linked(t, "lives.c"), "unflushed_halves", "20000")
	read, write := j.pipe()
	p.Stderr = write
	p.start().paused(1)
	j.eventually("the file has the records", func() bool { return strings.Contains(j.read("run.log"), "record 9999\n") })
	j.eventually("the journal has the backlog", func() bool {
		files, _ := filepath.Glob(j.journals + "/*/backlog.*")
		return len(files) > 0 && strings.Contains(j.runBeside(append([]string{hpclog(), "cat"}, files...)...).stdout, "record 9999\n")
	})
	j.signalDrain(syscall.SIGKILL)
	j.must(p.Process.Kill())
	p.exited()
	j.eventually("the drain has ended", func() bool { return len(j.drains()) == 0 })
	j.must(write.Close())
	before, _ := io.ReadAll(read)
	numbers := j.parse(string(before) + j.run(hpclog(), "recover").exits(0).stderr).numbered("record")
	slices.Sort(numbers)
	if distinct := len(slices.Compact(slices.Clone(numbers))); distinct != 10000 {
		t.Errorf("%d of the records have reached stderr, in %d lines", distinct, len(numbers))
	}
}

func TestStuckStdoutCostsAFileNothing(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stdout,run.log", "HPCLOG_ON_FULL=block=1s")
	p := j.command(linked(t, "lives.c"), "count", "5000")
	_, p.Stdout = j.pipe()
	p.start().wait().exits(0).says("lost for", "lost for stdout")
	j.counts(j.log("run.log"), "record", 5000)
}

func TestFileThatCannotBeRotatedGrowsOn(t *testing.T) {
	name := strings.Repeat("n", 236) + ".log"
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT="+name+"?max_size=20KB")
		j.run(program, "count", "5000").exits(0).says("\n", "cannot rotate .* so it grows on: .*file name too long")
		j.counts(j.log(name), "record", 5000)
	})
}

func TestSweepLeavesNewJournalsOfOtherNamespacesAlone(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all")
	j.isolated("", "true")
	for round := range 3 {
		j.shell(`for i in 1 2 3 4 5 6 7 8; do unshare -Urpf --mount-proc hpclog run --output "$2.$i.log" -- "$1" count 10 & done; wait`,
			linked(t, "lives.c"), string(rune('a'+round))).quiet()
	}
	logs, _ := filepath.Glob(j.path("*.log"))
	for _, path := range logs {
		j.counts(j.log(filepath.Base(path)), "record", 10)
	}
	if len(logs) != 24 {
		t.Errorf("%d of 24 runs have a log", len(logs))
	}
}

func TestJournalThatIsRemovedCostsNoRecordInSilence(t *testing.T) {
	j := newJob(t, toFile...)
	for range 10 {
		j.must(os.RemoveAll(j.path("run.log")))
		j.run(linked(t, "lives.c"), "removes_journal", "100000", j.journals+"/*/*").exits(0).says(`the journal \S+ was removed`, "5 records dropped: the journal was removed")
		j.counts(j.log("run.log"), "record", 100000)
	}
}
