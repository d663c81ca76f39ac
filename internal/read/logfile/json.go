package logfile

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// parseJSON takes the members in any order, and passes over unknown ones.
func (s *Scanner) parseJSON(line []byte, e *Entry) bool {
	if !json.Valid(line) {
		return false
	}
	var (
		r                    = s.reading
		place                record.Place
		process              record.Process
		when, level, message gjson.Result
	)
	r.fields, r.kind = r.fields[:0], record.KindPlain
	e.event.Thread = 0
	gjson.Parse(view(line)).ForEach(func(key, member gjson.Result) bool {
		switch key.Str {
		case "time":
			when = member
		case "level":
			level = member
		case "channel":
			place.Channel = textOf(member)
		case "rank":
			process.Rank = integerOf(member)
		case "host":
			process.Host = textOf(member)
		case "pid":
			process.PID = integerOf(member)
		case "tid":
			e.event.Thread = int32(integerOf(member))
		case "file":
			place.File = textOf(member)
		case "line":
			place.Line = integerOf(member)
		case "kind":
			r.kind = record.KindNamed(member.Str)
		case "msg":
			message = member
		case "fields":
			if member.IsObject() {
				member.ForEach(r.addJSONField)
			}
		}
		return true
	})
	t, timeErr := time.Parse(time.RFC3339Nano, when.Str)
	var levelErr error
	if e.event.Level, levelErr = record.ParseLevel(level.Str); levelErr != nil || timeErr != nil || place.Channel == "" || message.Type != gjson.String && message.Type != gjson.Number {
		return false
	}
	if process != *s.process {
		s.process = &record.Process{Rank: process.Rank, Host: strings.Clone(process.Host), PID: process.PID}
	}
	e.event.Time, e.event.Process = t.UnixNano(), s.process
	r.build(&e.event, place, textOf(message))
	e.fromEvent()
	return true
}

// integerOf also takes 25.0, "25" and " 25", which tools that rewrite a log make of 25.
func integerOf(member gjson.Result) int {
	if member.Type == gjson.String {
		member.Str = strings.TrimSpace(member.Str)
	}
	return int(member.Int())
}

// textOf also takes a number, which such tools make of a host named "17".
func textOf(member gjson.Result) string {
	if member.Type == gjson.Number {
		return member.Raw
	}
	return member.Str
}

func (r *Reading) addJSONField(key, member gjson.Result) bool {
	field := record.Field{Key: key.Str, Kind: value.JSON, Text: member.Raw}
	if member.Type == gjson.String {
		if r.scratch = format.AppendJSONString(r.scratch[:0], member.Str); string(r.scratch) == member.Raw {
			field = record.String(key.Str, member.Str)
		}
	} else if member.Type != gjson.JSON {
		field = r.scalar(key.Str, member.Raw)
	}
	r.fields = append(r.fields, field)
	return true
}

// scalar converts a JSON number or boolean to a typed field. If formatting
// that field would not give text back, it keeps the raw JSON.
func (r *Reading) scalar(key, text string) record.Field {
	field := record.Field{Key: key, Kind: value.Bool}
	switch {
	case text == "true":
		field.Number = 1
	case text == "false":
	case r.keepsFractions && strings.Contains(text, "."):
		return record.Field{Key: key, Kind: value.JSON, Text: text}
	case strings.ContainsAny(text, ".eE") || text == "-0":
		x, _ := strconv.ParseFloat(text, 64)
		field.Kind, field.Number = value.Float, math.Float64bits(x)
	default:
		n, err := strconv.ParseInt(text, 10, 64)
		if field.Kind, field.Number = value.Int, uint64(n); err != nil {
			field.Kind = value.Uint
			field.Number, _ = strconv.ParseUint(text, 10, 64)
		}
	}
	if r.scratch = format.AppendValue(r.scratch[:0], field); string(r.scratch) != text {
		return record.Field{Key: key, Kind: value.JSON, Text: text}
	}
	return field
}
