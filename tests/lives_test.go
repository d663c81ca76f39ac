//go:build linux

package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hpclog/hpclog/sinks"
)

var toFolder = []string{"HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run.log"}

func TestExec(t *testing.T) {
	j := newJob(t, toFile...)
	j.run(linked(t, "lives.c"), "exec", "1000").quiet()
	j.counts(j.log("run.log"), "before", 1000)
	j.counts(j.log("run.log"), "record", 1000)

	j.with("HPCLOG_OUTPUT=other.log").run(linked(t, "lives.c"), "exec_other", "1000").exits(0)
	j.counts(j.log("other.log"), "record", 1000)
}

func TestForkWithBothSidesLogging(t *testing.T) {
	j := newJob(t, toFolder...)
	p := j.start(linked(t, "lives.c"), "fork", "100000")
	p.wait().quiet()
	log := j.log("logs")
	j.counts(log.where(func(r sinks.Record) bool { return r.PID == p.Process.Pid }), "parent", 100000)
	j.counts(log.where(func(r sinks.Record) bool { return r.PID != p.Process.Pid && r.Thread == r.PID }), "child", 100000)
}

func TestForkWhileAnotherThreadLogs(t *testing.T) {
	j := newJob(t, toFolder...)
	j.run(linked(t, "lives.c"), "fork_among_threads", "20").quiet()
	j.counts(j.log("logs"), "thread0", 200000)
	j.counts(j.log("logs"), "child", 20)
}

func TestChildInheritsRankAndSettings(t *testing.T) {
	j := newJob(t, append(toFolder, "PMI_RANK=3")...)
	j.run(linked(t, "lives.c"), "child", "1000").quiet()
	j.counts(j.log("logs/run.r3.log"), "parent", 1000)
	childs, _ := filepath.Glob(j.path("logs/run.r3.p*.log"))
	if j.counts(j.log("logs").ofRank(3), "record", 1000); len(childs) != 1 {
		t.Errorf("the child's files: %v", childs)
	}
}

func TestDaemonising(t *testing.T) {
	j := newJob(t, toFolder...)
	p := j.start(linked(t, "lives.c"), "daemon", "1000")
	j.eventually("the daemon is done", func() bool { _, err := os.Stat(j.path("done")); return err == nil })
	p.wait().exits(0)
	j.counts(j.log("logs"), "parent", 1000)
	j.counts(j.log("logs"), "record", 1000)
}

func TestClosefrom(t *testing.T) {
	j := newJob(t, toFile...)
	j.run(linked(t, "lives.c"), "closefrom", "100000").quiet()
	if j.counts(j.log("run.log"), "record", 100000); j.read("own") != "" {
		t.Error("hpclog wrote to the program's descriptor")
	}
}

func TestUnloadingALibraryThatLogged(t *testing.T) {
	for name, flags := range map[string]func() []string{"same_copy_of_hpclog": shared, "second_copy_of_hpclog": static} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, append(toFile, "HPCLOG_SIGNALS=default")...)
			plugin := compile(t, "cc", data("plugin.c"), append(flags(), "-shared", "-fPIC", "-Wl,-Bsymbolic")...)
			if grown := number(j.run(linked(t, "lives.c"), "plugin", "300", plugin).quiet().stdout); grown > 300 {
				t.Errorf("the address space has grown by %d KiB", grown)
			}
			j.counts(j.log("run.log"), "record", 601)
			j.once(j.read("run.log"), `\] start`, `\] end`)
		})
	}
}

func TestConstructorsDestructorsAndAtexit(t *testing.T) {
	for name, flags := range map[string]func() []string{"shared": shared, "static": static} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, append(toFile, "AT_BOTH_ENDS=1")...)
			j.start(compile(t, "cc", data("lives.c"), flags()...), "ends").exited().quiet()
			j.counts(j.log("run.log"), "record", 4)
		})
	}
}

func TestSignalHandlersLog(t *testing.T) {
	j := newJob(t, toFile...)
	handled := number(j.run(linked(t, "lives.c"), "handlers", "500000").quiet().stdout)
	log := j.log("run.log")
	j.counts(log, "record", 500000)
	if j.counts(log, "handler", handled); handled == 0 {
		t.Error("no signal came")
	}
}

