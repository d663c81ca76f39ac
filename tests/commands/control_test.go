//go:build linux

package commands

import (
	"fmt"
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

func TestFlightRecorder(t *testing.T) {
	t.Parallel()
	t.Run("error_writes_the_newest_records_once", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_RECORD=all", "HPCLOG_RECORD_SIZE=4KiB", "HPCLOG_OUTPUT=run.log")
		j.Run(Linked(t, "statements.c"), "flight", "100000").Quiet()
		j.Equal("written", j.ReadLog("run.log").On("test").Messages(), []string{"first error", "second error"})
		flight := j.ReadLog("run.flight.log")
		if kept := flight.Numbered("record"); len(kept) < 100 || len(kept) > 200 || kept[0] != 100000-len(kept) || !slices.IsSorted(kept) {
			t.Errorf("kept %v", kept)
		}
		j.Counts(flight, "later", 5)
		j.Counts(flight, "unseen", 0)
	})
	t.Run("stream_gets_a_marked_block", func(t *testing.T) {
		NewJob(t, "HPCLOG_RECORD=all").Run(Linked(t, "statements.c"), "flight", "1").
			Says("flight recorder begins\treason=\"error at statements.c:\\d+\" records=1 _kind=flight_begin\n.* record 0\n.* flight recorder ends\t_kind=flight_end\n.* first error\n")
	})
	t.Run("clean_run_writes_nothing", func(t *testing.T) {
		NewJob(t, "HPCLOG_RECORD=all").Run(Linked(t, "lives.c"), "count", "100").Quiet()
	})
	t.Run("crash", func(t *testing.T) {
		j := NewJob(t)
		j.Run(Hpclog(), "run", "--record", "all", Linked(t, "crashes.c", "-DLINKED"), "null", "100").Says(`\[crash\]`, "hpclog why hpclog-logs")
		j.Counts(j.ReadLog("hpclog-logs"), "record", 100)
	})
	t.Run("outlives_process_and_drain", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_RECORD=all", "HPCLOG_OUTPUT=run.log")
		p := j.Start(Linked(t, "lives.c"), "two_halves", "200").Paused(1)
		j.SignalDrain(syscall.SIGKILL)
		j.Must(p.Process.Kill())
		p.Exited()
		j.Eventually("the drain is gone", func() bool { return len(j.Drains()) == 0 })
		j.Once(j.RunBeside(Hpclog(), "ps").Stdout, fmt.Sprintf(`\n%d +0 +- +dead +- +all +\S+/lives two_halves 200\n`, p.Process.Pid))
		j.Run(Hpclog(), "recover", j.JournalPaths()[0]).Exits(0)
		j.Counts(j.ReadLog("run.flight.log"), "record", 100)
	})
	t.Run("go_killed", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_RECORD=all", "HPCLOG_OUTPUT=run.log")
		j.Run(GoProgram(t), "exit", "100").Exits(3)
		j.Counts(j.ReadLog("run.flight.log"), "record", 100)
	})
}

func TestLiveControl(t *testing.T) {
	EachLanguage(t, "statements.c", func(t *testing.T, program string) {
		j := NewJob(t, "HPCLOG_OUTPUT=run.log", "PMI_RANK=3")
		p := j.Start(program, "live", "4").Paused(1)
		pid := fmt.Sprint(p.Process.Pid)
		j.RunBeside(Hpclog(), "dump", pid).Exits(1).Says("flight recorder is off")
		j.RunBeside(Hpclog(), "set", "--trace", "a=loud", pid).Exits(2).Says(`"a=loud"`)
		j.RunBeside(Hpclog(), "recover", j.JournalPaths()[0]).Exits(1).Says("still running")
		j.RunBeside(Hpclog(), "set", "--trace", "a=debug", "--record", "b", pid).Quiet()
		j.Once(j.RunBeside(Hpclog(), "ps").Stdout, `\n`+pid+` +3 +- +running +a=debug +b `)
		p.Resume().Paused(2)
		j.RunBeside(Hpclog(), "dump", pid).Quiet()
		j.Equal("dumped", j.ReadLog("run.r3.flight.log").On("b").Messages(), []string{"b 1"})
		j.RunBeside(Hpclog(), "set", "--trace", "b", pid).Quiet()
		p.Resume().Paused(3)
		j.RunBeside(Hpclog(), "set", "--trace", "", pid).Quiet()
		p.Wait().Quiet()
		j.Equal("written", j.ReadLog("run.r3.log").Messages(), []string{"start", "a 1", "b 2", "end"})
		j.Run(Hpclog(), "set", "--trace", "a", pid).Exits(1).Says("no running process")
	})
}

