//go:build linux

package faults

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// closing is the words for a Go program that takes these steps under hpclog run.
func closing(t *testing.T, flags, steps string) []string {
	return slices.Concat([]string{Hpclog(), "run"}, strings.Fields(flags), []string{"--", GoBuild(t, "tests/testdata/gocloses")}, strings.Fields(steps))
}

func TestLogOfAGoProgramGoesOnAfterClose(t *testing.T) {
	for name, output := range map[string]string{"drained_by_the_agent": "logs/run.%n.log", "drained_by_itself": "logs/run.hlog"} {
		flags := "--capture --output " + output
		t.Run(name+"_succeeds", func(t *testing.T) {
			j := NewJob(t)
			j.Run(closing(t, flags, "print=a start print=/b/ log print=c close print=/d/ warn=late")...).Exits(0).Quiet()
			log := j.Cat("logs").Stdout
			j.Once(log, `_kind=setup`, `_kind=use`, `_kind=end`, `\] end\tstatus=0 `, `record 0`, `\] late`, `\] a\t`, `\] b\t`, `\] c\t`, `\] d\t`)
			j.Once(j.Run(Hpclog(), "why", "logs").Exits(0).Stdout, "The job succeeded. No fault found")
		})
		t.Run(name+"_fails", func(t *testing.T) {
			j := NewJob(t)
			j.Run(closing(t, flags, "start log close print=why/ exit=3")...).Exits(3).Says("ended with status 3")
			j.Once(j.Run(Hpclog(), "why", "logs").Exits(1).Stdout, "The job failed. Blamed: rank 0", "ended with status 3", `\| why`)
		})
		t.Run(name+"_is_killed", func(t *testing.T) {
			j := NewJob(t)
			j.Run(closing(t, flags, "start log close kill")...).DiesOf(syscall.SIGKILL)
			j.Once(j.Run(Hpclog(), "why", "logs").Exits(1).Stdout, "The job failed", "ended without exit: it was killed by SIGKILL")
		})
		t.Run(name+"_reports_a_leak_once", func(t *testing.T) {
			j := NewJob(t)
			j.Run(closing(t, flags+" --trace mem", "start leak close")...).Exits(0)
			j.Once(j.Cat("logs").Stdout, `_kind=leak`, `_kind=memory_total`)
		})
		t.Run(name+"_logs_outside_start_and_close", func(t *testing.T) {
			j := NewJob(t)
			j.Run(closing(t, flags, "warn=early start log close warn=between close sink start log close warn=late")...).Exits(0).Quiet()
			j.Equal("records", j.ReadLog("logs").On("test").Messages(), []string{"early", "record 0", "between", "record 1", "late"})
			j.Once(j.Run(Hpclog(), "why", "logs").Exits(0).Stdout, "The job succeeded. No fault found")
		})
		t.Run(name+"_starts_again", func(t *testing.T) {
			const rounds = 15
			j := NewJob(t)
			r := j.Run(closing(t, flags, strings.Repeat("start log close sink start log close ", rounds))...).Exits(0).Quiet()
			j.Times(rounds, r.Stdout, "sink closed after 1\n")
			j.Counts(j.ReadLog("logs"), "record", 2*rounds)
			j.Once(j.Run(Hpclog(), "why", "logs").Exits(0).Stdout, "The job succeeded. No fault found")
		})
	}
}

func TestProgramsOwnFileIsCompleteAtCloseAndEndsWithTheStatus(t *testing.T) {
	j := NewJob(t)
	r := j.Run(closing(t, "", "output=own.log sink start log close show=own.log exit=3")...).Exits(3).Says("record 0")
	j.Once(r.Stdout, "sink closed after 1")
	j.Once(j.Read("own.log"), "record 0", `_kind=setup`, `_kind=end`, `\] end\tstatus=3 `)
}

func TestSitesSwitchSeesTheStatusAfterClose(t *testing.T) {
	j := NewJob(t).UnderSwitch()
	program := GoBuild(t, "tests/testdata/gocloses", "-ldflags=-linkmode=external") // a static program loads no switch
	j.Run(j.AsRank(program, "start", "log", "close", "exit=3")...).Exits(3).Says("The job failed", "ended with status 3")
}
