package command

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each folder in testdata/released has the logs of one job in all three formats, with what cat printed for them.
// Commit 0b8620c wrote those named node_*, and 30da340 the others, with what why printed. No file there may ever change.

func output(t *testing.T, arguments ...string) (status int, text string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	stdout, stderr := os.Stdout, os.Stderr
	defer func() { os.Stdout, os.Stderr = stdout, stderr; _ = file.Close() }()
	os.Stdout, os.Stderr = file, file
	status = Main(arguments)
	written, _ := os.ReadFile(file.Name())
	return status, string(written)
}

var evidence = regexp.MustCompile(`(?m)^   \S.*:\n(     \| .*\n)+`)

// findingsIn takes out of a verdict what why has learnt since: the heading, a rank's last records, the limits, the use, a NaN, and which signal ended a job.
func findingsIn(text string) string {
	_, text, _ = strings.Cut(evidence.ReplaceAllString(text, ""), "\n\n")
	text = regexp.MustCompile(`(?s)\n(Limit|Use): .*`).ReplaceAllString(text, "")
	text = regexp.MustCompile(`(?m)^\d\. Rank \d logged the first NaN.*\n`).ReplaceAllString(text, "")
	return regexp.MustCompile(`ended from outside, .*`).ReplaceAllString(text, "ended from outside")
}

func TestReleasedLogsReadAsTheyDid(t *testing.T) {
	for _, job := range []string{"crash", "deadlock", "leak", "bad_free", "fields"} {
		for _, extension := range []string{"log", "jsonl", "hlog"} {
			folder := filepath.Join("testdata", "released", job)
			logs, _ := filepath.Glob(filepath.Join(folder, "*."+extension))
			for name, wantStatus := range map[string]int{"cat": 0, "why": 1} {
				want, err := os.ReadFile(filepath.Join(folder, name+".txt"))
				status, got := output(t, append([]string{name}, logs...)...)
				if name == "why" {
					got, want = findingsIn(got), []byte(findingsIn(string(want)))
				}
				if err != nil || len(want) == 0 || status != wantStatus || got != string(want) {
					t.Errorf("%s of %s/*.%s: status %d (%v)\n%s\nwant:\n%s", name, job, extension, status, err, got, want)
				}
			}
		}
	}
}

func TestReleasedNodeFilesReadWholeAndGiveTheirVerdicts(t *testing.T) {
	for job, verdict := range map[string]string{
		"node_deadlock": `"outcome":"hung","blamed":"1-3","findings":\[{"kind":"deadlock"[^{]*"line":25,`,
		"node_crash":    `"outcome":"failed","blamed":"2","findings":\[{"kind":"crash"[^{]*"line":76,`,
		"node_success":  `"outcome":"succeeded","blamed":"","findings":\[\].*"limits":\[\]`,
	} {
		folder := filepath.Join("testdata", "released", job)
		want, _ := os.ReadFile(filepath.Join(folder, "cat.txt"))
		for _, extension := range []string{"log", "jsonl", "hlog"} {
			logs, _ := filepath.Glob(filepath.Join(folder, "*."+extension))
			if _, got := output(t, append([]string{"cat"}, logs...)...); got != string(want) {
				t.Errorf("cat of %s/*.%s:\n%s\nwant:\n%s", job, extension, got, want)
			}
			if _, got := output(t, append([]string{"why", "--format", "json"}, logs...)...); !regexp.MustCompile(verdict).MatchString(got) {
				t.Errorf("why of %s/*.%s: %s", job, extension, got)
			}
		}
	}
}

// A job script that runs twice appends to its files, perhaps across an upgrade.
func TestReleasedRunAfterOneWithKindsKeepsItsVerdict(t *testing.T) {
	const newer = "[hpclog][2026-01-01T00:00:00.000000Z][r0 t7][info] [ hpclog:0 ] start\tsize=1 host=n01 pid=7 _kind=start\n" +
		"[mem][2026-01-01T00:00:01.000000Z][r0 t7][warn] [ app.c:3 ] leak: the program's own words\n" +
		"[hpclog][2026-01-01T00:00:02.000000Z][r0 t7][info] [ hpclog:0 ] end\t_kind=end\n"
	released, _ := os.ReadFile("testdata/released/leak/0.log")
	path := filepath.Join(t.TempDir(), "run.log")
	if err := os.WriteFile(path, append([]byte(newer), released...), 0o666); err != nil {
		t.Fatal(err)
	}
	for run, want := range map[string]string{"1": "The outcome is unknown", "2": "Rank 0 leaked 1.01 MB"} {
		if _, got := output(t, "why", "--run", run, path); !strings.Contains(got, want) {
			t.Errorf("run %s: %q is not in:\n%s", run, want, got)
		}
	}
}
