// Package report shows a run as one HTML page: hpclog report. One reading of the records gives a survey,
// and packs them. If those do not fit, a second reading finds the extremes of their numbers, and a third packs fewer.
// Go writes the verdict and the totals. The script in page draws the records.
package report

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/present/report/numbers"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

var (
	//go:embed page/page.html
	layoutText string
	//go:embed page/built/page.css
	style string
	//go:embed page/built/page.js
	script string
)

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"title": present.Title, "line": line, "lines": lines, "capital": present.Capital, "comma": comma, "plural": plural, "named": judge.Named,
		"callsOf": judge.CallsOf, "cut": value.Cut,
		"series": func(words []string) string { return english.WordSeries(words, "and") },
	}).Parse(layoutText))
})

const shownOdd = 3

type page struct {
	// Heading is that of the launch whose records the page has.
	judge.Heading
	Title, Version, Lasted string
	Run, Runs, Records     int
	Card                   card
	Crashes                []*crash
	Marks                  marks
	ShownOdd               []oddity
	// Library is MPI or PyTorch.
	Library string
	MPI     *mpiView
	// UseLines are the verdict's. UnseenNodes are in no plot of Use.
	UseLines, UnseenNodes []string
	Use                   []*plot
	Memory                []*memoryView
	LeftOut               []string
	// Sources is a JSON list of the logs' paths.
	Sources   string
	IsPartial bool
	// Unlisted says which numbers have no chart, or is "".
	Unlisted string

	Style      template.CSS
	Script     template.JS
	ScriptHash string

	survey *survey
	on     focus
}

// Completion may replace the verdict on the logs with one that knows more.
type Completion func(*judge.Verdict) (*judge.Verdict, error)

// Make returns the page, and who may read the logs that it is made of. complete may be nil.
func Make(ctx context.Context, in store.Input, complete Completion, limit Budget) ([]byte, sys.Access, error) {
	all := surveys{of: map[*job.Launch]*survey{}, room: limit.Weight}
	in.Observe, in.Expect = all.see, all.expect
	logs, err := store.Open(ctx, in)
	if err != nil {
		return nil, sys.Access{}, err
	}
	defer logs.Close()
	v := judge.Judge(logs.Job)
	s := all.surveyOf(v.Launch)
	s.finish()
	p := newPage(v, s, in.Paths)
	if complete != nil {
		if v, err = complete(v); err != nil {
			return nil, sys.Access{}, err
		}
	}
	p.addVerdict(v)

	sieve := sync.OnceValue(func() *sieve { return s.newSieve(ctx, logs, p.on, limit.Weight) })
	html, err := fit(limit, s.weight, func(room int) (out []byte, weight int, err error) {
		var c contents
		if s == all.newest && s.weight == room && all.draft != nil {
			c, all.draft = whole(all.draft, room, all.records), nil
		} else {
			c = sieve().sift(ctx, room)
		}
		out, err = p.render(c)
		return out, c.weight, cmp.Or(err, ctx.Err())
	})
	return html, logs.Access, err
}

// newPage takes the verdict on the survey's launch.
func newPage(v *judge.Verdict, s *survey, paths []string) *page {
	hash := sha256.Sum256([]byte(script))
	p := &page{
		Heading: v.Heading, Title: titleOf(v.Heading), Version: settings.Release, Lasted: duration(int64(v.Use.Time)), Sources: sources(paths),
		Library: cmp.Or(v.Use.Library, s.library, "MPI"), MPI: s.mpi(v.Use.Slow), UseLines: present.UseRemarks(v),
		Style: template.CSS(style), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]), survey: s,
	}
	if s.launch.IsOfTorchrun() {
		p.Library = "PyTorch"
	}
	p.Use, p.UnseenNodes = s.use()
	crashes, rest := s.shownCrashes()
	p.leaveOut(rest, "crash reports")
	memory := s.memory()
	p.leaveOut(len(memory)-shownSpaces, "smaller memory spaces")
	p.Crashes, p.Memory = crashes, memory[:min(len(memory), shownSpaces)]
	return p
}

func (p *page) addVerdict(v *judge.Verdict) {
	p.Run, p.Runs, p.Marks = v.Run, v.Runs, p.survey.marks(v, p.Library)
	p.ShownOdd = p.Marks.Odd[:min(len(p.Marks.Odd), shownOdd)]
	p.addCard(v)
}

// sources returns the paths for the commands that the page suggests. A pipe cannot be read again, so it gets a placeholder.
func sources(paths []string) string {
	var shown []string
	for _, path := range paths {
		absolute, _ := filepath.Abs(path)
		if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeNamedPipe != 0 {
			absolute = "LOGS"
		}
		shown = append(shown, absolute)
	}
	// A shell has expanded a pattern, and the folder is the nearest that fits a line.
	const most = 8
	if len(shown) > most {
		for i, path := range shown {
			shown[i] = filepath.Dir(path)
		}
		shown = slices.Compact(shown)
	}
	text, _ := json.Marshal(shown)
	return string(text)
}

func (p *page) leaveOut(count int, what string) {
	if count > 0 {
		p.LeftOut = append(p.LeftOut, comma(count)+" "+what)
	}
}

func (p *page) render(c contents) ([]byte, error) {
	p.Unlisted = ""
	if c.IsFull {
		p.Unlisted = "The logs have more than " + comma(numbers.MostQuantities) + " kinds of numbers, and those that came last have no chart."
	} else if c.unlisted > 0 {
		p.Unlisted = comma(c.unlisted) + " more kinds of numbers have no chart."
	}
	p.Records, p.IsPartial = c.records, len(c.gaps) > 0
	for _, g := range c.gaps {
		p.Records += g.Records
	}
	index, err := json.Marshal(p.index(c))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = layout().Execute(&out, p)
	// Base64 needs no escapes, and the template would spend long on looking for them.
	store := func(name string, data []byte) {
		out.WriteString(`<script type="application/octet-stream" class="` + name + `">`)
		out.Write(base64.StdEncoding.AppendEncode(out.AvailableBuffer(), data))
		out.WriteString("</script>\n")
	}
	store("index", c.block.compress(index))
	for _, block := range c.blocks {
		store("block", *block)
	}
	err = cmp.Or(err, layout().ExecuteTemplate(&out, "end", p))
	return out.Bytes(), err
}
