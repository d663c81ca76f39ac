package diff

import (
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// This file works on fields as a text log has them.

// eachField yields each key=value.
func eachField(fields string, yield func(field string)) {
	for fields != "" {
		end := wordEnd(fields, 0, ' ')
		if end > 0 {
			yield(fields[:end])
		}
		fields = fields[min(end+1, len(fields)):]
	}
}

// wordEnd returns the place of the first stop from at on that is outside quotes.
func wordEnd(text string, at int, stop byte) int {
	for isQuoted := false; at < len(text) && (isQuoted || text[at] != stop); at++ {
		if text[at] == '"' {
			isQuoted = !isQuoted
		} else if text[at] == '\\' && isQuoted {
			at++
		}
	}
	return min(at, len(text))
}

// appendLastingFields leaves out those that change from run to run.
func appendLastingFields(dst []byte, fields string) []byte {
	eachField(fields, func(field string) {
		keyEnd := wordEnd(field, 0, '=')
		dst = appendLasting(dst, field[:keyEnd], field[min(keyEnd+1, len(field)):])
	})
	return dst
}

// appendLasting makes a field of each member of an object, under the name that cat --field takes.
func appendLasting(dst []byte, key, value string) []byte {
	const mostKeyBytes = 1 << 10 // which also bounds the depth
	if isFleeting(key, value) {
		return dst
	}
	hasMembers := false
	if (strings.HasPrefix(value, `"{`) || strings.HasPrefix(value, `"[{`)) && len(key) < mostKeyBytes {
		object, _ := strconv.Unquote(value)
		format.EachMember(record.Field{Text: object}, func(member record.Field) bool {
			dst, hasMembers = appendLasting(dst, key+"."+quoted(member.Key), quoted(member.Text)), true
			return true
		})
	}
	if hasMembers {
		return dst
	}
	return append(append(append(append(dst, key...), '='), value...), ' ')
}

func quoted(text string) string {
	if text == "" || strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c == '"' || c == '=' }) {
		return strconv.Quote(text)
	}
	return text
}

func isFleeting(key, value string) bool {
	switch key[strings.LastIndexByte(key, '.')+1:] {
	case record.HeldKey, record.PIDKey, "tid":
		return true
	}
	_, isDuration := format.AsDuration(value)
	return isDuration || strings.HasSuffix(key, "_ns")
}

// splitFields cuts a record's text at the tab before its fields. A tab after a newline continues the message.
func splitFields(text string) (message, fields string) {
	if tab := strings.LastIndexByte(text, '\t'); tab == 0 || tab > 0 && text[tab-1] != '\n' {
		return text[:tab], text[tab+1:]
	}
	return text, ""
}

func countFields(text string) (count int) {
	_, fields := splitFields(text)
	eachField(fields, func(string) { count++ })
	return count
}

// withFields returns a record's text with only so many of its first fields.
func withFields(text string, count int) string {
	kept, fields := splitFields(text)
	separator := "\t"
	eachField(fields, func(field string) {
		if count--; count >= 0 {
			kept, separator = kept+separator+field, " "
		}
	})
	return kept
}
