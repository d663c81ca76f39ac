//go:build linux

package commands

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

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/hlog"
	"github.com/hpclog/hpclog/sinks"

	. "github.com/hpclog/hpclog/tests/harness"
)

func lines(text string) []string { return slices.Collect(strings.Lines(text)) }

func TestFormatsOfOneRunAgree(t *testing.T) {
	Need(t, "jq")
	const options = "?max_size=40KB&compress=true"
	j := NewJob(t, "HPCLOG_TRACE=all,-off", "HPCLOG_OUTPUT=text/run.log"+options+",json/run.jsonl"+options+",binary/run.hlog"+options)
	j.Shell(`for scenario in any_bytes kinds limits; do PMI_RANK=0 "$1" $scenario & PMI_RANK=1 "$1" $scenario; wait; done
		PMI_RANK=2 "$2" panic 500; PMI_RANK=3 "$3"`, Linked(t, "statements.c"), GoProgram(t), GoBuild(t, "examples/go-solver")).Exits(0)
	text := lines(j.Cat("text").Quiet().Stdout)
	j.Equal("text and JSON", lines(j.Cat("json").Quiet().Stdout), text)
	j.Equal("text and binary", lines(j.Cat("binary").Quiet().Stdout), text)
	asJSON := lines(j.Cat("json", "--format", "json").Quiet().Stdout)
	j.Equal("JSON and binary", lines(j.Cat("binary", "--format", "json").Quiet().Stdout), asJSON)
	if read := lines(j.Shell(`gzip -cdf json/* | jq -c 'select(.channel != "hpclog") | .time'`).Quiet().Stdout); len(read) < 2000 || len(read) > len(asJSON) {
		t.Errorf("jq read %d of %d records", len(read), len(asJSON))
	}
	j.Never(strings.Join(text, ""), `(?m)^\[fake`, "[\x00-\x08\x0b-\x1f\x7f]")
}

func TestBinaryRecordOfTheBenchmarkIsSmall(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.hlog")
	j.Run(Linked(t, "statements.c"), "benchmark", "1000000").Quiet()
	if size := len(j.Read("run.hlog")); size > 24e6 || len(j.ReadLog("run.hlog").On("test")) != 1e6 {
		t.Errorf("a million records take %d bytes", size)
	}
}

func textLine(channel string, micros, rank int, level, body string) string {
	when := time.Date(2026, 12, 25, 16, 0, 0, 1000*micros, time.UTC).Format("2006-01-02T15:04:05.000000Z")
	return fmt.Sprintf("[%s][%s][r%d t%d][%s] [ a.c:1 ] %s\n", channel, when, rank, 100+rank, level, body)
}

