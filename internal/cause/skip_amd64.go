package cause

// skipPlain returns a number of bytes at none of which "nan" or "inf" begins, in any case. It sees all output, and in Go would take five times as long.
//
//go:noescape
func skipPlain(text []byte) int
