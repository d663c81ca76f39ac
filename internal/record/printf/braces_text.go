package printf

import (
	"fmt"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"golang.org/x/text/width"
)

// appendAlignedText counts the width and precision in the columns of a terminal, as std::format does.
func (c *conversion) appendAlignedText(dst, text []byte, quote rune) []byte {
	if c.verb == '?' {
		text = escaped(text, quote)
	}
	if c.width == 0 && c.precision == absent {
		return append(dst, text...)
	}
	most, columns, end := c.precision, 0, 0
	if most == absent {
		most = math.MaxInt
	}
	for characters := graphemes.FromBytes(text); characters.Next(); end = characters.End() {
		next := columns + columnsOf(characters.Value())
		if next > most {
			break
		}
		columns = next
	}
	return c.pad(append(dst, text[:end]...), len(dst), columns, '<')
}

// columnsOf follows the estimate in the C++ standard, which looks at a character's first code point.
func columnsOf(character []byte) int {
	r, _ := utf8.DecodeRune(character)
	kind := width.LookupRune(r).Kind()
	if kind == width.EastAsianWide || kind == width.EastAsianFullwidth || r >= 0x4dc0 && r <= 0x4dff || r >= 0x1f300 && r <= 0x1f5ff || r >= 0x1f900 && r <= 0x1f9ff {
		return 2
	}
	return 1
}

var shortEscapes = map[rune]rune{'\t': 't', '\n': 'n', '\r': 'r', '\\': '\\'}

// escaped is the type ? of C++23.
func escaped(text []byte, quote rune) []byte {
	out := []byte{byte(quote)}
	// A combining mark is escaped unless it has a character to sit on.
	for afterPlain := false; len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		plain := false
		switch {
		case r == quote:
			out = append(out, '\\', byte(r))
		case shortEscapes[r] != 0:
			out = append(out, '\\', byte(shortEscapes[r]))
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\x{%x}`, text[0])
		case !unicode.IsPrint(r) || !afterPlain && unicode.In(r, unicode.Mn, unicode.Me, unicode.Other_Grapheme_Extend):
			out = fmt.Appendf(out, `\u{%x}`, r)
		default:
			out, plain = append(out, text[:size]...), true
		}
		text, afterPlain = text[size:], plain
	}
	return append(out, byte(quote))
}
