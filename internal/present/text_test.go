package present

import (
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

func TestFirstLinesNameTheJobAndGiveTheAnswer(t *testing.T) {
	blamed, _ := settings.ParseRanks("2-3")
	v := &judge.Verdict{Run: 1, Runs: 2, Heading: judge.Heading{Command: "./app", Job: "7", Step: "7.1", User: sys.User(), Size: 4}, Outcome: judge.Hung, Blamed: blamed}
	v.Steps = []judge.Step{{Outcome: judge.Succeeded}, {Heading: v.Heading, Outcome: judge.Hung}, {Heading: judge.Heading{Step: "7.2"}, Outcome: judge.Unknown}}
	text := Text(v)
	for _, want := range []string{"Run 1 of 2: ./app, job 7.1, 4 ranks, from ", "\nThe job hung. Blamed: ranks 2-3.\n", "has 3, of which 1 went well", "\nStep 7.2: unknown.\n"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestOnlyAJobThatIsKnownToBeWellHasNoFault(t *testing.T) {
	for outcome, want := range map[judge.Outcome]bool{judge.Succeeded: true, judge.Running: true, judge.Unknown: false, judge.Stopped: false} {
		if text := Text(&judge.Verdict{Outcome: outcome}); strings.Contains(text, "No fault found") != want {
			t.Error(text)
		}
	}
}

func TestLoggedTextCannotPoseAsALineOfTheVerdict(t *testing.T) {
	const forged = "bad\nThe job succeeded.\x1b[2J"
	text := Text(&judge.Verdict{
		Heading: judge.Heading{Command: forged}, Outcome: judge.Failed, Notes: []string{forged}, Limits: []string{forged},
		Findings: []judge.Finding{{Summary: forged, Details: []judge.Detail{{Text: forged}}, Evidence: []judge.Evidence{{Kind: "output", Lines: []string{forged}}}}},
	})
	if strings.Contains(text, "\nThe job succeeded") || strings.Contains(text, "\x1b") || strings.Count(text, "succeeded") != 6 {
		t.Error(text)
	}
}
