package store

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/settings"
)

// testdata/corpus.zip has the logs of real runs, each with its right verdict. The labels are model-labelled.
// tests/mpi/corpus_test.go makes the runs, and with -record writes that file anew.

type label struct {
	Outcomes, Blamed, File, Awaited string
	Line                            int
}

// recording has the text of each file, by its name.
type recording map[string]string

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func eachRecording(t *testing.T, test func(*testing.T, label, recording)) {
	archive := must(zip.OpenReader("testdata/corpus.zip"))
	defer archive.Close()
	runs := must(fs.ReadDir(archive, "."))
	if len(runs) < 60 {
		t.Fatalf("the corpus has %d runs", len(runs))
	}
	for _, run := range runs {
		var l label
		must(0, json.Unmarshal(must(fs.ReadFile(archive, run.Name()+"/label.json")), &l))
		files := recording{}
		for _, path := range must(fs.Glob(archive, run.Name()+"/logs/*")) {
			files[filepath.Base(path)] = string(must(fs.ReadFile(archive, path)))
		}
		// The recording was made as root, and here it is the caller's.
		for name, text := range files {
			files[name] = strings.ReplaceAll(text, " user=0 ", " ")
		}
		t.Run(run.Name(), func(t *testing.T) { test(t, l, files) })
	}
}

func (r recording) write(t *testing.T) (folder string) {
	folder = t.TempDir()
	for name, text := range r {
		must(0, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	return folder
}

func verdictOn(t *testing.T, paths ...string) (*judge.Verdict, error) {
	logs, err := Open(t.Context(), Input{Paths: paths})
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	return judge.Judge(logs.Job), nil
}

func asJSON(v *judge.Verdict) string { return string(must(json.Marshal(v))) }

func ranks(text string) settings.Ranks { return must(settings.ParseRanks(text)) }

func TestRecordedRunsGetTheirVerdicts(t *testing.T) {
	eachRecording(t, func(t *testing.T, want label, files recording) {
		v := must(verdictOn(t, files.write(t)))
		first := max(slices.IndexFunc(v.Findings, func(f judge.Finding) bool { return f.Blames }), 0)
		outcomes := strings.Fields(strings.ReplaceAll(want.Outcomes, "running", "unknown")) // nothing writes a recording
		if !slices.Contains(outcomes, string(v.Outcome)) || v.Blamed.String() != want.Blamed ||
			want.File != "" && (v.Findings[first].File != want.File || v.Findings[first].Line != want.Line) {
			t.Errorf("want %+v, got %s", want, asJSON(v))
		}
	})
}
