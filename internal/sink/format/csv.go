package format

import (
	"bytes"
	"strings"
)

// formulaStarts are the characters with which a spreadsheet lets a formula begin.
const formulaStarts = "=+-@"

// NoFormula returns a cell for CSV that no spreadsheet takes for a formula.
func NoFormula(text string) string {
	if start := strings.TrimLeft(text, " \t\r\n"); start != "" && strings.IndexByte(formulaStarts, start[0]) >= 0 {
		return "'" + text
	}
	return text
}

// AppendCell adds what a cell of CSV holds for some text, before any quoting. Control characters are escaped as in
// the text format, but for newlines. Like NoFormula, it puts an apostrophe before a formula, but not before a number.
func AppendCell(dst, text []byte) []byte {
	switch start := bytes.TrimLeft(text, " \n"); {
	case len(start) == 0 || strings.IndexByte(formulaStarts, start[0]) < 0:
	case string(text) == "+Inf":
		text = text[1:]
	case string(text) != "-Inf" && !IsJSONScalar(text):
		dst = append(dst, '\'')
	}
	return escapeFrom(append(dst, text...), len(dst), inCell)
}
