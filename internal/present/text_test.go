package present

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/record"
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

func TestAnyVerdictFitsAndKeepsItsFirstFindingAndItsUse(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	some := func(text string) []string { return slices.Repeat([]string{text}, random.IntN(1<<random.IntN(6))) }
	for range 2000 {
		v := &judge.Verdict{Outcome: judge.Failed, Notes: some("note"), Limits: some("limit"), Use: judge.Use{Ranks: 9, PeakBytes: 1, Advice: "advice"}}
		v.Clocks, v.Steps = make([]judge.Clock, len(some(""))), make([]judge.Step, len(some("")))
		for range some("") {
			v.Stacks = append(v.Stacks, judge.Stack{Frames: make([]record.Frame, len(some(""))), Unread: "no ptrace"})
		}
		for range 1 + len(some("")) {
			evidence := slices.Repeat([]judge.Evidence{{Kind: "output", Lines: some("line")}}, random.IntN(5))
			v.Findings = append(v.Findings, judge.Finding{Summary: "cause", Details: make([]judge.Detail, len(some(""))), Evidence: evidence})
		}
		text := Text(v)
		if lines := strings.Split(text, "\n"); len(lines) > 26 || lines[3] != "1. Cause" || !strings.Contains(text, "\nUse: ") || !strings.HasSuffix(text, "advice.\n") ||
			len(v.Limits) > 0 && !strings.Contains(text, "Limit: ") {
			t.Fatal(text)
		}
		if all := Verbose(v); strings.Count(all, ". Cause\n") != len(v.Findings) || strings.Count(all, "Limit: limit") != len(v.Limits) {
			t.Fatal(all)
		}
	}
}
