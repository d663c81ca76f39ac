//go:build linux

package faults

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

	. "github.com/hpclog/hpclog/tests/harness"
)

var loadLine = regexp.MustCompile(`^\[test\]\[\S{27}\]\[r0 t\d+\]\[info\] \[ \S+ \] (?:load\tg=)?\d (?:i=)?\d+ end(?:=true)?\n$`)

// returned reads how many calls of each thread have returned.
func returned(j *Job) (calls [4]int) {
	memory := []byte(j.Read("returned"))
	for thread := range calls {
		calls[thread] = int(binary.LittleEndian.Uint64(memory[64*thread:]))
	}
	return calls
}

// checkLoad wants each call that returned in the text of a log, in order and on a whole line.
func checkLoad(j *Job, text string, mayRepeat bool) {
	j.Helper()
	var next [4]int
	lines := 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[hpclog]") || strings.HasPrefix(line, "[crash]") || strings.HasPrefix(line, "[mem]") {
			continue
		}
		// The pattern is slow, and a torn line would also have the wrong number of parts.
		words := strings.Fields(line)
		if lines++; lines%64 == 0 && !loadLine.MatchString(line) || len(words) < 8 || len(words) > 9 || !strings.HasPrefix(words[len(words)-1], "end") {
			j.Fatalf("torn line %q", line)
		}
		thread, i := Number(strings.TrimPrefix(words[len(words)-3], "g=")), Number(strings.TrimPrefix(words[len(words)-2], "i="))
		if i == next[thread] {
			next[thread]++
		} else if i > next[thread] || !mayRepeat {
			j.Fatalf("thread %d: record %d stands where %d belongs", thread, i, next[thread])
		}
	}
	for thread, calls := range returned(j) {
		if next[thread] < calls {
			j.Fatalf("thread %d: %d calls returned, and %d are in the file", thread, calls, next[thread])
		}
	}
	j.Once(text[max(0, len(text)-2000):], `\n\[crash\].* ended without .*\n(\[mem\].*\n)*\[hpclog\].* end.*\n$`)
}

func TestSIGKILLAtRandomLosesNothing(t *testing.T) {
	const compressed = "HPCLOG_OUTPUT=run.log?format=binary&compress=true"
	t.Parallel()
	for _, c := range []struct {
		name     string
		inGo     bool
		recovers bool
		env      string
	}{
		{"c", false, false, "X="},
		{"c_compressed", false, false, compressed},
		{"go_compressed_with_recover", true, true, compressed},
		{"go_with_standby", true, false, "GOMAXPROCS=4"},
		{"go_on_one_processor_with_standby", true, false, "GOMAXPROCS=1"},
		{"go_with_recover", true, true, "GOMAXPROCS=4"},
		{"go_on_one_processor_with_recover", true, true, "GOMAXPROCS=1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			// Small rings wrap and fill many times before the kill.
			j, program := NewJob(t, append(ToFile, c.env, "HPCLOG_BUFFER=64KiB")...), Linked(t, "lives.c")
			if c.inGo {
				program = GoProgram(t)
			}
			if c.recovers {
				j = j.With(NoStandby)
			}
			random := rand.New(rand.NewPCG(1, 2))
			for range Scaled(20, 200) {
				_ = os.Remove(j.Path("run.log"))
				j.Write("returned", strings.Repeat("\x00", 4096))
				p := j.Start(program, "load", "0")
				j.Eventually("a call has returned", func() bool { return returned(j) != [4]int{} })
				time.Sleep(time.Duration(random.Int64N(int64(15 * time.Millisecond))))
				j.Must(p.Process.Kill())
				if p.Exited().DiesOf(syscall.SIGKILL); c.recovers {
					j.Run(Hpclog(), "recover", j.JournalPaths()[0]).Exits(0).Says(fmt.Sprintf(`recovered \d+ records of process %d`, p.Process.Pid))
				}
				p.Wait()
				if c.env == compressed {
					checkLoad(j, j.Cat("run.log").Exits(0).Stdout, c.inGo)
				} else {
					checkLoad(j, j.Read("run.log"), c.inGo)
				}
			}
		})
	}
}

