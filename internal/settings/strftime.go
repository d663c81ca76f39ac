package settings

import (
	"fmt"
	"slices"
	"strings"
)

// TimePiece is some text of a time's format, and what follows it: a layout of package time, or so many
// digits of the second's fraction, or the seconds since 1970.
type TimePiece struct {
	Text, Layout string
	Digits       int
	Epoch        bool
}

// timeLetters are strftime's, as the C locale has them.
var timeLetters = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'b': "Jan", 'h': "Jan", 'B': "January", 'd': "02", 'e': "_2", 'j': "002", 'a': "Mon", 'A': "Monday",
	'H': "15", 'I': "03", 'p': "PM", 'M': "04", 'S': "05", 'z': "-0700", 'Z': "MST",
	'F': "2006-01-02", 'D': "01/02/06", 'x': "01/02/06", 'T': "15:04:05", 'X': "15:04:05", 'R': "15:04", 'r': "03:04:05 PM", 'c': "Mon Jan _2 15:04:05 2006",
}

// fractions has the digits for each way to ask for them: Python's and spdlog's, date's, and Quill's.
var fractions = map[string]int{"f": 6, "N": 9, "3N": 3, "6N": 6, "9N": 9, "Qms": 3, "Qus": 6, "Qns": 9}

// spdlogFractions count only right after the seconds and a point or comma. Elsewhere they are strftime's day and date.
var spdlogFractions = map[byte]int{'e': 3, 'F': 9}

// parseTimeFormat reads a format of strftime.
func parseTimeFormat(format string) (pieces []TimePiece, _ error) {
	followsSeconds := false
	for rest := format; rest != ""; {
		text, after, found := strings.Cut(rest, "%")
		piece := TimePiece{Text: text}
		if found {
			length := piece.setConversion(after, followsSeconds && (text == "." || text == ","))
			if length == 0 {
				return nil, fmt.Errorf("{time:%s}: unknown conversion at %q (write, for example, %%Y-%%m-%%d %%H:%%M:%%S.%%f)", format, "%"+after)
			}
			after = after[length:]
		}
		pieces, rest, followsSeconds = append(pieces, piece), after, strings.HasSuffix(piece.Layout, "05")
	}
	if !slices.ContainsFunc(pieces, func(p TimePiece) bool { return p != TimePiece{Text: p.Text} }) {
		return nil, fmt.Errorf("{time:%s} shows nothing of the time (write, for example, {time:%%H:%%M:%%S})", format)
	}
	return pieces, nil
}

// setConversion takes all that follows a percent sign. It returns how much of that it has used, or 0 if it knows none.
func (p *TimePiece) setConversion(text string, mayBeFraction bool) (length int) {
	for name, digits := range fractions {
		if strings.HasPrefix(text, name) {
			p.Digits = digits
			return len(name)
		}
	}
	switch {
	case text == "":
		return 0
	case mayBeFraction && spdlogFractions[text[0]] > 0:
		p.Digits = spdlogFractions[text[0]]
	case timeLetters[text[0]] != "":
		p.Layout = timeLetters[text[0]]
	case text[0] == 's':
		p.Epoch = true
	case text[0] == '%':
		p.Text += "%"
	default:
		return 0
	}
	return 1
}
