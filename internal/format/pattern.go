package format

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/printf"
)

// ArrayFirePattern is the layout of ArrayFire's AF_TRACE lines.
const ArrayFirePattern = "[{channel}][{epoch}][{tid}] [ {file}:{line} ] {msg}"

// Pattern returns a text format laid out as pattern says. {name} stands for a
// part of the record, and {{ for a brace.
func Pattern(pattern string, colour bool) (Line, error) {
	known := patternParts(colour)
	var parts []Line
	for rest := pattern; rest != ""; {
		literal, after, found := strings.Cut(rest, "{")
		if rest = after; strings.HasPrefix(after, "{") {
			literal, rest, found = literal+"{", after[1:], false
		}
		parts = append(parts, func(dst []byte, _ *event.Event) []byte { return append(dst, literal...) })
		if !found {
			continue
		}
		name, after, closed := strings.Cut(rest, "}")
		part := known[strings.ToLower(strings.TrimSpace(name))]
		if part == nil || !closed {
			return nil, fmt.Errorf("unknown part %q (choose {%s})", "{"+rest[:len(rest)-len(after)], strings.Join(slices.Sorted(maps.Keys(known)), "}, {"))
		}
		parts, rest = append(parts, part), after
	}
	if len(parts) < 2 {
		return nil, fmt.Errorf("%q shows no part of a record (write, for example, {level}: {msg})", pattern)
	}
	return func(dst []byte, e *event.Event) []byte {
		for _, part := range parts {
			dst = part(dst, e)
		}
		return append(dst, '\n')
	}, nil
}

func patternParts(colour bool) map[string]Line {
	var clock clockText
	return map[string]Line{
		"time":     func(dst []byte, e *event.Event) []byte { return clock.appendMicros(dst, e.Time) },
		"epoch":    func(dst []byte, e *event.Event) []byte { return printf.AppendInt(dst, e.Time/1e9) },
		"level":    func(dst []byte, e *event.Event) []byte { return appendLevel(dst, e.Level, colour) },
		"channel":  func(dst []byte, e *event.Event) []byte { return append(dst, e.Site.Channel...) },
		"rank":     func(dst []byte, e *event.Event) []byte { return printf.AppendInt(dst, int64(e.Process.Rank)) },
		"host":     func(dst []byte, e *event.Event) []byte { return appendName(dst, e.Process.Host) },
		"pid":      func(dst []byte, e *event.Event) []byte { return printf.AppendInt(dst, int64(e.Process.PID)) },
		"tid":      func(dst []byte, e *event.Event) []byte { return printf.AppendInt(dst, int64(e.Thread)) },
		"file":     func(dst []byte, e *event.Event) []byte { return appendName(dst, e.Site.File) },
		"line":     func(dst []byte, e *event.Event) []byte { return printf.AppendInt(dst, int64(e.Site.Line)) },
		"function": func(dst []byte, e *event.Event) []byte { return appendName(dst, e.Site.Function) },
		"msg":      AppendBody,
	}
}
