//go:build linux

package native

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func configure(j *Job, steps ...string) Result {
	j.Helper()
	return j.Run(append([]string{Linked(j.T, "configure.c")}, steps...)...)
}

// said returns the program's own messages in a log.
func said(log Records) string {
	var all []string
	for _, r := range log {
		if r.Channel != "hpclog" {
			all = append(all, r.Message)
		}
	}
	return strings.Join(all, ", ")
}

func TestConfiguredChannelsChangeAtAnyTime(t *testing.T) {
	for env, want := range map[string]string{
		"NONE=":               "a 2, b 3, a 5",
		"HPCLOG_TRACE=b":      "b 1, a 2, b 2, b 3, b 4, a 5, b 5",
		"HPCLOG_TRACE=-all,b": "b 1, b 2, b 3, b 4, b 5",
		"HPCLOG_TRACE=-a":     "b 3",
		"HPCLOG_RANKS=1,0":    "a 2, b 3, a 5, a 6",
	} {
		t.Run(env, func(t *testing.T) {
			j := NewJob(t, env)
			out := configure(j, "1", "trace=a=info", "2", " --TRACE = b\r\n", "3", "trace=", "4", "trace=a", "5", "ranks=1", "6").Exits(0).Stdout
			j.Times(5, out, ": ok\n")
			j.Equal("records", []string{said(j.Parse(out))}, []string{want})
		})
	}
}

func TestConfiguredOutputs(t *testing.T) {
	host, _ := os.Hostname()
	t.Run("take_the_records_after_the_call", func(t *testing.T) {
		j := NewJob(t)
		j.Write("case/deck", "")
		configure(j, "output=logs/first.log", "trace=a", "1", "cd:case", "output=../logs/%n.jsonl", "cd:/", "2").Quiet()
		j.Equal("logs", []string{said(j.ReadLog("logs/first.log")), said(j.ReadLog("logs/" + host + ".jsonl"))}, []string{"a 1", "a 2"})
		j.LacksOnlyTheStatus("logs")
	})
	t.Run("yield_to_the_environment", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_OUTPUT=run.log")
		j.Times(2, configure(j, "output=own.log", "trace=a", "1").Quiet().Stdout, ": ok")
		j.Equal("logs", []string{said(j.ReadLog("run.log")), j.Peek("own.log")}, []string{"a 1", ""})
	})
	t.Run("join_the_default_of_hpclog_run", func(t *testing.T) {
		j := NewJob(t)
		out := j.Shell(`hpclog run --trace b --record a -- "$@" | cat`, Linked(t, "configure.c"), "1", "output=own.log,stdout", "2").Quiet().Stdout
		j.Equal("logs", []string{said(j.ReadLog("hpclog-logs/run." + host + ".log")), said(j.ReadLog("own.log")), said(j.Parse(out))}, []string{"b 1, b 2", "b 2", "b 2"})
		j.FindsNothing()
	})
	t.Run("hold_in_a_fork_child", func(t *testing.T) {
		j := NewJob(t)
		configure(j, "output=logs/%n.log", "trace=a", "1", "fork", "2").Quiet()
		if log := j.ReadLog("logs").On("a"); said(log) != "a 1, a 2" || log[0].PID == log[1].PID {
			t.Errorf("%+v", log)
		}
	})
}

func TestBadConfigurationGetsAMessageAndACode(t *testing.T) {
	j := NewJob(t, "HPCLOG_SYNC=all")
	r := configure(j, "trace=a,b=loud", "sync=soon", "output=stdout?max_size=big", "tracing=a", "=a", "record=true", "signals=SEGV,NONESUCH",
		"drain=late", "journal-dir="+strings.Repeat("x", 2000), "capture=all", "1").Exits(0)
	r.Says(`hpclog_configure: trace: "b=loud": unknown level "loud"`, `hpclog_configure: sync: unknown level "soon"`, `hpclog_configure: output: "stdout": option max_size`,
		`"tracing" is no setting \(choose trace, ranks, output`, `"" is no setting`, `hpclog_configure: record: "true" is taken for a channel's name`,
		`hpclog_configure: signals: "NONESUCH" is not a signal`, `drain: too late`, `journal-dir: longer than`, `use hpclog run --capture`)
	j.Once(r.Stdout, "^trace: EINVAL\nsync: EINVAL\noutput: EINVAL\ntracing: EINVAL\n: EINVAL\nrecord: ok\nsignals: EINVAL\ndrain: EBUSY\njournal-dir: EINVAL\ncapture: EBUSY\n.* a 1\n$")
}

func TestSettingsThatTheLibraryAppliesItself(t *testing.T) {
	t.Run("signals", func(t *testing.T) {
		j := NewJob(t)
		configure(j, "signals=USR1", "raise").DiesOf(syscall.SIGUSR1).Says(`\[crash\].*SIGUSR1`)
		j.Never(configure(j.With("HPCLOG_SIGNALS=none"), "signals=USR1", "raise").DiesOf(syscall.SIGUSR1).Stderr, ".")
	})
	t.Run("drain_and_journal_dir", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_JOURNAL_DIR=")
		j.Write("drain", "#!/bin/sh\necho \"$1\" >journal\nexec hpclog-drain \"$1\"\n")
		j.Once(configure(j, "journal_dir="+j.Journals, "drain=./drain", "trace=a", "1").Quiet().Stdout, "a 1")
		j.Equal("folder", []string{filepath.Dir(j.Read("journal"))}, []string{j.Journals})
	})
	t.Run("without_a_drain", func(t *testing.T) {
		j := NewJob(t)
		j.Once(configure(j, "drain=./none", "trace=a", "1").Exits(0).Says("no drain: cannot run ./none", "records below warn were lost").Stdout, "trace: EIO")
	})
}

func TestEachLanguageKeepsItsRecordsAtAKill(t *testing.T) {
	for source, program := range map[string]func(t *testing.T) []string{
		"killed.c": func(t *testing.T) []string { return []string{Linked(t, "killed.c")} },
		"killed.cpp": func(t *testing.T) []string {
			return []string{Compile(t, "c++", Data("killed.cpp"), append(Shared(), "-std=c++17")...)}
		},
		"killed.F90": func(t *testing.T) []string { return []string{Fortran(t, Data("killed.F90"))} },
		"killed.py": func(t *testing.T) []string {
			Need(t, "python3")
			return []string{"/usr/bin/env", "python3", Data("killed.py")}
		},
	} {
		t.Run(source, func(t *testing.T) {
			j := NewJob(t, "PMI_RANK=3", PythonPath())
			j.Run(program(t)...).DiesOf(syscall.SIGKILL)
			j.KeptAtKill("killed.3.hlog", source)
		})
	}
}
