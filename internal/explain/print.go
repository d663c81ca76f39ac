package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// The text is meant to fit a screen. JSON has everything.
const (
	mostFindings = 8
	mostDetails  = 8
	mostStacks   = 4
	mostFrames   = 6
	mostClocks   = 4
	lineBytes    = 400
)

func (s Summary) String() string {
	text := english.Plural(s.Size, "rank", "")
	if s.Hosts > 1 {
		text += fmt.Sprintf(" on %d hosts", s.Hosts)
	}
	if s.Command != "" {
		text = value.Cut(s.Command, 80) + ", " + text
	}
	return fmt.Sprintf("%s, from %s for %v", text, s.Began.Format(time.RFC3339), record.RoundAge(s.Last.Sub(s.Began)))
}

// printer writes one line, whatever its arguments hold.
type printer func(layout string, arguments ...any)

func lineWriter(out *strings.Builder) printer {
	return func(layout string, arguments ...any) {
		out.WriteString(format.OneLine(value.Cut(fmt.Sprintf(layout, arguments...), lineBytes)) + "\n")
	}
}

// Text returns the verdict for people.
func (v *Verdict) Text() string {
	var out strings.Builder
	line := lineWriter(&out)
	line("Run %d of %d: %s", v.Run, v.Runs, v.Summary)
	line("")
	if len(v.Findings) == 0 {
		line("No fault found.")
	}
	for i, f := range v.Findings {
		if i >= mostFindings {
			line("%d more findings are in --format json.", len(v.Findings)-i)
			break
		}
		line("%d. %s", i+1, Capital(f.Summary))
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
			line("   %s:", e.Heading())
			for _, text := range e.Lines {
				line("     | %s", text)
			}
		}
	}
	if len(v.Stacks) > 0 {
		line("")
		line("Stacks, the odd ones first:")
		writeStacks(line, v.Stacks, mostStacks, mostFrames)
	}
	remarks := v.Remarks()
	if len(remarks) > 0 {
		line("")
	}
	for _, remark := range remarks {
		line("%s", remark)
	}
	return out.String()
}

// ClockRemarks returns a sentence for each correction of a clock.
func (v *Verdict) ClockRemarks() (remarks []string) {
	clocks := slices.SortedStableFunc(slices.Values(v.Clocks), func(a, b Clock) int { return int(b.Offset.Abs() - a.Offset.Abs()) })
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

// Remarks returns the ClockRemarks, and a sentence for each note and limit.
func (v *Verdict) Remarks() []string {
	remarks := v.ClockRemarks()
	for _, note := range v.Notes[:min(len(v.Notes), mostDetails)] {
		remarks = append(remarks, "Note: "+note+".")
	}
	for _, limit := range v.Limits {
		remarks = append(remarks, "Limit: "+limit+".")
	}
	return remarks
}
