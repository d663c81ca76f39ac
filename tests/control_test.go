//go:build linux

package tests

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
)

func TestFlightRecorder(t *testing.T) {
	t.Parallel()
	t.Run("error_writes_the_newest_records_once", func(t *testing.T) {
		j := newJob(t, "HPCLOG_RECORD=all", "HPCLOG_RECORD_SIZE=4KiB", "HPCLOG_OUTPUT=run.log")
		j.run(linked(t, "statements.c"), "flight", "100000").quiet()
		j.equal("written", j.log("run.log").on("test").messages(), []string{"first error", "second error"})
		flight := j.log("run.flight.log")
		if kept := flight.numbered("record"); len(kept) < 100 || len(kept) > 200 || kept[0] != 100000-len(kept) || !slices.IsSorted(kept) {
			t.Errorf("kept %v", kept)
		}
		j.counts(flight, "later", 5)
		j.counts(flight, "unseen", 0)
	})
	t.Run("stream_gets_a_marked_block", func(t *testing.T) {
		newJob(t, "HPCLOG_RECORD=all").run(linked(t, "statements.c"), "flight", "1").
			says("flight recorder begins\treason=\"error at statements.c:\\d+\" records=1\n.* record 0\n.* flight recorder ends\n.* first error\n")
	})
	t.Run("clean_run_writes_nothing", func(t *testing.T) {
		newJob(t, "HPCLOG_RECORD=all").run(linked(t, "lives.c"), "count", "100").quiet()
	})
	t.Run("crash", func(t *testing.T) {
		j := newJob(t)
		j.run(hpclog(), "run", "--record", "all", linked(t, "crashes.c", "-DLINKED"), "null", "100").says(`\[crash\]`, "hpclog why hpclog-logs")
		j.counts(j.log("hpclog-logs"), "record", 100)
	})
	t.Run("outlives_process_and_drain", func(t *testing.T) {
		j := newJob(t, "HPCLOG_RECORD=all", "HPCLOG_OUTPUT=run.log")
		p := j.start(linked(t, "lives.c"), "two_halves", "200").paused(1)
		j.signalDrain(syscall.SIGKILL)
		j.must(p.Process.Kill())
		p.exited()
		j.eventually("the drain is gone", func() bool { return len(j.drains()) == 0 })
		j.once(j.runBeside(hpclog(), "ps").stdout, fmt.Sprintf(`\n%d +0 +- +dead +- +all +\S+/lives two_halves 200\n`, p.Process.Pid))
		j.run(hpclog(), "recover", j.journalPaths()[0]).exits(0)
		j.counts(j.log("run.flight.log"), "record", 100)
	})
	t.Run("go_killed", func(t *testing.T) {
		j := newJob(t, "HPCLOG_RECORD=all", "HPCLOG_OUTPUT=run.log")
		j.run(goProgram(t), "exit", "100").exits(3)
		j.counts(j.log("run.flight.log"), "record", 100)
	})
}

func TestLiveControl(t *testing.T) {
	eachLanguage(t, "statements.c", func(t *testing.T, program string) {
		j := newJob(t, "HPCLOG_OUTPUT=run.log", "PMI_RANK=3")
		p := j.start(program, "live", "4").paused(1)
		pid := fmt.Sprint(p.Process.Pid)
		j.runBeside(hpclog(), "dump", pid).exits(1).says("flight recorder is off")
		j.runBeside(hpclog(), "set", "--trace", "a=loud", pid).exits(2).says(`"a=loud"`)
		j.runBeside(hpclog(), "recover", j.journalPaths()[0]).exits(1).says("still running")
		j.runBeside(hpclog(), "set", "--trace", "a=debug", "--record", "b", pid).quiet()
		j.once(j.runBeside(hpclog(), "ps").stdout, `\n`+pid+` +3 +- +running +a=debug +b `)
		p.resume().paused(2)
		j.runBeside(hpclog(), "dump", pid).quiet()
		j.equal("dumped", j.log("run.r3.flight.log").on("b").messages(), []string{"b 1"})
		j.runBeside(hpclog(), "set", "--trace", "b", pid).quiet()
		p.resume().paused(3)
		j.runBeside(hpclog(), "set", "--trace", "", pid).quiet()
		p.wait().quiet()
		j.equal("written", j.log("run.r3.log").messages(), []string{"start", "a 1", "b 2", "end"})
		j.run(hpclog(), "set", "--trace", "a", pid).exits(1).says("no running process")
	})
}

