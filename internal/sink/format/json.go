package format

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

const jsonStart = `{"time":"`

// JSON returns the JSON Lines format.
func JSON() Line {
	var clock clockText
	var head lineHead
	return func(dst []byte, e *record.Event) []byte {
		r := rendered(e.Site)
		if head.stale(e) {
			head.text = append(appendJSONOrigin(append(appendJSONLevel(head.text, e), r.JSONChannel...), e), r.JSONPlace...)
		}
		dst = clock.appendNanos(append(dst, jsonStart...), e.Time)
		dst = append(dst, head.text...)
		start := len(dst)
		dst, values := e.AppendMessage(dst)
		dst = escapeFrom(dst, start, inQuotes)
		if len(r.JSONKeys) == 0 {
			return append(dst, "\"}\n"...)
		}
		for i := range r.JSONKeys {
			dst = r.JSONKeys[i].Append(dst)
			switch kind := e.Site.Keys[i].Kind; kind {
			case value.String:
				dst = appendQuoted(dst, values.Text())
			case value.JSON:
				dst = appendRawJSON(dst, values.Text())
			case value.Numbers:
				text, shownAs := printf.Numbers(values.Text())
				dst = AppendJSONValue(dst, record.Field{Kind: shownAs, Text: text})
			default:
				dst = printf.AppendNumber(dst, kind, values.Number(), `"`)
			}
		}
		return append(dst, "}}\n"...)
	}
}

// AppendJSONValue adds a field's value as the JSON format writes it.
func AppendJSONValue(dst []byte, field record.Field) []byte {
	switch field.Kind {
	case value.String:
		return appendQuoted(dst, field.Text)
	case value.JSON:
		return appendRawJSON(dst, []byte(field.Text))
	}
	return printf.AppendNumber(dst, field.Kind, field.Number, `"`)
}

func appendJSONLevel(dst []byte, e *record.Event) []byte {
	return append(append(dst, `","level":"`...), e.Level.String()...)
}

func appendJSONOrigin(dst []byte, e *record.Event) []byte {
	dst = printf.AppendInt(dst, int64(e.Process.Rank))
	dst = appendQuoted(append(dst, `,"host":`...), e.Process.Host)
	dst = printf.AppendInt(append(dst, `,"pid":`...), int64(e.Process.PID))
	return printf.AppendInt(append(dst, `,"tid":`...), int64(e.Thread))
}

// appendRawJSON trusts nothing: the text may come from a user's MarshalJSON, a
// marshaler that panicked halfway, or a damaged journal.
func appendRawJSON(dst, text []byte) []byte {
	control := false
	for _, c := range text {
		control = control || c < ' '
	}
	if control || !utf8.Valid(text) || !json.Valid(text) {
		return appendQuoted(dst, text)
	}
	return append(dst, text...)
}

func renderJSON(site *record.Site, r *record.Rendered) {
	r.JSONChannel = string(appendQuoted([]byte(`","channel":`), site.Channel)) + `,"rank":`
	place := append(appendQuoted([]byte(`,"file":`), site.File), `,"line":`...)
	r.JSONPlace = string(printf.AppendInt(place, int64(site.Line)))
	if kind := site.Kind.Name(); kind != "" {
		r.JSONPlace += `,"kind":"` + kind + `"`
	}
	r.JSONPlace += `,"msg":"`
	separator := `","fields":{`
	for _, key := range site.Keys {
		r.JSONKeys = append(r.JSONKeys, printf.NewConstant(string(appendQuoted([]byte(separator), key.Name))+":"))
		separator = ","
	}
}

// PlainValue returns a field's value for a place that needs no quotes.
func PlainValue(field record.Field) string {
	if field.Kind == value.String {
		return field.Text
	}
	return strings.Trim(string(AppendJSONValue(nil, field)), `"`)
}
