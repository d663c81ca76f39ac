package event

import (
	"slices"

	"github.com/hpclog/hpclog/internal/layout"
	"github.com/hpclog/hpclog/internal/value"
)

// Fit brings a message and its fields within the limits of one record, and
// marks what it cut. It does not change the slice that it is given.
func Fit(message string, fields []Field) (string, []Field) {
	size, longestKey := len(message), 0
	for i := range fields {
		size += len(fields[i].Text)
		longestKey = max(longestKey, len(fields[i].Key))
	}
	if size <= layout.MaxStringBytes && len(fields) <= layout.MaxFields && longestKey <= layout.MaxNameBytes {
		return message, fields
	}

	fields = slices.Clone(fields)
	if last := layout.MaxFields - 1; len(fields) > layout.MaxFields {
		fields = append(fields[:last], Int("fields_cut", len(fields)-last))
	}
	room := layout.MaxStringBytes
	fit := func(text string) string {
		// Short strings survive a long one before them.
		text = value.Cut(text, max(room, shortString))
		room -= len(text)
		return text
	}
	message = fit(message)
	for i := range fields {
		field := &fields[i]
		field.Key = cutName(field.Key)
		if text := fit(field.Text); text != field.Text {
			field.Text, field.Kind = text, value.String // cut JSON is no longer JSON
		}
	}
	return message, fields
}

// shortString is the length up to which a string is never cut.
const shortString = 48
