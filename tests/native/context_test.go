//go:build linux

package native

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestContextJoinsEachRecordOfItsThread(t *testing.T) {
	j := NewJob(t)
	j.Equal("lines", bodies(j.Run(Linked(t, "context.c"), "fields").Quiet().Stdout), []string{
		"info printf 1\tstep=7 phase=halo", "info own field\tstep=1 n=3 phase=halo", "info new thread", "info in thread\tthread=own",
		"info replaced\tstep=7.5 phase=halo", "debug nativeAlloc: 1 B 0x10\tspace=host address=0x10 bytes=1 phase=halo context.bytes=true _kind=alloc",
		"debug nativeFree: 0x10\tspace=host address=0x10 phase=halo context.bytes=true _kind=free", "info child\tphase=halo", "info cleared", "info after exec",
	})
	j.Run(Linked(t, "context.c"), "too_many").Exits(0).Says(`left out of a thread's context`, `"q" is left out.* 16 keys`)
}

// wantSteps returns how many records have their step. None may have another.
func wantSteps(j *Job, log Records) (right int) {
	j.Helper()
	for i, number := range log.Numbered("record") {
		if step := Field(log[i], "step"); step == fmt.Sprint(number/3) {
			right++
		} else if step != "" {
			j.Fatalf("record %d has step %s", number, step)
		}
	}
	return right
}

func TestContextFollowsEveryChangeOfAFlood(t *testing.T) {
	for _, output := range []string{"run.hlog", "run.log"} {
		t.Run(output, func(t *testing.T) {
			j, records := NewJob(t, "HPCLOG_TRACE=test", "HPCLOG_OUTPUT="+output), Scaled(20000, 200000)
			j.Run(Linked(t, "context.c"), "threads", fmt.Sprint(records)).Quiet()
			if right := wantSteps(j, j.ReadLog(output).On("test")); right != 3*records {
				t.Errorf("%d of %d records have their step", right, 3*records)
			}
		})
	}
}

func TestContextOutlivesTheDrainAndReachesTheFlightRecorder(t *testing.T) {
	const records = 100000
	j := NewJob(t, "HPCLOG_RECORD=test", "HPCLOG_OUTPUT=run.log")
	p := j.Start(Linked(t, "context.c"), "paused", fmt.Sprint(records)).Paused(1)
	p.Resume().Paused(2)
	j.SignalDrain(syscall.SIGKILL)
	p.Resume().Exited().DiesOf(syscall.SIGKILL)
	j.Once(j.Run(Hpclog(), "why", ".").Stdout, fmt.Sprintf(`1\. At job wing, step %d: rank 0`, records/3)) // which recovers the journal
	log := j.ReadLog("run.flight.log").On("test")
	if right := wantSteps(j, log); right != len(log) || right < 20000 {
		t.Errorf("%d of %d records have their step", right, len(log))
	}
	j.Once(j.Read("run.log"), fmt.Sprintf(`job=wing step=%d context=.*_kind=crash`, records/3))
}

func TestContextOfAnExitIsItsThreads(t *testing.T) {
	j := NewJob(t)
	j.Run(Hpclog(), "run", "--output", "run.log", "--", Linked(t, "context.c"), "exit_in_thread").Exits(3)
	j.Once(j.Run(Hpclog(), "why", ".").Stdout, `1\. At step 99: rank 0 .*called exit`)
}

func TestChangeOfContextIsNoProgress(t *testing.T) {
	j := NewJob(t)
	p := j.Start(Hpclog(), "run", "--hang", "1s", "--output", "run.log", "--", Linked(t, "context.c"), "spin")
	j.Eventually("the stall is reported", func() bool { return strings.Contains(j.Peek("run.log"), `context="[\"round\"]" _kind=stall`) })
	j.Must(p.Process.Signal(syscall.SIGTERM))
	p.Wait()
}

func TestContextThatFindsNoRoomIsNeverStale(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=test", "HPCLOG_OUTPUT=run.log", "HPCLOG_BUFFER=4KiB", "HPCLOG_ON_FULL=drop")
	const records = 300000
	j.Run(Linked(t, "context.c"), "threads", fmt.Sprint(records)).Exits(0)
	log := j.ReadLog("run.log")
	if wantSteps(j, log.On("test")); len(log.On("test"))+log.Lost() != 3*records || log.Lost() == 0 {
		t.Errorf("%d records are written, and %d lost", len(log.On("test")), log.Lost())
	}
}