// The drain runs under the race detector here, with observers at work.
func TestDrainThatIsKilledWhileRecordsFlowLosesNothing(t *testing.T) {
	j := NewJob(t, append(ToFile, "HPCLOG_BUFFER=64KiB", "HPCLOG_HANG=1s", "GORACE=log_path=race", "HPCLOG_DRAIN="+GoBuild(t, "cmd/hpclog-drain", "-race"))...)
	random := rand.New(rand.NewPCG(3, 4))
	for range Scaled(2, 30) {
		_ = os.Remove(j.Path("run.log"))
		j.Write("returned", strings.Repeat("\x00", 4096))
		p := j.Start(Linked(t, "lives.c"), "load_and_allocate")
		for kills := 0; kills <= 3; kills++ {
			// A ring holds fewer than 3,000 records, so a drain has been at work.
			before := returned(j)[0]
			j.Eventually("records flow", func() bool { return returned(j)[0] > before+3000 })
			if time.Sleep(time.Duration(random.Int64N(int64(15 * time.Millisecond)))); kills < 3 {
				j.SignalDrain(syscall.SIGKILL)
			}
		}
		j.RunBeside(Hpclog(), "dump", "--all").Exits(0)
		j.Must(p.Process.Kill())
		p.Wait().DiesOf(syscall.SIGKILL)
		checkLoad(j, j.Read("run.log"), true)
		j.Once(j.Read("run.log"), "at the crash.*partial: another drain had the earlier records")
	}
	if races := j.Shell("cat race.* 2>/dev/null; true").Stdout; races != "" {
		t.Error(Clip(races))
	}
}

func TestRecordsOutliveTheirProcess(t *testing.T) {
	t.Parallel()
	t.Run("sigkill", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Run(Linked(t, "lives.c"), "count_and_kill", "1000").DiesOf(syscall.SIGKILL).Says("ended without exit")
		j.Counts(j.ReadLog("run.log"), "record", 1000)
		j.Once(j.Read("run.log"), `\[crash\].*resident memory was [\d.]+ [KM]iB\t.*resident_bytes=\d+`)
	})
	t.Run("_exit", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Run(Linked(t, "lives.c"), "count_and_exit_at_once", "1000").Exits(3).Says("ended without exit")
		j.Counts(j.ReadLog("run.log"), "record", 1000)
	})
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String()+"_to_the_whole_group", func(t *testing.T) {
			j := NewJob(t, ToFile...)
			p := j.Start(Linked(t, "lives.c"), "unflushed_halves", "2000").Paused(1)
			j.SignalDrain(signal) // as a batch system does
			j.Must(syscall.Kill(-p.Process.Pid, signal))
			p.Wait().DiesOf(signal).Says("ended without exit")
			j.Counts(j.ReadLog("run.log"), "record", 1000)
		})
	}
	t.Run("go_without_start", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Start(GoProgram(t), "direct", "1000").Exited().DiesOf(syscall.SIGKILL)
		if j.Counts(j.ReadLog("run.log"), "record", 1000); len(j.JournalPaths()) > 0 {
			t.Error("it left a journal")
		}
	})
	t.Run("go_exit_without_close", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Run(GoProgram(t), "exit", "1000").Exits(3).Says("ended without log.Close")
		j.Equal("last records", j.ReadLog("run.log").On("test").Messages()[len(j.ReadLog("run.log").On("test"))-1:], []string{"record 999"})
	})
	t.Run("go_fatal", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Start(GoProgram(t), "fatal", "1000").Exited().Exits(1)
		j.Counts(j.ReadLog("run.log"), "record", 1000)
		j.Once(j.Read("run.log"), `\[fatal\].* last words\n.* end\t_kind=end\n$`)
	})
	t.Run("go_sink_that_died_with_the_program", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=all")
		p := j.Start(GoProgram(t), "dead_sink", "1000")
		p.Wait().DiesOf(syscall.SIGKILL)
		host, _ := os.Hostname()
		j.Counts(j.ReadLog(fmt.Sprintf("hpclog-recovered.%s.%d.jsonl", host, p.Process.Pid)), "record", 1000)
	})
}
