package cat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const log = `[solver][2026-01-01T00:00:02.000000Z][r0 t7][info] [ a.c:1 ] b	residual=0.5
[solver][2026-01-01T00:00:01.000000Z][r1 t8][warn] [ a.c:2 ] a	residual=2000 mesh=wing
[io][2026-01-01T00:00:03.000000Z][r2 t9][error] [ a.c:3 ] c
`

func printed(t *testing.T, selection Selection, paths ...string) (messages string, err error) {
	var stdout, stderr strings.Builder
	err = Run(t.Context(), paths, Options{Selection: selection, Format: "text", Stdin: strings.NewReader(log), Stdout: &stdout, Stderr: &stderr})
	for _, match := range regexp.MustCompile(` \] (\w)`).FindAllStringSubmatch(stdout.String(), -1) {
		messages += match[1]
	}
	return messages + stderr.String(), err
}

func TestFilters(t *testing.T) {
	for _, c := range []struct {
		Selection
		want string
	}{
		{Selection{}, "abc"}, {Selection{Level: "WARN"}, "ac"}, {Selection{Ranks: []string{"0", "2-9"}}, "bc"}, {Selection{Threads: []string{"t8"}}, "a"},
		{Selection{Channels: []string{"io"}}, "c"}, {Selection{Fields: []string{"residual > 1e3"}}, "a"}, {Selection{Fields: []string{"mesh"}}, "a"},
		{Selection{Since: "2026-01-01 00:00:02", Until: "2026-01-01T00:00:03Z"}, "b"}, {Selection{Pattern: "w.ng"}, "a"},
	} {
		if got, err := printed(t, c.Selection, "-"); got != c.want || err != nil {
			t.Errorf("%+v: got %q (%v)", c, got, err)
		}
	}
}

func TestEveryBadFlagIsNamed(t *testing.T) {
	_, err := printed(t, Selection{Level: "loud", Since: "noon", Fields: []string{"a>b"}}, "-")
	if !regexp.MustCompile(`(?s)--level: .*--since: .*--field: `).MatchString(fmt.Sprint(err)) {
		t.Error(err)
	}
}

func TestSummaryIsPassedOverEvenIfItIsNamed(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{"run.log": log, ".run.log.summary": "\x00\x01"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	paths, _ := filepath.Glob(folder + "/*")
	if got, err := printed(t, Selection{}, paths...); len(paths) != 2 || got != "abc" || err != nil {
		t.Errorf("%q gave %q (%v)", paths, got, err)
	}
}
