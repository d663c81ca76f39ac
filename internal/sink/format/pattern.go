package format

import (
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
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
	var named []string
	for _, piece := range pieces {
		if piece.Part == settings.FieldPart {
			named = append(named, piece.Key)
		}
	}
	known := patternParts(colour, named)
	var parts []Line
	for _, piece := range pieces {
		parts = append(parts, constantPart(piece.Text))
		switch {
		case piece.Time != nil:
			parts = append(parts, timeParts(piece.Time)...)
		case piece.Part == settings.FieldPart:
			parts = append(parts, func(dst []byte, e *record.Event) []byte { return appendTextValue(dst, FindField(e, piece.Key)) })
		case piece.Part != "":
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

func constantPart(text string) Line {
	return func(dst []byte, _ *record.Event) []byte { return append(dst, text...) }
}

func appendEpoch(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, e.Time/1e9) }

// patternParts takes the keys of the fields that the pattern has a place of their own for.
func patternParts(colour bool, named []string) map[string]Line {
	var clock clockText
	message := func(dst []byte, e *record.Event) []byte { dst, _ = appendTextMessage(dst, e); return dst }
	body := AppendBody
	if len(named) > 0 {
		body = func(dst []byte, e *record.Event) []byte { return appendOtherFields(message(dst, e), e, named, "\t") }
	}
	return map[string]Line{
		"time":     func(dst []byte, e *record.Event) []byte { return clock.appendMicros(dst, e.Time) },
		"epoch":    appendEpoch,
		"level":    func(dst []byte, e *record.Event) []byte { return appendLevel(dst, e.Level, colour) },
		"channel":  func(dst []byte, e *record.Event) []byte { return append(dst, e.Site.Channel...) },
		"rank":     func(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, int64(e.Process.Rank)) },
		"host":     func(dst []byte, e *record.Event) []byte { return appendName(dst, e.Process.Host) },
		"pid":      func(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, int64(e.Process.PID)) },
		"tid":      func(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, int64(e.Thread)) },
		"file":     func(dst []byte, e *record.Event) []byte { return appendName(dst, e.Site.File) },
		"line":     func(dst []byte, e *record.Event) []byte { return printf.AppendInt(dst, int64(e.Site.Line)) },
		"function": func(dst []byte, e *record.Event) []byte { return appendName(dst, e.Site.Function) },
		"message":  message,
		"fields":   func(dst []byte, e *record.Event) []byte { return appendOtherFields(dst, e, named, "") },
		"msg":      body,
	}
}

// appendOtherFields adds the fields that are not named, with separator before the first.
func appendOtherFields(dst []byte, e *record.Event, named []string, separator string) []byte {
	for field := range e.Fields {
		if !slices.Contains(named, field.Key) {
			dst = append(append(append(dst, separator...), textKey(field.Key)...), '=')
			dst, separator = appendTextValue(dst, field), " "
		}
	}
	return dst
}

// appendTextValue adds a value as the text format shows it, or a dash for the zero Field.
func appendTextValue(dst []byte, field record.Field) []byte {
	switch field.Kind { //nolint:exhaustive // the others are numbers
	case 0:
		return append(dst, '-')
	case value.String:
		return appendTextString(dst, []byte(field.Text))
	case value.JSON:
		return appendTextJSON(dst, []byte(field.Text))
	}
	return AppendValue(dst, field)
}

func timeParts(pieces []settings.TimePiece) (parts []Line) {
	for _, piece := range pieces {
		if piece.Text != "" {
			parts = append(parts, constantPart(piece.Text))
		}
		switch {
		case piece.Epoch:
			parts = append(parts, appendEpoch)
		case piece.Layout != "":
			parts = append(parts, layoutPart(piece.Layout))
		case piece.Digits > 0:
			parts = append(parts, func(dst []byte, e *record.Event) []byte {
				return printf.AppendDigits(dst, uint64(time.Unix(0, e.Time).Nanosecond()), 9)[:len(dst)+piece.Digits]
			})
		}
	}
	return parts
}

// layoutPart formats a time only once a second.
func layoutPart(layout string) Line {
	var text []byte
	var second int64
	return func(dst []byte, e *record.Event) []byte {
		if t := time.Unix(0, e.Time); text == nil || t.Unix() != second {
			text, second = t.UTC().AppendFormat(text[:0], layout), t.Unix()
		}
		return append(dst, text...)
	}
}
