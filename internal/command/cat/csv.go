package cat

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sys"
)

// fixedColumns are named as in the JSON format.
var fixedColumns = []string{"time", "level", "channel", "rank", "host", "pid", "tid", "file", "line", "kind", "msg"}

// mostColumns is what spreadsheets take.
const mostColumns = 16384

var errTooWide = fmt.Errorf("--format csv: the fields need more than %d columns (take fewer records, or json)", mostColumns)

// sheet is --format csv. The header is known only after the last record, so until then the rows
// wait in a temporary file. There each is its number of cells, its length, and its text without the newline.
type sheet struct {
	header  []string
	isTaken map[string]bool
	// columns has those of each key: one for each time that a record may repeat it.
	columns map[string][]int

	spool  *sys.Scratch
	packer *s2.Writer

	// The row that is being made: its cells as stretches of text, and then as a line.
	cells       [][2]int
	text, value []byte
	row         []string
	line        []byte
	err         error
}

func newSheet() (*sheet, error) {
	spool, err := sys.NewScratch("csv")
	if err != nil {
		return nil, err
	}
	s := &sheet{header: slices.Clone(fixedColumns), isTaken: map[string]bool{}, columns: map[string][]int{}, spool: spool, packer: s2.NewWriter(spool)}
	for _, name := range fixedColumns {
		s.isTaken[name] = true
	}
	return s, nil
}

func (s *sheet) close() {
	_ = s.packer.Close()
	s.spool.Discard()
}

// unset is a cell that the record has no field for.
var unset = [2]int{-1, -1}

// add returns the first error so far.
func (s *sheet) add(e *record.Event) error {
	s.cells, s.text = s.cells[:0], s.text[:0]
	s.set(0, time.Unix(0, e.Time).UTC().AppendFormat(s.value[:0], "2006-01-02T15:04:05.000000000Z"))
	for i, field := range [...]record.Field{
		record.String("level", e.Level.String()), record.String("channel", e.Site.Channel), record.Int("rank", e.Process.Rank),
		record.String("host", e.Process.Host), record.Int("pid", e.Process.PID), record.Int("tid", e.Thread),
		record.String("file", e.Site.File), record.Int("line", e.Site.Line), record.String("kind", e.Site.Kind.Name()),
	} {
		s.set(1+i, format.AppendValue(s.value[:0], field))
	}
	message, _ := e.AppendMessage(s.value[:0])
	s.set(len(fixedColumns)-1, bytes.TrimRight(message, "\n"))
	for field := range e.Fields {
		s.addField(field)
	}

	text := string(s.text)
	s.row = s.row[:0]
	for _, cell := range s.cells {
		s.row = append(s.row, text[max(cell[0], 0):max(cell[1], 0)])
	}
	s.line = format.AppendRow(s.line[:0], s.row)
	s.value = append(binary.AppendUvarint(binary.AppendUvarint(s.value[:0], uint64(len(s.cells))), uint64(len(s.line))), s.line...)
	if s.err == nil {
		_, s.err = s.packer.Write(s.value)
	}
	return s.err
}

// set takes a value in the memory of s.value.
func (s *sheet) set(column int, value []byte) {
	for len(s.cells) <= column {
		s.cells = append(s.cells, unset)
	}
	start := len(s.text)
	s.text, s.value = format.AppendCell(s.text, value), value
	s.cells[column] = [2]int{start, len(s.text)}
}

// addField gives each member of an object a column, under the name that --field takes. A duration becomes
// a number of nanoseconds, and its column's name says so.
func (s *sheet) addField(field record.Field) {
	const mostNameBytes = 1 << 10 // which also bounds the depth
	hasMembers := false
	if strings.HasPrefix(field.Text, "{") && len(field.Key) < mostNameBytes {
		format.EachMember(field, func(member record.Field) bool {
			member.Key, hasMembers = field.Key+"."+member.Key, true
			s.addField(member)
			return s.err == nil
		})
	}
	if hasMembers || s.err != nil {
		return
	}
	value := format.AppendUnquoted(s.value[:0], field)
	if bytes.HasSuffix(value, []byte("s")) { // which spares most values a copy
		if duration, isDuration := format.AsDuration(string(value)); isDuration {
			field.Key, value = strings.TrimSuffix(field.Key, "_ns")+"_ns", strconv.AppendInt(value[:0], int64(duration), 10)
		}
	}
	s.set(s.columnFor(field.Key), value)
}

// columnFor returns the first of the key's columns that is free in this row.
func (s *sheet) columnFor(key string) int {
	for _, column := range s.columns[key] {
		if column >= len(s.cells) || s.cells[column] == unset {
			return column
		}
	}
	if len(s.header) == mostColumns {
		s.err = errTooWide
	}
	name := format.NoFormula(format.OneLine(key))
	if name == "" || slices.Contains(fixedColumns, name) {
		name = "fields." + name
	}
	for base, n := name, max(len(s.columns[key])+1, 2); s.isTaken[name]; n++ {
		name = fmt.Sprintf("%s#%d", base, n)
	}
	name, key = strings.Clone(name), strings.Clone(key)
	s.columns[key] = append(s.columns[key], len(s.header))
	s.header, s.isTaken[name] = append(s.header, name), true
	return len(s.header) - 1
}

// writeTo fills up each row to the length of the header.
func (s *sheet) writeTo(stdout io.Writer) error {
	if err := s.packer.Close(); err != nil {
		return err
	}
	rows, out := bufio.NewReader(s2.NewReader(io.NewSectionReader(s.spool, 0, 1<<62))), bufio.NewWriterSize(stdout, writeBytes)
	line, ending := format.AppendRow(nil, s.header), strings.Repeat(",", len(s.header))+"\n"
	for cells := uint64(len(s.header)); ; {
		_, _ = out.Write(line) // the next write returns its error too
		if _, err := out.WriteString(ending[cells:]); err != nil {
			return err
		}
		var cellsErr error
		if cells, cellsErr = binary.ReadUvarint(rows); errors.Is(cellsErr, io.EOF) {
			return out.Flush()
		}
		length, lengthErr := binary.ReadUvarint(rows)
		line = slices.Grow(line[:0], int(length))[:length]
		if _, err := io.ReadFull(rows, line); cmp.Or(cellsErr, lengthErr, err) != nil {
			return cmp.Or(cellsErr, lengthErr, err)
		}
	}
}
