package settings

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestSiteFileAsPeopleSaveIt(t *testing.T) {
	lines := [][2]string{{"folder", "/scratch/a b"}, {"keep", "7d"}, {"keep-size", "2MiB"}, {"leave-alone", "g16, vasp*"}, {"outcomes", "journald://"}, {"stop-after", "1h"}}
	want := &Site{
		File: "f", Folder: "/scratch/a b", Keep: 7 * 24 * time.Hour, KeepBytes: 2 << 20, LeaveAlone: []string{"g16", "vasp*"},
		Outcomes: "journald://", Defaults: map[string]string{"HPCLOG_STOP_AFTER": "1h"},
	}
	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 300 {
		text := oneOf("", "\ufeff")
		for _, at := range random.Perm(len(lines)) {
			key, quote := lines[at][0], oneOf("", `"`, "'")
			text += oneOf("", " ", "\t", "\n", "# keep = 1d\n") + oneOf(key, strings.ToUpper(key), strings.ReplaceAll(key, "-", "_")) + oneOf("=", " = ", "\t= ") +
				quote + lines[at][1] + quote + oneOf("", " ", " # why") + oneOf("\n", "\r\n")
		}
		if got, err := ReadSite("f", strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q gives %+v, %v", text, got, err)
		}
	}
}

func TestEachMistakeInASiteFileIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"keep 7d":                  "f:1: write key = value",
		"\nkeep=1d\nKeep=2d":       "f:3: keep is given twice",
		"keep = a week":            "f:1: keep: ",
		"keep-size = lots":         "f:1: keep-size: ",
		"folder = logs":            "must begin with / or ~/",
		"folder = /scratch/$USER":  "each user gets a folder in it",
		"leave-alone = a[":         `"a[" is no pattern`,
		`leave-alone = "a", "b"`:   "without quotes",
		"keep-size = 10":           "less than one job's logs",
		"outcomes = jobs.jsonl":    "neither a sink",
		"hnag = 5m":                "did you mean hang?",
		"signals = SEGV,WHAT":      "WHAT",
		strings.Repeat("x", 1<<20): "a line is longer than",
	} {
		s, err := ReadSite("f", strings.NewReader(text))
		if err == nil || !strings.Contains(err.Error(), want) || s.Folder != "~/.local/state/hpclog" {
			t.Errorf("%.40q gives %v and the folder %s", text, err, s.Folder)
		}
	}
}
