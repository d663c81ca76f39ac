package site

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file is what a batch script adds to the outcome of its launches. It can fail where there are no ranks, and it can
// mean a launch to end badly. A status of 0 proves little, since most scripts go on after a failure.

// scriptKind is that of the finding about the script itself.
const scriptKind = "script"

// isQuestion reports whether a launch's status may be an answer, as that of srun grep -q is: it came at once, and without a word.
func isQuestion(v *judge.Verdict) bool {
	const brief = 2 * time.Second
	tellsMore := func(f judge.Finding) bool { return f.Kind != "exit" && f.Kind != "consequence" || len(f.Evidence) > 0 }
	isMore := func(k *job.Rank) bool { return k.MPI.Used || k.Main.End != nil && k.Main.End.Status > 1 }
	return v.Outcome == judge.Failed && v.Use.Measured < brief && !slices.ContainsFunc(v.Findings, tellsMore) && !slices.ContainsFunc(v.Launch.Ranks, isMore)
}

// hasWatched reports whether a launch may be a monitor, as srun nvidia-smi -l & is: it ran beside launches that went well, and was ended after them.
func (t *tally) hasWatched(v *judge.Verdict) bool {
	const soon = 10 * time.Second
	wasEnded := len(v.Findings) > 0 && !slices.ContainsFunc(v.Findings, func(f judge.Finding) bool { return f.Kind != "kill" && f.Kind != "launcher" && f.Kind != "quiet" })
	beside, after := t.Ended.Sub(v.Began), v.Last.Sub(t.Ended)
	return t.Outcome == judge.Succeeded && v.Outcome != judge.Failed && wasEnded && beside > 0 && after < max(soon, beside) &&
		!slices.ContainsFunc(v.Launch.Ranks, func(k *job.Rank) bool { return k.MPI.Used })
}

// excuses reports whether a question or a monitor is no part of the outcome, now that the job is over.
func (t *tally) excuses(v *judge.Verdict, a Account) bool {
	return t.Launches > 0 && (a.isWell() || isQuestion(v) && t.Ended.After(v.Last))
}

// noteScript keeps a job from being listed as a success if its script has failed, or was ended, where no rank has.
func (t *tally) noteScript(a Account) {
	status, outcome := syscall.WaitStatus(a.Status), judge.Stopped
	f := judge.Finding{Kind: scriptKind, Time: time.Now().UTC(), Summary: "no rank was seen to fail, but the job's script "}
	switch {
	case a.TimedOut:
		f.Summary += "was ended at the time limit"
	case a.LostNode:
		f.Summary, outcome = f.Summary+"was ended when a node was lost", judge.Failed
	case status.Signaled():
		name := sys.SignalName(status.Signal())
		f.Summary += "was ended by " + name
		if slices.Contains(sys.DefaultSignals, strings.TrimPrefix(name, "SIG")) { // a crash
			outcome = judge.Failed
		}
	default:
		f.Summary, outcome = fmt.Sprint(f.Summary, "ended with status ", status.ExitStatus()), judge.Failed
	}
	if !a.isWell() && (t.Outcome == judge.Succeeded || t.Outcome == judge.Unknown && t.Summary == "") {
		t.Outcome, t.Cause, t.Summary = outcome, f.Kind, f.Summary
		t.verdict.Outcome, t.verdict.Findings = outcome, slices.Insert(t.verdict.Findings, 0, f)
	}
	if a.TimedOut && t.Outcome == judge.Stopped {
		t.Cause = "time limit"
	}
}
