package format

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"
)

// style says where escaped text will stand.
type style uint8

const (
	inMessage style = iota // a text line's message: a newline continues the record
	inName                 // any other part of a text line
	inQuotes               // a JSON string, or a quoted value in a text line
	inCell                 // a cell of CSV, which may have newlines
)

// escapeFrom escapes dst[start:] in place. Text is appended first and checked
// afterwards because it nearly never needs a change.
//
// Every style writes a byte that is not UTF-8 as the four characters \xff, so
// that JSON stays valid, the byte stays known, and all formats agree.
func escapeFrom(dst []byte, start int, s style) []byte {
	clean := start + cleanPrefix(dst[start:], s)
	if clean == len(dst) {
		return dst
	}
	end := len(dst)
	for rest := dst[clean:end]; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		dst = appendEscaped(dst, r, rest[:size], s)
		rest = rest[size:]
		size = cleanPrefix(rest, s)
		dst = append(dst, rest[:size]...)
		rest = rest[size:]
	}
	return append(dst[:clean], dst[end:]...)
}

func appendEscaped(dst []byte, r rune, raw []byte, s style) []byte {
	switch {
	case r == utf8.RuneError && len(raw) == 1:
		if s == inQuotes {
			dst = append(dst, '\\')
		}
		return fmt.Appendf(dst, `\x%02x`, raw[0])
	case r == '\n' && s == inMessage:
		return append(dst, "\n\t"...)
	case r == '\n' && s == inCell:
		return append(dst, '\n')
	case r == '\n':
		return append(dst, `\n`...)
	case r == '\t':
		return append(dst, `\t`...)
	case r == '\r':
		return append(dst, `\r`...)
	case r == '"' || r == '\\':
		return append(dst, '\\', byte(r))
	case r < ' ' || r >= 0x7f && r < 0xa0 || r == '\u2028' || r == '\u2029':
		return fmt.Appendf(dst, `\u%04x`, r)
	}
	return append(dst, raw...)
}

// cleanPrefix returns the length of the ASCII at the start of text that needs
// no escape, looking at eight bytes at a time.
func cleanPrefix(text []byte, s style) int {
	i, le := 0, binary.LittleEndian
	for ; i+32 <= len(text); i += 32 {
		four := (*[32]byte)(text[i:])
		a, b, c, d := le.Uint64(four[:]), le.Uint64(four[8:]), le.Uint64(four[16:]), le.Uint64(four[24:])
		dirty := unprintable(a) | unprintable(b) | unprintable(c) | unprintable(d)
		if s == inQuotes {
			dirty |= quotes(a) | quotes(b) | quotes(c) | quotes(d)
		}
		if dirty&topBits != 0 {
			break
		}
	}
	for ; i+8 <= len(text); i += 8 {
		if !cleanWord(le.Uint64(text[i:]), s) {
			break
		}
	}
	if i > 0 && i+8 > len(text) && cleanWord(le.Uint64(text[len(text)-8:]), s) {
		return len(text)
	}
	for ; i < len(text); i++ {
		if c := text[i]; c < ' ' || c >= 0x7f || s == inQuotes && (c == '"' || c == '\\') {
			break
		}
	}
	return i
}

const ones, topBits = 0x01010101_01010101, 0x80808080_80808080

// unprintable sets the top bit of each byte that is no printable ASCII: subtraction does it for the
// bytes below the space and for 0xff, and addition for the others from 0x7f up.
func unprintable(word uint64) uint64 { return (word - ' '*ones) | (word + ones) }

// quotes does the same for quotes and backslashes, if all bytes are ASCII.
func quotes(word uint64) uint64 { return ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) }

func cleanWord(word uint64, s style) bool {
	dirty := unprintable(word)
	if s == inQuotes {
		dirty |= quotes(word)
	}
	return dirty&topBits == 0
}

func appendQuoted[T string | []byte](dst []byte, text T) []byte {
	return append(escapeFrom(append(append(dst, '"'), text...), len(dst)+1, inQuotes), '"')
}

func appendName(dst []byte, name string) []byte {
	return escapeFrom(append(dst, name...), len(dst), inName)
}

// OneLine returns text with its control characters escaped, for commands that
// print what users logged.
func OneLine(text string) string { return string(appendName(nil, text)) }

// PlainPrefix returns the length of the printable ASCII at the start of text.
func PlainPrefix(text []byte) int { return cleanPrefix(text, inName) }

// AppendJSONString adds text as the JSON format writes a string.
func AppendJSONString(dst []byte, text string) []byte { return appendQuoted(dst, text) }
