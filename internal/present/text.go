// Package present shows a verdict as text. The packages below it make the page and the trace. None draws a conclusion.
package present

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sys"
)

// The text is meant to fit a screen, or a ticket. JSON has everything.
const (
	mostLines  = 25
	mostClocks = 4
	mostSteps  = 4
	lineBytes  = 600
)

func describe(h judge.Heading) string {
	var parts []string
	if h.Command != "" {
		parts = append(parts, value.Cut(h.Command, 80))
	}
	if name := cmp.Or(h.Step, h.Job); name != "" {
		parts = append(parts, "job "+name)
	}
	if h.User != sys.User() {
		parts = append(parts, fmt.Sprint("of user ", h.User))
	}
	size := english.Plural(h.Size, "rank", "")
	if h.Hosts > 1 {
		size += fmt.Sprintf(" on %d hosts", h.Hosts)
	}
	return strings.Join(append(parts, size, fmt.Sprintf("from %s for %v", h.Began.Format(time.RFC3339), record.RoundAge(h.Last.Sub(h.Began)))), ", ")
}

// WithRuns adds to the error for a wrong --run the runs that there are.
func WithRuns(err error) error {
	wrong, is := errors.AsType[*job.NoSuchRun](err)
	if !is {
		return err
	}
	const most = 20
	var list string
	for _, j := range wrong.Jobs[max(len(wrong.Jobs)-most, 0):] {
		list += fmt.Sprintf("\n%d: %s", j.Run, format.OneLine(describe(judge.HeadingOf(j, j.Launches[0]))))
		if more := len(j.Launches) - 1; more > 0 {
			list += ", and " + english.Plural(more, "more step", "")
		}
	}
	return fmt.Errorf("%w; the logs have%s", err, list)
}

// Headline gives the outcome, and who is to blame, as a sentence.
func Headline(v *judge.Verdict) string {
	text := map[judge.Outcome]string{
		judge.Succeeded: "The job succeeded.", judge.Failed: "The job failed.", judge.Hung: "The job hung.", judge.Stopped: "The job was stopped.",
		judge.Running: "The job is running.", judge.Unknown: "The outcome is unknown.",
	}[v.Outcome]
	switch {
	case v.Blamed.Len() > 0:
		return text + " Blamed: " + judge.Named(v.Blamed) + "."
	case len(v.Findings) == 0 && v.Outcome == judge.Succeeded:
		return text + " No fault found."
	case len(v.Findings) == 0 && v.QuietFor > 0 && v.Outcome == judge.Running:
		return text + fmt.Sprintf(" No fault found so far, but nothing was printed or written for %v.", record.RoundAge(v.QuietFor))
	case len(v.Findings) == 0 && v.Outcome == judge.Running:
		return text + " No fault found so far."
	case v.Outcome == judge.Succeeded && slices.ContainsFunc(v.Findings, func(f judge.Finding) bool { return f.Doubts }):
		return "The job ended with status 0, but its result is in doubt."
	case len(v.Findings) == 0 || v.Outcome == judge.Succeeded:
		return text
	}
	return text + " No rank is blamed."
}

// Title says what the lines of some evidence are.
func Title(e judge.Evidence) string {
	titles := map[string]string{
		"output": "Last output of rank %d", "load": "Library that rank %d could not load", "spans": "Open spans of rank %d", "records": "Last records of rank %d",
	}
	if e.Shared {
		return fmt.Sprintf("Last output in the file that rank %d shares with others", e.Rank)
	}
	return fmt.Sprintf(titles[e.Kind], e.Rank)
}

// Capital returns text with its first letter in upper case.
func Capital(text string) string {
	return strings.ToUpper(text[:min(len(text), 1)]) + text[min(len(text), 1):]
}

// printer writes one line, whatever its arguments hold.
type printer func(layout string, arguments ...any)

func lineWriter(out *strings.Builder) printer {
	return func(layout string, arguments ...any) {
		out.WriteString(format.OneLine(value.Cut(fmt.Sprintf(layout, arguments...), lineBytes)) + "\n")
	}
}

// room is how much of each part a text has.
type room struct{ findings, details, evidence, witnesses, stacks, frames, remarks int }

// rooms get smaller, down to one that always fits mostLines.
var rooms = []room{
	{8, 8, 20, 2, 4, 6, 32}, {8, 8, 6, 2, 4, 4, 8}, {6, 6, 5, 2, 3, 3, 6}, {5, 5, 4, 1, 3, 2, 5},
	{4, 4, 3, 1, 2, 2, 4}, {4, 3, 2, 1, 2, 1, 3}, {3, 3, 2, 1, 0, 0, 3}, {3, 2, 0, 0, 0, 0, 2}, {2, 2, 0, 0, 0, 0, 2},
}

// Text returns the verdict for people, in at most 25 lines.
func Text(v *judge.Verdict) (text string) {
	for _, r := range rooms {
		if text = r.text(v); strings.Count(text, "\n") <= mostLines {
			break
		}
	}
	return text
}

// Notice is Text for a job's own output. Its last line gives the command that tells more.
func Notice(v *judge.Verdict, command string) string {
	_, rest, _ := strings.Cut(Text(v), "\n")
	var out strings.Builder
	for line := range strings.Lines(fmt.Sprintf("Verdict on %s\n%sFor more: %s\n", format.OneLine(describe(v.Heading)), rest, command)) {
		if line != "\n" {
			out.WriteString("hpclog: " + line)
		}
	}
	return out.String()
}

// Verbose returns the verdict with all its evidence, and the job's set-up.
func Verbose(v *judge.Verdict) string {
	return room{100, 100, 100, 2, 20, 20, 100}.text(v) + "\n" + setupText(v)
}