func TestSetReachesAllProcesses(t *testing.T) {
	j := newJob(t, "HPCLOG_OUTPUT=run.%r.log")
	// In a namespace, so that "all" are the test's own.
	j.isolated("", `mount -t tmpfs none /dev/shm && mount -t tmpfs none "$HPCLOG_JOURNAL_DIR" && export HPCLOG_JOURNAL_DIR= || exit 1
		mkfifo go
		for rank in 0 1; do PMI_RANK=$rank "$1" live 2 <go >out.$rank & done
		exec 3>go
		until [ -s out.0 ] && [ -s out.1 ]; do sleep 0.01; done
		hpclog set --trace a --all && exec 3>&- && wait`, linked(t, "statements.c")).quiet()
	j.equal("written", j.log("run.0.log", "run.1.log").on("a").messages(), []string{"a 1", "a 1"})
}

func TestJournalIsPrivate(t *testing.T) {
	eachLanguage(t, "statements.c", func(t *testing.T, program string) {
		j := newJob(t, toFile...)
		p := j.start("sh", "-c", `umask 0; exec "$0" live 1`, program).paused(1)
		files, _ := filepath.Glob(j.journalPaths()[0] + "/*")
		for _, path := range append(files, j.journalPaths()...) {
			if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
		}
		p.wait().quiet()
	})
}

func TestPlantedLinkIsNotFollowed(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, toFile...)
		target := t.TempDir()
		j.must(os.Chmod(target, 0o700))
		p := j.start("sh", "-c", `read line; exec "$0" count 10`, program)
		j.must(os.Symlink(target, filepath.Join(j.journals, journal.Identify(p.Process.Pid).String())))
		p.resume().exited().exits(0).says("HPCLOG_JOURNAL_DIR")
		if entries, _ := os.ReadDir(target); len(entries) > 0 {
			t.Errorf("it wrote %v behind the link", entries)
		}
		j.counts(j.log("run.log"), "record", 10)
	})
}

// deadJournal leaves the journal of a Go program that had no standby drain.
func (j *job) deadJournal() string {
	before := j.journalPaths()
	j.with("PATH=").runBeside(goProgram(j.T), "exit", "10").exits(3)
	return slices.DeleteFunc(j.journalPaths(), func(path string) bool { return slices.Contains(before, path) })[0]
}

func TestOldJournalsDoNotPileUp(t *testing.T) {
	j := newJob(t, toFile...)
	old, recent := j.with("HPCLOG_OUTPUT=old.log").deadJournal(), j.with("HPCLOG_OUTPUT=recent.log").deadJournal()
	j.must(os.Chtimes(old, time.Time{}, time.Now().Add(-2*time.Hour)))
	p := j.start(linked(t, "statements.c"), "live", "1").paused(1)
	j.eventually("the old journal is gone", func() bool { return !slices.Contains(j.journalPaths(), old) })
	p.exited().quiet()
	j.once(j.read("old.log"), `record 9\n\[crash\]`)
	j.run(hpclog(), "recover", recent).exits(0)
}

func TestJournalOfAnotherVersionIsLeftAlone(t *testing.T) {
	j := newJob(t, toFile...)
	path := j.deadJournal()
	control, err := os.OpenFile(path+"/control", os.O_WRONLY, 0)
	j.must(err)
	_, err = control.Write([]byte{99})
	j.must(err)
	j.must(control.Close())
	j.runBeside(hpclog(), "recover", path).exits(1).says("has version 99")
	if !strings.Contains(strings.Join(j.journalPaths(), " "), path) {
		t.Error("it is gone")
	}
}
