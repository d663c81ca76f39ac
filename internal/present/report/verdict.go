package report

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

const (
	shownFindings, shownDetails = 30, 12
	mostWitnesses, mostMoments  = 6, 8
	shownSteps, stacksBytes     = 100, 100_000
)

// card is the verdict as the page shows it. All that is not folded away fits the first screen.
type card struct {
	Tone, Headline string
	Findings       folded[finding]
	// Remarks are the limits, the notes and the clocks.
	Remarks   folded[string]
	Advice    string
	Witnesses []*witness
	Stacks    string
	// StepCounts says how many launches the job has, and how they ended.
	StepCounts string
	Steps      []step
}

// folded is a list whose Rest shows only when the user unfolds it.
type folded[T any] struct{ Shown, Rest []T }

// fold shows at most so many items, which together have at most so many bytes of text.
func fold[T any](items []T, most, bytes int, text func(T) string) folded[T] {
	shown := 0
	for ; shown < min(len(items), most); shown++ {
		if bytes -= len(line(text(items[shown]))); bytes < 0 {
			break
		}
	}
	return folded[T]{items[:shown], items[shown:]}
}

type finding struct {
	Number  int
	Summary string
	Details folded[judge.Detail]
	// Pointer is nil if the finding is about other logs than the page's.
	Pointer *pointer
}

// pointer leads to the record that a finding is about. Rank is -1 for any, and Place may be "".
type pointer struct {
	Rank   int
	Moment int64
	Place  string
}

// witness is a rank whose last words stand below the verdict. The script adds its last records.
type witness struct {
	Rank     int
	Evidence []judge.Evidence
}

type step struct {
	judge.Step
	Title   string
	IsShown bool
}

func toneOf(v *judge.Verdict) string {
	switch {
	case v.Outcome == judge.Failed || v.Outcome == judge.Hung:
		return "bad"
	case v.Outcome == judge.Succeeded && len(v.Findings) == 0:
		return "good"
	}
	return "unsure"
}

func (p *page) addCard(v *judge.Verdict) {
	p.Card = card{Tone: toneOf(v), Headline: present.Headline(v), Advice: v.Use.Advice, Stacks: value.Cut(present.StacksText(v.Stacks), stacksBytes)}
	notes, limits := present.NotesAndLimits(v)
	p.Card.Remarks = fold(slices.Concat(limits, notes, present.ClockRemarks(v)), 3, 600, func(text string) string { return text })

	var findings []finding
	details := 0
	for i, f := range v.Findings[:min(len(v.Findings), shownFindings)] {
		details += max(len(f.Details)-shownDetails, 0)
		unfolded := 0
		if i == 0 {
			unfolded = 4
		}
		lines := fold(f.Details[:min(len(f.Details), shownDetails)], unfolded, 500, func(d judge.Detail) string { return d.Text })
		findings = append(findings, finding{Number: i + 1, Summary: present.Capital(f.Summary), Details: lines})
		if v.Launch == p.survey.launch {
			findings[i].Pointer = p.pointTo(&f)
		}
	}
	p.Card.Findings = fold(findings, 3, 2*lineBytes, func(f finding) string { return f.Summary })
	p.leaveOut(len(v.Findings)-shownFindings, "findings")
	p.leaveOut(details, "lines of findings")
	if v.Launch == p.survey.launch {
		p.addWitnesses(v)
	}
	p.addSteps(v)
}

func (p *page) pointTo(f *judge.Finding) *pointer {
	s := p.survey
	moment := min(max(f.Time.UnixNano(), s.from), s.from+s.span)
	if len(p.on.moments) < mostMoments {
		p.on.moments = append(p.on.moments, moment)
	}
	to := &pointer{Moment: s.micros(moment, 0)}
	if _, to.Rank = f.Suspects(); to.Rank < 0 && f.Ranks.Len() > 0 {
		to.Rank = f.Ranks.First()
	}
	if f.File != "" && f.File != record.OwnFile {
		to.Place = f.File + ":" + strconv.Itoa(f.Line)
	}
	return to
}

func (p *page) addWitnesses(v *judge.Verdict) {
	for _, f := range v.Findings {
		_, first := f.Suspects()
		p.hear(first)
		for _, e := range f.Evidence {
			// The witness has its output already, and the script shows more records than these.
			if w := p.hear(e.Rank); w != nil && e.Kind != "output" && e.Kind != "records" {
				w.Evidence = append(w.Evidence, e)
			}
		}
	}
	for rank := range v.Blamed.All {
		if p.hear(rank) == nil {
			break
		}
	}
}

// hear returns a rank's witness, or nil if there are enough or it has no log.
func (p *page) hear(rank int) *witness {
	heard, k := p.Card.Witnesses, p.survey.launch.Rank(rank)
	if at := slices.IndexFunc(heard, func(w *witness) bool { return w.Rank == rank }); at >= 0 {
		return heard[at]
	} else if rank < 0 || k == nil || len(heard) == mostWitnesses {
		return nil
	}
	w := &witness{Rank: rank}
	if output := judge.LastOutput(k); len(output.Lines) > 0 {
		w.Evidence = append(w.Evidence, output)
	}
	p.Card.Witnesses, p.on.ranks = append(p.Card.Witnesses, w), append(p.on.ranks, rank)
	return w
}

// addSteps leaves out those that went well first.
func (p *page) addSteps(v *judge.Verdict) {
	spare, outcomes := len(v.Steps)-shownSteps, map[judge.Outcome]int{}
	p.leaveOut(spare, "steps")
	for _, s := range v.Steps {
		outcomes[s.Outcome]++
		isShown := s.Step == p.Step && s.Began.Equal(p.Began)
		if spare > 0 && !isShown && s.Outcome == judge.Succeeded {
			spare--
		} else if len(p.Card.Steps) < shownSteps || isShown {
			p.Card.Steps = append(p.Card.Steps, step{s, titleOf(s.Heading), isShown})
		}
	}
	var counts []string
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		counts = append(counts, comma(outcomes[outcome])+" "+string(outcome))
	}
	p.Card.StepCounts = plural(len(v.Steps), "part") + ": " + strings.Join(counts, ", ")
}

// titleOf says what a launch is, by the form of its name. It is "" for one without any.
func titleOf(h judge.Heading) string {
	task, step, isStep := strings.Cut(strings.TrimPrefix(h.Step, h.Job), ".")
	task, launch, isLaunch := strings.Cut(task, "#")
	whole := "job " + h.Job
	if task != "" {
		whole = "array task " + h.Job + task
	}
	switch {
	case h.Job == "":
		return ""
	case isStep:
		return "step " + step + " of " + whole
	case isLaunch:
		return "launch " + launch + " of " + whole
	}
	return whole
}
