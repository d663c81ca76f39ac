package value

// The C library gets this file's constants through cgoexport/journal_layout.h.

// Kind says how a value is stored and shown. A text kind is a 32-bit length and
// its bytes; any other is 8 bytes. Values are not aligned.
type Kind uint8

// The kinds. The numbers are part of the C ABI and of the binary format, so only append.
const (
	Int Kind = iota + 1
	Uint
	Float
	Bool
	Pointer
	String
	Duration
	Float32
	JSON
	// Numbers is a complex number or an array: a NumbersHeader, and 8 bytes for each number or part.
	Numbers
)

// The limits of one record. With all of them reached, it fits half a common ring.
const (
	MaxStringBytes = 256 << 10 // all its string values together
	MaxTextBytes   = 32 << 10  // a format or constant message
	MaxNameBytes   = 128       // a channel, file, function or key
	MaxFields      = 1024
	// ShortStringBytes is the length up to which a string is never cut, whatever came before it.
	ShortStringBytes = 48
)

// CutMark ends a string that was too long.
const CutMark = " [cut]"
