package format

import (
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/settings"
)

// ArrayFirePattern is the layout of ArrayFire's AF_TRACE lines.
const ArrayFirePattern = "[{channel}][{epoch}][{tid}] [ {file}:{line} ] {msg}"

// Pattern returns a text format laid out as pattern says.
func Pattern(pattern string, colour bool) (Line, error) {
	pieces, err := settings.ParsePattern(pattern)
	if err != nil {
		return nil, err
	}
	known := patternParts(colour)
	var parts []Line
	for _, piece := range pieces {
		parts = append(parts, func(dst []byte, _ *record.Event) []byte { return append(dst, piece.Text...) })
		if piece.Part != "" {
			parts = append(parts, known[piece.Part])
		}
	}
	return func(dst []byte, e *record.Event) []byte {
		for _, part := range parts {
			dst = part(dst, e)
		}
		return append(dst, '\n')
	}, nil
}

func patternParts(colour bool) map[string]Line {
	var clock clockText
	return map[string]Line{
		"time":     func(dst []byte, e *record.Event) []byte { return clock.appendMicros(dst, e.Time) },
		"epoch":    func(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, e.Time/1e9) },
		"level":    func(dst []byte, e *record.Event) []byte { return appendLevel(dst, e.Level, colour) },
		"channel":  func(dst []byte, e *record.Event) []byte { return append(dst, e.Site.Channel...) },
		"rank":     func(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, int64(e.Process.Rank)) },
		"host":     func(dst []byte, e *record.Event) []byte { return appendName(dst, e.Process.Host) },
		"pid":      func(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, int64(e.Process.PID)) },
		"tid":      func(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, int64(e.Thread)) },
		"file":     func(dst []byte, e *record.Event) []byte { return appendName(dst, e.Site.File) },
		"line":     func(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, int64(e.Site.Line)) },
		"function": func(dst []byte, e *record.Event) []byte { return appendName(dst, e.Site.Function) },
		"msg":      AppendBody,
	}
}
