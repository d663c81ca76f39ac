//go:build linux

package native

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hpclog/hpclog/sinks"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestExec(t *testing.T) {
	j := NewJob(t, ToFile...)
	j.Run(Linked(t, "lives.c"), "exec", "1000").Quiet()
	j.Counts(j.ReadLog("run.log"), "before", 1000)
	j.Counts(j.ReadLog("run.log"), "record", 1000)

	j.With("HPCLOG_OUTPUT=other.log").Run(Linked(t, "lives.c"), "exec_other", "1000").Exits(0)
	j.Counts(j.ReadLog("other.log"), "record", 1000)
}

func TestForkWithBothSidesLogging(t *testing.T) {
	j := NewJob(t, ToFolder...)
	p := j.Start(Linked(t, "lives.c"), "fork", "100000")
	p.Wait().Quiet()
	log := j.ReadLog("logs")
	j.Counts(log.Where(func(r sinks.Record) bool { return r.PID == p.Process.Pid }), "parent", 100000)
	j.Counts(log.Where(func(r sinks.Record) bool { return r.PID != p.Process.Pid && r.Thread == r.PID }), "child", 100000)
}

func TestForkWhileAnotherThreadLogs(t *testing.T) {
	j := NewJob(t, ToFolder...)
	j.Run(Linked(t, "lives.c"), "fork_among_threads", "20").Quiet()
	j.Counts(j.ReadLog("logs"), "thread0", 200000)
	j.Counts(j.ReadLog("logs"), "child", 20)
}

func TestChildInheritsRankAndSettings(t *testing.T) {
	j := NewJob(t, append(ToFolder, "PMI_RANK=3")...)
	j.Run(Linked(t, "lives.c"), "child", "1000").Quiet()
	j.Counts(j.ReadLog("logs/run.r3.log"), "parent", 1000)
	childs, _ := filepath.Glob(j.Path("logs/run.r3.p*.log"))
	if j.Counts(j.ReadLog("logs").OfRank(3), "record", 1000); len(childs) != 1 {
		t.Errorf("the child's files: %v", childs)
	}
}

func TestDaemonising(t *testing.T) {
	j := NewJob(t, ToFolder...)
	p := j.Start(Linked(t, "lives.c"), "daemon", "1000")
	j.Eventually("the daemon is done", func() bool { _, err := os.Stat(j.Path("done")); return err == nil })
	p.Wait().Exits(0)
	j.Counts(j.ReadLog("logs"), "parent", 1000)
	j.Counts(j.ReadLog("logs"), "record", 1000)
}

func TestClosefrom(t *testing.T) {
	j := NewJob(t, ToFile...)
	j.Run(Linked(t, "lives.c"), "closefrom", "100000").Quiet()
	if j.Counts(j.ReadLog("run.log"), "record", 100000); j.Read("own") != "" {
		t.Error("hpclog wrote to the program's descriptor")
	}
}

func TestUnloadingALibraryThatLogged(t *testing.T) {
	for name, flags := range map[string]func() []string{"same_copy_of_hpclog": Shared, "second_copy_of_hpclog": Static} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t, append(ToFile, "HPCLOG_SIGNALS=default")...)
			plugin := Compile(t, "cc", Data("plugin.c"), append(flags(), "-shared", "-fPIC", "-Wl,-Bsymbolic")...)
			if grown := Number(j.Run(Linked(t, "lives.c"), "plugin", "300", plugin).Quiet().Stdout); grown > 300 {
				t.Errorf("the address space has grown by %d KiB", grown)
			}
			j.Counts(j.ReadLog("run.log"), "record", 601)
			j.Once(j.Read("run.log"), `\] start`, `\] end`)
		})
	}
}

func TestConstructorsDestructorsAndAtexit(t *testing.T) {
	for name, flags := range map[string]func() []string{"shared": Shared, "static": Static} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t, append(ToFile, "AT_BOTH_ENDS=1")...)
			j.Start(Compile(t, "cc", Data("lives.c"), flags()...), "ends").Exited().Quiet()
			j.Counts(j.ReadLog("run.log"), "record", 4)
		})
	}
}

func TestSignalHandlersLog(t *testing.T) {
	j := NewJob(t, ToFile...)
	handled := Number(j.Run(Linked(t, "lives.c"), "handlers", "500000").Quiet().Stdout)
	log := j.ReadLog("run.log")
	j.Counts(log, "record", 500000)
	if j.Counts(log, "handler", handled); handled == 0 {
		t.Error("no signal came")
	}
}