func (j *job) journalBytes() (total int64) {
	files, _ := filepath.Glob(filepath.Join(j.journals, "*", "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			total += info.Size()
		}
	}
	return total
}

func TestShortThreadsReuseRings(t *testing.T) {
	j := newJob(t, toFile...)
	p := j.start(linked(t, "lives.c"), "short_threads", "10000").paused(1)
	if bytes := j.journalBytes(); bytes == 0 || bytes > 16<<20 {
		t.Errorf("the journal has %d bytes", bytes)
	}
	p.wait().quiet()
	j.counts(j.log("run.log"), "record", 10000)
}

func TestManyThreadsStayWithinTheBudget(t *testing.T) {
	j := newJob(t, toFile...)
	p := j.start(linked(t, "lives.c"), "crowd", "300").paused(1)
	if bytes := j.journalBytes(); bytes == 0 || bytes > 32<<20 {
		t.Errorf("the journal has %d bytes", bytes)
	}
	p.wait().quiet()
	log := j.log("run.log")
	for thread := range 300 {
		j.counts(log, fmt.Sprint("thread", thread), 200)
	}
}

func TestGoLogsAcrossStartAndClose(t *testing.T) {
	j := newJob(t, append(toFolder, "GOMAXPROCS=4")...)
	j.run(goProgram(t, "-race"), "restarts", "5000").quiet()
	for thread := range 4 {
		j.counts(j.log("logs"), fmt.Sprint("thread", thread), 5000)
	}
}

func TestLibraryIsCleanUnderCheckers(t *testing.T) {
	t.Parallel()
	sources, _ := filepath.Glob(filepath.Join(repository, "cgoexport", "*.c"))
	scenarios := map[string][]string{
		"lives.c":      {"threads 20000", "crowd 40", "short_threads 200", "fork 2000", "handlers 5000", "warn 10"},
		"statements.c": {"kinds", "limits", "any_bytes", "long_string 300000"},
	}
	for _, checker := range []string{"address,undefined", "thread", "valgrind"} {
		t.Run(checker, func(t *testing.T) {
			j := newJob(t, "HPCLOG_TRACE=all,-off", "HPCLOG_OUTPUT=logs/run.log", "HPCLOG_BUFFER=16KiB", "HPCLOG_SIGNALS=default")
			for source, runs := range scenarios {
				command := []string{"valgrind", "-q", "--error-exitcode=9", "--leak-check=full", linked(t, source)}
				if checker != "valgrind" {
					// ThreadSanitizer cannot run with the address randomization of new kernels.
					flags := append([]string{"-fsanitize=" + checker, "-fno-sanitize-recover=all", "-I" + built("include")}, sources...)
					command = []string{"setarch", "-R", compile(t, "cc", data(source), flags...)}
				}
				need(t, command[0])
				for _, run := range runs {
					j.run(append(command, strings.Fields(run)...)...).quiet()
				}
			}
			j.counts(j.log("logs"), "child", 2000)
		})
	}
}

func TestNamespaceWhoseFirstProcessExits(t *testing.T) {
	t.Parallel()
	t.Run("after_exit_all_is_written", func(t *testing.T) {
		j := newJob(t, toFile...)
		// The kernel kills the drain before it can remove the journal. The next drain does that.
		j.shell(`unshare -Upf --map-current-user "$1" count 100000 && HPCLOG_OUTPUT=/dev/null "$1" slowly 1000`, linked(t, "lives.c")).quiet()
		j.counts(j.log("run.log"), "record", 100000)
	})
	t.Run("hpclog_run_stays_for_the_drain", func(t *testing.T) {
		j := newJob(t, toFile...)
		j.isolated("pf", `exec hpclog run -- "$1" count_and_kill 100000`, linked(t, "lives.c")).exits(128 + int(syscall.SIGKILL))
		j.counts(j.log("run.log"), "record", 100000)
	})
	t.Run("recover_works_from_outside", func(t *testing.T) {
		j := newJob(t, toFile...)
		j.shell(`unshare -Upf --map-current-user "$1" count_and_exit_at_once 1000; hpclog recover "$HPCLOG_JOURNAL_DIR"/*`, linked(t, "lives.c")).exits(0)
		if numbers := j.log("run.log").numbered("record"); len(numbers) < 1000 || numbers[len(numbers)-1] != 999 {
			t.Errorf("%d records", len(numbers))
		}
	})
}
