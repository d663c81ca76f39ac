package sink

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

func TestLargeBatchKeepsItsOrderAndTheFilesTheirSize(t *testing.T) {
	origin := settings.OwnOrigin()
	events, process := make([]record.Event, 8192), origin.Process()
	for i := range events {
		events[i] = record.New(record.Place{Channel: "test"}, record.Info, "record", record.Int("n", i))
		events[i].Process = process
	}
	want, _ := format.Text(false).Encode(nil, events, math.MaxInt)
	for _, maxBytes := range []int64{100e3, 500e3, 100e6} {
		folder := t.TempDir()
		w, err := Open(&settings.Output{Path: filepath.Join(folder, "run.log"), MaxBytes: maxBytes}, Options{Origin: origin, Files: new(Files)})
		if err != nil {
			t.Fatal(err)
		}
		if n, err := w.Write(events); n != len(events) || err != nil || w.Close() != nil {
			t.Fatalf("wrote %d: %v", n, err)
		}
		var got []byte
		paths, _ := filepath.Glob(filepath.Join(folder, "*")) // the rotated ones come first
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			_, body, _ := bytes.Cut(text, []byte("\n"))
			if got = append(got, body...); int64(len(text)) > maxBytes {
				t.Errorf("%s has %d bytes", path, len(text))
			}
		}
		if !bytes.Equal(got, want) {
			t.Errorf("with files of %d bytes, the records differ", maxBytes)
		}
	}
}

func TestNodeFileLosesALineThatAKillHasCutAndNoOther(t *testing.T) {
	page := os.Getpagesize()
	for size, want := range map[int]int{page: len("whole\n"), page - 9: page - 8} {
		path := filepath.Join(t.TempDir(), "run.log")
		if err := os.WriteFile(path, append([]byte("whole\n"), bytes.Repeat([]byte("x"), size-6)...), 0o600); err != nil {
			t.Fatal(err)
		}
		w, err := Open(&settings.Output{Path: path, Shared: true}, Options{Origin: settings.OwnOrigin(), Files: new(Files)})
		if err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		if text, _ := os.ReadFile(path); len(text) != want {
			t.Errorf("of %d bytes, %d are left, want %d", size, len(text), want)
		}
	}
}
