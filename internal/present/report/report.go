// Package report shows a run as one HTML page: hpclog report. One reading of the records gives a survey,
// and packs them. If those do not fit, a second reading packs fewer.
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
		"series": func(words []string) string { return english.WordSeries(words, "and") },
	}).Parse(layoutText))
})

const shownOdd, stacksBytes = 3, 100_000

type page struct {
	*judge.Verdict
	Headline        string
	Remarks         []string
	Version, Lasted string
	Findings        []finding
	Witnesses       []*witness
	Stacks          string
	Crashes         []*crash
	Marks           marks
	ShownOdd        []oddity
	MPI             *mpiView
	Memory          []memoryView
	LeftOut         []string
	// Sources is a JSON list of the logs' paths.
	Sources   string
	Records   int
	IsPartial bool

	Style      template.CSS
	Script     template.JS
	ScriptHash string

	from, span int64
	rows       int // 1 more than the highest rank
}

// Make returns the page, and who may read the logs that it is made of.
func Make(ctx context.Context, in store.Input) ([]byte, sys.Access, error) {
	return makeWithin(ctx, in, pageBudget)
}

func makeWithin(ctx context.Context, in store.Input, limit budget) ([]byte, sys.Access, error) {
	all := surveys{of: map[*job.Launch]*survey{}, room: limit.weight}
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
	on := p.addFindings()

	html, err := fit(limit, s.weight, func(room int) (out []byte, weight int, err error) {
		var c contents
		if s == all.newest && s.weight == room && all.draft != nil {
			all.draft.finish()
			c, all.draft = contents{packer: all.draft, weight: room, others: all.records - all.draft.records}, nil
		} else {
			c = s.sift(ctx, logs, p.from, s.choose(room, on))
		}
		out, err = p.render(s, c)
		return out, c.weight, cmp.Or(err, ctx.Err())
	})
	return html, logs.Access, err
}

func newPage(v *judge.Verdict, s *survey, paths []string) *page {
	from, to := v.Launch.Span()
	hash := sha256.Sum256([]byte(script))
	p := &page{
		Verdict: v, Headline: present.Headline(v), Remarks: present.Remarks(v), Version: settings.Release, Sources: sources(paths),
		Stacks: value.Cut(present.StacksText(v.Stacks), stacksBytes),
		Style:  template.CSS(style), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		from: from, span: max(to-from, 1), rows: max(v.Size, s.ranks[len(s.ranks)-1].Rank+1),
	}
	p.Lasted, p.Marks = duration(p.span), s.marks(v, p.span)
	p.ShownOdd, p.MPI = p.Marks.Odd[:min(len(p.Marks.Odd), shownOdd)], s.mpi(p.rows, p.Marks.Missing, p.span)

	crashes, rest := s.shownCrashes(from)
	p.leaveOut(rest, "crash reports")
	memory := s.memory(from, p.span)
	p.leaveOut(len(memory)-shownSpaces, "smaller memory spaces")
	p.Crashes, p.Memory = crashes, memory[:min(len(memory), shownSpaces)]
	return p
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

func (p *page) render(s *survey, c contents) ([]byte, error) {
	p.Records, p.IsPartial = c.records, len(c.gaps) > 0
	for _, g := range c.gaps {
		p.Records += g.Records
	}
	index, err := json.Marshal(p.index(s, c))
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
