//go:build linux

package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestChannelsAreChosenByTheEnvironment(t *testing.T) {
	const always = "a warn|solver error"
	for name, c := range map[string]struct{ env, stdout, stderr string }{
		"unset_shows_warnings_on_stderr":  {"X=", "", always},
		"name_covers_dotted_children":     {"HPCLOG_TRACE=a", "a trace|a.b debug|" + always, ""},
		"most_specific_name_wins":         {"HPCLOG_TRACE=-a.b all", "a trace|ab info|mixed info|" + always, ""},
		"bare_level_is_for_all":           {"HPCLOG_TRACE=info", "ab info|mixed info|" + always, ""},
		"as_people_type_it":               {"HPCLOG_TRACE= 'MIXED ; A = Debug'\r", "a.b debug|mixed info|" + always, ""},
		"minus_silences_warnings":         {"HPCLOG_TRACE=-a,-solver", "", ""},
		"arrayfire_variable":              {"AF_TRACE=ab,jit,=,slover", "ab info|" + always, ""},
		"own_variable_beats_arrayfire":    {"AF_TRACE=all&HPCLOG_TRACE=ab", "ab info|" + always, ""},
		"chosen_rank_traces":              {"HPCLOG_TRACE=ab&HPCLOG_RANKS=0,4-7&PMI_RANK=5", "ab info|" + always, ""},
		"other_ranks_keep_their_warnings": {"HPCLOG_TRACE=ab&HPCLOG_RANKS=0,4-7&PMI_RANK=3", always, ""},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, strings.Split(c.env, "&")...)
			r := j.run(linked(t, "statements.c"), "levels").exits(0)
			got := []string{strings.Join(j.parse(r.stdout).messages(), "|"), strings.Join(j.parse(r.stderr).messages(), "|")}
			j.equal("streams", got, []string{c.stdout, c.stderr})
		})
	}
}

func eachLanguage(t *testing.T, cSource string, test func(t *testing.T, program string)) {
	t.Parallel()
	t.Run("c", func(t *testing.T) { test(t, linked(t, cSource)) })
	t.Run("go", func(t *testing.T) { test(t, goProgram(t)) })
}

func TestEachBadSettingGetsOneMessageAndTheRestApplies(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, "HPCLOG_TRACE=test,mem=loud,tset", "HPCLOG_OUTPUT=run.log?max_size=big&colour=red", "HPCLOG_RANKS=0,x",
			"HPCLOG_SYNC=often", "HPCLOG_BUFFER=1", "HPCLOG_ON_FULL=spill")
		r := j.run(program, "count", "10").exits(0).says(`HPCLOG_TRACE: "mem=loud"`, `max_size: "big"`, `colour: unknown`, `HPCLOG_RANKS: "x"`,
			`HPCLOG_SYNC: .*"often"`, `HPCLOG_BUFFER: .*"1"`, `HPCLOG_ON_FULL: .*"spill"`, `"tset": did you mean "test"`)
		j.times(8, r.stderr, "\n")
		j.counts(j.log("run.log"), "record", 10)
	})
}

func TestUnopenableOutputSendsItsRecordsToStderr(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=file/run.log,good.log")
		j.write("file", "")
		r := j.run(program, "count", "1000").exits(0).says(`cannot open .*file/run.log: .*not a directory`)
		j.counts(j.parse(r.stderr), "record", 1000)
		j.counts(j.log("good.log"), "record", 1000)
	})
}

func TestUnusableJournalFolderIsReportedAndPassedOver(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, append(toFile, "HPCLOG_JOURNAL_DIR=/dev/null/x")...)
		j.run(program, "count", "10").exits(0).says(`HPCLOG_JOURNAL_DIR: .*/dev/null/x`)
		j.counts(j.log("run.log"), "record", 10)
	})
}

func TestSmallRingLosesNothingWhenBlocking(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, append(toFile, "HPCLOG_BUFFER=4KiB")...)
		j.run(program, "threads", "20000").quiet()
		log := j.log("run.log")
		for thread := range 4 {
			j.counts(log, fmt.Sprint("thread", thread), 20000)
		}
	})
}

func TestDroppedRecordsAreCounted(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t, append(toFile, "HPCLOG_BUFFER=4KiB", "HPCLOG_ON_FULL=drop")...)
		j.run(program, "count", "200000").exits(0)
		log := j.log("run.log")
		j.accounts(log, log.lost(), 200000)
	})
}

func TestProgramSetsItsRank(t *testing.T) {
	j := newJob(t, append(toFile, "SLURM_PROCID=0")...)
	j.run(linked(t, "statements.c"), "set_rank").quiet()
	j.counts(j.log("run.r5.log").ofRank(5), "record", 3)
	j.once(j.read("run.r5.log"), "rank=5 size=8")
}

func TestSyncAllKeepsStepWithTheProgramsOutput(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_SYNC=all")
	j.times(200, j.run(linked(t, "statements.c"), "in_step_with_stdout", "200").quiet().stdout, `record \d+\nprint \d+\n`)
}

