package numbers

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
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
	identity   maphash.Hash
	splitter
	scratch []byte
}

// NewScanner returns one that knows no quantity yet.
func NewScanner() *Scanner {
	return &Scanner{shapes: map[string]*Shape{}, byIdentity: map[uint64]*Quantity{}}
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
			q.count(s.holes[i].kind)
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
	message, fields := text[:fieldsAt(text)], text[fieldsAt(text):]
	shape.columns, shape.isHeading = columnsOf(message), isHeading(message)
	if shape.columns > 0 && length == len(key) {
		return shape
	}
	from := Quantity{Channel: channel, place: place}
	if file, _, _ := strings.Cut(place, ":"); file == record.OwnFile || file == "-" {
		from.place = ""
	}
	s.findInMessage(shape, from, message, columns)
	s.findInFields(shape, Quantity{Channel: channel, isField: true}, fields, countHoles(message))
	return shape
}

func isMark(r rune) bool { return r == numberMark || r == digitsMark }

func countHoles(shape string) int { return strings.Count(shape, "\x01") + strings.Count(shape, "\x02") }

// findInMessage tells a number by the words before it, so that it stays the same quantity if a line ends otherwise, as in
// "residual nan, giving up". Printed lines have no place, so there the next word counts too: "12 cells" are not "40 faces".
func (s *Scanner) findInMessage(shape *Shape, from Quantity, message string, columns []string) {
	s.identity.Reset()
	s.addWords(from.Channel, "\x00", from.place, "\x00", strings.Join(columns, "\x00"))
	for hole, at := 0, 0; hole < mostInARecord; hole++ {
		gap := strings.IndexFunc(message[at:], isMark)
		if gap < 0 {
			return
		}
		s.addWordsOf(message[at : at+gap])
		s.addWords("\x01")
		if at += gap + 1; message[at-1] == digitsMark {
			continue
		}
		identity, q := s.identity.Sum64(), from
		q.before, q.after, q.column = message[:at-1], message[at:], hole+1
		if q.place == "" && !strings.HasSuffix(strings.TrimRight(q.before, " "), "=") && !strings.HasSuffix(strings.TrimRight(q.before, " "), ":") {
			word := strings.TrimPrefix(q.after, " ")
			identity += maphash.String(s.identity.Seed(), word[:skip(word, 0, isOfUnit)])
		}
		if columns != nil {
			q.Name, q.before = columns[hole], strings.Join(columns, " ")
		}
		shape.Quantities[hole] = s.quantity(identity, q, hole)
	}
}

func (s *Scanner) addWords(words ...string) {
	for _, word := range words {
		_, _ = s.identity.WriteString(word) // it never fails
	}
}

// addWordsOf leaves out spaces and punctuation, which vary with the width of numbers, and names such as node0417.
func (s *Scanner) addWordsOf(text string) {
	for word := range strings.FieldsFuncSeq(withoutEscapes(text), func(r rune) bool { return r < 0x80 && !isLetter(byte(r)) && !isDigit(byte(r)) }) {
		digits := 0
		for i := range len(word) {
			if isDigit(word[i]) {
				digits++
			}
		}
		if digits < 3 {
			s.addWords(word, " ")
		}
	}
}

var (
	pair = regexp.MustCompile(`("(?:[^"\\]|\\.)*"|[^ ="]+)=("(?:[^"\\]|\\.)*"|[^ ]*)`)
	// numeric is a value with one number and any unit, or with a list of numbers.
	numeric = regexp.MustCompile(`^"?(\x01 ?[\pL%/]{0,6}|[\[\], \x01]+)"?$`)
	// unquote leaves control characters escaped, or they would not show.
	unquote = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
	escape  = regexp.MustCompile(`\\u001b\[[\d;]*[a-zA-Z]|\\[tr]`)
)

// withoutEscapes has a space for each tab, and for each code of a terminal.
func withoutEscapes(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return escape.ReplaceAllString(text, " ")
}

// findInFields tells a number by its channel and key. The fields begin with the hole first.
func (s *Scanner) findInFields(shape *Shape, from Quantity, fields string, first int) {
	if countHoles(fields) == 0 {
		return
	}
	for _, at := range pair.FindAllStringSubmatchIndex(fields, mostInARecord) {
		key, value := fields[at[2]:at[3]], fields[at[4]:at[5]]
		if strings.HasPrefix(key, `"`) {
			key = unquote.Replace(key[1 : len(key)-1])
		}
		if !numeric.MatchString(value) {
			continue
		}
		s.identity.Reset()
		s.addWords(from.Channel, "\x00\x00\x00", key)
		for i := range min(countHoles(value), mostInARecord) {
			q, hole := from, first+countHoles(fields[:at[4]])+i
			if q.Name = key; strings.ContainsAny(value, "[,") || i > 0 {
				q.column = i + 1
			}
			s.addWords("\x01")
			shape.Quantities[hole] = s.quantity(s.identity.Sum64(), q, hole)
		}
	}
}

// quantity returns nil if there is no room for a new one.
func (s *Scanner) quantity(identity uint64, q Quantity, hole int) *Quantity {
	if known := s.byIdentity[identity]; known != nil {
		return known
	} else if len(s.quantities) == MostQuantities {
		s.IsFull = true
		return nil
	}
	h := s.holes[hole]
	q.ID, q.Unit = len(s.quantities)+1, strings.Clone(unitOf(s.text[h.From:h.To]))
	s.quantities, s.byIdentity[identity] = append(s.quantities, &q), &q
	return &q
}