func TestCatFilters(t *testing.T) {
	j := NewJob(t)
	j.Write("logs/0.log", textLine("solver", 1, 0, "info", "a\tstep=1 r=0.5")+textLine("solver.time", 3e6, 0, "warn", "c\tname=\"x y\""))
	j.Write("logs/deep/1.log", textLine("mem", 2e6, 1, "debug", "b\tstep=20")+textLine("solvers", 4e6, 1, "error", "d"))
	for flags, want := range map[string]string{
		"": "abcd", "-c|Solver": "ac", "-c|-mem": "acd", "-c|solver=warn|-c|mem": "bc", "-l|WARN": "cd", "-r|r1": "bd", "-t|t100": "ac",
		"--since|2026-12-25 16:00:02|--until|2026-12-25T17:00:04+01:00": "bc", "-g|^[ab]|-r|0": "a",
		"--field|step": "ab", "--field|step > 3": "b", "--field|r=.50": "a", "--field|name=x y": "c", "--field|step!=1": "b",
	} {
		if got := strings.Join(j.Parse(j.Cat(strings.FieldsFunc("logs|"+flags, func(r rune) bool { return r == '|' })...).Quiet().Stdout).Messages(), ""); got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
	for _, flag := range []string{"--level=loud", "--rank=x", "--thread=x", "--since=noon", "--grep=(", "--field=a>b", "--format=xml", "--channel=a=b"} {
		name, _, _ := strings.Cut(flag, "=")
		j.Cat("logs", flag).Exits(2).Says("hpclog cat: " + name + ": ")
	}
	j.Once(j.Cat("logs", "--format", "af", "-l", "error").Stdout, `^\[solvers\]\[1798214404\]\[101\] \[ a.c:1 \] d\n$`)
	j.Once(j.Shell(`gzip <logs/0.log | hpclog cat - logs/deep logs/deep/1.log`).Quiet().Stdout, `(?s)^[^\n]* a\t.* b\t.* c\t.* d\n$`, " d\n")
}

func TestCatHintsAtAMistypedChannel(t *testing.T) {
	j := NewJob(t)
	j.Write("run.log", textLine("solver", 1, 0, "info", "step"))
	j.Run(Hpclog(), "cat", "run.log", "--channel", "solvr").Exits(0).Says(`no channel is called "solvr": did you mean "solver"`)
	j.Run(Hpclog(), "cat", "run.log", "--channel", "all,-solver,mpi").Quiet()
}

func TestCatFolds(t *testing.T) {
	j := NewJob(t)
	for rank := range 6 {
		text := textLine("a", rank, rank, "info", "same") + textLine("a", 20, rank, "info", "same")
		if rank == 3 {
			text = textLine("a", 10, rank, "info", "odd")
		}
		j.Write(fmt.Sprintf("logs/%d.log", rank), text)
	}
	j.Once(j.Cat("logs", "--fold").Quiet().Stdout, `^.*00Z\]\[r0-2,4-5\]\[info\].* same\n.*\[r3 t103\].* odd\n.*20Z\]\[r0-2,4-5\].* same\n$`)
	j.Times(2, j.Cat("logs", "--fold", "--format", "json").Quiet().Stdout, `"ranks":"r0-2,4-5"`)
}

func TestCatNamesWhatItCannotRead(t *testing.T) {
	j := NewJob(t)
	j.Write("logs/run.log", textLine("a", 1, 0, "info", "good"))
	j.Write("logs/notes.txt", "hello\n")
	j.Write("newer.hlog", "\x89HLG\x04\x00\x00\x00........")
	j.Once(j.Cat("logs").Exits(0).Says(`logs/notes.txt: is no hpclog log: no line`).Stdout, "good")
	j.Once(j.Cat("logs/run.log", "absent.log").Exits(1).Says("absent.log: no such file").Stdout, "good")
	j.Cat(Hpclog()).Exits(1).Says("bin/hpclog: is no hpclog log")
	j.Cat("newer.hlog").Exits(1).Says("newer.hlog: has binary format version 4")
	j.Shell(`hpclog cat logs/run.log >/dev/full`).Exits(1).Says("no space left")
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestCatReadsACutGzipAndSkipsAnUnfinishedOne(t *testing.T) {
	j := NewJob(t)
	var text strings.Builder
	for i := range 20000 {
		text.WriteString(textLine("a", i, 0, "info", fmt.Sprint("record ", i)))
	}
	packed := gzipped(text.String())
	j.Write("logs/run-2026-12-25T16-00-00.000.log.gz", packed[:len(packed)/2])
	if out := j.Cat("logs").Exits(0).Says("the cut end of 1 file").Stdout; len(out) < text.Len()/3 || !strings.HasPrefix(text.String(), out) {
		t.Errorf("got %d bytes of %d, or others", len(out), text.Len())
	}
	j.Write("logs/run-2026-12-25T16-00-00.000.log", text.String())
	j.Counts(j.Parse(j.Cat("logs").Quiet().Stdout), "record", 20000)
}

func TestCatMergesMoreFilesThanItMayOpen(t *testing.T) {
	Need(t, "time")
	j := NewJob(t)
	ranks, each := Scaled(2000, 10000), 100
	for rank := range ranks {
		var text strings.Builder
		for i := range each {
			text.WriteString(textLine("a", i*ranks+rank, rank, "info", fmt.Sprint("record ", i*ranks+rank)))
		}
		j.Write(fmt.Sprintf("logs/run.%d.log", rank), text.String())
	}
	r := j.Shell(`ulimit -n 1024; env time -o peak -f %M hpclog cat logs`).Quiet()
	j.Counts(j.Parse(r.Stdout), "record", ranks*each)
	if peak := Number(j.Read("peak")) << 10; peak == 0 || peak > 512e6 {
		t.Errorf("it took %d bytes", peak)
	}
}

func TestCatFollowsRotationsWithNoGap(t *testing.T) {
	for name, c := range map[string]struct{ output, descriptors string }{
		"text":                        {"run.log?max_size=8KB", "1024"},
		"compressed_json":             {"run.jsonl?max_size=16KB&compress=true", "1024"},
		"compressed_binary":           {"run.hlog?max_size=600B&compress=true", "1024"},
		"node_file":                   {"run.%n.log?max_size=24KB", "1024"},
		"compressed_binary_node_file": {"run.%n.hlog?max_size=3KB&compress=true", "1024"},
		"compressed_few_descriptors":  {"run.log?max_size=8KB&compress=true", "40"},
	} {
		t.Run(name, func(t *testing.T) {
			ranks, each := Scaled(4, 10), 10000
			j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/"+c.output)
			follower := j.Start("sh", "-c", "ulimit -n "+c.descriptors+"; exec hpclog cat -f logs")
			j.Eventually("it waits", func() bool { return Contents(follower.Err) != "" })
			j.Shell(`for rank in $(seq $2); do PMI_RANK=$rank "$1" slowly $3 & done; wait`, Linked(t, "lives.c"), fmt.Sprint(ranks), fmt.Sprint(each)).Quiet()
			j.Eventually("it has printed the ends", func() bool { return strings.Count(Contents(follower.Out), "] end\t_kind=end\n") == ranks })
			j.Must(follower.Process.Signal(syscall.SIGINT))
			r := follower.Wait().Exits(0).Says("\n", "logs: waiting for it")
			log := j.Parse(r.Stdout)
			for rank := 1; rank <= ranks; rank++ {
				j.Counts(log.OfRank(rank), "record", each)
			}
			if files, _ := filepath.Glob(j.Path("logs/run.*-*")); len(files) < 10 || len(log) != ranks*(each+2) {
				t.Errorf("%d rotations, %d records", len(files), len(log))
			}
		})
	}
}

func TestCatFollowsFromTheLastRecordsOn(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.hlog?compress=true")
	j.Run(Linked(t, "lives.c"), "count", "300000").Quiet()
	j.Cat("run.hlog", "--tail", "-1").Exits(2).Says("--tail: ")
	follower := j.Start(Hpclog(), "cat", "-f", "-n", "2", "-c", "test", "run.hlog")
	j.Eventually("it has printed", func() bool { return strings.Contains(Contents(follower.Out), "record 299999") })
	j.Run(Linked(t, "lives.c"), "count", "3").Quiet()
	j.Eventually("it has followed", func() bool { return strings.Contains(Contents(follower.Out), "record 2\n") })
	j.Must(follower.Process.Signal(syscall.SIGTERM))
	j.Equal("messages", j.Parse(follower.Wait().Quiet().Stdout).Messages(), []string{"record 299998", "record 299999", "record 0", "record 1", "record 2"})
}

func TestCatFollowsAJobsOutputFromItsLastRecordOn(t *testing.T) {
	j := NewJob(t)
	j.Write("job.out", textLine("a", 1, 0, "info", "old")+textLine("a", 3, 1, "info", "last")+textLine("a", 2, 0, "info", "old"))
	follower := j.Start(Hpclog(), "cat", "-f", "-n", "1", "job.out")
	j.Eventually("it has printed", func() bool { return Contents(follower.Out) != "" })
	j.Must(follower.Process.Signal(syscall.SIGTERM))
	j.Equal("messages", j.Parse(follower.Wait().Quiet().Stdout).Messages(), []string{"last"})
}

// A follower holds back the newest records for a moment. They are part of the log's end all the same.
func TestCatFollowsFromTheLastRecordOfAClockThatIsAhead(t *testing.T) {
	for name, output := range map[string]string{"own_file": "run.log", "node_file": "run.%n.log"} {
		t.Run(name, func(t *testing.T) {
			j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/"+output)
			j.Run(Linked(t, "lives.c"), "count", "5").Quiet()
			j.Shell(`sed -i 's/\]\[20/][21/' logs/*.log`).Quiet()
			follower := j.Start(Hpclog(), "cat", "-f", "-n", "1", "-c", "test", "logs")
			j.Eventually("it has printed", func() bool { return strings.Contains(Contents(follower.Out), "record 4") })
			j.Must(follower.Process.Signal(syscall.SIGTERM))
			j.Equal("messages", j.Parse(follower.Wait().Quiet().Stdout).Messages(), []string{"record 4"})
		})
	}
}

func TestCatOfLongLinesFromFewBytesTakesLittleMemory(t *testing.T) {
	j := NewJob(t)
	site, err := record.NewSite(record.Statement{Place: record.Place{Channel: "a"}, Text: "%30000d%s"})
	j.Must(err)
	short, long := value.AppendText(value.AppendNumber(nil, 1), ""), value.AppendText(value.AppendNumber(nil, 1), strings.Repeat("x", 200_000))
	events := slices.Repeat([]record.Event{{Site: site, Process: new(record.Process), Values: short}}, 12000)
	for i := range events[:1000] {
		events[len(events)-1-i].Values = long
	}
	blocks, _ := hlog.NewEncoder(true).Encode(nil, events, 1<<20)
	j.Write("run.hlog", string(blocks))
	lines := j.Shell(`GOMAXPROCS=2 env time -o peak -f %M hpclog cat run.hlog | wc -l`).Quiet().Stdout
	if peak := Number(j.Read("peak")) << 10; Number(lines) != len(events) || peak > 200e6 {
		t.Errorf("%s lines took %d bytes", lines, peak)
	}
}

func TestCatFollowsAFileThatIsReplaced(t *testing.T) {
	j := NewJob(t)
	j.Write("run.log", textLine("a", 0, 0, "info", "record 0, and longer"))
	follower := j.Start(Hpclog(), "cat", "-f", "run.log")
	for i, replace := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 0) }} {
		j.Eventually("it has printed", func() bool { return strings.Contains(Contents(follower.Out), fmt.Sprint("record ", i)) })
		j.Must(replace(j.Path("run.log")))
		j.Write("run.log", textLine("a", i+1, 0, "info", fmt.Sprint("record ", i+1, ".........."[5*i:])))
	}
	j.Eventually("it has printed", func() bool { return strings.Contains(Contents(follower.Out), "record 2") })
	j.Must(follower.Process.Signal(syscall.SIGTERM))
	if got := j.Parse(follower.Wait().Quiet().Stdout); len(got.Where(func(r sinks.Record) bool { return r.Channel == "a" })) != 3 {
		t.Errorf("got %q", got.Messages())
	}
}

