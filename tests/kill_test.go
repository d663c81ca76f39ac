//go:build linux

package tests

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

var loadLine = regexp.MustCompile(`^\[test\]\[\S{27}\]\[r0 t\d+\]\[info\] \[ \S+ \] (?:load\tg=)?\d (?:i=)?\d+ end(?:=true)?\n$`)

// returned reads how many calls of each thread have returned.
func (j *job) returned() (calls [4]int) {
	memory := []byte(j.read("returned"))
	for thread := range calls {
		calls[thread] = int(binary.LittleEndian.Uint64(memory[64*thread:]))
	}
	return calls
}

// checkLoad wants each call that returned in run.log, in order and on a whole line.
func (j *job) checkLoad(mayRepeat bool) {
	j.Helper()
	var next [4]int
	text, lines := j.read("run.log"), 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[hpclog]") || strings.HasPrefix(line, "[crash]") {
			continue
		}
		// The pattern is slow, and a torn line would also have the wrong number of parts.
		words := strings.Fields(line)
		if lines++; lines%64 == 0 && !loadLine.MatchString(line) || len(words) < 8 || len(words) > 9 || !strings.HasPrefix(words[len(words)-1], "end") {
			j.Fatalf("torn line %q", line)
		}
		thread, i := number(strings.TrimPrefix(words[len(words)-3], "g=")), number(strings.TrimPrefix(words[len(words)-2], "i="))
		if i == next[thread] {
			next[thread]++
		} else if i > next[thread] || !mayRepeat {
			j.Fatalf("thread %d: record %d stands where %d belongs", thread, i, next[thread])
		}
	}
	for thread, calls := range j.returned() {
		if next[thread] < calls {
			j.Fatalf("thread %d: %d calls returned, and %d are in the file", thread, calls, next[thread])
		}
	}
	j.once(text[max(0, len(text)-1000):], `\n\[crash\].* ended without .*\n\[hpclog\].* end.*\n$`)
}

func TestSIGKILLAtRandomLosesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name     string
		inGo     bool
		recovers bool
		env      string
	}{
		{"c", false, false, "X="},
		{"go_with_standby", true, false, "GOMAXPROCS=4"},
		{"go_on_one_processor_with_standby", true, false, "GOMAXPROCS=1"},
		{"go_with_recover", true, true, "GOMAXPROCS=4"},
		{"go_on_one_processor_with_recover", true, true, "GOMAXPROCS=1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			// Small rings wrap and fill many times before the kill.
			j, program := newJob(t, append(toFile, c.env, "HPCLOG_BUFFER=64KiB")...), linked(t, "lives.c")
			if c.inGo {
				program = goProgram(t)
			}
			if c.recovers {
				j = j.with("PATH=")
			}
			random := rand.New(rand.NewPCG(1, 2))
			for range 200 {
				_ = os.Remove(j.path("run.log"))
				j.write("returned", strings.Repeat("\x00", 4096))
				p := j.start(program, "load", "0")
				j.eventually("a call has returned", func() bool { return j.returned() != [4]int{} })
				time.Sleep(time.Duration(random.Int64N(int64(15 * time.Millisecond))))
				j.must(p.Process.Kill())
				if p.exited().diesOf(syscall.SIGKILL); c.recovers {
					j.run(hpclog(), "recover", j.journalPaths()[0]).exits(0).says(fmt.Sprintf(`recovered \d+ records of process %d`, p.Process.Pid))
				}
				p.wait()
				j.checkLoad(c.inGo)
			}
		})
	}
}

func TestRecordsOutliveTheirProcess(t *testing.T) {
	t.Parallel()
	t.Run("sigkill", func(t *testing.T) {
		j := newJob(t, toFile...)
		j.run(linked(t, "lives.c"), "count_and_kill", "1000").diesOf(syscall.SIGKILL).says("ended without exit")
		j.counts(j.log("run.log"), "record", 1000)
		j.once(j.read("run.log"), `\[crash\].*resident memory was [\d.]+ [KM]iB\t.*resident_bytes=\d+`)
	})
	t.Run("_exit", func(t *testing.T) {
		j := newJob(t, toFile...)
		j.run(linked(t, "lives.c"), "count_and_exit_at_once", "1000").exits(3).says("ended without exit")
		j.counts(j.log("run.log"), "record", 1000)
	})
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String()+"_to_the_whole_group", func(t *testing.T) {
			j := newJob(t, toFile...)
			p := j.start(linked(t, "lives.c"), "unflushed_halves", "2000").paused(1)
			j.signalDrain(signal) // as a batch system does
			j.must(syscall.Kill(-p.Process.Pid, signal))
			p.wait().diesOf(signal).says("ended without exit")
			j.counts(j.log("run.log"), "record", 1000)
		})
	}
	t.Run("go_without_start", func(t *testing.T) {
		j := newJob(t, toFile...)
		j.start(goProgram(t), "direct", "1000").exited().diesOf(syscall.SIGKILL)
		if j.counts(j.log("run.log"), "record", 1000); len(j.journalPaths()) > 0 {
			t.Error("it left a journal")
		}
	})
	t.Run("go_exit_without_close", func(t *testing.T) {
		j := newJob(t, toFile...)
		j.run(goProgram(t), "exit", "1000").exits(3).says("ended without log.Close")
		j.equal("last records", j.log("run.log").on("test").messages()[len(j.log("run.log").on("test"))-1:], []string{"record 999"})
	})
	t.Run("go_fatal", func(t *testing.T) {
		j := newJob(t, toFile...)
		j.start(goProgram(t), "fatal", "1000").exited().exits(1)
		j.counts(j.log("run.log"), "record", 1000)
		j.once(j.read("run.log"), `\[fatal\].* last words\n.* end\n$`)
	})
	t.Run("go_sink_that_died_with_the_program", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=all")
		p := j.start(goProgram(t), "dead_sink", "1000")
		p.wait().diesOf(syscall.SIGKILL)
		host, _ := os.Hostname()
		j.counts(j.log(fmt.Sprintf("hpclog-recovered.%s.%d.jsonl", host, p.Process.Pid)), "record", 1000)
	})
}
