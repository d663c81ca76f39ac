package logfile

import (
	"bytes"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// Entry is a record that is parsed only as far as someone asks.
type Entry struct {
	Time    int64
	Channel string
	Rank    int
	Thread  int32
	Level   record.Level
	// Text, if not nil, is the record just as the text format writes it.
	Text []byte

	// The event has no Site until Text is parsed, from placeAt on.
	event   record.Event
	placeAt int
	reading *Reading
}

// Event returns the whole record. It is valid as long as the entry.
func (e *Entry) Event() *record.Event {
	if e.event.Site == nil {
		e.parseText(e.Text)
	}
	return &e.event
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

// Is reports whether the entry is hpclog's own record with that message, such
// as config.StartMessage.
func (e *Entry) Is(message string) bool {
	return e.Channel == record.OwnChannel && e.Event().Message() == message
}