func TestCatShowsProgressOnATerminal(t *testing.T) {
	j := NewJob(t)
	j.Write("run.log", textLine("hpclog", 0, 0, "info", "start")+strings.Repeat(textLine("a", 0, 0, "info", "record"), 20000))
	screen, device := j.Terminal()
	p := j.Command("sh", "-c", "hpclog cat run.log | (sleep 2; cat)")
	p.Stderr = device
	p.Start().Wait().Exits(0)
	_, _ = device.WriteString(".")
	shown := make([]byte, 4096)
	n, _ := screen.Read(shown)
	j.Once(string(shown[:n]), `^\rhpclog cat: read .* of 1.3 MB \(\d+%\)`)
}

func TestCommandsHaveHelpAndCompletion(t *testing.T) {
	j := NewJob(t)
	j.Once(j.Run(Hpclog(), "cat", "--help").Quiet().Stdout, "Examples:")
	j.Once(j.Run(Hpclog(), "__complete", "cat", "--format", "").Stdout, "text\njson\naf\ncsv\n")
	j.Shell(`hpclog completion bash | bash -n`).Quiet()
	j.Run(Hpclog(), "cta").Exits(2).Says("cta")
}

func TestCatTellsOfFilesThatWereJoined(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=logs/")
	j.Shell(`PMI_RANK=0 "$1" slowly 1000 & PMI_RANK=1 "$1" slowly 1000; wait; cat logs/* >all.log`, Linked(t, "lives.c")).Quiet()
	j.Cat("all.log").Exits(0).Says(`\d+ records are out of time order`)
	j.Equal("sorted", lines(j.Shell("hpclog cat - <all.log").Quiet().Stdout), lines(j.Cat("logs").Quiet().Stdout))
	j.Shell("hpclog cat logs >merged.log && hpclog cat merged.log").Quiet()
}
