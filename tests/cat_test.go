//go:build linux

package tests

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpclog/hpclog/sinks"
)

func (j *job) cat(arguments ...string) result {
	j.Helper()
	return j.run(append([]string{hpclog(), "cat"}, arguments...)...)
}

func lines(text string) []string { return slices.Collect(strings.Lines(text)) }

func TestFormatsOfOneRunAgree(t *testing.T) {
	need(t, "jq")
	const options = "?max_size=40KB&compress=true"
	j := newJob(t, "HPCLOG_TRACE=all,-off", "HPCLOG_OUTPUT=text/run.log"+options+",json/run.jsonl"+options+",binary/run.hlog"+options)
	j.shell(`for scenario in any_bytes kinds limits; do PMI_RANK=0 "$1" $scenario & PMI_RANK=1 "$1" $scenario; wait; done
		PMI_RANK=2 "$2" panic 500; PMI_RANK=3 "$3"`, linked(t, "statements.c"), goProgram(t), goBuild(t, "examples/go-solver")).exits(0)
	text := lines(j.cat("text").quiet().stdout)
	j.equal("text and JSON", lines(j.cat("json").quiet().stdout), text)
	j.equal("text and binary", lines(j.cat("binary").quiet().stdout), text)
	asJSON := lines(j.cat("json", "--format", "json").quiet().stdout)
	j.equal("JSON and binary", lines(j.cat("binary", "--format", "json").quiet().stdout), asJSON)
	if read := lines(j.shell(`gzip -cdf json/* | jq -c 'select(.channel != "hpclog") | .time'`).quiet().stdout); len(read) < 2000 || len(read) > len(asJSON) {
		t.Errorf("jq read %d of %d records", len(read), len(asJSON))
	}
	j.never(strings.Join(text, ""), `(?m)^\[fake`, "[\x00-\x08\x0b-\x1f\x7f]")
}

func TestBinaryRecordOfTheBenchmarkIsSmall(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.hlog")
	j.run(linked(t, "statements.c"), "benchmark", "1000000").quiet()
	if size := len(j.read("run.hlog")); size > 24e6 || len(j.log("run.hlog").on("test")) != 1e6 {
		t.Errorf("a million records take %d bytes", size)
	}
}

func textLine(channel string, micros, rank int, level, body string) string {
	when := time.Date(2026, 12, 25, 16, 0, 0, 1000*micros, time.UTC).Format("2006-01-02T15:04:05.000000Z")
	return fmt.Sprintf("[%s][%s][r%d t%d][%s] [ a.c:1 ] %s\n", channel, when, rank, 100+rank, level, body)
}

