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

// The text is meant to fit a screen. JSON has everything.
const (
	mostFindings = 8
	mostDetails  = 8
	mostStacks   = 4
	mostFrames   = 6
	mostClocks   = 4
	mostSteps    = 4
	lineBytes    = 400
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

// Text returns the verdict for people.
func Text(v *judge.Verdict) string {
	var out strings.Builder
	line := lineWriter(&out)
	line("Run %d of %d: %s", v.Run, v.Runs, describe(v.Heading))
	line("%s", Headline(v))
	if len(v.Findings) > 0 {
		line("")
	}
	for i, f := range v.Findings {
		if i >= mostFindings {
			line("%d more findings are in --format json.", len(v.Findings)-i)
			break
		}
		line("%d. %s", i+1, Capital(f.Summary))
		writeFinding(line, &f)
	}
	if len(v.Stacks) > 0 {
		line("")
		line("Stacks, the odd ones first:")
		writeStacks(line, v.Stacks, mostStacks, mostFrames)
	}
	remarks := Remarks(v)
	if len(remarks) > 0 {
		line("")
	}
	for _, remark := range remarks {
		line("%s", remark)
	}
	return out.String()
}

// Brief returns the first lines of the verdict: the outcome, and its first finding without the evidence.
func Brief(v *judge.Verdict) string {
	var out strings.Builder
	line := lineWriter(&out)
	line("%s", Headline(v))
	for _, f := range v.Findings[:min(len(v.Findings), 1)] {
		f.Evidence = nil
		line("%s", Capital(f.Summary))
		writeFinding(line, &f)
	}
	return out.String()
}

func writeFinding(line printer, f *judge.Finding) {
	shown, width := f.Details[:min(len(f.Details), mostDetails)], 0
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
	if len(shown) < len(f.Details) {
		line("     and %d more", len(f.Details)-len(shown))
	}
	for _, e := range f.Evidence {
		line("   %s:", Title(e))
		for _, text := range e.Lines {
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

// Remarks returns a sentence for each further step, clock, note and limit.
func Remarks(v *judge.Verdict) []string {
	remarks := append(stepRemarks(v), ClockRemarks(v)...)
	for _, note := range v.Notes[:min(len(v.Notes), mostDetails)] {
		remarks = append(remarks, "Note: "+note+".")
	}
	for _, limit := range v.Limits[:min(len(v.Limits), 2*mostDetails)] {
		remarks = append(remarks, "Limit: "+limit+".")
	}
	return remarks
}
