package record

// The C library gets this file's constants and structs through cgoexport/journal_layout.h.

// Level is how much a record matters.
type Level uint8

// The levels, from least to most severe.
const (
	Trace Level = iota
	Debug
	Info
	Warn
	Error
	Fatal
)

// Syntax says how the text of a statement becomes its message.
type Syntax uint8

// The numbers are part of the binary format.
const (
	SyntaxPrintf Syntax = iota
	SyntaxLiteral
	SyntaxBraces // of C++'s std::format
)

// Definition heads the description of a call site. Four strings follow
// (channel, file, function, text), with SyntaxBraces a fifth (types), then a kind byte and a key per field.
type Definition struct {
	Bytes  uint32 // a writer claims the place by changing this from 0
	Line   uint32
	Held   uint64 // how many records a limited statement is holding back
	Fields uint16
	Kind   uint8 // of the site's records
	Syntax uint8
	Level  uint8 // of the statement, for the record that reports Held
	Caller uint8 // two more lines of the text give addresses and their module, in place of file and line
	_      [2]uint8
}

const (
	// DefinitionAlign is what the size of every definition is a multiple of.
	DefinitionAlign = 32
	// SiteInline is the site id of a record that carries its own definition, before its values.
	SiteInline = 0
)

// In a ring, a record is a header word, a tick and its values, padded to 8 bytes.
// The header word holds, from bit 0: size in words, level, site, thread id.
const (
	HeaderBytes = 16
	LevelShift  = 17
	SiteShift   = 20
	ThreadShift = 42

	// SitePadding fills the end of a ring that the next record does not fit.
	SitePadding = 1<<(ThreadShift-SiteShift) - 1
)