func TestSetReachesAllProcesses(t *testing.T) {
	j := NewJob(t, "HPCLOG_OUTPUT=run.%r.log")
	// In a namespace, so that "all" are the test's own.
	j.Isolated("", `mount -t tmpfs none /dev/shm && mount -t tmpfs none "$HPCLOG_JOURNAL_DIR" && export HPCLOG_JOURNAL_DIR= || exit 1
		mkfifo go
		for rank in 0 1; do PMI_RANK=$rank "$1" live 2 <go >out.$rank & done
		exec 3>go
		until [ -s out.0 ] && [ -s out.1 ]; do sleep 0.01; done
		hpclog set --trace a --all && exec 3>&- && wait`, Linked(t, "statements.c")).Quiet()
	j.Equal("written", j.ReadLog("run.0.log", "run.1.log").On("a").Messages(), []string{"a 1", "a 1"})
}

func TestJournalIsPrivate(t *testing.T) {
	EachLanguage(t, "statements.c", func(t *testing.T, program string) {
		j := NewJob(t, ToFile...)
		p := j.Start("sh", "-c", `umask 0; exec "$0" live 1`, program).Paused(1)
		files, _ := filepath.Glob(j.JournalPaths()[0] + "/*")
		for _, path := range append(files, j.JournalPaths()...) {
			if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
		}
		p.Wait().Quiet()
	})
}

func TestPlantedLinkIsNotFollowed(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, ToFile...)
		target := t.TempDir()
		j.Must(os.Chmod(target, 0o700))
		p := j.Start("sh", "-c", `read line; exec "$0" count 10`, program)
		j.Must(os.Symlink(target, filepath.Join(j.Journals, journal.Identify(p.Process.Pid).String())))
		p.Resume().Exited().Exits(0).Says("HPCLOG_JOURNAL_DIR")
		if entries, _ := os.ReadDir(target); len(entries) > 0 {
			t.Errorf("it wrote %v behind the link", entries)
		}
		j.Counts(j.ReadLog("run.log"), "record", 10)
	})
}

// deadJournal leaves the journal of a Go program that had no standby drain.
func deadJournal(j *Job) string {
	before := j.JournalPaths()
	j.With(NoStandby).RunBeside(GoProgram(j.T), "exit", "10").Exits(3)
	return slices.DeleteFunc(j.JournalPaths(), func(path string) bool { return slices.Contains(before, path) })[0]
}

func TestOldJournalsDoNotPileUp(t *testing.T) {
	j := NewJob(t, ToFile...)
	old, recent := deadJournal(j.With("HPCLOG_OUTPUT=old.log")), deadJournal(j.With("HPCLOG_OUTPUT=recent.log"))
	j.Must(os.Chtimes(old, time.Time{}, time.Now().Add(-2*time.Hour)))
	p := j.Start(Linked(t, "statements.c"), "live", "1").Paused(1)
	j.Eventually("the old journal is gone", func() bool { return !slices.Contains(j.JournalPaths(), old) })
	p.Exited().Quiet()
	j.Once(j.Read("old.log"), `record 9\n\[crash\]`)
	j.Run(Hpclog(), "recover", recent).Exits(0)
}

func TestSweepKeepsWhatItCannotWriteAndSaysWhereTheRestIs(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=blocked/run.log")
	var dead []string
	j.Write("blocked", "a file in place of the folder")
	for range 35 {
		dead = append(dead, deadJournal(j))
	}
	streamed := deadJournal(j.With("HPCLOG_OUTPUT=stdout,run.log"))
	j.Must(os.Chtimes(streamed, time.Time{}, time.Now().Add(-2*time.Hour)))
	p := j.With("HPCLOG_OUTPUT=live.log").Start(Linked(t, "statements.c"), "live", "1").Paused(1)
	j.Eventually("the oldest journal is gone", func() bool { return !slices.Contains(j.JournalPaths(), streamed) })
	p.Exited().Quiet()
	j.Eventually("the agent has ended", func() bool { return len(j.Drains()) == 0 })
	j.Equal("journals", j.JournalPaths(), slices.Sorted(slices.Values(dead)))
	j.Once(j.Read("run.log"), "are in "+j.Dir+"/hpclog-recovered")

	j.Must(os.Remove(j.Path("blocked")))
	j.With(NoStandby, "HPCLOG_OUTPUT=").RunBeside(GoProgram(t), "dead_sink", "10")
	j.Run(Hpclog(), "recover").Exits(0).Says("are in " + j.Dir + `/hpclog-recovered\S+jsonl`)
	j.Times(35, j.Cat("blocked").Stdout, "ended without log.Close")
}

func TestJournalOfAnotherVersionIsLeftAlone(t *testing.T) {
	j := NewJob(t, ToFile...)
	path := deadJournal(j)
	control, err := os.OpenFile(path+"/control", os.O_WRONLY, 0)
	j.Must(err)
	_, err = control.Write([]byte{99})
	j.Must(err)
	j.Must(control.Close())
	j.RunBeside(Hpclog(), "recover", path).Exits(1).Says("has version 99")
	if !strings.Contains(strings.Join(j.JournalPaths(), " "), path) {
		t.Error("it is gone")
	}
}
