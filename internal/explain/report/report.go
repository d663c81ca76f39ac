// Package report draws a run as one HTML page: hpclog report. All content is
// rendered in Go; the page's script only filters it and responds to the pointer.
package report

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hpclog/hpclog/internal/explain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// With these limits, everything except the messages fits in a third of maxBytes.
const (
	maxBytes                = 10_000_000
	maxFindings, maxDetails = 30, 12
	lineBytes               = 600
)

type page struct {
	*explain.Verdict
	Version, Lasted string
	Records         int
	Activity        activityView
	MPI             *mpiView
	Memory          []memoryView
	Crashes         []*message
	Messages        []*message
	Channels        []string
	LeftOut         []string

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

// Make returns the page.
func Make(ctx context.Context, in explain.Input) ([]byte, error) {
	judged, err := explain.Open(ctx, in)
	if err != nil {
		return nil, err
	}
	defer judged.Close()
	s := newSurvey(judged.From, judged.To)
	judged.Replay(ctx, s.see)
	ranks := s.finish()

	hash := sha256.Sum256([]byte(script))
	p := &page{
		Verdict: judged.Verdict, Version: settings.Release, Lasted: duration(s.span), Records: s.records,
		Activity: s.activity(ranks, judged.Findings), MPI: s.mpi(ranks), Crashes: s.crashes.chosen(maxCrashes),
		Style: template.CSS(style), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	p.Memory = s.memory(ranks, p.leaveOut)
	p.limitFindings()
	p.leaveOut(s.crashes.records-count(p.Crashes), "crash reports")
	parsed, err := template.New("").Funcs(template.FuncMap{
		"line": line, "lines": lines, "capital": explain.Capital, "comma": func(n int) string { return humanize.Comma(int64(n)) },
	}).Parse(layout)
	for rows, leftOut := maxMessages, p.LeftOut; err == nil; rows /= 2 {
		p.Messages, p.LeftOut = s.messages.chosen(rows), slices.Clone(leftOut)
		p.leaveOut(s.messages.records-count(p.Messages), "records of the less severe and the later messages")
		p.Channels = channels(p.Messages)
		var out bytes.Buffer
		if err = parsed.Execute(&out, p); out.Len() <= maxBytes {
			return out.Bytes(), cmp.Or(err, ctx.Err())
		}
	}
	return nil, err
}

func (p *page) leaveOut(count int, what string) {
	if count > 0 {
		p.LeftOut = append(p.LeftOut, humanize.Comma(int64(count))+" "+what)
	}
}

func (p *page) limitFindings() {
	p.leaveOut(len(p.Findings)-maxFindings, "findings")
	p.Findings = p.Findings[:min(len(p.Findings), maxFindings)]
	details := 0
	for i := range p.Findings {
		f := &p.Findings[i]
		details += max(len(f.Details)-maxDetails, 0)
		f.Details = f.Details[:min(len(f.Details), maxDetails)]
	}
	p.leaveOut(details, "lines of findings")
}

func channels(messages []*message) []string {
	names := map[string]bool{}
	for _, m := range messages {
		names[m.Channel] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// line cuts text and escapes its control characters, which a browser would hide.
func line(text string) string {
	return value.Cut(format.OneLine(value.Cut(text, lineBytes)), 2*lineBytes)
}

// lines is like line, but keeps newlines and indenting tabs.
func lines(text string) string {
	var out strings.Builder
	for part := range strings.SplitAfterSeq(text, "\n") {
		body := strings.Trim(part, "\t\n")
		out.WriteString(strings.Replace(part, body, format.OneLine(body), 1))
	}
	return value.Cut(out.String(), crashBytes+lineBytes)
}

func duration(nanos int64) string { return record.RoundAge(time.Duration(nanos)).String() }

func percent(share float64) string { return fmt.Sprintf("%.2f", 100*share) }
