package store

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
)

// pieces returns a text log in another format, as the writes that could have made it.
func pieces(random *rand.Rand, text, format string) (all [][]byte) {
	scanner, encoder := logfile.NewScanner(new(logfile.Reading), "log", strings.NewReader(text), 4096), sink.NewEncoder(&settings.Output{Format: format}, false)
	var batch []record.Event
	for e, more := new(logfile.Entry), true; more; {
		if more = scanner.Next(e) == nil; more {
			batch = append(batch, e.Event().Clone())
		}
		if len(batch) > 0 && (!more || random.IntN(len(text)/600+2) == 0) {
			piece, _ := encoder.Encode(nil, batch, math.MaxInt)
			all, batch = append(all, piece), nil
		}
	}
	return all
}

func appendTo(path string, data []byte) {
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	must(file.Write(data))
	must(0, file.Close())
}

func hasSummary(path string) bool {
	l := logsOf([]read.Output{read.OutputAt(path), read.OutputAt(settings.WithSuffix(path, settings.FlightSuffix))})[0]
	l.takeSummary()
	return len(l.Processes) > 0
}

// The agent folds a log and its flight log piece by piece, and may be killed at any point.
func TestSummaryGivesTheVerdictThatItsLogsDo(t *testing.T) {
	rounds := uint64(12)
	if testing.Short() {
		rounds = 3
	}
	eachRecording(t, func(t *testing.T, _ label, files recording) {
		for seed := range rounds {
			random, folder := rand.New(rand.NewPCG(seed, 29)), t.TempDir()
			var logs []string
			for name, text := range files {
				if _, isFlight := settings.LogOfFlight(name); isFlight {
					continue
				}
				format, path := []string{settings.Text, settings.JSON, settings.Binary}[seed%3], filepath.Join(folder, name)
				paths := [2]string{path, settings.WithSuffix(path, settings.FlightSuffix)}
				waiting := [2][][]byte{pieces(random, text, format), pieces(random, files[filepath.Base(paths[flight])], format)}
				unsummarized := random.IntN(3)
				for which := written; len(waiting[written])+len(waiting[flight]) > 0; which = random.IntN(2) {
					if len(waiting[which]) == 0 {
						continue
					}
					appendTo(paths[which], waiting[which][0])
					waiting[which] = waiting[which][1:]
					if !slices.Contains(logs, path) || len(waiting[written])+len(waiting[flight]) >= unsummarized && random.IntN(3) > 0 {
						must(0, Summarize(path))
						logs = append(logs, path)
					}
				}
			}
			with := asJSON(must(verdictOn(t, folder)))
			for _, path := range slices.Compact(logs) {
				if !hasSummary(path) {
					t.Fatalf("seed %d: the summary of %s does not hold", seed, path)
				}
				must(0, os.Remove(summaryPath(path)))
			}
			if without := asJSON(must(verdictOn(t, folder))); with != without {
				t.Fatalf("seed %d: with summaries\n%s\nand without\n%s", seed, with, without)
			}
		}
	})
}

// nodeLog returns the records of a job that ends with that status on each rank.
func nodeLog(began int64, ranks, status int) (text string) {
	for _, layout := range []string{
		`start	size=%[3]d host=n0 pid=%[2]d command="./app input" began=%[1]s parent=5 wrapper=%[2]d launcher=5 role=rank node=true _kind=start`, "end\tstatus=%[4]d _kind=end",
	} {
		for rank := range ranks {
			when := time.Unix(1.8e9+began, int64(rank)*1371e3).UTC().Format("2006-01-02T15:04:05.000000Z")
			text += fmt.Sprintf("[hpclog][%s][r%d t%d][info] [ hpclog:0 ] %s\n", when, rank, 100+rank, fmt.Sprintf(layout, when, 100+rank, ranks, status))
		}
	}
	return text
}

func summarized(t *testing.T, text string) (path string) {
	path = filepath.Join(recording{"run.log": text}.write(t), "run.log")
	must(0, Summarize(path))
	return path
}

func wantOutcome(t *testing.T, path string, want judge.Outcome) {
	t.Helper()
	if v := must(verdictOn(t, filepath.Dir(path))); v.Outcome != want {
		t.Errorf("want %s, got %s", want, asJSON(v))
	}
}

func TestSummaryIsUsedInPlaceOfItsLog(t *testing.T) {
	text := nodeLog(0, 128, 0)
	path := summarized(t, text)
	if info := must(os.Stat(summaryPath(path))); info.Size() > 8<<10 || info.Mode().Perm() != 0o600 {
		t.Errorf("the summary of a healthy node has %d bytes and the mode %v", info.Size(), info.Mode())
	}
	middle := len(text) * 3 / 4
	must(0, os.WriteFile(path, []byte(text[:middle]+strings.Replace(text[middle:], "status=0", "status=1", 1)), 0o600))
	wantOutcome(t, path, judge.Succeeded)
	must(0, os.Remove(summaryPath(path)))
	wantOutcome(t, path, judge.Failed)
}

