//go:build linux

package native

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/settings"
	. "github.com/hpclog/hpclog/tests/harness"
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
			j := NewJob(t, strings.Split(c.env, "&")...)
			r := j.Run(Linked(t, "statements.c"), "levels").Exits(0)
			got := []string{strings.Join(j.Parse(r.Stdout).Messages(), "|"), strings.Join(j.Parse(r.Stderr).Messages(), "|")}
			j.Equal("streams", got, []string{c.stdout, c.stderr})
		})
	}
}

func TestEachBadSettingGetsOneMessageAndTheRestApplies(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, "HPCLOG_TRACE=test,mem=loud,tset", "HPCLOG_OUTPUT=run.log?max_size=big&colour=red", "HPCLOG_RANKS=0,x",
			"HPCLOG_SYNC=often", "HPCLOG_BUFFER=1", "HPCLOG_ON_FULL=spill")
		r := j.Run(program, "count", "10").Exits(0).Says(`HPCLOG_TRACE: "mem=loud"`, `max_size: "big"`, `colour: unknown`, `HPCLOG_RANKS: "x"`,
			`HPCLOG_SYNC: .*"often"`, `HPCLOG_BUFFER: .*"1"`, `HPCLOG_ON_FULL: .*"spill"`, `"tset": did you mean "test"`)
		j.Times(8, r.Stderr, "\n")
		j.Counts(j.ReadLog("run.log"), "record", 10)
	})
}

func TestUnopenableOutputSendsItsRecordsToStderr(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=file/run.log,good.log")
		j.Write("file", "")
		r := j.Run(program, "count", "1000").Exits(0).Says(`cannot open .*file/run.log: .*not a directory`)
		j.Counts(j.Parse(r.Stderr), "record", 1000)
		j.Counts(j.ReadLog("good.log"), "record", 1000)
	})
}

func TestUnusableJournalFolderIsReportedAndPassedOver(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, append(ToFile, "HPCLOG_JOURNAL_DIR=/dev/null/x")...)
		j.Run(program, "count", "10").Exits(0).Says(`HPCLOG_JOURNAL_DIR: .*/dev/null/x`)
		j.Counts(j.ReadLog("run.log"), "record", 10)
	})
}

func TestSmallRingLosesNothingWhenBlocking(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, append(ToFile, "HPCLOG_BUFFER=4KiB")...)
		j.Run(program, "threads", "20000").Quiet()
		log := j.ReadLog("run.log")
		for thread := range 4 {
			j.Counts(log, fmt.Sprint("thread", thread), 20000)
		}
	})
}

func TestDroppedRecordsAreCounted(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t, append(ToFile, "HPCLOG_BUFFER=4KiB", "HPCLOG_ON_FULL=drop")...)
		j.Run(program, "count", "200000").Exits(0)
		log := j.ReadLog("run.log")
		j.Accounts(log, log.Lost(), 200000)
	})
}

func TestProgramSetsItsRank(t *testing.T) {
	j := NewJob(t, append(ToFile, "SLURM_PROCID=0")...)
	j.Run(Linked(t, "statements.c"), "set_rank").Quiet()
	j.Counts(j.ReadLog("run.r5.log").OfRank(5), "record", 3)
	j.Once(j.Read("run.r5.log"), "rank=5 size=8")
}

func TestSyncAllKeepsStepWithTheProgramsOutput(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_SYNC=all")
	j.Times(200, j.Run(Linked(t, "statements.c"), "in_step_with_stdout", "200").Quiet().Stdout, `record \d+\nprint \d+\n`)
}

func TestLayouts(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "PMI_RANK=2", "SLURM_JOB_ID=77", `HPCLOG_OUTPUT=stdout?format=af, %j/%r.txt?pattern={level}\, r{rank} {function}: {msg}`)
	j.Once(j.Run(Linked(t, "lives.c"), "count", "1").Quiet().Stdout, `^\[test\]\[\d{10}\]\[\d+\] \[ lives.c:\d+ \] record 0\n$`)
	j.Once(j.Read("77/2.txt"), "\ninfo, r2 scenario_count: record 0\n")
}

