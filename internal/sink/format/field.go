package format

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// FindField returns the first field called key, or else the member of an object or array that key leads to, as
// solver.residual and sizes.0 do. A name may have dots itself. The result is the zero Field if there is neither.
func FindField(e *record.Event, key string) (member record.Field) {
	for field := range e.Fields {
		if field.Key == key {
			return field
		} else if member.Kind == 0 {
			member = findBelow(field, key)
		}
	}
	return member
}

func findBelow(outer record.Field, key string) (found record.Field) {
	if !LeadsInto(key, outer.Key) {
		return found
	}
	key = key[len(outer.Key)+1:]
	EachMember(outer, func(member record.Field) bool {
		if member.Key == key {
			found = member
			return false
		} else if found.Kind == 0 {
			found = findBelow(member, key)
		}
		return true
	})
	return found
}

// LeadsInto reports whether key may name something within the field called outer.
func LeadsInto(key, outer string) bool {
	return len(key) > len(outer) && key[len(outer)] == '.' && strings.HasPrefix(key, outer)
}

// EachMember yields those of a JSON object, or an array's under their numbers. A string counts too if it
// holds one, since a text log makes no difference between them.
func EachMember(outer record.Field, yield func(record.Field) bool) {
	if text := outer.Text; text == "" || text[0] != '{' && text[0] != '[' || !gjson.Valid(text) {
		return
	}
	gjson.Parse(outer.Text).ForEach(func(key, raw gjson.Result) bool {
		member := record.Field{Key: key.Str, Kind: value.JSON, Text: raw.Raw}
		if key.Type == gjson.Number {
			member.Key = strconv.Itoa(int(key.Num))
		}
		if raw.Type == gjson.String {
			member.Kind, member.Text = value.String, raw.Str
		}
		return yield(member)
	})
}

// AppendUnquoted is AppendValue, but for JSON that is one string, which loses its quotes and escapes too.
func AppendUnquoted(dst []byte, field record.Field) []byte {
	if field.Kind == value.JSON && strings.HasPrefix(field.Text, `"`) && gjson.Valid(field.Text) {
		return append(dst, gjson.Parse(field.Text).Str...)
	}
	return AppendValue(dst, field)
}

// AsDuration knows a duration by its spelling, since text and JSON have no type for one.
func AsDuration(text string) (time.Duration, bool) {
	if !strings.HasSuffix(text, "s") || text[0] > '9' {
		return 0, false
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration.String() == text
}
