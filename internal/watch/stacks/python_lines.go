package stacks

// CPython has had three formats for the lines of a code object.

// lineByStarts reads pairs of bytes: how much later a line starts, and how much higher its number is.
func lineByStarts(table []byte, line, offset int) int {
	for start := 0; len(table) >= 2; table = table[2:] {
		if start += int(table[0]); start > offset {
			break
		}
		line += int(int8(table[1]))
	}
	return line
}

// lineByRanges reads pairs of bytes: the length of a range, and how much higher its line is.
func lineByRanges(table []byte, line, offset int) int {
	const noLine = -128
	for end := 0; len(table) >= 2 && end <= offset; table = table[2:] {
		if end += int(table[0]); int8(table[1]) != noLine {
			line += int(int8(table[1]))
		}
	}
	return line
}

// lineByLocations reads entries that each start with a byte whose top bit is set.
// That byte has the entry's form, and how many instructions it covers.
func lineByLocations(table []byte, line, instruction int) int {
	const firstOneLine, noColumns, long = 10, 13, 14
	for at, end := 0, 0; at < len(table) && end <= instruction; at++ {
		if table[at]&0x80 == 0 {
			continue
		}
		end += int(table[at]&7) + 1
		switch form := int(table[at] >> 3 & 15); {
		case form == noColumns || form == long:
			line += signedVarint(table[at+1:])
		case form >= firstOneLine && form < noColumns:
			line += form - firstOneLine
		}
	}
	return line
}

// signedVarint reads six bits a byte, with the sign in the lowest bit.
func signedVarint(data []byte) (n int) {
	for i, b := range data {
		if n |= int(b&63) << (6 * i); b&64 == 0 {
			break
		}
	}
	if n&1 != 0 {
		return -(n >> 1)
	}
	return n >> 1
}