func journalBytes(j *Job) (total int64) {
	files, _ := filepath.Glob(filepath.Join(j.Journals, "*", "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			total += info.Size()
		}
	}
	return total
}

func TestShortThreadsReuseRings(t *testing.T) {
	j := NewJob(t, ToFile...)
	p := j.Start(Linked(t, "lives.c"), "short_threads", "10000").Paused(1)
	if bytes := journalBytes(j); bytes == 0 || bytes > 16<<20 {
		t.Errorf("the journal has %d bytes", bytes)
	}
	p.Wait().Quiet()
	j.Counts(j.ReadLog("run.log"), "record", 10000)
}

func TestManyThreadsStayWithinTheBudget(t *testing.T) {
	j := NewJob(t, ToFile...)
	p := j.Start(Linked(t, "lives.c"), "crowd", "300").Paused(1)
	if bytes := journalBytes(j); bytes == 0 || bytes > 32<<20 {
		t.Errorf("the journal has %d bytes", bytes)
	}
	p.Wait().Quiet()
	log := j.ReadLog("run.log")
	for thread := range 300 {
		j.Counts(log, fmt.Sprint("thread", thread), 200)
	}
}

func TestGoLogsAcrossStartAndClose(t *testing.T) {
	j := NewJob(t, append(ToFolder, "GOMAXPROCS=4")...)
	j.Run(GoProgram(t, "-race"), "restarts", "5000").Quiet()
	for thread := range 4 {
		j.Counts(j.ReadLog("logs"), fmt.Sprint("thread", thread), 5000)
	}
}

func TestLibraryIsCleanUnderCheckers(t *testing.T) {
	t.Parallel()
	sources, _ := filepath.Glob(filepath.Join(Repository, "cgoexport", "*.c"))
	scenarios := map[string][]string{
		"lives.c":      {"threads 20000", "crowd 40", "short_threads 200", "fork 2000", "handlers 5000", "warn 10"},
		"statements.c": {"kinds", "limits", "any_bytes", "long_string 300000"},
	}
	for _, checker := range []string{"address,undefined", "thread", "valgrind"}[:Scaled(2, 3)] {
		t.Run(checker, func(t *testing.T) {
			j := NewJob(t, "HPCLOG_TRACE=all,-off", "HPCLOG_OUTPUT=logs/run.log", "HPCLOG_BUFFER=16KiB", "HPCLOG_SIGNALS=default")
			flags := []string{"-fsanitize=" + checker, "-fno-sanitize-recover=all", "-I" + Built("include")}
			library := func() string {
				return Product(t, "library.o", slices.Concat([]string{"cc", "-O1", "-g", "-r", "-o", "OUT"}, flags, sources)...)
			}
			for source, runs := range scenarios {
				command := []string{"valgrind", "-q", "--error-exitcode=9", "--leak-check=full", Linked(t, source)}
				if checker != "valgrind" {
					// ThreadSanitizer cannot run with the address randomization of new kernels.
					command = []string{"setarch", "-R", Compile(t, "cc", Data(source), append(flags, library())...)}
				}
				Need(t, command[0])
				for _, run := range runs {
					j.Run(append(command, strings.Fields(run)...)...).Quiet()
				}
			}
			j.Counts(j.ReadLog("logs"), "child", 2000)
		})
	}
}

func TestNamespaceWhoseFirstProcessExits(t *testing.T) {
	t.Parallel()
	t.Run("after_exit_all_is_written", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		// The kernel kills the drain before it can remove the journal. The next drain does that.
		j.Shell(`unshare -Upf --map-current-user "$1" count 100000 && HPCLOG_OUTPUT=/dev/null "$1" slowly 1000`, Linked(t, "lives.c")).Quiet()
		j.Counts(j.ReadLog("run.log"), "record", 100000)
	})
	t.Run("hpclog_run_stays_for_the_drain", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Isolated("pf", `exec hpclog run -- "$1" count_and_kill 100000`, Linked(t, "lives.c")).Exits(128 + int(syscall.SIGKILL))
		j.Counts(j.ReadLog("run.log"), "record", 100000)
	})
	t.Run("recover_works_from_outside", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Shell(`unshare -Upf --map-current-user "$1" count_and_exit_at_once 1000; hpclog recover "$HPCLOG_JOURNAL_DIR"/*`, Linked(t, "lives.c")).Exits(0)
		if numbers := j.ReadLog("run.log").Numbered("record"); len(numbers) < 1000 || numbers[len(numbers)-1] != 999 {
			t.Errorf("%d records", len(numbers))
		}
	})
}
