package logfile

import (
	"bytes"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// eventsWithKinds has some records with a kind, and some whose words only look like one.
func eventsWithKinds() []record.Event {
	events := randomEvents(7, 5000)
	for i := range events {
		e, message := &events[i], events[i].Message()+[]string{"", "", " _kind=call"}[i%3]
		changed := record.NewOfKind([]record.Kind{record.KindPlain, record.KindOutput}[i%2], e.Site.Place, e.Level, message, e.FieldsExcept()...)
		e.Site, e.Values = changed.Site, changed.Values
	}
	return events
}

func TestBatchesAndShownTextAreThoseOfParsedEntries(t *testing.T) {
	events := eventsWithKinds()
	var want []string
	for i := range events {
		want = append(want, string(format.AppendPlace(nil, events[i].Site)), string(format.AppendBody(nil, &events[i])))
	}
	for name, encoder := range map[string]format.Encoder{"text": format.Text(false), "json": format.JSON(), "binary": hlog.NewEncoder(false)} {
		t.Run(name, func(t *testing.T) {
			var shown, lines []string
			var batch Batch
			var scratch []byte
			empty := func() {
				batch.Parse(func(*Entry) bool { return true })
				for i := range batch.Entries {
					place, body := batch.Entries[i].Shown(&scratch)
					shown, lines = append(shown, string(place), string(body)), append(lines, string(format.Text(false)(nil, batch.Entries[i].Event())))
				}
				batch.Reset()
			}
			s := NewScanner(new(Reading), "log", bytes.NewReader(encode(encoder, events)), 4096)
			for e := new(Entry); s.Next(e) == nil; {
				if batch.Add(e) {
					empty()
				}
			}
			empty()
			mustEqual(t, shown, want)
			mustEqual(t, lines, encodeEach(format.Text(false), events))
		})
	}
}
