// Package record says what a record is: its call site, its values, and for
// hpclog's own records, their kind and keys.
//
// Inside hpclog a record travels as an [Event]: a site and raw values, which
// are formatted only where an output needs text.
package record

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

// Event is one record. Its Values match its Site.
type Event struct {
	Time    int64 // nanoseconds since 1970
	Site    *Site
	Process *Process
	Values  value.List
	Thread  int32
	Level   Level
}

// Process says where events come from.
type Process struct {
	Rank int
	Host string
	PID  int
}

// Identity leaves out the rank where a pid will do, since a program may set its rank late.
func (p Process) Identity() Process {
	if p.PID != 0 {
		p.Rank = 0
	}
	return p
}

// HeldMessage is the message of KindHeldBack.
const HeldMessage = "later records of this statement were held back"

// HeldBack returns the record that counts the calls which a rate-limited
// statement has suppressed since its last record.
func HeldBack(place Place, level Level, calls int64) Event {
	return NewOfKind(KindHeldBack, place, level, HeldMessage, Int(HeldKey, calls))
}

// AppendMessage adds the formatted message to dst, and returns the values of
// the fields as well.
func (e *Event) AppendMessage(dst []byte) ([]byte, value.List) {
	values := e.Values
	dst = e.Site.plan.Append(dst, &values)
	return dst, values
}

// Message returns the formatted message.
func (e *Event) Message() string {
	message, _ := e.AppendMessage(nil)
	return string(message)
}

// Clone returns an event that shares no buffer with e.
func (e *Event) Clone() Event {
	clone := *e
	clone.Values = bytes.Clone(e.Values)
	return clone
}

// Field is a key and its value: Text for the text kinds, otherwise Number.
type Field struct {
	Key    string
	Kind   value.Kind
	Number uint64
	Text   string
}

// Int returns an integer field.
func Int[T int | int32 | int64](key string, n T) Field {
	return Field{Key: key, Kind: value.Int, Number: uint64(n)}
}

// Bool returns a boolean field.
func Bool(key string, holds bool) Field {
	field := Field{Key: key, Kind: value.Bool}
	if holds {
		field.Number = 1
	}
	return field
}

// String returns a string field.
func String(key, text string) Field { return Field{Key: key, Kind: value.String, Text: text} }

// Int returns the field as an integer, even if a tool that rewrote the log has turned 2 into 2.0 or "2".
func (f Field) Int() int64 {
	switch {
	case f.Kind == value.Float:
		return int64(math.Float64frombits(f.Number))
	case f.Kind.IsText():
		n, _ := strconv.ParseFloat(f.Text, 64)
		return int64(n)
	}
	return int64(f.Number)
}

// Fields yields the fields. Their text shares the memory of e.Values. Those of the kind Numbers come as text.
func (e *Event) Fields(yield func(Field) bool) {
	values := e.Values
	values.Skip(e.Site.plan.Kinds...)
	for _, key := range e.Site.Keys {
		field := Field{Key: key.Name, Kind: key.Kind}
		switch {
		case key.Kind == value.Numbers:
			field.Text, field.Kind = printf.Numbers(values.Text())
		case key.Kind.IsText():
			text := values.Text()
			field.Text = unsafe.String(unsafe.SliceData(text), len(text))
		default:
			field.Number = values.Number()
		}
		if !yield(field) {
			return
		}
	}
}

// Field returns the first field called key, or the zero Field.
func (e *Event) Field(key string) Field {
	for field := range e.Fields {
		if field.Key == key {
			return field
		}
	}
	return Field{}
}

// WithFields returns the same record with other fields.
func (e *Event) WithFields(fields []Field) Event {
	changed := NewOfKind(e.Site.Kind, e.Site.Place, e.Level, e.Message(), fields...)
	changed.Time, changed.Process, changed.Thread = e.Time, e.Process, e.Thread
	return changed
}

// FieldsExcept returns the fields that have none of these keys.
func (e *Event) FieldsExcept(keys ...string) []Field {
	return slices.DeleteFunc(slices.Collect(e.Fields), func(field Field) bool { return slices.Contains(keys, field.Key) })
}

// AppendFields adds the values of fields to values.
func AppendFields(values value.List, fields []Field) value.List {
	for i := range fields {
		if fields[i].Kind.IsText() {
			values = value.AppendText(values, fields[i].Text)
		} else {
			values = value.AppendNumber(values, fields[i].Number)
		}
	}
	return values
}
