package printf

import (
	"strings"

	"github.com/hpclog/hpclog/internal/record/value"
)

// Shape classifies a conversion, for encoders that format the common ones themselves.
type Shape uint8

// The shapes. The first four have no flag, width or precision.
const (
	Int32   Shape = iota // %d
	Int64                // %ld
	Fixed                // %f
	Text                 // %s
	Bounded              // any other that writes less than 512 bytes, not counting a string argument
	Unbounded
)

// Piece is a conversion and the text before it.
type Piece struct {
	Before string
	Shape  Shape
	// IsString is set if it shows its string, or the start of that, and else only spaces.
	IsString bool
	// Letters has all bytes but the space that a number can be shown with. It is empty for other values, and if nothing may be shown.
	Letters string
}

// Pieces returns the conversions, and the text after the last.
func (p *Plan) Pieces() (pieces []Piece, tail string) {
	if p.scattered {
		return []Piece{{Shape: Unbounded}}, ""
	}
	for i := range p.conversions {
		c := &p.conversions[i]
		pieces = append(pieces, Piece{Before: c.before.text, Shape: c.shape()})
		mayVanish := c.precision == 0 && strings.IndexByte("diuoxX", c.verb) >= 0
		if !mayVanish && (c.braces == nil || c.braces.fill == " " && strings.IndexByte("iudfs", c.braces.argumentType) >= 0) {
			pieces[i].IsString, pieces[i].Letters = c.verb == 's', lettersOf(c.verb)
		}
	}
	return pieces, p.tail.text
}

func lettersOf(verb byte) string {
	const whole = "+-0123456789"
	switch verb {
	case 'd', 'i', 'u':
		return whole
	case 'o', 'x', 'X', 'p':
		return whole + "abcdefxABCDEFX(nil)"
	case 'f', 'F', 'e', 'E', 'g', 'G':
		return whole + ".enaifENAIF"
	}
	return ""
}

func (c *conversion) shape() Shape {
	const widest = 100
	switch bare := c.plain && c.precision == absent; {
	case bare && c.verb == 'd' && c.bits == 32:
		return Int32
	case bare && c.verb == 'd' && c.bits == 64:
		return Int64
	case bare && c.verb == 'f':
		return Fixed
	case bare && c.verb == 's':
		return Text
	case c.width == fromArgument || c.precision == fromArgument || max(c.width, c.precision) > widest:
		return Unbounded
	case c.braces != nil && (c.verb == '?' || len(c.braces.fill) > 1 || kindOfType[c.braces.argumentType].IsText() && !c.takesString()):
		return Unbounded
	}
	return Bounded
}

// AppendPiece adds one conversion, without the text before it.
func (p *Plan) AppendPiece(dst []byte, index int, args *value.List) []byte {
	return p.conversions[index].appendPadded(dst, args)
}
