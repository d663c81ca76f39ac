package logfile

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// view returns the bytes as a string that must not outlive them.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

const (
	secondBytes = len("2006-01-02T15:04:05")
	timeBytes   = len("2006-01-02T15:04:05.000000Z")
)

// clock parses times, and remembers the part that changes once a second.
type clock struct {
	second [secondBytes]byte
	nanos  int64
}

func (c *clock) parse(text []byte) (int64, bool) {
	if [secondBytes]byte(text) != c.second || c.second[0] == 0 {
		t, err := time.Parse(time.RFC3339, string(text[:secondBytes])+"Z")
		if err != nil {
			return 0, false
		}
		c.second, c.nanos = [secondBytes]byte(text), t.UnixNano()
	}
	micros, end := digits(text, secondBytes+1)
	return c.nanos + int64(micros)*1000, end == timeBytes-1 && text[secondBytes] == '.' && text[end] == 'Z'
}

// digits reads up to nine digits, and returns where they end.
func digits(text []byte, at int) (n, end int) {
	for end = at; end < len(text) && end < at+9 && text[end]-'0' <= 9; end++ {
		n = n*10 + int(text[end]-'0')
	}
	return n, end
}

func hasAt(text []byte, at int, want string) bool {
	return at+len(want) <= len(text) && string(text[at:at+len(want)]) == want
}

// levelByInitial maps a level's first letter to the level plus 1, so that 0 means none.
var levelByInitial = [256]record.Level{
	't': record.Trace + 1, 'd': record.Debug + 1, 'i': record.Info + 1, 'w': record.Warn + 1, 'e': record.Error + 1, 'f': record.Fatal + 1,
}

// channelEnd returns the place of the "][" after the channel that a line begins with, or -1.
func channelEnd(line []byte) int {
	at := 1
	for at < len(line) && line[at] != ']' && line[at] != '[' && line[at] > ' ' {
		at++
	}
	if !hasAt(line, at, "][") || line[0] != '[' || at == 1 {
		return -1
	}
	return at
}

// parseHead reads "[channel][time][r2 t37734][level] [ " from the start of line.
func (s *Scanner) parseHead(line []byte, e *Entry) bool {
	at := channelEnd(line)
	if at < 0 || !hasAt(line, at+2+timeBytes, "][r") {
		return false
	}
	nanos, ok := s.clock.parse(line[at+2:])
	rank, rankEnd := digits(line, at+2+timeBytes+3)
	thread, end := digits(line, rankEnd+2)
	if !ok || !hasAt(line, rankEnd, " t") || !hasAt(line, end, "][") || end+2 == len(line) {
		return false
	}
	level := levelByInitial[line[end+2]] - 1
	if name := level.String(); level <= record.Fatal && hasAt(line, end+2, name) && hasAt(line, end+2+len(name), "] [ ") {
		e.Time, e.Channel, e.Rank, e.Thread, e.Level = nanos, view(line[1:at]), rank, int32(thread), level
		e.placeAt, e.reading, e.event.Site, e.event.Process = end+2+len(name)+len("] [ "), s.reading, nil, s.processOf(rank, thread)
		return true
	}
	return false
}

// findHead returns where in line a text record starts, or -1.
func (s *Scanner) findHead(line []byte) int {
	var e Entry
	for from := 0; ; {
		at := bytes.Index(line[from:], []byte("Z][r"))
		if at < 0 {
			return -1
		}
		if end := from + at - timeBytes - 1; end > from {
			if start := bytes.LastIndexByte(line[from:end], '['); start >= 0 && s.parseHead(line[from+start:], &e) {
				return from + start
			}
		}
		from += at + 1
	}
}

