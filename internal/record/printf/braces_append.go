package printf

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/hpclog/hpclog/internal/record/value"
)

// appendScattered is Append for a format whose fields do not take the arguments one by one, in order.
func (p *Plan) appendScattered(dst []byte, args *value.List, limit int) []byte {
	var starts [maxArguments]value.List
	for i, kind := range p.Kinds {
		starts[i] = *args
		args.Skip(kind)
	}
	// std::format would throw at a negative number. Here it counts as none.
	count := func(index, none int) int {
		start := starts[index]
		n := start.Number()
		if p.Kinds[index] == value.Int && int64(n) < 0 {
			return none
		}
		return int(min(n, maxWidth+1))
	}
	for _, c := range p.conversions {
		if c.width == fromArgument {
			c.width = count(c.braces.widthIndex, 0)
		}
		if c.precision == fromArgument {
			c.precision = count(c.braces.precisionIndex, absent)
		}
		argument := starts[c.braces.index]
		if dst = c.appendPadded(c.before.Append(dst), &argument); len(dst) > limit {
			break
		}
	}
	return dst
}

// appendReplacement writes one argument as std::format does.
func (c *conversion) appendReplacement(dst []byte, args *value.List) []byte {
	var digitsAt int
	start := len(dst)
	switch t := c.braces.argumentType; t {
	case typeString:
		return c.appendAlignedText(dst, args.Text(), '"')
	case typeComposite:
		return appendComposite(dst, args.Text(), c.braces.composite)
	case typeNumbers:
		text, _ := Numbers(args.Text())
		return c.appendAlignedText(dst, []byte(text), '"')
	case typeFloat:
		dst, digitsAt = c.appendReal(dst, floating{x: float64(math.Float32frombits(uint32(args.Number()))), bits: 32})
	case typeDouble:
		dst, digitsAt = c.appendReal(dst, floating{x: math.Float64frombits(args.Number()), bits: 64})
	case typeExtended, typeQuad:
		dst, digitsAt = c.appendReal(dst, longDouble(args.Text(), t))
	default:
		switch n := args.Number(); {
		case t == typeBool && (c.verb == 0 || c.verb == 's'):
			return c.appendAlignedText(dst, strconv.AppendBool(nil, n != 0), 0)
		case c.verb == 'c' || t == typeChar && (c.verb == 0 || c.verb == '?'):
			return c.appendAlignedText(dst, []byte{byte(n)}, '\'')
		default:
			dst, digitsAt = c.appendWhole(dst, n)
		}
	}
	if c.verb >= 'A' && c.verb <= 'Z' {
		copy(dst[start:], bytes.ToUpper(dst[start:]))
	}
	if c.zero && c.braces.align == 0 && digitsAt != absent {
		return insertRun(dst, digitsAt, '0', c.width-(len(dst)-start))
	}
	return c.pad(dst, start, len(dst)-start, '>')
}

func (c *conversion) appendWhole(dst []byte, n uint64) (_ []byte, digitsAt int) {
	negative := c.braces.argumentType == typeSigned && int64(n) < 0
	if dst = c.appendSign(dst, negative); negative {
		n = -n
	}
	base, prefix, isPointer := 10, "", c.braces.argumentType == typePointer
	switch verb := c.verb | 0x20; {
	case verb == 'x' || isPointer:
		base, prefix = 16, "0x"
	case verb == 'b':
		base, prefix = 2, "0b"
	case verb == 'o' && n != 0:
		base, prefix = 8, "0"
	}
	if c.alt || isPointer {
		dst = append(dst, prefix...)
	}
	return strconv.AppendUint(dst, n, base), len(dst)
}

// pad fills what begins at dst[start], and takes so many columns, up to the width.
func (c *conversion) pad(dst []byte, start, columns int, usual byte) []byte {
	missing, align := c.width-columns, c.braces.align
	if missing <= 0 {
		return dst
	}
	if align == 0 {
		align = usual
	}
	before := missing
	switch align {
	case '<':
		before = 0
	case '^':
		before = missing / 2
	}
	fill := bytes.Repeat([]byte(c.braces.fill), missing)
	split := before * len(c.braces.fill)
	return append(slices.Insert(dst, start, fill[:split]...), fill[split:]...)
}
