package record

import (
	"slices"

	"github.com/hpclog/hpclog/internal/record/value"
)

// Fit brings a message and its fields within the limits of one record, and
// marks what it cut. It does not change the slice that it is given.
func Fit(message string, fields []Field) (string, []Field) {
	size, longestKey := len(message), 0
	for i := range fields {
		size += len(fields[i].Text)
		longestKey = max(longestKey, len(fields[i].Key))
	}
	if size <= value.MaxStringBytes && len(fields) <= value.MaxFields && longestKey <= value.MaxNameBytes {
		return message, fields
	}

	fields = slices.Clone(fields)
	if last := value.MaxFields - 1; len(fields) > value.MaxFields {
		fields = append(fields[:last], Int("fields_cut", len(fields)-last))
	}
	room := value.MaxStringBytes
	fit := func(text string) string {
		// A short string is kept whole, even if a long one before it has used up the room.
		text = value.Cut(text, max(room, value.ShortStringBytes))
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
