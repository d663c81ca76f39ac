// Package jobs is hpclog jobs: which jobs are shown, how they are counted, and how that is printed.
package jobs

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// table has rows whose cells are texts, lists of those, numbers, shares or times. A cell that is not known is nil.
type table struct {
	columns []string
	// inText lists the columns that people get, by their places. The last may be long.
	inText []int
	rows   [][]any
}

// share is a number from 0 to 1.
type share float64

func rounded(number float64) float64 { return math.Round(number*1e6) / 1e6 }

func (t *table) writeJSON(out io.Writer) error {
	var line []byte
	for _, row := range t.rows {
		line = append(line[:0], '{')
		for i, cell := range row {
			text, err := json.Marshal(cell)
			if err != nil {
				return err
			}
			line = fmt.Appendf(line, "%q:%s,", t.columns[i], text)
		}
		if _, err := out.Write(append(line[:len(line)-1], "}\n"...)); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) writeCSV(out io.Writer) error {
	lines := append(format.AppendRow(nil, t.columns), '\n')
	for _, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = format.NoFormula(plain(cell))
		}
		lines = append(format.AppendRow(lines, cells), '\n')
	}
	_, err := out.Write(lines)
	return err
}

func plain(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return ""
	case []string:
		return strings.Join(cell, " ")
	case time.Time:
		return cell.UTC().Format(time.RFC3339)
	}
	return fmt.Sprint(cell)
}

func forPeople(cell any) string {
	switch cell := cell.(type) {
	case share:
		return fmt.Sprintf("%.0f%%", 100*cell)
	case float64:
		return fmt.Sprintf("%.2f", cell)
	}
	if text := plain(cell); text != "" {
		return strings.ReplaceAll(format.OneLine(value.Cut(text, 80)), "\t", " ")
	}
	return "-"
}

func (t *table) writeText(out io.Writer) error {
	w, cells := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), make([]string, len(t.inText))
	for i, at := range t.inText {
		cells[i] = strings.ToUpper(strings.ReplaceAll(t.columns[at], "_", "-"))
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
	for _, row := range t.rows {
		for i, at := range t.inText {
			cells[i] = forPeople(row[at])
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}