func TestCatFilters(t *testing.T) {
	j := newJob(t)
	j.write("logs/0.log", textLine("solver", 1, 0, "info", "a\tstep=1 r=0.5")+textLine("solver.time", 3e6, 0, "warn", "c\tname=\"x y\""))
	j.write("logs/deep/1.log", textLine("mem", 2e6, 1, "debug", "b\tstep=20")+textLine("solvers", 4e6, 1, "error", "d"))
	for flags, want := range map[string]string{
		"": "abcd", "-c|Solver": "ac", "-c|-mem": "acd", "-c|solver=warn|-c|mem": "bc", "-l|WARN": "cd", "-r|r1": "bd", "-t|t100": "ac",
		"--since|2026-12-25 16:00:02|--until|2026-12-25T17:00:04+01:00": "bc", "-g|^[ab]|-r|0": "a",
		"--field|step": "ab", "--field|step > 3": "b", "--field|r=.50": "a", "--field|name=x y": "c", "--field|step!=1": "b",
	} {
		if got := strings.Join(j.parse(j.cat(strings.FieldsFunc("logs|"+flags, func(r rune) bool { return r == '|' })...).quiet().stdout).messages(), ""); got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
	for _, flag := range []string{"--level=loud", "--rank=x", "--thread=x", "--since=noon", "--grep=(", "--field=a>b", "--format=xml", "--channel=a=b"} {
		name, _, _ := strings.Cut(flag, "=")
		j.cat("logs", flag).exits(2).says("hpclog cat: " + name + ": ")
	}
	j.once(j.cat("logs", "--format", "af", "-l", "error").stdout, `^\[solvers\]\[1798214404\]\[101\] \[ a.c:1 \] d\n$`)
	j.once(j.shell(`gzip <logs/0.log | hpclog cat - logs/deep logs/deep/1.log`).quiet().stdout, `(?s)^[^\n]* a\t.* b\t.* c\t.* d\n$`, " d\n")
}

func TestCatHintsAtAMistypedChannel(t *testing.T) {
	j := newJob(t)
	j.write("run.log", textLine("solver", 1, 0, "info", "step"))
	j.run(hpclog(), "cat", "run.log", "--channel", "solvr").exits(0).says(`no channel is called "solvr": did you mean "solver"`)
	j.run(hpclog(), "cat", "run.log", "--channel", "all,-solver,mpi").quiet()
}

func TestCatFolds(t *testing.T) {
	j := newJob(t)
	for rank := range 6 {
		text := textLine("a", rank, rank, "info", "same") + textLine("a", 20, rank, "info", "same")
		if rank == 3 {
			text = textLine("a", 10, rank, "info", "odd")
		}
		j.write(fmt.Sprintf("logs/%d.log", rank), text)
	}
	j.once(j.cat("logs", "--fold").quiet().stdout, `^.*00Z\]\[r0-2,4-5\]\[info\].* same\n.*\[r3 t103\].* odd\n.*20Z\]\[r0-2,4-5\].* same\n$`)
	j.times(2, j.cat("logs", "--fold", "--format", "json").quiet().stdout, `"ranks":"r0-2,4-5"`)
}

func TestCatNamesWhatItCannotRead(t *testing.T) {
	j := newJob(t)
	j.write("logs/run.log", textLine("a", 1, 0, "info", "good"))
	j.write("logs/notes.txt", "hello\n")
	j.write("newer.hlog", "\x89HLG\x02\x00\x00\x00........")
	j.once(j.cat("logs").exits(0).says(`logs/notes.txt: is no hpclog log: no line`).stdout, "good")
	j.once(j.cat("logs/run.log", "absent.log").exits(1).says("absent.log: no such file").stdout, "good")
	j.cat(hpclog()).exits(1).says("bin/hpclog: is no hpclog log")
	j.cat("newer.hlog").exits(1).says("newer.hlog: has binary format version 2")
	j.shell(`hpclog cat logs/run.log >/dev/full`).exits(1).says("no space left")
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestCatReadsACutGzipAndSkipsAnUnfinishedOne(t *testing.T) {
	j := newJob(t)
	var text strings.Builder
	for i := range 20000 {
		text.WriteString(textLine("a", i, 0, "info", fmt.Sprint("record ", i)))
	}
	packed := gzipped(text.String())
	j.write("logs/run-2026-12-25T16-00-00.000.log.gz", packed[:len(packed)/2])
	if out := j.cat("logs").exits(0).says("the cut end of 1 file").stdout; len(out) < text.Len()/3 || !strings.HasPrefix(text.String(), out) {
		t.Errorf("got %d bytes of %d, or others", len(out), text.Len())
	}
	j.write("logs/run-2026-12-25T16-00-00.000.log", text.String())
	j.counts(j.parse(j.cat("logs").quiet().stdout), "record", 20000)
}

func TestCatMergesTenThousandFiles(t *testing.T) {
	need(t, "time")
	j := newJob(t)
	const ranks, each = 10000, 100
	for rank := range ranks {
		var text strings.Builder
		for i := range each {
			text.WriteString(textLine("a", i*ranks+rank, rank, "info", fmt.Sprint("record ", i*ranks+rank)))
		}
		j.write(fmt.Sprintf("logs/run.%d.log", rank), text.String())
	}
	r := j.shell(`ulimit -n 1024; env time -o peak -f %M hpclog cat logs`).quiet()
	j.counts(j.parse(r.stdout), "record", ranks*each)
	if peak := number(j.read("peak")) << 10; peak == 0 || peak > 512e6 {
		t.Errorf("it took %d bytes", peak)
	}
}

func TestCatFollowsRotationsWithNoGap(t *testing.T) {
	for name, c := range map[string]struct{ output, descriptors string }{
		"text":                       {"run.log?max_size=8KB", "1024"},
		"compressed_json":            {"run.jsonl?max_size=16KB&compress=true", "1024"},
		"compressed_binary":          {"run.hlog?max_size=600B&compress=true", "1024"},
		"compressed_few_descriptors": {"run.log?max_size=8KB&compress=true", "40"},
	} {
		t.Run(name, func(t *testing.T) {
			const ranks, each = 10, 10000
			j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/"+c.output)
			follower := j.start("sh", "-c", "ulimit -n "+c.descriptors+"; exec hpclog cat -f logs")
			j.eventually("it waits", func() bool { return contents(follower.err) != "" })
			j.shell(`for rank in $(seq $2); do PMI_RANK=$rank "$1" slowly $3 & done; wait`, linked(t, "lives.c"), fmt.Sprint(ranks), fmt.Sprint(each)).quiet()
			j.eventually("it has printed the ends", func() bool { return strings.Count(contents(follower.out), "] end\n") == ranks })
			j.must(follower.Process.Signal(syscall.SIGINT))
			r := follower.wait().exits(0).says("\n", "logs: waiting for it")
			log := j.parse(r.stdout)
			for rank := 1; rank <= ranks; rank++ {
				j.counts(log.ofRank(rank), "record", each)
			}
			if files, _ := filepath.Glob(j.path("logs/run.r1-*")); len(files) < 100 || len(log) != ranks*(each+2) {
				t.Errorf("%d rotations, %d records", len(files), len(log))
			}
		})
	}
}

func TestCatFollowsAFileThatIsReplaced(t *testing.T) {
	j := newJob(t)
	j.write("run.log", textLine("a", 0, 0, "info", "record 0, and longer"))
	follower := j.start(hpclog(), "cat", "-f", "run.log")
	for i, replace := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 0) }} {
		j.eventually("it has printed", func() bool { return strings.Contains(contents(follower.out), fmt.Sprint("record ", i)) })
		j.must(replace(j.path("run.log")))
		j.write("run.log", textLine("a", i+1, 0, "info", fmt.Sprint("record ", i+1, ".........."[5*i:])))
	}
	j.eventually("it has printed", func() bool { return strings.Contains(contents(follower.out), "record 2") })
	j.must(follower.Process.Signal(syscall.SIGTERM))
	if got := j.parse(follower.wait().quiet().stdout); len(got.where(func(r sinks.Record) bool { return r.Channel == "a" })) != 3 {
		t.Errorf("got %q", got.messages())
	}
}

