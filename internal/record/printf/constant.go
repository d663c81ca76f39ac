package printf

// Constant is text that is appended again and again. Short text is copied as
// a block of fixed size, which avoids a call to memmove.
type Constant struct {
	block [32]byte
	text  string
}

// NewConstant prepares text.
func NewConstant(text string) Constant {
	c := Constant{text: text}
	copy(c.block[:], text)
	return c
}

// Append adds the text to dst, and may write beyond the new length.
func (c *Constant) Append(dst []byte) []byte {
	at := len(dst)
	if len(c.text) > len(c.block) || cap(dst)-at < len(c.block) {
		return append(dst, c.text...)
	}
	to := (*[32]byte)(dst[at : at+32]) // copy in two halves, or the compiler would call memmove
	*(*[16]byte)(to[:]) = [16]byte(c.block[:])
	*(*[16]byte)(to[16:]) = [16]byte(c.block[16:])
	return dst[:at+len(c.text)]
}
