package capture

import (
	"bytes"
	"regexp"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
)

// maxLineBytes is where a line is broken into two records.
const maxLineBytes = 16 << 10

// lines turns the pieces of one stream into a record for each line.
type lines struct {
	channel string
	site    *record.Site
	process *record.Process
	secrets settings.Secrets
	shared  bool
	events  []record.Event
	values  []byte
	partial []byte
	began   int64 // the time of partial
	// headless is set while the start of the current line is lost, and inOurs after a line of one of hpclog's records.
	headless, inOurs bool
}

// describe comes before add. With shared, the lines may be those of other ranks.
func (l *lines) describe(process *record.Process, secrets settings.Secrets, shared bool) {
	if l.site == nil || shared != l.shared {
		var fields []record.Field
		if shared {
			fields = append(fields, record.Bool(record.SharedKey, true))
		}
		l.site = record.MessageSite(record.OwnPlace(l.channel), record.KindOutput, fields)
	}
	l.process, l.secrets, l.shared = process, secrets, shared
}

// skipToNextLine is for a gap in the stream.
func (l *lines) skipToNextLine() { l.partial, l.headless = l.partial[:0], true }

func (l *lines) add(time int64, piece []byte) {
	suspect := l.secrets.MayBeIn(piece) // far quicker than a look at each line
	for len(piece) > 0 {
		line, rest, ended := bytes.Cut(piece, []byte{'\n'})
		piece = rest
		switch {
		case l.headless:
			l.headless = !ended
		case ended && len(l.partial) == 0:
			l.emit(time, line, suspect)
		default:
			l.partial, l.began = append(l.partial, line...), time
			if ended || len(l.partial) >= maxLineBytes {
				l.endLine()
			}
		}
	}
}

// endLine makes a record of a line that has no newline yet.
func (l *lines) endLine() {
	if len(l.partial) > 0 {
		l.emit(l.began, l.partial, true)
		l.partial = l.partial[:0]
	}
}

// ownLine matches what hpclog has written through the program's streams, as for a Go program or a child.
var ownLine = regexp.MustCompile(`^(\[[^\]]+\]\[[\d-]{10}T[\d:.]+Z\]\[r\d+ t\d+\]\[|\{"time":"[^"]+","level":"\w+","channel":"[^"]*","rank":\d+,"host":|hpclog( run|-drain)?: )`)

func (l *lines) emit(time int64, line []byte, suspect bool) {
	if suspect && l.secrets.MayBeIn(line) {
		line = []byte(l.secrets.Hide(string(line)))
	}
	if len(line) == 0 || line[0] != '\t' { // further lines of a record start with a tab
		l.inOurs = len(line) > 0 && (line[0] == '[' || line[0] == '{' || line[0] == 'h') && ownLine.Match(line)
	}
	if !l.inOurs {
		start := len(l.values)
		l.values = value.AppendText(l.values, bytes.TrimSuffix(line, []byte{'\r'}))
		if l.shared {
			l.values = value.AppendNumber(l.values, 1)
		}
		l.events = append(l.events, record.Event{Time: time, Site: l.site, Process: l.process, Thread: int32(l.process.PID), Level: record.Info, Values: l.values[start:]})
	}
}

// forget drops the records so far. Their memory is used again, unless somebody still holds it.
func (l *lines) forget(held bool) {
	l.events, l.values = l.events[:0], l.values[:0]
	if held {
		l.events, l.values = nil, nil
	}
}
