package job

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Quote is a line of output. Number is record.QuoteKey, or 0.
type Quote struct {
	Line
	Number int
}

// readQuote takes the line's words from the flight log, if that has been read and has them.
func (p *Process) readQuote(e *record.Event) Quote {
	q := Quote{Line{e.Time, e.Message()}, numberOf(e, record.QuoteKey)}
	for _, private := range p.Extras().Quotes {
		q.takeFrom(private)
	}
	return q
}

func (q *Quote) takeFrom(private Quote) {
	if q.Number == private.Number && q.Time == private.Time {
		q.Text = private.Text
	}
}

func (p *Process) seeQuote(e *record.Event) {
	const keptQuotes = 64
	t, private := p.extra(), Quote{Line{e.Time, e.Message()}, numberOf(e, record.QuoteKey)}
	t.Quotes = append(t.Quotes[max(len(t.Quotes)+1-keptQuotes, 0):], private)
	for i := range t.Causes {
		t.Causes[i].takeFrom(private)
	}
	for i := range t.Odd {
		t.Odd[i].takeFrom(private)
	}
}

// PrintedCause is a record of record.KindCause.
type PrintedCause struct {
	Quote
	Section cause.Section
	Pattern int
	Shared  bool
}

// OddNumber is the first NaN, or the first infinity, of a stream or a statement.
type OddNumber struct {
	Quote
	// Place is empty for a Stream.
	Place            Place
	Stream           string
	NaN              bool
	Computed, Shared bool
	// Passed and Repeated tell what became of it. For a statement they come from Course.
	Passed, Repeated bool
	Course           cause.Course
}

const keptOdd = 8

func (p *Process) seeCause(e *record.Event) {
	const keptCauses = 12
	t, next := p.extra(), PrintedCause{p.readQuote(e), cause.Section(textOf(e, record.SectionKey)), numberOf(e, record.PatternKey), isSet(e, record.SharedKey)}
	t.Causes = replaceOrAdd(t.Causes, next, keptCauses, func(old PrintedCause) bool { return old.Pattern == next.Pattern })
}

func (p *Process) seeOddOutput(e *record.Event) {
	state, stream := e.Field(record.StateKey).Text, textOf(e, record.StreamKey)
	if state == record.NaN || state == record.Infinity {
		p.addOdd(OddNumber{Quote: p.readQuote(e), Stream: stream, NaN: state == record.NaN, Computed: isSet(e, record.ComputedKey), Shared: isSet(e, record.SharedKey)})
		return
	}
	for i := range p.Extras().Odd {
		if o := &p.Extra.Odd[i]; o.Stream == stream && !o.Passed && o.Time <= e.Time {
			o.Passed, o.Repeated = state == record.Resumed, o.Repeated || state == record.Repeated
		}
	}
}

// addOdd keeps the first of those that have passed, and drops later ones.
func (p *Process) addOdd(next OddNumber) {
	t := p.extra()
	for i := len(t.Odd) - 1; i > 0 && len(t.Odd) == keptOdd; i-- {
		if t.Odd[i].Passed || !t.Odd[i].Computed {
			t.Odd = slices.Delete(t.Odd, i, i+1)
		}
	}
	if len(t.Odd) < keptOdd {
		t.Odd = append(t.Odd, next)
	}
}

// seeNumbers takes each of the program's own records. It goes by their text, since that is all that a text log has.
func (p *Process) seeNumbers(e *record.Event, reader *cause.Reader) {
	const keptLines = 64
	if e.Site.Channel == record.OwnChannel || e.Site.Channel == record.LoadChannel {
		return
	}
	next, line := OddNumber{Quote: Quote{Line: Line{Time: e.Time}}, Place: Place{File: e.Site.File, Line: e.Site.Line}}, int32(e.Site.Line)
	var odd value.Oddness
	if mayBeOdd(e) {
		reader.Table, next.Text = cause.BuiltIn(), value.Cut(body(e), lineBytes)
		odd, next.Computed = reader.Judge([]byte(next.Text), func() bool { return line != 0 && slices.Contains(p.FiniteLines, line) })
	} else if len(p.FiniteLines) < keptLines && !slices.Contains(p.FiniteLines, line) {
		p.FiniteLines = append(p.FiniteLines, line)
	}
	isNew := odd != 0
	next.NaN = odd == value.NaN
	next.Course.See(false)
	for i := range p.Extras().Odd {
		if o := &p.Extra.Odd[i]; o.Stream == "" && o.Place == next.Place && o.Time <= e.Time {
			o.Course.See(odd == 0)
			o.Passed, o.Repeated = o.Course.HasPassed(), o.Course.IsRepeated()
			isNew, next.Course = isNew && next.NaN && !o.NaN, o.Course
		}
	}
	if isNew {
		p.addOdd(next)
	}
}

// packedTypes are those of a format's arguments whose numbers lie within a string: ranges and long doubles.
const packedTypes = "RLQ"

func mayBeOdd(e *record.Event) bool {
	values := e.Values
	if strings.ContainsAny(e.Site.Types, packedTypes) || slices.Contains(e.Site.ValueKinds, value.Numbers) {
		return cause.HasOdd(format.AppendBody(nil, e))
	}
	for _, kind := range e.Site.ValueKinds {
		if kind.IsText() && cause.HasOdd(values.Text()) || !kind.IsText() && kind.Oddness(values.Number()) != 0 {
			return true
		}
	}
	return cause.HasOdd(unsafe.Slice(unsafe.StringData(e.Site.Text), len(e.Site.Text)))
}
