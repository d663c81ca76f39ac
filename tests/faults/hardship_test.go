//go:build linux

package faults

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/sys"
	. "github.com/hpclog/hpclog/tests/harness"
)

func TestKilledDrainIsReplaced(t *testing.T) {
	j := NewJob(t, ToFile...)
	p := j.Start(Linked(t, "lives.c"), "two_halves", "200000").Paused(1)
	j.SignalDrain(syscall.SIGKILL)
	p.Resume().Wait().Quiet()
	j.Counts(j.ReadLog("run.log"), "record", 200000)
}

func TestStoppedDrainCostsOneWait(t *testing.T) {
	j := NewJob(t, append(ToFile, "HPCLOG_ON_FULL=block=1s")...)
	p := j.Start(Linked(t, "lives.c"), "two_halves", "200000").Paused(1)
	drain := j.SignalDrain(syscall.SIGSTOP)
	p.Resume().Exited().Exits(0).Says(`the drain does not answer: \d+ records dropped`)
	j.Must(syscall.Kill(drain, syscall.SIGCONT))
	p.Wait()
	j.Accounts(j.ReadLog("run.log"), j.ReadLog("run.log").Lost(), 200000)
}

func TestWithoutADrainWarningsGoToStderr(t *testing.T) {
	for name, script := range map[string]string{
		"missing":       `HPCLOG_DRAIN=/nowhere "$@"`,
		"ends_at_once":  `HPCLOG_DRAIN=true "$@"`,
		"address_space": `ulimit -v 200000; "$@"`,
		"file_size":     `(ulimit -f 0; "$@") 2>&1 | cat >&2`,
	} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t, ToFile...)
			r := j.Shell(script, Linked(t, "lives.c"), "warn", "100").Exits(0).Says("no drain: ", "up to 10\\d records below warn were lost")
			j.Counts(j.Parse(r.Stderr), "warning", 100)
		})
	}
}

func TestAddressSpaceLimits(t *testing.T) {
	j := NewJob(t, ToFolder...)
	// Around the least that the drain needs, it either works or is not started.
	for _, limit := range []string{"-Sv 100000", "-v 600000", "-v 820000", "-v 1000000", "-v 1300000", "-v 1700000", "-v 4000000"} {
		r := j.Shell(`rm -rf logs; ulimit `+limit+`; "$@"`, Linked(t, "lives.c"), "threads", "1000").Exits(0)
		if j.Never(r.Stderr, "goroutine|fatal error"); !strings.Contains(r.Stderr, "no drain: ulimit -v") {
			j.Counts(j.ReadLog("logs"), "thread3", 1000)
		} else if strings.Contains(limit, "S") || limit == "-v 4000000" {
			t.Errorf("ulimit %s: %s", limit, r.Stderr)
		}
	}
}

func TestFileSizeLimit(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, ToFile...)
		r := j.Shell(`ulimit -f 400; "$@"`, program, "count", "50000").Exits(0).Says("cannot write .*run.log: .*file too large")
		j.Accounts(j.ReadLog("run.log"), j.Parse(r.Stderr).Lost(), 50000)
	})
}

func TestFullDisk(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=disk/run.log,all.log")
		r := j.Isolated("", `mkdir disk && mount -t tmpfs -o size=500k none disk && "$@" && cp disk/run.log .`, program, "count", "50000")
		r.Exits(0).Says("cannot write .*run.log: .*no space left")
		j.Accounts(j.ReadLog("run.log"), j.Parse(r.Stderr).Lost(), 50000)
		j.Counts(j.ReadLog("all.log"), "record", 50000)
	})
}

func TestSharedMemoryInTrouble(t *testing.T) {
	for name, setUp := range map[string]string{
		"full":    `mount -t tmpfs -o size=1m none /dev/shm && head -c 1m /dev/zero >/dev/shm/ballast`,
		"small":   `mount -t tmpfs -o size=1m none /dev/shm`,
		"missing": `mount -t tmpfs none /dev && touch /dev/null && mount -o remount,ro /dev`,
	} {
		t.Run(name, func(t *testing.T) {
			EachLanguage(t, "lives.c", func(t *testing.T, program string) {
				j := NewJob(t, append(ToFile, "HPCLOG_JOURNAL_DIR=")...)
				j.Isolated("", setUp+` && "$@"`, program, "threads", "20000").Quiet()
				for thread := range 4 {
					j.Counts(j.ReadLog("run.log"), fmt.Sprint("thread", thread), 20000)
				}
			})
		})
	}
}

