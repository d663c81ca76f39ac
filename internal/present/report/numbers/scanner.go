package numbers

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Limits on what is told apart. Each line of a program's output may have words of its own.
const (
	mostShapes     = 20_000
	MostQuantities = 50_000
	mostInARecord  = 200
)

// charted are the kinds of record whose numbers are quantities. Those of the others are hpclog's remarks.
var charted = []record.Kind{record.KindPlain, record.KindOutput, record.KindCall, record.KindAllocated, record.KindFreed}

// Shape is what the records of one statement have in common.
type Shape struct {
	// Text has the level as a digit, the channel, a tab, the place, a tab, and the text with a byte of 1 or 2 for each hole.
	Text string
	// Quantities has one for each hole, or nil if that is no value of any.
	Quantities []*Quantity
	// Block, Number and FirstColumn are for the caller, which stores records by their shapes.
	Block, Number, FirstColumn int

	// columns is 0 unless the message is a row of plain numbers.
	columns   int
	isHeading bool
}

// Line is a record's message and fields. It is valid as long as the entry, and until the next Scan.
type Line struct {
	*Shape
	Body  []byte
	Holes []Hole
}

// Scanner reads the records of one run.
type Scanner struct {
	// IsFull is set once a number has been passed over because of MostQuantities.
	IsFull bool

	shapes     map[string]*Shape
	quantities []*Quantity
	byIdentity map[uint64]*Quantity
	// lastOfStart has the identity of the last quantity that came after some words.
	lastOfStart map[uint64]uint64
	identity    maphash.Hash
	splitter
	scratch []byte
}

// NewScanner returns one that knows no quantity yet.
func NewScanner() *Scanner {
	return &Scanner{shapes: map[string]*Shape{}, byIdentity: map[uint64]*Quantity{}, lastOfStart: map[uint64]uint64{}}
}

// Scan takes the entries of each table in order. A table is for one channel of one rank.
func (s *Scanner) Scan(e *logfile.Entry, table *Table) Line {
	place, body := e.Shown(&s.scratch)
	s.shape = append(append(append(append(append(s.shape[:0], '0'+byte(e.Level)), e.Channel...), '\t'), place...), '\t')
	head := len(s.shape)
	s.split(body)
	shape := s.shapes[string(s.shape)]
	if shape == nil {
		shape = s.addShape(e, len(s.shape), head, nil)
	}
	if shape.isHeading {
		table.offer(body)
	} else if shape.columns > 0 {
		heading := table.headingFor(shape.columns)
		s.shape = append(append(s.shape, 0), heading...)
		if under := s.shapes[string(s.shape)]; under != nil {
			shape = under
		} else {
			shape = s.addShape(e, len(shape.Text), head, namesIn(heading, shape.columns))
		}
	}
	for i, q := range shape.Quantities {
		if q != nil {
			q.count(s.holes[i].kind, s.text[s.holes[i].From:s.holes[i].To])
		}
	}
	return Line{shape, body, s.holes}
}

// addShape takes the lengths of the shape's text and of its head. For a row it comes twice: first alone, and then with the heading after the text.
func (s *Scanner) addShape(e *logfile.Entry, length, head int, columns []string) *Shape {
	if len(s.shapes) == mostShapes {
		clear(s.shapes)
	}
	key := string(s.shape)
	shape := &Shape{Text: key[:length], Quantities: make([]*Quantity, len(s.holes))}
	s.shapes[key] = shape
	channel, place, _ := strings.Cut(key[1:head-1], "\t")
	if channel == record.OwnChannel || !slices.Contains(charted, e.Kind()) {
		return shape
	}
	text := shape.Text[head:]
	at := fieldsAt(text)
	message, fields := text[:at], text[at:]
	shape.columns, shape.isHeading = columnsOf(message), isHeading(message)
	if shape.columns > 0 && length == len(key) {
		return shape
	}
	from := Quantity{Channel: channel, place: place}
	if file, _, _ := strings.Cut(place, ":"); file == record.OwnFile || file == format.NoPlace {
		from.place = ""
	}
	if columns != nil {
		s.findInRow(shape, from, columns)
	} else {
		first := 0
		host, _, _ := strings.Cut(e.Process().Host, ".")
		for line := range strings.SplitSeq(message, `\r`) { // a progress bar prints over its line
			s.findInMessage(shape, from, line, first, host)
			first += countHoles(line)
		}
	}
	s.findInFields(shape, Quantity{Channel: channel, isField: true}, fields, countHoles(message))
	return shape
}

func isMark(r rune) bool { return r == numberMark || r == digitsMark }

func countHoles(shape string) int { return strings.Count(shape, "\x01") + strings.Count(shape, "\x02") }
