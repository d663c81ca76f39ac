//go:build linux

package tests

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestKilledDrainIsReplaced(t *testing.T) {
	j := newJob(t, toFile...)
	p := j.start(linked(t, "lives.c"), "two_halves", "200000").paused(1)
	j.signalDrain(syscall.SIGKILL)
	p.resume().wait().quiet()
	j.counts(j.log("run.log"), "record", 200000)
}

func TestStoppedDrainCostsOneWait(t *testing.T) {
	j := newJob(t, append(toFile, "HPCLOG_ON_FULL=block=1s")...)
	p := j.start(linked(t, "lives.c"), "two_halves", "200000").paused(1)
	drain := j.signalDrain(syscall.SIGSTOP)
	p.resume().exited().exits(0).says(`the drain does not answer: \d+ records dropped`)
	j.must(syscall.Kill(drain, syscall.SIGCONT))
	p.wait()
	j.accounts(j.log("run.log"), j.log("run.log").lost(), 200000)
}

func TestWithoutADrainWarningsGoToStderr(t *testing.T) {
	for name, script := range map[string]string{
		"missing":       `HPCLOG_DRAIN=/nowhere "$@"`,
		"ends_at_once":  `HPCLOG_DRAIN=true "$@"`,
		"address_space": `ulimit -v 200000; "$@"`,
		"file_size":     `(ulimit -f 0; "$@") 2>&1 | cat >&2`,
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, toFile...)
			r := j.shell(script, linked(t, "lives.c"), "warn", "100").exits(0).says("no drain: ", "up to 10\\d records below warn were lost")
			j.counts(j.parse(r.stderr), "warning", 100)
		})
	}
}

func TestAddressSpaceLimits(t *testing.T) {
	j := newJob(t, toFolder...)
	// Around the least that the drain needs, it either works or is not started.
	for _, limit := range []string{"-Sv 100000", "-v 600000", "-v 820000", "-v 1000000", "-v 1300000", "-v 1700000", "-v 4000000"} {
		r := j.shell(`rm -rf logs; ulimit `+limit+`; "$@"`, linked(t, "lives.c"), "threads", "1000").exits(0)
		if j.never(r.stderr, "goroutine|fatal error"); !strings.Contains(r.stderr, "no drain: ulimit -v") {
			j.counts(j.log("logs"), "thread3", 1000)
		} else if strings.Contains(limit, "S") || limit == "-v 4000000" {
			t.Errorf("ulimit %s: %s", limit, r.stderr)
		}
	}
}

func TestFileSizeLimit(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, toFile...)
		r := j.shell(`ulimit -f 400; "$@"`, program, "count", "50000").exits(0).says("cannot write .*run.log: .*file too large")
		j.accounts(j.log("run.log"), j.parse(r.stderr).lost(), 50000)
	})
}

func TestFullDisk(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=disk/run.log,all.log")
		r := j.isolated("", `mkdir disk && mount -t tmpfs -o size=500k none disk && "$@" && cp disk/run.log .`, program, "count", "50000")
		r.exits(0).says("cannot write .*run.log: .*no space left")
		j.accounts(j.log("run.log"), j.parse(r.stderr).lost(), 50000)
		j.counts(j.log("all.log"), "record", 50000)
	})
}

func TestSharedMemoryInTrouble(t *testing.T) {
	for name, setUp := range map[string]string{
		"full":    `mount -t tmpfs -o size=1m none /dev/shm && head -c 1m /dev/zero >/dev/shm/ballast`,
		"small":   `mount -t tmpfs -o size=1m none /dev/shm`,
		"missing": `mount -t tmpfs none /dev && touch /dev/null && mount -o remount,ro /dev`,
	} {
		t.Run(name, func(t *testing.T) {
			eachLanguage(t, "lives.c", func(t *testing.T, program string) {
				j := newJob(t, append(toFile, "HPCLOG_JOURNAL_DIR=")...)
				j.isolated("", setUp+` && "$@"`, program, "threads", "20000").quiet()
				for thread := range 4 {
					j.counts(j.log("run.log"), fmt.Sprint("thread", thread), 20000)
				}
			})
		})
	}
}

func (j *job) pipe() (read, write *os.File) {
	read, write, err := os.Pipe()
	j.must(err)
	j.Cleanup(func() { _, _ = read.Close(), write.Close() })
	return read, write
}

func TestClosedStdout(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stdout,run.log")
		p := j.command(program, "count", "50000")
		read, write := j.pipe()
		p.Stdout, _ = write, read.Close()
		j.accounts(nil, j.parse(p.start().wait().exits(0).says("cannot write stdout: broken pipe").stderr).lost(), 50000)
		j.counts(j.log("run.log"), "record", 50000)

		j.with("HPCLOG_OUTPUT=stdout,second.log").shell(`"$@" >&- 2>&- <&-`, program, "count", "1000").quiet()
		j.counts(j.log("second.log"), "record", 1000)
	})
}

func TestStoppedStdout(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=stdout,run.log", "HPCLOG_ON_FULL=block=3s")
		p := j.command(program, "count", "300000")
		read, write := j.pipe()
		p.Stdout = write
		r := p.start().wait().exits(0)
		j.eventually("the drain has ended", func() bool { return len(j.drains()) == 0 })
		j.must(write.Close())
		out, _ := io.ReadAll(read)
		j.counts(j.log("run.log"), "record", 300000)
		// The batch that it was stuck in counts as lost, though part of it got through.
		if both := len(j.parse(string(out))) + j.parse(r.stderr).lost(); both < 300000 || both > 300128 {
			t.Errorf("%d records written or lost; stderr:\n%s", both, r.stderr)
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
			j := newJob(t, toFolder...)
			p := j.start(linked(t, "lives.c"), "two_halves", "2000").paused(1)
			first := j.log("logs/run.log")
			j.must(takeAway(j.path("logs/run.log")))
			p.resume().wait().quiet()
			second := j.log("logs/run.log")
			if j.counts(slices.Concat(first, second), "record", 2000); second[0].Message != "start" {
				t.Errorf("the new file begins with %q", second[0].Message)
			}
		})
	}
}

func TestScribbledJournal(t *testing.T) {
	for name, c := range map[string]struct {
		file           string
		offset, length int
	}{
		"records":      {"/ring.0", 1024, 2000},
		"ring_cursors": {"/ring.0", 0, 512},
		"control":      {"/control", 0, 512},
		"definitions":  {"/control", 512, 8000},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, append(toFolder, "HPCLOG_ON_FULL=block=2s")...)
			for seed := range 5 {
				j.must(os.RemoveAll(j.path("logs")))
				r := j.run(linked(t, "lives.c"), "scribble", fmt.Sprint(c.length), fmt.Sprint(seed), c.file, fmt.Sprint(c.offset)).exits(0)
				j.never(r.stderr, "goroutine")
				log := j.log("logs")
				j.counts(log, "after", 100000)
				// A record whose values were hit cannot be told from a true one.
				if both := len(log.on("test")) + log.lost(); both < 101000 && !strings.Contains(r.stderr, "unknown number") || r.took > 20*time.Second {
					t.Errorf("seed %d: %d records written or lost in %v; stderr:\n%s", seed, both, r.took, r.stderr)
				}
			}
		})
	}
}
