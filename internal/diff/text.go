package diff

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// The text shows only so many of each. JSON has all.
const mostSettings, mostValues, mostGroups, mostRemarks, mostLineBytes = 10, 4, 4, 5, 300

// timing matches the names that programs give to theirs.
var timing = regexp.MustCompile(`(?i)time|took|elapsed|wall|cpu|seconds|duration`)

type page struct {
	strings.Builder
	// sides is what A and B are: runs or ranks.
	sides string
}

// line keeps users' text on one line.
func (p *page) line(layout string, arguments ...any) {
	p.WriteString(format.OneLine(value.Cut(fmt.Sprintf(layout, arguments...), 2*mostLineBytes)) + "\n")
}

// some shows the first items, and says how many more there are.
func some[T any](p *page, items []T, most int, show func(T)) {
	for _, item := range items[:min(len(items), most)] {
		show(item)
	}
	if len(items) > most {
		p.line("  ... and %d more, which --format json lists", len(items)-most)
	}
}

// Text returns the result for people. Its length does not depend on the number of ranks.
func (r *Result) Text() string {
	p := page{sides: "runs"}
	same := r.Same.Len()
	if r.Reference == nil {
		p.line("A: %s", r.A.describe())
		p.line("B: %s", r.B.describe())
	} else {
		p.sides, same = "ranks", same+1
		p.line("A: rank %d of %s", *r.Reference, r.A.describe())
		p.line("B: the rank that is set against it")
	}
	if len(r.Setup) > 0 {
		p.WriteString("\nThe set-up differs:\n")
		some(&p, r.Setup, mostSettings, func(s Setting) {
			a, b := whereTheyDiffer(cmp.Or(s.A, "(none)"), cmp.Or(s.B, "(none)"))
			p.line("  %s: %s -> %s", s.Name, a, b)
		})
	}
	p.WriteString("\n")
	switch r.Outcome {
	case Same:
		p.line("The %s are the same: %s of %s.", p.sides, records(r.Records), english.Plural(same, "rank", ""))
	case Unknown:
		p.line("The %s cannot be shown to be the same. No difference was found in %s.", p.sides, records(r.Records))
	}
	for _, text := range r.Unequal {
		p.line("The runs differ: %s.", text)
	}
	if r.First != nil {
		r.First.write(&p)
	}
	if len(r.Others) > 0 {
		p.WriteString("\nThe other ranks:\n")
		some(&p, r.Others, mostGroups, func(g Group) { p.line("  %s: %s", judge.Named(g.Ranks), g.describe()) })
	}
	if r.Outcome != Same && r.Same.Len() > 0 {
		p.line("No difference on %s.", judge.Named(r.Same))
	}
	some(&p, r.Limits, mostRemarks, func(text string) { p.line("Limit: %s", text) })
	if r.First != nil && len(r.Limits) > 0 {
		p.line("So the %s may have parted earlier, or on another rank.", p.sides)
	}
	some(&p, r.Notes, mostRemarks, func(text string) { p.line("Note: %s", text) })
	return p.String()
}

func records(n int) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, "record", "")
}

func (h Heading) describe() string {
	parts := []string{value.Cut(cmp.Or(h.Command, "an unknown command"), 80)}
	if h.Runs > 1 {
		parts = append(parts, fmt.Sprintf("run %d of %d", h.Run, h.Runs))
	}
	if h.Step != "" {
		parts = append(parts, "job "+h.Step)
	}
	return strings.Join(append(parts, english.Plural(h.Size, "rank", ""), "from "+h.Began.Format(time.RFC3339)), ", ")
}

// whereTheyDiffer shortens two long texts, and keeps the first place at which they differ.
func whereTheyDiffer(a, b string) (string, string) {
	const lead = 60
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	if max(len(a), len(b)) > mostLineBytes-lead && common > 2*lead {
		a, b = "..."+strings.ToValidUTF8(a[common-lead:], ""), "..."+strings.ToValidUTF8(b[common-lead:], "")
	}
	return value.Cut(a, mostLineBytes-lead), value.Cut(b, mostLineBytes-lead)
}

