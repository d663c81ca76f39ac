package cat

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Groups are the choices of --count-by.
var Groups = []string{"rank", "statement", "channel", "level", "host"}

// group is what the records that are counted together have in common.
type group struct {
	name, channel string
	number        int
}

// grouping is one choice of --count-by.
type grouping struct {
	columns []string
	groupOf func(*logfile.Entry) group
	// describe returns a cell for each column, from the group's first record.
	describe func(*logfile.Entry) []record.Field
}

func texts(all ...string) (cells []record.Field) {
	for _, text := range all {
		cells = append(cells, record.String("", strings.Clone(text)))
	}
	return cells
}

var groupings = map[string]grouping{
	"rank": {
		[]string{"rank"},
		func(e *logfile.Entry) group { return group{number: e.Rank} },
		func(e *logfile.Entry) []record.Field { return []record.Field{record.Int("", e.Rank)} },
	},
	"channel": {
		[]string{"channel"},
		func(e *logfile.Entry) group { return group{channel: e.Channel} },
		func(e *logfile.Entry) []record.Field { return texts(e.Channel) },
	},
	"level": {
		[]string{"level"},
		func(e *logfile.Entry) group { return group{number: -int(e.Level)} },
		func(e *logfile.Entry) []record.Field { return texts(e.Level.String()) },
	},
	"host": {
		[]string{"host"},
		func(e *logfile.Entry) group { return group{name: e.Process().Host} },
		func(e *logfile.Entry) []record.Field { return texts(e.Process().Host) },
	},
	// Only binary logs have a statement's format, so its place and channel stand for it.
	"statement": {
		[]string{"statement", "channel", "msg"},
		func(e *logfile.Entry) group {
			file, line := e.Place()
			return group{file, e.Channel, line}
		},
		func(e *logfile.Entry) []record.Field {
			firstLine, _, _ := strings.Cut(e.Event().Message(), "\n")
			return texts(placeName(e.Place()), e.Channel, firstLine)
		},
	},
}

type tally struct {
	group
	records int
	cells   []record.Field
}

// counter is --count-by.
type counter struct {
	grouping
	tallies map[group]*tally
	last    *tally
}

func (c *counter) add(e *logfile.Entry) {
	g := c.groupOf(e)
	if c.last == nil || c.last.group != g {
		c.last = c.tallies[g]
	}
	if c.last == nil {
		g.name, g.channel = strings.Clone(g.name), strings.Clone(g.channel)
		c.last = &tally{group: g, cells: c.describe(e)}
		c.tallies[g] = c.last
	}
	c.last.records++
}

// rows returns one for each group, the largest first. Each begins with the count.
func (c *counter) rows() (rows [][]record.Field) {
	for _, t := range slices.SortedFunc(maps.Values(c.tallies), func(a, b *tally) int {
		return cmp.Or(b.records-a.records, strings.Compare(a.name, b.name), cmp.Compare(a.number, b.number), strings.Compare(a.channel, b.channel))
	}) {
		rows = append(rows, append([]record.Field{record.Int("", t.records)}, t.cells...))
	}
	return rows
}

// lines returns all that there is to print.
func (c *counter) lines(formatName string) []byte {
	switch formatName {
	case "json":
		return countsAsJSON(c.columns, c.rows())
	case "csv":
		return countsAsCSV(c.columns, c.rows())
	}
	return countsAsText(c.rows())
}

func countsAsJSON(columns []string, rows [][]record.Field) (out []byte) {
	for _, row := range rows {
		out = fmt.Appendf(out, `{"count":%d`, row[0].Int())
		for i, cell := range row[1:] {
			out = format.AppendJSONValue(fmt.Appendf(out, ",%q:", columns[i]), cell)
		}
		out = append(out, "}\n"...)
	}
	return out
}

func countsAsCSV(columns []string, rows [][]record.Field) []byte {
	out := append(format.AppendRow(nil, append([]string{"count"}, columns...)), '\n')
	for _, row := range rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, string(format.AppendCell(nil, format.AppendValue(nil, cell))))
		}
		out = append(format.AppendRow(out, cells), '\n')
	}
	return out
}

// countsAsText has no header, and the count to the right of its column, as uniq -c does.
func countsAsText(rows [][]record.Field) []byte {
	const mostCellBytes = 160
	var out bytes.Buffer
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(table, "%*d", len(strconv.FormatInt(rows[0][0].Int(), 10)), row[0].Int())
		for _, cell := range row[1:] {
			text := value.Cut(string(format.AppendValue(nil, cell)), mostCellBytes)
			fmt.Fprint(table, "\t", cmp.Or(format.OneLine(text), "-"))
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // a buffer takes all
	return out.Bytes()
}
