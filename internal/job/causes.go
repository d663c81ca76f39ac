package job

import (
	"slices"
	"unsafe"

	"github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// PrintedCause is a record of record.KindCause.
type PrintedCause struct {
	Line
	Section cause.Section
	Pattern int
	Shared  bool
}

// OddNumber is the first NaN, or the first infinity, of a stream or a statement.
type OddNumber struct {
	Line
	// Place is empty for a Stream.
	Place            Place
	Stream           string
	NaN              bool
	Computed, Shared bool
	// Until is when the same statement was finite again, or 0.
	Until int64
}

const keptOdd = 8

func (p *Process) seeCause(e *record.Event) {
	const keptCauses = 12
	t, next := p.trouble(), PrintedCause{Line{e.Time, e.Message()}, cause.Section(textOf(e, record.SectionKey)), numberOf(e, record.PatternKey), isSet(e, record.SharedKey)}
	t.Causes = replaceOrAdd(t.Causes, next, keptCauses, func(old PrintedCause) bool { return old.Pattern == next.Pattern })
}

func (p *Process) seeOddOutput(e *record.Event) {
	next := OddNumber{Line: Line{e.Time, e.Message()}, Stream: textOf(e, record.StreamKey), Computed: isSet(e, record.ComputedKey), Shared: isSet(e, record.SharedKey)}
	if state := e.Field(record.StateKey).Text; state == record.Resumed {
		p.endOdd(&next)
	} else {
		next.NaN = state == record.NaN
		p.addOdd(next)
	}
}

func (o *OddNumber) lastsIn(other *OddNumber) bool {
	return o.Until == 0 && o.Place == other.Place && o.Stream == other.Stream
}

// addOdd keeps the first of those that have passed, and drops later ones.
func (p *Process) addOdd(next OddNumber) {
	t := p.trouble()
	if at := slices.IndexFunc(t.Odd, func(o OddNumber) bool { return o.lastsIn(&next) && (o.NaN || !next.NaN) }); at >= 0 {
		t.Odd[at].Computed = t.Odd[at].Computed || next.Computed
		return
	}
	for i := len(t.Odd) - 1; i > 0 && len(t.Odd) == keptOdd; i-- {
		if t.Odd[i].Until != 0 {
			t.Odd = slices.Delete(t.Odd, i, i+1)
		}
	}
	if len(t.Odd) < keptOdd {
		t.Odd = append(t.Odd, next)
	}
}

func (p *Process) endOdd(finite *OddNumber) {
	for i := range p.Troubles().Odd {
		if o := &p.Trouble.Odd[i]; o.lastsIn(finite) && o.Time <= finite.Time {
			o.Until = finite.Time
		}
	}
}

// seeNumbers takes each of the program's own records. It goes by their text, since that is all that a text log has.
func (p *Process) seeNumbers(e *record.Event, reader *cause.Reader) {
	const keptLines = 64
	site := e.Site
	if site.Channel == record.OwnChannel || site.Channel == record.LoadChannel {
		return
	}
	next, line := OddNumber{Line: Line{Time: e.Time}, Place: Place{File: site.File, Line: site.Line}}, int32(site.Line)
	if !mayBeOdd(e) {
		if len(p.FiniteLines) < keptLines && !slices.Contains(p.FiniteLines, line) {
			p.FiniteLines = append(p.FiniteLines, line)
		}
		p.endOdd(&next)
		return
	}
	if slices.ContainsFunc(p.Troubles().Odd, func(o OddNumber) bool { return o.lastsIn(&next) && o.NaN }) {
		return
	}
	text, isRepeat := value.Cut(body(e), lineBytes), slices.ContainsFunc(p.Troubles().Odd, func(o OddNumber) bool { return o.lastsIn(&next) })
	reader.Table = cause.BuiltIn()
	if odd, isComputed := reader.Judge([]byte(text), func() bool { return line != 0 && slices.Contains(p.FiniteLines, line) }); odd != 0 {
		next.Text, next.NaN, next.Computed = text, odd == value.NaN, isComputed && (odd == value.NaN || isRepeat) // as cause.Scanner has it
		p.addOdd(next)
	}
}

func mayBeOdd(e *record.Event) bool {
	values := e.Values
	for _, kind := range e.Site.ValueKinds {
		if kind.IsText() && cause.HasOdd(values.Text()) || !kind.IsText() && kind.Oddness(values.Number()) != 0 {
			return true
		}
	}
	return cause.HasOdd(unsafe.Slice(unsafe.StringData(e.Site.Text), len(e.Site.Text)))
}
