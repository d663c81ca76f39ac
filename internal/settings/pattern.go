package settings

import (
	"fmt"
	"slices"
	"strings"
)

// PatternParts lists what {name} can stand for in a pattern.
var PatternParts = []string{"channel", "epoch", "file", "function", "host", "level", "line", "msg", "pid", "rank", "tid", "time"}

// PatternPiece is some text of a pattern, and the part of a record that follows it, if any.
type PatternPiece struct{ Text, Part string }

// ParsePattern reads the layout of a line. {name} stands for a part of the record, and {{ for a brace.
func ParsePattern(pattern string) (pieces []PatternPiece, err error) {
	for rest := pattern; rest != ""; {
		text, after, found := strings.Cut(rest, "{")
		if rest = after; strings.HasPrefix(after, "{") {
			text, rest, found = text+"{", after[1:], false
		}
		piece := PatternPiece{Text: text}
		if found {
			name, after, closed := strings.Cut(rest, "}")
			if piece.Part = strings.ToLower(strings.TrimSpace(name)); !closed || !slices.Contains(PatternParts, piece.Part) {
				return nil, fmt.Errorf("unknown part %q (choose {%s})", "{"+rest[:len(rest)-len(after)], strings.Join(PatternParts, "}, {"))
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