func pipe(j *Job) (read, write *os.File) {
	read, write, err := os.Pipe()
	j.Must(err)
	j.Cleanup(func() { _, _ = read.Close(), write.Close() })
	return read, write
}

func TestClosedStdout(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stdout,run.log")
		p := j.Command(program, "count", "50000")
		read, write := pipe(j)
		p.Stdout, _ = write, read.Close()
		j.Accounts(nil, j.Parse(p.Start().Wait().Exits(0).Says("cannot write stdout: broken pipe").Stderr).Lost(), 50000)
		j.Counts(j.ReadLog("run.log"), "record", 50000)

		j.With("HPCLOG_OUTPUT=stdout,second.log").Shell(`"$@" >&- 2>&- <&-`, program, "count", "1000").Quiet()
		j.Counts(j.ReadLog("second.log"), "record", 1000)
	})
}

func TestStoppedStdout(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stdout,run.log", "HPCLOG_ON_FULL=block=3s")
		p := j.Command(program, "count", "300000")
		read, write := pipe(j)
		p.Stdout = write
		r := p.Start().Wait().Exits(0)
		j.Eventually("the drain has ended", func() bool { return len(j.Drains()) == 0 })
		j.Must(write.Close())
		out, _ := io.ReadAll(read)
		j.Counts(j.ReadLog("run.log"), "record", 300000)
		// The batch that it was stuck in counts as lost, though part of it got through.
		if both := len(j.Parse(string(out))) + j.Parse(r.Stderr).Lost(); both < 300000 || both > 300128 {
			t.Errorf("%d records written or lost; stderr:\n%s", both, r.Stderr)
		}
	})
}

func TestLogFileTakenAway(t *testing.T) {
	for name, takeAway := range map[string]func(string) error{
		"deleted":        os.Remove,
		"moved":          func(path string) error { return os.Rename(path, path+".old") },
		"emptied":        func(path string) error { return os.Truncate(path, 0) },
		"folder_deleted": func(path string) error { return os.RemoveAll(strings.TrimSuffix(path, "run.log")) },
	} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t, ToFolder...)
			p := j.Start(Linked(t, "lives.c"), "two_halves", "2000").Paused(1)
			first := j.ReadLog("logs/run.log")
			j.Must(takeAway(j.Path("logs/run.log")))
			p.Resume().Wait().Quiet()
			second := j.ReadLog("logs/run.log")
			if j.Counts(slices.Concat(first, second), "record", 2000); second[0].Message != "start" {
				t.Errorf("the new file begins with %q", second[0].Message)
			}
		})
	}
}

func TestScribbledJournal(t *testing.T) {
	for name, c := range map[string]struct {
		file           string
		offset, length int
		// The least and the most of the 1,000 waiting records that may be reported as lost.
		least, most int
	}{
		"records":      {"/ring.0", 4096, 2000, 1, 999},
		"ring_cursors": {"/ring.0", 0, 512, 0, 0},
		"control":      {"/control", 0, 512, 0, 0},
		"definitions":  {"/control", 512, 8000, 1000, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t, append(ToFolder, "HPCLOG_ON_FULL=block=2s")...)
			for seed := range Scaled(2, 5) {
				j.Must(os.RemoveAll(j.Path("logs")))
				p := j.Start(Linked(t, "lives.c"), "scribble", fmt.Sprint(c.length), fmt.Sprint(seed), c.file, fmt.Sprint(c.offset)).Paused(1)
				drain := j.SignalDrain(syscall.SIGSTOP)
				j.Eventually("the drain has stopped", func() bool { return isStopped(drain) })
				p.Resume().Paused(2)
				j.Must(syscall.Kill(drain, syscall.SIGCONT))
				r := p.Resume().Wait().Exits(0)
				j.Never(r.Stderr, "goroutine")
				log := j.ReadLog("logs")
				j.Counts(log, "after", 100000)
				// A record whose values were hit cannot be told from a true one, and counts as written.
				written, lost := len(log.On("test"))-100000, log.Lost()
				if written+lost != 1000 || lost < c.least || lost > c.most || r.Took > 20*time.Second {
					t.Errorf("seed %d: %d records written and %d lost in %v; stderr:\n%s", seed, written, lost, r.Took, r.Stderr)
				}
			}
		})
	}
}

// isStopped reports whether each thread of a process has obeyed SIGSTOP.
func isStopped(pid int) bool {
	threads, _ := filepath.Glob(sys.ProcPath(pid) + "/task/*")
	return !slices.ContainsFunc(threads, func(thread string) bool { return sys.ReadStat(thread).Field(sys.StatState) != "T" })
}
