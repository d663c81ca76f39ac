//go:build linux

package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

var toRecorder = []string{"HPCLOG_RECORD=all", "HPCLOG_OUTPUT=run.log"}

// wantNewest wants the end of the numbers below n, without a gap.
func wantNewest(j *Job, kept []int, least, n int) {
	j.Helper()
	if len(kept) < least || kept[0] != n-len(kept) || kept[len(kept)-1] != n-1 || !slices.IsSorted(kept) {
		j.Errorf("%d records are kept: %s", len(kept), Clip(fmt.Sprint(kept)))
	}
}

func TestRecorderNeedsNoDrain(t *testing.T) {
	EachLanguage(t, "flight.c", func(t *testing.T, program string) {
		j := NewJob(t, append(toRecorder, "GOMAXPROCS=1", "HPCLOG_ON_FULL=drop")...)
		if strings.Contains(program, "goprogram") {
			j = j.With("HPCLOG_OUTPUT=run.%n.log") // so that the agent is its drain
		}
		p := j.Start(program, "flood", "1000000").Paused(1)
		j.SignalDrain(syscall.SIGSTOP)
		p.Resume().Paused(2)
		j.SignalDrain(syscall.SIGCONT)
		p.Wait().DiesOf(syscall.SIGKILL)
		log := j.ReadLog(".")
		if wantNewest(j, log.Numbered("record"), 20000, 1e6); log.Lost() > 0 {
			t.Errorf("%d records are lost", log.Lost())
		}
	})
}

func TestRecorderKeepsEveryThread(t *testing.T) {
	for scenario, threads := range map[string]int{"dead_threads": 500, "live_threads": 40} {
		t.Run(scenario, func(t *testing.T) {
			j := NewJob(t, append(toRecorder, "HPCLOG_RECORD_SIZE=8MiB")...)
			j.Run(Linked(t, "flight.c"), scenario, fmt.Sprint(threads))
			wantNewest(j, slices.Sorted(slices.Values(j.ReadLog("run.flight.log").Numbered("thread"))), threads, threads)
		})
	}
}

func TestRecorderKeepsWhatLedToAnErrorThoughTheProgramGoesOn(t *testing.T) {
	j := NewJob(t, append(toRecorder, "HPCLOG_RECORD_SIZE=4KiB", "HPCLOG_SYNC=fatal")...)
	p := j.Start(Linked(t, "flight.c"), "flood_after_error", "10000").Paused(1)
	j.SignalDrain(syscall.SIGSTOP)
	p.Resume().Paused(2)
	j.SignalDrain(syscall.SIGCONT)
	p.Wait().Quiet()
	j.Counts(j.ReadLog("run.flight.log"), "record", 100)
	j.Counts(j.ReadLog("run.flight.log"), "later", 0)
}

func TestRecorderOrdersItsTwoParts(t *testing.T) {
	j := NewJob(t, append(toRecorder, "HPCLOG_OUTPUT=run.hlog")...)
	j.Run(Linked(t, "flight.c"), "mixed", "400").Quiet()
	var numbers []int
	for _, r := range j.ReadLog("run.flight.hlog").On("test") {
		numbers = append(numbers, Number(Field(r, "n")))
	}
	wantNewest(j, numbers, 400, 400)
}

func TestDumpSaysWhetherOlderRecordsAreMissing(t *testing.T) {
	for _, scenario := range []string{"mixed", "live_threads"} {
		for size, isMissing := range map[string]bool{"4KiB": true, "8MiB": false} {
			t.Run(scenario+" in "+size, func(t *testing.T) {
				j := NewJob(t, append(toRecorder, "HPCLOG_RECORD_SIZE="+size)...)
				j.Run(Linked(t, "flight.c"), scenario, "400")
				text := j.Read("run.flight.log")
				if kept := len(j.Parse(text).On("test")); (kept < 400) != isMissing || strings.Contains(text, "overwritten=true") != isMissing {
					t.Errorf("%d records are kept:\n%s", kept, Clip(text))
				}
			})
		}
	}
}

func TestDumpOfARunningFloodHasOnlyWholeRecords(t *testing.T) {
	j := NewJob(t, append(toRecorder, "HPCLOG_RECORD_SIZE=64KiB")...)
	p := j.Start(Linked(t, "flight.c"), "endless").Paused(1)
	for range 20 {
		j.RunBeside(Hpclog(), "dump", fmt.Sprint(p.Process.Pid)).Quiet()
	}
	p.Wait().Quiet()
	log, last := j.ReadLog("run.flight.log").On("test"), -1
	for _, message := range log.Messages()[1:] {
		number := Number(strings.Fields(message)[1])
		if want := fmt.Sprintf("record %d %d %s", number, ^number, "some text of any length"[number%23:]); message != want || number <= last {
			t.Fatalf("%q follows record %d", message, last)
		}
		last = number
	}
	if len(log) < 5000 {
		t.Errorf("the dumps have %d records", len(log))
	}
}

func TestScribbleCostsTheRecorderOnePart(t *testing.T) {
	j := NewJob(t, toRecorder...)
	p := j.Start(Linked(t, "flight.c"), "flood", "30000").Paused(1).Resume().Paused(2)
	ring, err := os.OpenFile(j.JournalPaths()[0]+"/flight.0", os.O_WRONLY, 0)
	j.Must(err)
	defer ring.Close()
	_, err = ring.WriteAt(make([]byte, 100), 100<<10)
	j.Must(err)
	p.Wait().Says("wrote over its flight recorder")
	if kept := j.ReadLog("run.flight.log").Numbered("record"); len(kept) < 27000 || len(kept) == 30000 || !slices.IsSorted(kept) {
		t.Errorf("%d records are kept", len(kept))
	}
}
