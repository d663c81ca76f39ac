package logfile

import (
	"bytes"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Entry is a record that is parsed lazily: a text line's message and fields are parsed only by Event.
type Entry struct {
	Time    int64
	Channel string
	Rank    int
	Thread  int32
	Level   record.Level
	// Text, if not nil, is the record just as the text format writes it.
	Text []byte
	// Line, if not nil, is the record as the query's encoder writes it.
	Line []byte
	// Unwanted is set for a record that is yielded though the query does not take it.
	Unwanted bool
	// OnNode is set for a start record that comes from a node file, and Again if its process has had one before.
	OnNode, Again bool
	// AfterDamage is set if records were lost just before this one.
	AfterDamage bool
	// Part is, for a start record, how many files of this output its process has written, with this one.
	Part int

	// event.Site is nil until Event has parsed Text. placeAt is where file:line starts in Text.
	event   record.Event
	placeAt int
	reading *Reading
	// typed is set if the log is from a release that stores kinds, so that
	// none has to be guessed from the wording.
	typed    bool
	isTested bool
	// marks has one for each record in Line.
	marks []mark
}

// Records returns how many the entry stands for, and the time of the last.
func (e *Entry) Records() (count int, latest int64) {
	if len(e.marks) == 0 {
		return 1, e.Time
	}
	return len(e.marks), e.marks[len(e.marks)-1].time
}

// Event returns the whole record. It is valid as long as the entry.
func (e *Entry) Event() *record.Event {
	if e.event.Site == nil {
		e.parseText(e.Text)
	}
	return &e.event
}

// Place returns the file and line of the record's site, without parsing the rest. The file is valid as long as the entry.
func (e *Entry) Place() (file string, line int) {
	if site := e.event.Site; site != nil {
		return site.File, site.Line
	}
	file, line, _ = parsePlace(e.Text[e.placeAt:])
	return file[strings.LastIndexByte(file, '/')+1:], line
}

// Shown returns the record's file:line, and its message and fields, as the text format shows them.
// It does not parse a text record. The results are valid as long as the entry, or until scratch is used again.
func (e *Entry) Shown(scratch *[]byte) (place, body []byte) {
	if e.Text != nil {
		rest := e.Text[e.placeAt : len(e.Text)-1]
		if place, body, found := cutPlace(view(rest)); found && strings.IndexByte(place, '\t') < 0 { // a torn line may have a tab anywhere
			return rest[:len(place)], withoutKind(rest[len(rest)-len(body):])
		}
	}
	place = format.AppendPlace((*scratch)[:0], e.Event().Site)
	*scratch = format.AppendBody(place, e.Event())
	return place, (*scratch)[len(place):]
}

// withoutKind drops the kind from a line's message and fields. It is the last word after the tab.
func withoutKind(body []byte) []byte {
	const key = record.KindKey + "="
	name := len(body)
	for name > 0 && body[name-1] >= '_' {
		name--
	}
	at := name - len(key) - 1
	if at < 0 || !hasAt(body, at+1, key) || body[at] > ' ' || bytes.IndexByte(body[:at+1], '\t') < 0 || record.KindNamed(view(body[name:])) == record.KindPlain {
		return body
	}
	return body[:at]
}

func (e *Entry) fromEvent() {
	ev := &e.event
	e.Time, e.Channel, e.Rank, e.Thread, e.Level, e.Text = ev.Time, ev.Site.Channel, ev.Process.Rank, ev.Thread, ev.Level, nil
}

// CopyTo makes other a copy that shares no buffer with e, in the memory that other has. It leaves out Line.
func (e *Entry) CopyTo(other *Entry) {
	text, values := other.Text[:0], other.event.Values[:0]
	if e.event.Site != nil { // otherwise the values are an earlier record's
		values = append(values, e.event.Values...)
	}
	*other = *e
	other.Line, other.marks, other.event.Values = nil, nil, values
	if e.Text == nil {
		other.Channel = e.event.Site.Channel
		return
	}
	text = append(text, e.Text...)
	other.Text, other.Channel = text, view(text[1:][:len(e.Channel)])
}

// Kind returns the record's kind. For a log from before kinds were stored, it
// infers the kind from the wording.
func (e *Entry) Kind() record.Kind {
	event := e.Event()
	if event.Site.Kind != record.KindPlain {
		return event.Site.Kind
	}
	// A start record without a kind begins a run of an old release, even if a
	// newer one wrote the file until then.
	if e.typed && !isReleasedStart(event) {
		return record.KindPlain
	}
	return releasedKind(event)
}

// Is reports whether the record has a kind of hpclog's own channel, such as
// record.KindStart. It does not parse records of other channels.
func (e *Entry) Is(kind record.Kind) bool { return e.Channel == record.OwnChannel && e.Kind() == kind }
