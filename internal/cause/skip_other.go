//go:build !amd64

package cause

// skipPlain returns a number of bytes at none of which "nan" or "inf" begins, in any case.
func skipPlain(text []byte) (plain int) {
	for ; plain+2 < len(text); plain++ {
		if word := uint32(text[plain])<<16 | uint32(text[plain+1])<<8 | uint32(text[plain+2]) | 0x202020; word == 'n'<<16|'a'<<8|'n' || word == 'i'<<16|'n'<<8|'f' {
			break
		}
	}
	return plain
}