func TestSummaryOfOtherRecordsIsIgnored(t *testing.T) {
	path := summarized(t, nodeLog(0, 4, 0))
	must(0, os.WriteFile(path, []byte(nodeLog(60, 4, 1)), 0o600)) // as after rm logs/*
	wantOutcome(t, path, judge.Failed)

	path = summarized(t, nodeLog(0, 4, 1))
	data := must(os.ReadFile(summaryPath(path)))
	for at := len(summaryHead); at < len(data); at += 37 {
		must(0, os.WriteFile(summaryPath(path), slices.Concat(data[:at], []byte{^data[at]}, data[at+1:]), 0o600))
		wantOutcome(t, path, judge.Failed)
	}
}

func TestLogThatHasLostItsLastJobIsNoSuccess(t *testing.T) {
	path := summarized(t, nodeLog(0, 4, 0)+nodeLog(60, 4, 1))
	must(0, os.Truncate(path, int64(len(nodeLog(0, 4, 0)))))
	wantOutcome(t, path, judge.Unknown)
}

func TestSummaryFollowsARotation(t *testing.T) {
	all := records(nodeLog(0, 4, 0))
	path := summarized(t, strings.Join(all[:3], ""))
	appendTo(path, []byte(all[3]))
	backup := settings.WithSuffix(path, "-2026-01-01T00-00-00.000")
	must(0, os.Rename(path, backup))
	for rank := range 4 {
		appendTo(path, []byte(numbered(all[rank], 2)+all[4+rank]))
	}
	if !hasSummary(path) || Summarize(path) != nil || !hasSummary(path) {
		t.Error("the summary does not hold")
	}
	wantOutcome(t, path, judge.Succeeded)
	must(0, os.Remove(backup))
	wantOutcome(t, path, judge.Unknown)
}

func TestEarlierJobIsReadFromTheLog(t *testing.T) {
	const crash = "[crash][2027-01-15T08:00:00.000000Z][r0 t100][fatal] [ a.c:3 ] rank 0 on n0: crashed\tsignal=SIGSEGV _kind=crash\n"
	first := records(nodeLog(0, 1, 0))
	path := summarized(t, first[0]+crash+first[1]+strings.ReplaceAll(nodeLog(60, 1, 0), "=5 ", "=6 "))
	logs := must(Open(t.Context(), Input{Paths: []string{path}, Run: "1"}))
	if v := judge.Judge(logs.Job); len(v.Findings) != 1 || v.Findings[0].Kind != job.Crashed {
		t.Error(asJSON(v))
	}
}

func TestLogThatEndsWithinARecordGetsNoSummaryYet(t *testing.T) {
	text := nodeLog(0, 4, 0)
	if err := Summarize(filepath.Join(recording{"run.log": text[:len(text)-9]}.write(t), "run.log")); !errors.Is(err, ErrBehind) {
		t.Error(err)
	}
}

func TestUnreadableFileIsALimit(t *testing.T) {
	folder := recording{"a.log": nodeLog(0, 2, 1), "b.log.gz": "\x1f\x8bnot gzip", "notes.txt": "no log\n"}.write(t)
	if v := must(verdictOn(t, folder)); v.Outcome != judge.Failed || len(v.Limits) != 1 || !strings.Contains(v.Limits[0], "b.log.gz") {
		t.Error(asJSON(v))
	}
}

func TestOutputsThatShareAProcessAreFoldedTogether(t *testing.T) {
	all := records(nodeLog(0, 1, 0))
	const lost = "[opencl][2027-01-15T08:00:00.000000Z][r0 t100][error] [ a.c:3 ] failed\tcall=clFinish\n"
	folder := recording{"a.log": all[0] + all[1], "b.log": all[0] + lost + all[1]}.write(t)
	must(0, errors.Join(Summarize(folder+"/a.log"), Summarize(folder+"/b.log")))
	if v := must(verdictOn(t, folder)); v.Runs != 1 || v.Outcome != judge.Failed {
		t.Error(asJSON(v))
	}
}

func TestJobThatLacksAStepOrATaskIsNoSuccess(t *testing.T) {
	const task, step = `job="1%d" array_task="3_%[1]d" array_size=3`, `job="7" launch="7.%d" step="%[1]d"`
	for _, c := range []struct {
		name, ids string
		lost      int
		lose      func(path string) error
	}{
		{"a task", task, 2, func(path string) error { return errors.Join(os.Remove(path), os.Remove(summaryPath(path))) }},
		{"a step between two", step, 1, func(path string) error { return errors.Join(os.Remove(path), os.Remove(summaryPath(path))) }},
		{"a log whose summary is left", step, 2, os.Remove},
		{"an emptied log", step, 2, func(path string) error { return os.Truncate(path, 0) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			folder := t.TempDir()
			path := func(n int) string { return filepath.Join(folder, fmt.Sprint(n, ".log")) }
			for n := range 3 {
				appendTo(path(n), []byte(strings.ReplaceAll(nodeLog(int64(n)-1e8, 2, 0), " role=", " "+fmt.Sprintf(c.ids, n)+" role=")))
				must(0, Summarize(path(n)))
			}
			wantOutcome(t, path(0), judge.Succeeded)
			must(0, c.lose(path(c.lost)))
			wantOutcome(t, path(0), judge.Unknown)
		})
	}
}
