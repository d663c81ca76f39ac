//go:build linux

package mpi

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// The corpus is real runs whose verdicts are scored. The labels are model-labelled: a model wrote each
// from the program's source and from what the test does to the job, and not from hpclog's answer.

var recordTo = flag.String("record", "", "write the logs of the corpus to this `file`, as internal/job/store/testdata/corpus.zip was")

// label is the right verdict on a run.
type label struct {
	// Outcomes has one, or two where the MPIs differ.
	Outcomes, Blamed string
	// File and Line are those of the first finding that blames, or else of the very first, if they are set.
	File string
	Line int
	// Awaited are ranks that the others wait for beyond --hang, and which then go on. A log that ends before that shows a hang.
	Awaited string
}

type verdict struct {
	Outcome, Blamed, Step string
	Findings              []struct {
		Blames     bool
		Kind, File string
		Line       int
	}
	Notes, Limits []string
	Use           struct {
		Waste        string
		CPU          int64 `json:"cpu_ns"`
		PeakBytes    int64 `json:"peak_bytes"`
		WrittenBytes int64 `json:"written_bytes"`
	}
}

// trial is one run of the corpus.
type trial struct {
	*Job
	m MPI
}

func (r trial) ask(words ...string) (v verdict, status int) {
	r.Helper()
	result := r.RunBeside(append([]string{Hpclog(), "why", "--format", "json"}, words...)...)
	_ = json.Unmarshal([]byte(result.Stdout), &v) // without logs there is no verdict
	return v, result.Status.ExitStatus()
}

// at gives a label the line of a source in testdata that has a comment.
func (r trial) at(l label, source, comment string) label {
	if comment != "" {
		l.File, l.Line = source, r.line(source, comment)
	}
	return l
}

func (r trial) line(source, comment string) int {
	if strings.HasSuffix(source, ".py") {
		return LineOf(r.T, Data(source), "# "+comment+"\n")
	}
	return LineOf(r.T, Data(source), "/* "+comment+" */")
}

// score judges the logs as they are now.
func (r trial) score(want label) verdict {
	r.Helper()
	v, status := r.ask()
	got := label{Outcomes: v.Outcome, Blamed: v.Blamed, Awaited: want.Awaited}
	if slices.Contains(strings.Fields(want.Outcomes), v.Outcome) {
		got.Outcomes = want.Outcomes
	}
	for i, f := range slices.Backward(v.Findings) {
		if (f.Blames || i == 0 && v.Blamed == "") && want.File != "" {
			got.File, got.Line = f.File, f.Line
		}
	}
	wantStatus := map[string]int{"succeeded": 0, "running": 0, "unknown": 3, "stopped": 3}[v.Outcome]
	if len(v.Findings) > 0 {
		wantStatus = 1
	}
	if got != want || status != wantStatus {
		r.Errorf("got %+v and status %d, want %+v\n%s", got, status, want, r.RunBeside(Hpclog(), "why").Stdout)
	}
	r.record(want)
	return v
}

var scored struct {
	sync.Mutex
	runs, healthy int
	files         map[string]string
}

// record keeps the run's logs, without what names this machine.
func (r trial) record(l label) {
	scored.Lock()
	defer scored.Unlock()
	scored.runs++
	if l.Outcomes == "succeeded" || l.Outcomes == "running" {
		scored.healthy++
	}
	if scored.files == nil {
		scored.files = map[string]string{}
	}
	_, name, _ := strings.Cut(r.Name(), "/")
	name = fmt.Sprintf("%s.%s/", strings.ReplaceAll(name, "/", "."), strings.Fields(l.Outcomes)[0])
	text, _ := json.Marshal(l)
	scored.files[name+"label.json"] = string(text)
	host, _ := os.Hostname()
	folders := regexp.MustCompile(regexp.QuoteMeta(filepath.Dir(r.Dir)) + `/\d+|` + regexp.QuoteMeta(BuildFolder) + "|" + regexp.QuoteMeta(Repository) + "|" + regexp.QuoteMeta(os.Getenv("HOME")+"/") + `\.\w+`)
	scrub := func(text string) string {
		return regexp.MustCompile(`\b`+regexp.QuoteMeta(host)+`\b`).ReplaceAllString(folders.ReplaceAllString(text, "/home/job"), "n01")
	}
	logs, _ := filepath.Glob(r.Path("hpclog-logs/*.log"))
	for _, path := range logs {
		scored.files[name+"logs/"+scrub(filepath.Base(path))] = scrub(r.Read("hpclog-logs/" + filepath.Base(path)))
	}
}

func writeRecording(t *testing.T) {
	file, err := os.Create(*recordTo)
	archive := zip.NewWriter(file)
	for _, name := range slices.Sorted(maps.Keys(scored.files)) {
		if out, createErr := archive.Create(name); createErr == nil {
			_, _ = out.Write([]byte(scored.files[name]))
		}
	}
	if err = cmp.Or(err, archive.Close(), file.Close()); err != nil {
		t.Error(err)
	}
}

// corpusRun is a kind of run. Without -short, each is made under both MPIs. With it, only the quick ones are, under one.
type corpusRun struct {
	name  string
	quick bool
	run   func(trial)
}

// These are filled only with the tag slow.
var slurmRuns, torchRuns, slowSerialRuns []corpusRun

func TestCorpus(t *testing.T) {
	t.Parallel()
	t.Cleanup(func() {
		t.Logf("%d verdicts were scored, %d of them on healthy jobs", scored.runs, scored.healthy)
		if whole := !testing.Short() && flag.Lookup("test.run").Value.String() == ""; whole && (scored.runs < 60 || 3*scored.healthy < scored.runs) {
			t.Errorf("the corpus has %d runs, %d of them healthy", scored.runs, scored.healthy)
		}
		if *recordTo != "" && !t.Failed() {
			writeRecording(t)
		}
	})
	mpis := MPIs[Scaled(1, 0):]
	for _, c := range slices.Concat(plainRuns(), mpiRuns, quietMPIRuns, misuseRuns()) {
		if c.quick || !testing.Short() {
			t.Run(c.name, func(t *testing.T) {
				EachOf(t, mpis, func(j *Job, m MPI) { c.run(trial{j.With("HWLOC_COMPONENTS=-opencl"), m}) })
			})
		}
	}
	for _, c := range slices.Concat(serialRuns, stallRuns(), outputRuns(), limitRuns(), torchRuns, slowSerialRuns) {
		if c.quick || !testing.Short() {
			t.Run(c.name, func(t *testing.T) { c.run(trial{Job: NewJob(t)}) })
		}
	}
	for _, c := range slurmRuns {
		t.Run(c.name, func(t *testing.T) {
			Need(t, "slurmctld", "slurmd", "srun", "munged")
			c.run(trial{NewJob(t, append(slices.Clone(MPIs[1].Env), "TMPDIR="+ShortFolder(t), "HWLOC_COMPONENTS=-opencl")...), MPIs[1]})
		})
	}
}
