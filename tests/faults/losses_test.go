//go:build linux

package faults

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	. "github.com/hpclog/hpclog/tests/harness"
)

func TestRecoverKeepsWhatAFullDiskRefuses(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=disk/run.log,healthy.log", "HPCLOG_BUFFER=4MiB")
	p := j.Start(Linked(t, "lives.c"), "late_records", "30000").Paused(1)
	j.SignalDrain(syscall.SIGSTOP)
	p.Resume().Paused(2)
	j.SignalDrain(syscall.SIGKILL)
	j.Must(p.Process.Kill())
	p.Exited()
	j.Eventually("the drain has ended", func() bool { return len(j.Drains()) == 0 })

	r := j.Isolated("", `mount -t tmpfs -o size=4m none disk && head -c 3m /dev/zero >disk/ballast || exit
		for try in 1 2; do hpclog recover; echo "status $?"; done
		rm disk/ballast && hpclog recover && cp disk/run.log .`).Exits(0)
	j.Times(2, r.Stdout, "status 1\n")
	j.Times(2, r.Stderr, `cannot write \S+/disk/run.log: .*no space left`, `\d+ records are not written, and the journal is kept`)
	j.Once(r.Stderr, `recovered \d+ records`)
	for _, name := range []string{"run.log", "healthy.log"} {
		j.Counts(j.ReadLog(name), "record", 30000)
		j.Once(j.Read(name), `\[crash\]`, `\] end`)
	}
}

func TestBacklogOutlivesItsDrain(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stderr,run.log")
	p := j.Command(Linked(t, "lives.c"), "unflushed_halves", "20000")
	read, write := pipe(j)
	p.Stderr = write
	p.Start().Paused(1)
	j.Eventually("the file has the records", func() bool { return strings.Contains(j.Peek("run.log"), "record 9999\n") })
	j.Eventually("the journal has the backlog", func() bool {
		files, _ := filepath.Glob(j.Journals + "/*/backlog.*")
		return len(files) > 0 && strings.Contains(j.RunBeside(append([]string{Hpclog(), "cat"}, files...)...).Stdout, "record 9999\n")
	})
	j.SignalDrain(syscall.SIGKILL)
	j.Must(p.Process.Kill())
	p.Exited()
	j.Eventually("the drain has ended", func() bool { return len(j.Drains()) == 0 })
	j.Must(write.Close())
	before, _ := io.ReadAll(read)
	numbers := j.Parse(string(before) + j.Run(Hpclog(), "recover").Exits(0).Stderr).Numbered("record")
	slices.Sort(numbers)
	if distinct := len(slices.Compact(slices.Clone(numbers))); distinct != 10000 {
		t.Errorf("%d of the records have reached stderr, in %d lines", distinct, len(numbers))
	}
}

func TestStuckStdoutCostsAFileNothing(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stdout,run.log", "HPCLOG_ON_FULL=block=1s")
	p := j.Command(Linked(t, "lives.c"), "count", "5000")
	_, p.Stdout = pipe(j)
	p.Start().Wait().Exits(0).Says("lost for", "lost for stdout")
	j.Counts(j.ReadLog("run.log"), "record", 5000)
}

func TestFileThatCannotBeRotatedGrowsOn(t *testing.T) {
	name := strings.Repeat("n", 236) + ".log"
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT="+name+"?max_size=20KB")
		j.Run(program, "count", "5000").Exits(0).Says("\n", "cannot rotate .* so it grows on: .*file name too long")
		j.Counts(j.ReadLog(name), "record", 5000)
	})
}

func TestSweepLeavesNewJournalsOfOtherNamespacesAlone(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all")
	j.Isolated("", "true")
	for round := range 3 {
		j.Shell(`for i in 1 2 3 4 5 6 7 8; do unshare -Urpf --mount-proc hpclog run --output "$2.$i.log" -- "$1" count 10 & done; wait`,
			Linked(t, "lives.c"), string(rune('a'+round))).Quiet()
	}
	logs, _ := filepath.Glob(j.Path("*.log"))
	for _, path := range logs {
		j.Counts(j.ReadLog(filepath.Base(path)), "record", 10)
	}
	if len(logs) != 24 {
		t.Errorf("%d of 24 runs have a log", len(logs))
	}
}

// A busy node may hold up the drain between removing a journal and saying that it has finished.
func TestDrainThatIsSlowToFinishIsNotCalledDead(t *testing.T) {
	j := NewJob(t, ToFile...)
	p := j.Start(Hpclog(), "run", Linked(t, "lives.c"), "two_halves", "10").Paused(1)
	ending, err := journal.Open(j.JournalPaths()[0])
	j.Must(err)
	defer ending.Close()
	j.Must(ending.OpenTable())
	drain := j.SignalDrain(syscall.SIGSTOP)
	ending.Table.Ended = 1
	ending.Remove()
	p.Resume()
	time.Sleep(time.Second)
	j.Must(syscall.Kill(drain, syscall.SIGCONT))
	j.Never(p.Wait().Exits(0).Stderr, "has died|does not answer")
}

func TestJournalThatIsRemovedCostsNoRecordInSilence(t *testing.T) {
	j := NewJob(t, ToFile...)
	for range 10 {
		j.Must(os.RemoveAll(j.Path("run.log")))
		j.Run(Linked(t, "lives.c"), "removes_journal", "100000", j.Journals+"/*/*").Exits(0).Says(`the journal \S+ was removed`, "5 records dropped: the journal was removed")
		j.Counts(j.ReadLog("run.log"), "record", 100000)
	}
}
