package diff

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hpclog/hpclog/internal/record/words"
)

// valueAfter matches the value that follows a name: a field's, or a number with any unit of time.
var valueAfter = regexp.MustCompile(`^(="(\\.|[^"\\])*"|=[^\s,;]+|[\s:=(]*[-+]?\.?\d[\d.:]*([eEdD][-+]?\d+)?(\s?([nuµm]?s|min)\b)?)`)

// without cuts the matches out of text. One that has no digit, or stands before "=", is a name and takes its value with it.
func without(pattern *regexp.Regexp, text string) string {
	var kept strings.Builder
	from := 0
	for _, match := range pattern.FindAllStringIndex(text, -1) {
		if match[0] < from || match[0] == match[1] || splitsWord(text, match[0]) || splitsWord(text, match[1]) {
			continue
		}
		kept.WriteString(text[from:match[0]] + " ")
		name := strings.TrimSuffix(text[match[0]:match[1]], "=")
		from = match[1]
		if end := match[0] + len(name); !strings.ContainsAny(name, "0123456789") || strings.HasPrefix(text[end:], "=") {
			from = max(from, end+valueLength(text[end:]))
		}
	}
	return kept.String() + text[from:]
}

// valueLength returns that of the value at the start of text, with what parts it from its name.
func valueLength(text string) int {
	value := strings.TrimLeft(text, " :=(")
	in := words.Hosts{}.Scan(value)
	if w := in.Next(); w.Kind == words.Duration && strings.HasPrefix(value, w.Text) {
		return len(text) - len(value) + len(w.Text)
	}
	return len(valueAfter.FindString(text))
}

func splitsWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return unicode.IsLetter(before) && unicode.IsLetter(after)
}