func TestRotation(t *testing.T) {
	t.Parallel()
	for _, extension := range []string{"log", "jsonl", "hlog"} {
		t.Run("compressed_"+extension+"_files_each_stand_alone", func(t *testing.T) {
			size, rotated, records := "20KB", ".gz", 20000
			if extension == "hlog" { // whose blocks are compressed, to a fifth of a byte a record if the times are even
				size, rotated, records = "1500B", ".hlog", 100000
			}
			j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run."+extension+"?compress=true&max_size="+size)
			j.Start(Linked(t, "lives.c"), "count", strconv.Itoa(records)).Exited().Quiet()
			entries, _ := os.ReadDir(j.Path("logs"))
			var all Records
			for _, entry := range entries {
				own := j.ReadLog("logs/" + entry.Name())
				if all = append(all, own...); own[0].Message != "start" || entry.Name() != "run."+extension && filepath.Ext(entry.Name()) != rotated {
					t.Errorf("%s begins with %q", entry.Name(), own[0].Message)
				}
			}
			if j.Counts(all, "record", records); len(entries) < 5 {
				t.Errorf("only %d files", len(entries))
			}
		})
	}
	t.Run("count_and_age_delete_old_files", func(t *testing.T) {
		j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=a/run.log?max_size=10KB&max_files=2,b/run.log?max_size=100KB&max_age=7d")
		j.Write("b/run-2020-01-01T00-00-00.000.log", "")
		j.Run(Linked(t, "lives.c"), "count", "2000").Quiet()
		kept, _ := filepath.Glob(j.Path("a/*"))
		if old, _ := filepath.Glob(j.Path("b/run-2020*")); len(kept) != 3 || len(old) != 0 {
			t.Errorf("kept %v and %v", kept, old)
		}
		j.Counts(j.ReadLog("b"), "record", 2000)
	})
	t.Run("by_time", func(t *testing.T) {
		const period = 50 * time.Millisecond
		j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/run.jsonl?rotate=50ms")
		j.Run(Linked(t, "lives.c"), "slowly", "2000").Quiet()
		j.Counts(j.ReadLog("logs"), "record", 2000)
		entries, _ := os.ReadDir(j.Path("logs"))
		for _, entry := range entries {
			if own := j.ReadLog("logs/" + entry.Name()); len(entries) < 4 || own[0].Time.UnixNano()/int64(period) != own[len(own)-1].Time.UnixNano()/int64(period) {
				t.Errorf("%s, one of %d files, spans two periods", entry.Name(), len(entries))
			}
		}
	})
	t.Run("second_run_appends_with_the_umasks_mode", func(t *testing.T) {
		j := NewJob(t, ToFile...)
		j.Shell(`umask 027; "$1" count 1 && "$1" count 1`, Linked(t, "lives.c")).Quiet()
		j.Equal("messages", j.ReadLog("run.log").Messages(), []string{"start", "record 0", "end", "start", "record 0", "end"})
		if info, _ := os.Stat(j.Path("run.log")); info.Mode() != 0o640 {
			t.Errorf("mode %v", info.Mode())
		}
	})
}

func TestColourIsOnlyForAPerson(t *testing.T) {
	for env, colours := range map[string]int{"TERM=xterm": 1, "NO_COLOR=1": 0, "TERM=dumb": 0, "OMPI_COMM_WORLD_RANK=0": 0} {
		t.Run(env, func(t *testing.T) {
			j := NewJob(t, "HPCLOG_TRACE=all", env)
			screen, device := j.Terminal()
			p := j.Command(Linked(t, "lives.c"), "count", "1")
			p.Stdout = device
			p.Start().Wait().Quiet()
			shown := make([]byte, 4096)
			n, _ := screen.Read(shown)
			j.Once(string(shown[:n]), "record 0")
			j.Times(colours, string(shown[:n]), "\x1b\\[32minfo")
		})
	}
}

func TestNameThatIsNoSettingGetsAMessage(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t)
		j.With("HPCLOG_LEVEL=debug").Run(program, "count", "1").Exits(0).Says("\n", "HPCLOG_LEVEL is no setting")
		j.With("HPCLOG_TRACE=true").Run(program, "count", "1").Exits(0).Says("\n", "write all")
	})
}

// If the C library took one for a setting, it would look for a drain.
func TestVariablesOfAnInstallationAreLeftAlone(t *testing.T) {
	j := NewJob(t, "HPCLOG_DRAIN=/nowhere")
	for _, name := range settings.InstallPrefixes {
		j = j.With("HPCLOG_" + name + "=/opt")
	}
	j.Run(Linked(t, "lives.c"), "count", "1").Quiet()
	j.With("HPCLOG_OTHER=1").Run(Linked(t, "lives.c"), "count", "1").Says("no drain")
}