func (r room) text(v *judge.Verdict) string {
	var out strings.Builder
	line := lineWriter(&out)
	line("Run %d of %d: %s", v.Run, v.Runs, describe(v.Heading))
	line("%s", Headline(v))
	if len(v.Findings) > 0 {
		line("")
	}
	for i, f := range v.Findings {
		if i >= r.findings {
			line("%s in --verbose.", english.Plural(len(v.Findings)-i, "more finding is", "more findings are"))
			break
		}
		line("%d. %s", i+1, Capital(f.Summary))
		r.writeDetails(line, f.Details)
		if len(f.Evidence) > 0 && r.witnesses > 0 {
			r.witnesses--
			r.writeEvidence(line, f.Evidence)
		}
	}
	if len(v.Stacks) > 0 && r.stacks > 0 {
		line("")
		line("Stacks, the odd ones first:")
		writeStacks(line, v.Stacks, r.stacks, r.frames)
	}
	line("")
	for _, remark := range remarks(v, r.remarks) {
		line("%s", remark)
	}
	return out.String()
}

// Brief returns the first lines of the verdict: the outcome, and its first finding that makes it so, without the evidence.
func Brief(v *judge.Verdict) string {
	var out strings.Builder
	line := lineWriter(&out)
	line("%s", Headline(v))
	if len(v.Findings) > 0 {
		f := v.Findings[max(slices.IndexFunc(v.Findings, func(f judge.Finding) bool { return !f.Doubts }), 0)]
		line("%s", Capital(f.Summary))
		rooms[0].writeDetails(line, f.Details)
	}
	return out.String()
}

func (r room) writeDetails(line printer, details []judge.Detail) {
	shown, width := details, 0
	if len(details) > r.details+1 {
		// The last says where the rank was, after the frames of its backtrace.
		shown = append(slices.Clone(details[:r.details-1]), judge.Detail{Text: fmt.Sprintf("and %d more", len(details)-r.details)}, details[len(details)-1])
	}
	for _, d := range shown {
		width = max(width, len(d.Ranks.Brief()))
	}
	for _, d := range shown {
		if d.Ranks.Len() == 0 {
			line("     %s", d.Text)
		} else {
			line("     r%-*s  %s", width, d.Ranks.Brief(), d.Text)
		}
	}
}

func (r room) writeEvidence(line printer, all []judge.Evidence) {
	for _, e := range all {
		line("   %s:", Title(e))
		for _, text := range e.Lines[max(len(e.Lines)-r.evidence, 0):] {
			line("     | %s", text)
		}
	}
}

// stepRemarks counts the steps of a job, and names the others that have not succeeded.
func stepRemarks(v *judge.Verdict) (remarks []string) {
	if len(v.Steps) == 0 {
		return nil
	}
	well := 0
	for _, s := range v.Steps {
		if s.Outcome == judge.Succeeded && s.Summary == "" {
			well++
		} else if s.Step != v.Step && len(remarks) < mostSteps {
			remarks = append(remarks, strings.TrimSuffix(fmt.Sprintf("Step %s: %s: %s", s.Step, s.Outcome, s.Summary), ": ")+".")
		}
	}
	count := fmt.Sprintf("Steps: job %s has %d, of which %d went well. The above is about %s; --run takes any of them.", v.Job, len(v.Steps), well, v.Step)
	return append([]string{count}, remarks...)
}

// ClockRemarks returns a sentence for each correction of a clock.
func ClockRemarks(v *judge.Verdict) (remarks []string) {
	clocks := slices.SortedStableFunc(slices.Values(v.Clocks), func(a, b judge.Clock) int { return int(b.Offset.Abs() - a.Offset.Abs()) })
	for i, c := range clocks {
		if i == mostClocks {
			remarks = append(remarks, fmt.Sprintf("Clock: %d more hosts were corrected by less.", len(clocks)-i))
			break
		}
		side := "ahead of"
		if c.Offset < 0 {
			side = "behind"
		}
		remarks = append(remarks, fmt.Sprintf("Clock: %s is %v (±%v) %s %s, and its times were corrected.", c.Host, record.RoundAge(c.Offset.Abs()), record.RoundAge(c.Error), side, c.Base))
	}
	return remarks
}

// NotesAndLimits returns a sentence for each, except for the advice.
func NotesAndLimits(v *judge.Verdict) (notes, limits []string) {
	for _, note := range v.Notes {
		if note != v.Use.Advice {
			notes = append(notes, "Note: "+note+".")
		}
	}
	for _, limit := range v.Limits {
		limits = append(limits, "Limit: "+limit+".")
	}
	return notes, limits
}

// remarks leaves out clocks first, then steps and notes, and limits last. Use and advice stay.
func remarks(v *judge.Verdict, most int) []string {
	notes, limits := NotesAndLimits(v)
	steps, clocks, left := stepRemarks(v), ClockRemarks(v), 0
	for _, part := range []*[]string{&limits, &notes, &steps, &clocks} {
		kept := min(len(*part), max(most, min(len(*part), 1)))
		if part == &clocks {
			kept = min(len(clocks), max(most, 0))
		}
		*part, most, left = (*part)[:kept], most-kept, left+len(*part)-kept
	}
	all := slices.Concat(steps, clocks, notes, limits)
	if left > 0 {
		all = append(all, english.Plural(left, "more remark is", "more remarks are")+" in --verbose.")
	}
	if all = append(all, UseRemarks(v)...); v.Use.Advice != "" {
		all = append(all, "Note: "+v.Use.Advice+".")
	}
	return all
}
