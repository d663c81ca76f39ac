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
	// OnNode is set for a start record that comes from a node file, and Again
	// if the writer had written one for that process before.
	OnNode, Again bool

	// event.Site is nil until Event has parsed Text. placeAt is where file:line starts in Text.
	event   record.Event
	placeAt int
	reading *Reading
	// typed is set if the log is from a release that stores kinds, so that
	// none has to be guessed from the wording.
	typed bool
}

// Event returns the whole record. It is valid as long as the entry.
func (e *Entry) Event() *record.Event {
	if e.event.Site == nil {
		e.parseText(e.Text)
	}
	return &e.event
}

// AppendPlace adds file:line as the text format shows it, without parsing the record.
func (e *Entry) AppendPlace(dst []byte) []byte {
	if place, _, found := e.cutText(); found {
		return append(dst, place...)
	}
	return format.AppendPlace(dst, e.Event().Site)
}

// AppendBody adds the message and fields as the text format shows them, without parsing the record.
func (e *Entry) AppendBody(dst []byte) []byte {
	_, body, found := e.cutText()
	if !found {
		return format.AppendBody(dst, e.Event())
	}
	// The kind, if there is one, is the last word after the tab.
	if tab := bytes.IndexByte(body, '\t'); tab >= 0 {
		last := max(tab, bytes.LastIndexByte(body, ' '))
		if name, isKind := bytes.CutPrefix(body[last+1:], []byte(record.KindKey+"=")); isKind && record.KindNamed(view(name)) != record.KindPlain {
			body = body[:last]
		}
	}
	return append(dst, body...)
}

func (e *Entry) cutText() (place, body []byte, found bool) {
	if e.Text == nil {
		return nil, nil, false
	}
	return bytes.Cut(e.Text[e.placeAt:len(e.Text)-1], []byte(" ] "))
}

func (e *Entry) fromEvent() {
	ev := &e.event
	e.Time, e.Channel, e.Rank, e.Thread, e.Level, e.Text = ev.Time, ev.Site.Channel, ev.Process.Rank, ev.Thread, ev.Level, nil
}

// Clone returns an entry that shares no buffer with e.
func (e *Entry) Clone() Entry {
	clone := *e
	clone.Channel, clone.Text, clone.event = strings.Clone(e.Channel), bytes.Clone(e.Text), e.event.Clone()
	return clone
}

// Bytes returns about how much memory a clone takes.
func (e *Entry) Bytes() int { return 192 + len(e.Text) + len(e.event.Values) }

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
