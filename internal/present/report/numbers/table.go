package numbers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record/words"
)

// Table follows the headings over rows of plain numbers. Its zero value is ready.
type Table struct {
	// HasRows is set once it has had one. A table without any may be spared entries in a later reading.
	HasRows bool
	heading string
	columns int
	// offered is the last line since the last row that may be a heading.
	offered []byte
}

const longestHeading = 4000

// columnsOf takes a shape's message, and returns 0 unless that is a row.
func columnsOf(message string) int {
	if countHoles(message) < 2 || strings.Trim(withoutEscapes(message), "\x01\x02 \t|,;.") != "" {
		return 0
	}
	return countHoles(message)
}

var ofSentences = strings.Fields("of the for to and is are with from has was")

// isHeading takes a shape's message. A name such as LJ-14 or v[2] has digits, but no word of a heading is a number, or is like "WARNING:" or "n=3".
func isHeading(message string) bool {
	for word := range strings.FieldsSeq(withoutEscapes(message)) {
		if isMark(rune(word[0])) || strings.HasSuffix(word, ":") || strings.Contains(word, "=") || slices.Contains(ofSentences, word) {
			return false
		}
	}
	return len(message) <= longestHeading && strings.ContainsFunc(message, func(r rune) bool { return r < 0x80 && isLetter(byte(r)) })
}

func (t *Table) offer(body []byte) { t.offered = append(t.offered[:0], body[:fieldsAt(view(body))]...) }

// headingFor returns that of the next row, or "". A line between two rows replaces it only if it has
// a name for each column. A sentence may have that by chance, but lacks the wide gaps.
func (t *Table) headingFor(columns int) string {
	if next := view(t.offered); next != "" && next != t.heading && namesIn(next, columns) != nil &&
		(t.columns != columns || separators[0]().MatchString(strings.ReplaceAll(strings.TrimSpace(next), ", ", " "))) {
		t.heading, t.columns = string(t.offered), columns
	}
	if t.HasRows, t.offered = true, t.offered[:0]; t.columns != columns {
		return ""
	}
	return t.heading
}

// Where wide gaps part the names, a name may have a space.
var separators = []func() *regexp.Regexp{words.Pattern(`\s*(?:\s\s|\\t|\s\|\s|[,;])\s*`), words.Pattern(`(?:\s|\\t|\|)+`)}

// namesIn returns nil unless the heading has so many.
func namesIn(heading string, columns int) []string {
	for _, separator := range separators {
		if names := separator().Split(strings.Trim(heading, " \t#|"), -1); len(names) == columns {
			return names
		}
	}
	return nil
}
