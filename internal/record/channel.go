package record

import "strings"

// ReplacedInChannels has, in order, the ranges of characters that would make a
// channel's name ambiguous in a line of text, or impossible to type in a
// setting. The C library gets the same table.
var ReplacedInChannels = [][2]rune{
	{0, ' '}, {',', ','}, {';', ';'}, {'=', '='}, {'[', '['}, {']', ']'}, {0x7f, 0xa0},
	// Spaces, and marks that are invisible or change the direction of text.
	{0xad, 0xad}, {0x600, 0x605}, {0x61c, 0x61c}, {0x6dd, 0x6dd}, {0x70f, 0x70f}, {0x1680, 0x1680}, {0x180e, 0x180e},
	{0x2000, 0x200f}, {0x2028, 0x202f}, {0x205f, 0x206f}, {0x3000, 0x3000},
	// Private use, the byte order mark, the replacement character for invalid UTF-8, and tags.
	{0xe000, 0xf8ff}, {0xfeff, 0xfeff}, {0xfff0, 0xfffb}, {0xfffd, 0xffff}, {0xe0000, 0xe00ff}, {0xf0000, 0x10ffff},
}

// CleanChannel returns a channel's name as records show it, and as settings name it.
func CleanChannel(name string) string {
	if name == "" {
		return "_"
	}
	return strings.Map(func(r rune) rune {
		for _, replaced := range ReplacedInChannels {
			if r <= replaced[1] {
				if r >= replaced[0] {
					return '_'
				}
				break
			}
		}
		return r
	}, cutName(name))
}