// line is the record without its time.
func (r *Record) line() string { return value.Cut(r.withText(r.Text), mostLineBytes) }

func (r *Record) withText(text string) string {
	head := "[" + r.Channel + "] "
	if r.Place != "" {
		head += "[ " + r.Place + " ] "
	}
	return head + strings.NewReplacer("\n\t", " | ", "\t", "  ").Replace(text)
}

// where names the statement.
func (at *Parting) where() string {
	r := cmp.Or(at.B, at.A)
	if r.Place == "" {
		return "in " + r.Channel
	}
	return "at " + r.Place
}

func (at *Parting) headline() string {
	switch at.Kind {
	case OtherValue:
		if at.Nth > 0 {
			return fmt.Sprintf("a value differs %s, in the %s record of its kind", at.where(), humanize.Ordinal(at.Nth))
		}
		return "a value differs " + at.where()
	case OtherStatement:
		return "it logs something else " + at.where()
	case OnlyOne:
		if at.A == nil {
			return "only B has a record " + at.where()
		}
		return "only A has a record " + at.where()
	}
	return "it " + at.ends()
}

func (at *Parting) ends() string {
	if at.EndA == at.EndB && at.Kind == OtherEnd {
		return at.EndA + " in both A and B, but not at the same point"
	} else if at.EndA == at.EndB {
		return at.EndA + " in both A and B"
	}
	return fmt.Sprintf("%s in A, and %s in B", at.EndA, at.EndB)
}

func (at *Parting) write(p *page) {
	if at.Tied.Len() > 0 {
		p.line("The %s part on %s, and the logs do not show which was first.", p.sides, judge.Named(at.Tied))
		p.line("On rank %d, %s.", at.Rank, at.headline())
	} else {
		p.line("The %s part first on rank %d: %s.", p.sides, at.Rank, at.headline())
	}
	if at.LastSame != nil {
		p.line("  last same: %s", at.LastSame.line())
	}
	switch {
	case at.A != nil && at.B != nil:
		a, b := whereTheyDiffer(at.A.Text, at.B.Text)
		p.line("          A: %s", at.A.withText(a))
		p.line("          B: %s", at.B.withText(b))
	case at.A != nil:
		p.line("     only A: %s", at.A.line())
	case at.B != nil:
		p.line("     only B: %s", at.B.line())
	}
	some(p, at.Values, mostValues, func(v Value) { p.line("  %s", v.describe()) })
	if at.Printed != nil {
		p.line("  Its output parts too, maybe earlier: %s", at.Printed.brief())
	}
	if len(at.Values) > 0 && timing.MatchString(at.Values[0].Name) {
		p.line("  If that is a timing, leave it out with --ignore %s", settings.ShellWords([]string{at.Values[0].Name}))
	}
	if p.sides == "ranks" && at.Kind == OtherValue {
		p.line("  If they differ there by design, leave that out with --ignore, or name ranks that should be alike, as in --rank 1,2.")
	}
	if at.Kind == OtherEnd {
		p.line("  hpclog why tells more of a run that has failed.")
	} else if at.EndA != "" {
		p.line("  Later it %s.", at.ends())
	}
}

func (v Value) describe() string {
	text := fmt.Sprintf("%s: %s -> %s", v.Name, v.A, v.B)
	if v.Relative > 0 {
		text += fmt.Sprintf(", relative difference %.2g", v.Relative)
	}
	return text
}

func (g Group) describe() string {
	if g.Ranks.Len() > 1 && g.Example.Kind != OtherEnd {
		return fmt.Sprintf("as on rank %d, %s", g.Example.Rank, g.Example.brief())
	}
	return g.Example.brief()
}

func (at *Parting) brief() string {
	if at.Kind == OtherEnd {
		return at.ends()
	}
	text := value.Cut(cmp.Or(at.B, at.A).line(), 120)
	switch {
	case len(at.Values) > 0:
		text += fmt.Sprintf(" (A has %s)", at.Values[0].A)
	case at.A == nil:
		text += " (only in B)"
	case at.B == nil:
		text += " (only in A)"
	default:
		text += fmt.Sprintf(" (A has %s)", value.Cut(at.A.line(), 120))
	}
	return text
}
