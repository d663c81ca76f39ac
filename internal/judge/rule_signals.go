package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	patterns "github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/settings"
)

// timeLimitBehind returns words such as "at its time limit" if that is known to be why a signal came. Its Time is corrected.
func (in *inquiry) timeLimitBehind(s *job.Signal) string {
	// Slurm looks at its jobs' times twice a minute, and a job may ask for a signal ahead of its limit.
	const early, late = int64(10 * time.Minute), int64(2 * time.Minute)
	if said := in.mostTelling(patterns.TimeLimit); said != nil && said.Time > s.Time-late {
		return "at the job's time limit"
	} else if s.Sender == "timeout" {
		return "at the time limit of that command"
	}
	for _, k := range in.ranks {
		setup := k.Main.Setup
		if setup == nil || setup.Deadline == 0 {
			continue
		}
		switch left := k.Correct(setup.Deadline) - s.Time; {
		case left < -late || left > early: // the limit may have been changed since
		case left > lag:
			return fmt.Sprintf("%v before the job's time limit", age(left))
		default:
			return "at the job's time limit"
		}
		break
	}
	return ""
}

// describe returns words such as "SIGTERM from slurmstepd (process 7), at the job's time limit". Its Time is corrected.
func (in *inquiry) describe(s *job.Signal) string {
	words := s.Name + from(s)
	if limit := in.timeLimitBehind(s); limit != "" {
		words += ", " + limit
	}
	return words
}

func (in *inquiry) describeRequest(k *rank) string {
	s := *k.askedToEnd()
	s.Time = k.Correct(s.Time)
	return in.describe(&s)
}

func from(s *job.Signal) string {
	switch {
	case s.Sender == settings.DrainProgram:
		return " from hpclog, for --stop-after"
	case s.Sender != "":
		return fmt.Sprintf(" from %s (process %d)", s.Sender, s.SenderPID)
	case s.SenderPID != 0:
		return fmt.Sprint(" from process ", s.SenderPID)
	}
	return ""
}

// noteTermination tells of a SIGTERM and its sender, unless a finding or a note has.
func (in *inquiry) noteTermination() {
	var first *job.Signal
	var ranks settings.Ranks
	for _, k := range in.ranks {
		if at := slices.IndexFunc(k.Main.Signals, func(s job.Signal) bool { return s.Name == "SIGTERM" }); at >= 0 {
			s := k.Main.Signals[at]
			if s.Time = k.Correct(s.Time); first == nil || s.Time < first.Time {
				first = &s
			}
			ranks.Add(k.Number)
		}
	}
	if first == nil {
		return
	}
	tells := func(text string) bool { return strings.Contains(text, "SIGTERM from") }
	if in.found(func(f Finding) bool { return tells(f.Summary) }) || slices.ContainsFunc(in.Notes, tells) {
		return
	}
	if at := slices.IndexFunc(in.Findings, func(f Finding) bool { return f.Kind == "consequence" && f.Ranks.Has(ranks.First()) }); at >= 0 {
		in.Findings[at].Summary += ", with " + in.describe(first)
	} else if !in.found(func(f Finding) bool { return strings.Contains(f.Summary, "by SIGTERM") }) || from(first) != "" {
		in.note("%s got %s", Named(ranks), in.describe(first))
	}
}