// parseText parses what follows the head of a record, and appends the fields in more to the record's own.
func (e *Entry) parseText(text []byte, more ...record.Field) {
	place := record.Place{Channel: e.Channel}
	var body string
	place.File, place.Line, body = parsePlace(text[e.placeAt:])

	r := e.reading
	r.fields, r.kind = r.fields[:0], record.KindPlain
	tab, isOneLine := strings.IndexByte(body, '\t'), strings.IndexByte(body, '\n') < 0
	if tab >= 0 && strings.IndexByte(body[tab+1:], '\t') >= 0 {
		tab = strings.LastIndexByte(body, '\t') // only now, since it goes byte by byte
	}
	if tab >= 0 && !strings.HasSuffix(body[:tab], "\n") {
		if r.parseLogfmt(body[tab+1:]) {
			body = body[:tab]
		} else {
			r.fields, r.kind = r.fields[:0], record.KindPlain // not fields after all: the text stays in the message
		}
	}
	r.fields = append(r.fields, more...)
	e.event.Time, e.event.Thread, e.event.Level = e.Time, e.Thread, e.Level
	if !isOneLine {
		body = strings.ReplaceAll(body, "\n\t", "\n")
	}
	r.build(&e.event, place, body)
}

// parsePlace takes a text record from its file:line on.
func parsePlace(text []byte) (file string, line int, body string) {
	file, body, found := cutPlace(strings.TrimSuffix(view(text), "\n"))
	if !found {
		file = strings.TrimSuffix(file, " ]")
	}
	if colon := strings.LastIndexByte(file, ':'); colon >= 0 {
		line, _ = strconv.Atoi(file[colon+1:])
		file = file[:colon]
	} else if file == format.NoPlace {
		file = ""
	}
	return file, line, body
}

// cutPlace is strings.Cut at the end of the place. Looking for the bracket first is much quicker.
func cutPlace(rest string) (place, body string, found bool) {
	if at := strings.IndexByte(rest, ']'); at > 0 && strings.HasPrefix(rest[at-1:], " ] ") {
		return rest[:at-1], rest[at+2:], true
	}
	return strings.Cut(rest, " ] ")
}

// build gives e the message and the fields that were parsed last.
func (r *Reading) build(e *record.Event, place record.Place, message string) {
	e.Site = r.lineSites.MessageSite(place, r.kind, r.fields)
	e.Values = record.AppendFields(value.AppendText(e.Values[:0], message), r.fields)
}

func (r *Reading) parseLogfmt(text string) bool {
	for text = strings.TrimRight(text, " "); text != ""; text = strings.TrimPrefix(text, " ") {
		key, keyQuoted, rest, keyOK := cutWord(text, '=')
		rest, hasValue := strings.CutPrefix(rest, "=")
		word, quoted, rest, wordOK := cutWord(rest, ' ')
		if !keyOK || !hasValue || !wordOK {
			return false
		}
		if text = rest; text == "" && key == record.KindKey && !keyQuoted && record.KindNamed(word) != record.KindPlain {
			r.kind = record.KindNamed(word)
			return true
		}
		raw := unsafe.Slice(unsafe.StringData(word), len(word))
		// Fill the field where it is: copying one that was just built stalls the processor.
		r.fields = append(r.fields, record.Field{})
		field := &r.fields[len(r.fields)-1]
		switch n, end := digits(raw, 0); {
		case !quoted && end == len(word) && (word[0] != '0' || end == 1): // most values are small counts
			field.Key, field.Kind, field.Number = key, value.Int, uint64(n)
		case !quoted && format.IsJSONScalar(raw):
			*field = r.scalar(key, word)
		default:
			field.Key, field.Kind, field.Text = key, value.String, word
		}
	}
	return len(r.fields) > 0
}

// cutWord takes a quoted string, or else all up to a space or stop.
func cutWord(text string, stop byte) (word string, quoted bool, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		end := 0
		for end < len(text) && text[end] != ' ' && text[end] != stop {
			end++
		}
		return text[:end], false, text[end:], end > 0
	}
	parsed := gjson.Parse(text)
	return parsed.Str, true, text[len(parsed.Raw):], json.Valid([]byte(parsed.Raw))
}
