package format

import "strings"

// AppendRow adds a line of CSV, without its newline. The cells are those of AppendCell or NoFormula.
//
// In many countries spreadsheets split at semicolons or tabs, and then do not see a quote that follows a comma.
// So a cell with one is quoted, and a formula after it gets an apostrophe too. encoding/csv can do neither.
func AppendRow(dst []byte, cells []string) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		if !strings.HasPrefix(cell, " ") && !strings.ContainsAny(cell, ",;\"\t\r\n") {
			dst = append(dst, cell...)
			continue
		}
		dst = append(dst, '"')
		for at := range len(cell) {
			switch dst = append(dst, cell[at]); cell[at] {
			case '"':
				dst = append(dst, '"')
			case ';', '\t':
				if next := strings.TrimLeft(cell[at+1:], "\" \n"); next != "" && strings.IndexByte(formulaStarts, next[0]) >= 0 {
					dst = append(dst, '\'')
				}
			}
		}
		dst = append(dst, '"')
	}
	return dst
}