func TestCatShowsProgressOnATerminal(t *testing.T) {
	j := newJob(t)
	j.write("run.log", textLine("hpclog", 0, 0, "info", "start")+strings.Repeat(textLine("a", 0, 0, "info", "record"), 20000))
	screen, device := j.terminal()
	p := j.command("sh", "-c", "hpclog cat run.log | (sleep 2; cat)")
	p.Stderr = device
	p.start().wait().exits(0)
	_, _ = device.WriteString(".")
	shown := make([]byte, 4096)
	n, _ := screen.Read(shown)
	j.once(string(shown[:n]), `^\rhpclog cat: read .* of 1.3 MB \(\d+%\)`)
}

func TestCommandsHaveHelpAndCompletion(t *testing.T) {
	j := newJob(t)
	j.once(j.run(hpclog(), "cat", "--help").quiet().stdout, "Examples:")
	j.once(j.run(hpclog(), "__complete", "cat", "--format", "").stdout, "text\njson\naf\n")
	j.shell(`hpclog completion bash | bash -n`).quiet()
	j.run(hpclog(), "cta").exits(2).says("cta")
}

func TestCatTellsOfFilesThatWereJoined(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/")
	j.shell(`PMI_RANK=0 "$1" slowly 1000 & PMI_RANK=1 "$1" slowly 1000; wait; cat logs/* >all.log`, linked(t, "lives.c")).quiet()
	j.cat("all.log").exits(0).says(`\d+ records are out of time order`)
	j.equal("sorted", lines(j.shell("hpclog cat - <all.log").quiet().stdout), lines(j.cat("logs").quiet().stdout))
	j.shell("hpclog cat logs >merged.log && hpclog cat merged.log").quiet()
}
