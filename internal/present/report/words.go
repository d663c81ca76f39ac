package report

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

const lineBytes = 600

// line cuts text and escapes its control characters, which a browser would hide.
func line(text string) string {
	return value.Cut(format.OneLine(value.Cut(text, lineBytes)), 2*lineBytes)
}

// lines escapes as line does, but keeps newlines and indenting tabs, and cuts nothing.
func lines(text string) string {
	var out strings.Builder
	for part := range strings.SplitAfterSeq(text, "\n") {
		body := strings.Trim(part, "\t\n")
		out.WriteString(strings.Replace(part, body, format.OneLine(body), 1))
	}
	return out.String()
}

func duration(nanos int64) string { return record.RoundAge(time.Duration(nanos)).String() }

func comma(n int) string { return humanize.Comma(int64(n)) }

func plural(n int, word string) string { return comma(n) + " " + english.PluralWord(n, word, "") }

func records(n int) string { return plural(n, "record") }
