package read

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// writer is a process that writes each batch to its node's file and to one of its own.
type writer struct {
	process *record.Process
	outputs []sink.Writer
	time    int64
	count   int
}

// newWriters gives every other rank a second process.
func newWriters(t *testing.T, dir, suffix string, began int64) (writers []*writer) {
	files := map[string]*sink.Files{"a": {}, "b": {}}
	for i := range 9 {
		rank := i * 2 / 3
		origin := settings.NewOrigin([]string{fmt.Sprint("PMI_RANK=", rank)}, dir, 100+i, []string{"app"})
		origin.Host = "ab"[rank%2:][:1]
		specs, err := settings.ParseOutputs("nodes/%n"+suffix+",ranks/%r.%p"+suffix, origin)
		if err != nil {
			t.Fatal(err)
		}
		w := &writer{process: origin.Process(), time: began + int64(i)*1000}
		for i := range specs {
			output, err := sink.Open(&specs[i], sink.Options{Origin: origin, Files: files[origin.Host]})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = output.Close() })
			w.outputs = append(w.outputs, output)
		}
		writers = append(writers, w)
	}
	return writers
}

// log writes a batch. Times of different processes never fall in the same microsecond.
func (w *writer) log(t *testing.T, random *rand.Rand, records int, step time.Duration) {
	events := make([]record.Event, records)
	for i := range events {
		message := []string{"plain", "two\nlines", strings.Repeat("long", 1500)}[random.IntN(41)/20]
		events[i] = record.New(record.Place{Channel: "test", File: "a.c"}, record.Info, message, record.Int("n", w.count))
		w.time, w.count = w.time+int64(step)*random.Int64N(3), w.count+1
		events[i].Time, events[i].Process, events[i].Thread = w.time, w.process, int32(1000+random.IntN(3))
		if w.count > 1 && random.IntN(200) == 0 {
			events[i].Time -= 50 * int64(step) // a late finding
		}
	}
	for _, output := range w.outputs {
		if _, err := output.Write(events); err != nil {
			t.Fatal(err)
		}
	}
}

func asJSON(e *logfile.Entry) string {
	line, _ := format.QuickJSON().Encode(nil, []record.Event{*e.Event()}, 1<<20)
	return string(line)
}

func readAll(t *testing.T, path string) (lines []string, _ *Set) {
	s := Open([]string{path}, Options{Problem: func(err error, _ bool) { t.Error(err) }})
	s.Merge(t.Context(), func(e *logfile.Entry) bool {
		lines = append(lines, asJSON(e))
		return true
	})
	return lines, s
}

func wantSame(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("record %d is\n%.400s\nand from rank files\n%.400s", i, got[i], want[i])
		}
	}
	if len(got) != len(want) || len(got) == 0 {
		t.Fatalf("%d records, and %d from rank files", len(got), len(want))
	}
}

func TestNodeFilesReadAsRankFilesDo(t *testing.T) {
	defer func(usual int) { spoolBytes = usual }(spoolBytes)
	for seed, suffix := range []string{".log", ".jsonl", ".hlog", ".log?max_size=50KB", ".jsonl?max_size=90KB&compress", ".hlog?max_size=30KB", ".log?rotate=1m"} {
		t.Run(suffix, func(t *testing.T) {
			random, dir := rand.New(rand.NewPCG(uint64(seed), 0)), t.TempDir()
			t.Run("write", func(t *testing.T) {
				writers := newWriters(t, dir, suffix, 1.8e18)
				for range 80 {
					writers[random.IntN(len(writers))].log(t, random, 1+random.IntN(1<<random.IntN(9)), time.Second)
				}
			})
			want, _ := readAll(t, filepath.Join(dir, "ranks"))
			for _, spoolBytes = range []int{0, 64 << 20} {
				got, s := readAll(t, filepath.Join(dir, "nodes"))
				if wantSame(t, got, want); (s.spool.file != nil) != (spoolBytes == 0) || s.spool.inMemory != 0 {
					t.Errorf("with room for %d bytes, the spool has the file %v and %d bytes left", spoolBytes, s.spool.file, s.spool.inMemory)
				}
			}
		})
	}
}

func TestNodeFileInOrderIsNotHeldBack(t *testing.T) {
	defer func(usual int) { spoolBytes = usual }(spoolBytes)
	spoolBytes = 1 << 20
	random, dir := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	writers := newWriters(t, dir, ".log", 1.8e18)
	writers[0].log(t, random, 1, time.Millisecond) // a rank that stays silent must not make the reader wait for it
	for range 100 {
		writers[1].log(t, random, 200, time.Millisecond)
	}
	if lines, s := readAll(t, filepath.Join(dir, "nodes")); len(lines) != 20003 || s.spool.file != nil {
		t.Errorf("%d records, with the file %v", len(lines), s.spool.file)
	}
}

func TestFollowedNodeFileIsSortedToo(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(2, 0)), t.TempDir()
	writers := newWriters(t, dir, ".log?max_size=200KB", time.Now().Add(-time.Hour).Truncate(time.Second).UnixNano())
	rounds := 0
	// Each round's records are newer than all before, and come rank after rank.
	writeRound := func() {
		for _, w := range slices.Backward(writers) {
			w.log(t, random, 40, time.Millisecond)
			w.time += int64(time.Minute)
		}
		rounds++
	}
	writeRound()
	var got []string
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	Open([]string{filepath.Join(dir, "nodes")}, Options{Follow: true, Problem: func(err error, _ bool) { t.Error(err) }, Idle: func() {
		if len(got) < len(writers)*(1+40*rounds) {
			return
		}
		if rounds < 4 {
			writeRound()
		} else {
			cancel()
		}
	}}).Merge(ctx, func(e *logfile.Entry) bool {
		got = append(got, asJSON(e))
		return true
	})
	want, _ := readAll(t, filepath.Join(dir, "ranks"))
	wantSame(t, got, want)
}
