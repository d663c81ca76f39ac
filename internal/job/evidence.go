package job

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Evidence is the last words of a process, in case it gets the blame. Each list is oldest first.
type Evidence struct {
	Stdout, Stderr, Records, FailedLoads []Line
	Spans                                []Span
	// SharesOutput is set if other ranks may have printed those lines.
	SharesOutput bool
}

// Line is a record or a line of output, as text.
type Line struct {
	Time int64
	Text string
}

// Span is one that has begun and not ended.
type Span struct {
	Line
	Name   string
	Thread int32
}

// How much evidence is kept.
const (
	KeptLines   = 10
	KeptRecords = 3
	keptSpans   = 32
	lineBytes   = 400
)

// pending has a file's newest records. They are put into words only at its end, which spares that work for all others.
type pending struct{ stdout, stderr, records latest }

// latest has the newest few events, and uses their memory again.
type latest struct {
	events []record.Event
	next   int
}

func (l *latest) add(e *record.Event, most int) {
	if len(l.events) < most {
		l.events = append(l.events, record.Event{})
	}
	kept := &l.events[l.next]
	room := kept.Values[:0]
	*kept, l.next = *e, (l.next+1)%most
	kept.Values = append(room, e.Values...) //nolint:gocritic // room is the older event's
}

// mergeInto returns the newest of both.
func (l *latest) mergeInto(lines []Line, most int, words func(*record.Event) string) []Line {
	for i := range l.events {
		e := &l.events[(l.next+i)%len(l.events)]
		lines = append(lines, Line{e.Time, strings.Clone(value.Cut(words(e), lineBytes))})
	}
	return Newest(lines, most)
}

// Newest sorts lines, and returns the last of them.
func Newest(lines []Line, most int) []Line {
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(a.Time, b.Time) })
	return lines[max(len(lines)-most, 0):]
}

func (p *Process) seeOutput(e *record.Event) {
	p.SharesOutput = p.SharesOutput || isSet(e, record.SharedKey)
	switch values := e.Values; {
	case cause.IsNoise(values.Text()):
	case e.Site.Channel == record.StderrChannel:
		p.pending.stderr.add(e, KeptLines)
	default:
		p.pending.stdout.add(e, KeptLines)
	}
}

// seePlain leaves out hpclog's own notices, and the loads that went well.
func (p *Process) seePlain(e *record.Event) {
	if channel := e.Site.Channel; channel == record.OwnChannel || channel == record.LoadChannel && e.Level < record.Warn {
		return
	}
	p.pending.records.add(e, KeptRecords)
	if !slices.ContainsFunc(e.Site.Keys, func(key record.Key) bool { return key.Name == record.SpanKey }) {
		return
	}
	switch name := e.Message(); e.Field(record.SpanKey).Text {
	case "begin":
		text := value.Cut(placed(new(e.WithFields(e.FieldsExcept(record.SpanKey)))), lineBytes)
		p.Spans = append(p.Spans[max(len(p.Spans)+1-keptSpans, 0):], Span{Line{e.Time, text}, name, e.Thread})
	case "end":
		// A goroutine may end a span on another thread.
		same := -1
		for i, open := range slices.Backward(p.Spans) {
			if open.Name == name && (same < 0 || open.Thread == e.Thread && p.Spans[same].Thread != e.Thread) {
				same = i
			}
		}
		if same >= 0 {
			p.Spans = slices.Delete(p.Spans, same, same+1)
		}
	}
}

func (p *Process) seeFailedLoad(e *record.Event) {
	text := e.Message()
	if cause := e.Field(record.CauseKey).Text; !strings.Contains(text, cause) {
		text = fmt.Sprintf("%s: %s", e.Field(record.LibraryKey).Text, cause)
	}
	p.FailedLoads = Newest(append(p.FailedLoads, Line{e.Time, text}), 1)
}

func (p *Process) settleEvidence() {
	p.Stdout = p.pending.stdout.mergeInto(p.Stdout, KeptLines, (*record.Event).Message)
	p.Stderr = p.pending.stderr.mergeInto(p.Stderr, KeptLines, (*record.Event).Message)
	p.Records = p.pending.records.mergeInto(p.Records, KeptRecords, func(e *record.Event) string { return "[" + e.Site.Channel + "] " + placed(e) })
	p.pending = nil
}

var oneLine = strings.NewReplacer("\n\t", " ", "\t", " ")

// body returns a record's message and fields.
func body(e *record.Event) string {
	return oneLine.Replace(strings.TrimSuffix(string(format.AppendBody(nil, e)), "\n"))
}

// contextOf returns words such as "step 7, phase halo", or "" if the record names no context.
func contextOf(e *record.Event) string {
	const mostBytes = 120
	var words []byte
	for _, key := range e.ContextKeys() {
		words = format.AppendValue(fmt.Appendf(words, ", %s ", strings.TrimPrefix(key, record.ContextPrefix)), e.Field(key))
	}
	return keep(value.Cut(strings.TrimPrefix(string(words), ", "), mostBytes))
}

func placed(e *record.Event) string {
	return body(e) + Place{File: e.Site.File, Line: e.Site.Line}.Where()
}

// Where returns " at file:line", or "" if the place is not known.
func (p Place) Where() string {
	switch {
	case p.File == "" || p.File == record.OwnFile:
		return ""
	case p.Line == 0:
		return " at " + p.File
	}
	return " at " + p.File + ":" + strconv.Itoa(p.Line)
}
