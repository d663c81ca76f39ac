package format

import (
	"cmp"
	"encoding/json"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

var levelColours = [...]string{
	record.Trace: "\x1b[2m",
	record.Debug: "\x1b[36m",
	record.Info:  "\x1b[32m",
	record.Warn:  "\x1b[33m",
	record.Error: "\x1b[31m",
	record.Fatal: "\x1b[1;31m",
}

// Text returns the standard text format:
//
//	[channel][time][r2 t37734][level] [ file:line ] message<TAB>key=value
func Text(colour bool) Line {
	var clock clockText
	var head lineHead
	return func(dst []byte, e *record.Event) []byte {
		r := rendered(e.Site)
		if head.stale(e) {
			head.text = append(appendTextOrigin(head.text, e, colour), r.TextPlace...)
		}
		dst = clock.appendMicros(r.TextChannel.Append(dst), e.Time)
		dst, values := appendTextMessage(append(dst, head.text...), e)
		if len(r.TextKeys) > 0 {
			dst = appendTextFields(append(dst, '\t'), e.Site, values)
		}
		return append(dst, r.TextEnd...)
	}
}

func appendTextOrigin(dst []byte, e *record.Event, colour bool) []byte {
	dst = printf.AppendInt(append(dst, "][r"...), int64(e.Process.Rank))
	dst = printf.AppendInt(append(dst, " t"...), int64(e.Thread))
	return appendLevel(append(dst, "]["...), e.Level, colour)
}

// AppendBody adds an event's message and fields as the text format shows them.
func AppendBody(dst []byte, e *record.Event) []byte {
	dst, values := appendTextMessage(dst, e)
	if len(e.Site.Keys) > 0 {
		dst = appendTextFields(append(dst, '\t'), e.Site, values)
	}
	return dst
}

// AppendPlace adds a site's file:line as the text format shows it.
func AppendPlace(dst []byte, site *record.Site) []byte {
	framed := rendered(site).TextPlace
	return append(dst, framed[len("] [ "):len(framed)-len(" ] ")]...)
}

func appendLevel(dst []byte, level record.Level, colour bool) []byte {
	if !colour {
		return append(dst, level.String()...)
	}
	return append(append(append(dst, levelColours[level]...), level.String()...), "\x1b[0m"...)
}

func appendTextMessage(dst []byte, e *record.Event) ([]byte, value.List) {
	start := len(dst)
	dst, values := e.AppendMessage(dst)
	// Formats often end in a newline, out of habit from printf.
	for len(dst) > start && dst[len(dst)-1] == '\n' {
		dst = dst[:len(dst)-1]
	}
	return escapeFrom(dst, start, inMessage), values
}

func appendTextFields(dst []byte, site *record.Site, values value.List) []byte {
	keys := rendered(site).TextKeys
	for i := range keys {
		dst = keys[i].Append(dst)
		switch kind := site.Keys[i].Kind; kind {
		case value.String:
			dst = appendTextString(dst, values.Text())
		case value.JSON:
			dst = appendTextJSON(dst, values.Text())
		case value.Numbers:
			text, _ := printf.Numbers(values.Text())
			dst = appendTextString(dst, []byte(text))
		default:
			dst = printf.AppendNumber(dst, kind, values.Number(), "")
		}
	}
	return dst
}

// AppendValue adds a field's value without quotes or escapes.
func AppendValue(dst []byte, field record.Field) []byte {
	if field.Kind.IsText() {
		return append(dst, field.Text...)
	}
	return printf.AppendNumber(dst, field.Kind, field.Number, "")
}

// appendTextString quotes a string that has special characters, or that would be read back as another type.
func appendTextString(dst, text []byte) []byte {
	for _, c := range text {
		if c <= ' ' || c == '"' || c == '=' || c == '\\' || c >= 0x7f && !isMicro(text) {
			return appendQuoted(dst, text)
		}
	}
	if len(text) == 0 || IsJSONScalar(text) {
		return appendQuoted(dst, text)
	}
	return append(dst, text...)
}

// isMicro recognizes a duration such as 1.5µs. Text shows durations without
// quotes, and should do so too after a JSON log has turned them into strings.
func isMicro(text []byte) bool {
	return strings.TrimLeft(string(text), "-.0123456789") == "µs"
}

// IsJSONScalar reports whether text is a JSON number, true, false or null.
func IsJSONScalar(text []byte) bool {
	switch string(text) {
	case "true", "false", "null":
		return true
	}
	if len(text) == 0 {
		return false
	}
	last := text[len(text)-1]
	return (text[0] == '-' || isDigit(text[0])) && isDigit(last) && (len(text) < 2 || text[1] != 'x') && gjson.ValidBytes(text)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func appendTextJSON(dst, text []byte) []byte {
	if IsJSONScalar(text) {
		return append(dst, text...)
	}
	var inner string
	if len(text) > 0 && text[0] == '"' && json.Unmarshal(text, &inner) == nil {
		return appendTextString(dst, []byte(inner))
	}
	return appendTextString(dst, text)
}

// NoPlace stands in a line of text for a file and line that the program did not give.
const NoPlace = "-"

func renderText(site *record.Site, r *record.Rendered) {
	r.TextChannel = printf.NewConstant("[" + site.Channel + "][")
	// Readers take " ] " as the end of the place, so the file's name must not contain it.
	place := appendName([]byte("] [ "), strings.ReplaceAll(site.File, " ] ", "_]_"))
	r.TextPlace = string(printf.AppendInt(append(place, ':'), int64(site.Line))) + " ] "
	if site.File == "" && site.Line == 0 {
		r.TextPlace = "] [ " + NoPlace + " ] "
	}
	separator := ""
	for _, key := range site.Keys {
		r.TextKeys = append(r.TextKeys, printf.NewConstant(separator+textKey(key.Name)+"="))
		separator = " "
	}
	if r.TextEnd = "\n"; site.Kind.Name() != "" {
		r.TextEnd = cmp.Or(separator, "\t") + record.KindKey + "=" + site.Kind.Name() + "\n"
	}
}

// textKey quotes a key that has special characters, or that would be read back as the record's kind.
func textKey(name string) string {
	if name == "" || name == record.KindKey || strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsPrint(r) || strings.ContainsRune(" =\"\\\ufffd", r)
	}) {
		return string(appendQuoted(nil, name))
	}
	return name
}
