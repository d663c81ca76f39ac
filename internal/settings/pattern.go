package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// PatternParts lists what {name} can stand for in a pattern.
var PatternParts = []string{"channel", "epoch", "fields", "file", "function", "host", "level", "line", "message", "msg", "pid", "rank", "tid", "time"}

// FieldPart is the part {field:KEY}.
const FieldPart = "field"

// PatternPiece is some text of a pattern, and the part of a record that follows it, if any.
type PatternPiece struct {
	Text, Part string
	// Key is that of {field:KEY}, and Time the format of {time:FORMAT}.
	Key  string
	Time []TimePiece
}

var partWithArgument = lazily(`^\{\s*(time|field)\s*:[^{}\n]*\}`)

// ParsePattern reads the layout of a line. {name} stands for a part of the record, and {{ for a brace.
func ParsePattern(pattern string) (pieces []PatternPiece, err error) {
	for rest := pattern; rest != ""; {
		text, after, found := strings.Cut(rest, "{")
		if rest = after; strings.HasPrefix(after, "{") {
			text, rest, found = text+"{", after[1:], false
		}
		piece := PatternPiece{Text: text}
		if found {
			inside, after, closed := strings.Cut(rest, "}")
			if !closed {
				return nil, fmt.Errorf("%q lacks its }", "{"+rest)
			}
			if err := piece.setPart(inside); err != nil {
				return nil, err
			}
			rest = after
		}
		pieces = append(pieces, piece)
	}
	if !slices.ContainsFunc(pieces, func(piece PatternPiece) bool { return piece.Part != "" }) {
		return nil, fmt.Errorf("%q shows no part of a record (write, for example, {level}: {msg})", pattern)
	}
	return pieces, nil
}

// setPart takes what stands between the braces.
func (p *PatternPiece) setPart(inside string) (err error) {
	name, argument, hasArgument := strings.Cut(inside, ":")
	switch p.Part = strings.ToLower(strings.TrimSpace(name)); {
	case p.Part == FieldPart:
		if p.Key = strings.TrimSpace(argument); p.Key == "" {
			return errors.New("{field} needs a key, as in {field:step}")
		}
	case p.Part == "time" && hasArgument:
		p.Time, err = parseTimeFormat(argument)
	case hasArgument || !slices.Contains(PatternParts, p.Part):
		return fmt.Errorf("unknown part %q (choose {%s}, {time:FORMAT} or {field:KEY})", "{"+inside+"}", strings.Join(PatternParts, "}, {"))
	}
	return err
}