func TestLayouts(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all", "PMI_RANK=2", "SLURM_JOB_ID=77", `HPCLOG_OUTPUT=stdout?format=af, %j/%r.txt?pattern={level}\, r{rank} {function}: {msg}`)
	j.once(j.run(linked(t, "lives.c"), "count", "1").quiet().stdout, `^\[test\]\[\d{10}\]\[\d+\] \[ lives.c:\d+ \] record 0\n$`)
	j.once(j.read("77/2.txt"), "\ninfo, r2 scenario_count: record 0\n")
}

func TestRotation(t *testing.T) {
	t.Parallel()
	for _, extension := range []string{"log", "jsonl", "hlog"} {
		t.Run("compressed_"+extension+"_files_each_stand_alone", func(t *testing.T) {
			j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run."+extension+"?max_size=20KB&compress=true")
			j.start(linked(t, "lives.c"), "count", "20000").exited().quiet()
			entries, _ := os.ReadDir(j.path("logs"))
			var all records
			for _, entry := range entries {
				own := j.log("logs/" + entry.Name())
				if all = append(all, own...); own[0].Message != "start" || entry.Name() != "run."+extension && filepath.Ext(entry.Name()) != ".gz" {
					t.Errorf("%s begins with %q", entry.Name(), own[0].Message)
				}
			}
			if j.counts(all, "record", 20000); len(entries) < 5 {
				t.Errorf("only %d files", len(entries))
			}
		})
	}
	t.Run("count_and_age_delete_old_files", func(t *testing.T) {
		j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=a/run.log?max_size=10KB&max_files=2,b/run.log?max_size=100KB&max_age=7d")
		j.write("b/run-2020-01-01T00-00-00.000.log", "")
		j.run(linked(t, "lives.c"), "count", "2000").quiet()
		kept, _ := filepath.Glob(j.path("a/*"))
		if old, _ := filepath.Glob(j.path("b/run-2020*")); len(kept) != 3 || len(old) != 0 {
			t.Errorf("kept %v and %v", kept, old)
		}
		j.counts(j.log("b"), "record", 2000)
	})
	t.Run("by_time", func(t *testing.T) {
		const period = 50 * time.Millisecond
		j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run.jsonl?rotate=50ms")
		j.run(linked(t, "lives.c"), "slowly", "2000").quiet()
		j.counts(j.log("logs"), "record", 2000)
		entries, _ := os.ReadDir(j.path("logs"))
		for _, entry := range entries {
			if own := j.log("logs/" + entry.Name()); len(entries) < 4 || own[0].Time.UnixNano()/int64(period) != own[len(own)-1].Time.UnixNano()/int64(period) {
				t.Errorf("%s, one of %d files, spans two periods", entry.Name(), len(entries))
			}
		}
	})
	t.Run("second_run_appends_with_the_umasks_mode", func(t *testing.T) {
		j := newJob(t, toFile...)
		j.shell(`umask 027; "$1" count 1 && "$1" count 1`, linked(t, "lives.c")).quiet()
		j.equal("messages", j.log("run.log").messages(), []string{"start", "record 0", "end", "start", "record 0", "end"})
		if info, _ := os.Stat(j.path("run.log")); info.Mode() != 0o640 {
			t.Errorf("mode %v", info.Mode())
		}
	})
}

// terminal returns both ends of a new pseudo-terminal.
func (j *job) terminal() (screen, device *os.File) {
	j.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	j.must(err)
	j.must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	index, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	j.must(err)
	device, err = os.OpenFile(fmt.Sprint("/dev/pts/", index), os.O_RDWR|unix.O_NOCTTY, 0)
	j.must(err)
	j.Cleanup(func() { _, _ = screen.Close(), device.Close() })
	return screen, device
}

func TestColourIsOnlyForAPerson(t *testing.T) {
	for env, colours := range map[string]int{"TERM=xterm": 1, "NO_COLOR=1": 0, "TERM=dumb": 0, "OMPI_COMM_WORLD_RANK=0": 0} {
		t.Run(env, func(t *testing.T) {
			j := newJob(t, "HPCLOG_TRACE=all", env)
			screen, device := j.terminal()
			p := j.command(linked(t, "lives.c"), "count", "1")
			p.Stdout = device
			p.start().wait().quiet()
			shown := make([]byte, 4096)
			n, _ := screen.Read(shown)
			j.once(string(shown[:n]), "record 0")
			j.times(colours, string(shown[:n]), "\x1b\\[32minfo")
		})
	}
}

func TestNameThatIsNoSettingGetsAMessage(t *testing.T) {
	eachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := newJob(t)
		j.with("HPCLOG_LEVEL=debug").run(program, "count", "1").exits(0).says("\n", "HPCLOG_LEVEL is no setting")
		j.with("HPCLOG_TRACE=true").run(program, "count", "1").exits(0).says("\n", "write all")
	})
}

// If the C library took one for a setting, it would look for a drain.
func TestVariablesOfAnInstallationAreLeftAlone(t *testing.T) {
	j := newJob(t, "HPCLOG_DRAIN=/nowhere")
	for name := range strings.SplitSeq(captures(t, "internal/config/doubts.go", `\^HPCLOG_\((.*)\)`)[0], "|") {
		j = j.with("HPCLOG_" + name + "=/opt")
	}
	j.run(linked(t, "lives.c"), "count", "1").quiet()
	j.with("HPCLOG_OTHER=1").run(linked(t, "lives.c"), "count", "1").says("no drain")
}
