//go:build linux

package doctor

import (
	"os"
	"strings"
	"testing"
)

// TestMain lets the doctor run this program as it would run hpclog.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == ProbeCommand {
		Probe(os.Args[2], os.Args[3])
		return
	}
	os.Exit(m.Run())
}

func TestLibraryThatDoesNotLoadIsUnhealthy(t *testing.T) {
	for library, loads := range map[string]bool{"libm.so.6": true, "libabsent.so.1": false} {
		var text strings.Builder
		r := Examine([]string{library}, "", false)
		if r.Print(&text); r.Healthy != loads || strings.Contains(text.String(), library+" loads") != loads {
			t.Errorf("%s:\n%s", library, &text)
		}
	}
}

func TestProblemStaysOnItsLine(t *testing.T) {
	var text strings.Builder
	(&Report{Setup: &Setup{Problems: []string{"bad\nvalue\x1b[2J"}}}).Print(&text)
	if _, problems, _ := strings.Cut(text.String(), "1 problem\n"); strings.Count(problems, "\n") != 1 || strings.Contains(problems, "\x1b") {
		t.Errorf("%q", problems)
	}
}
