package printf

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/hpclog/hpclog/internal/record/value"
)

// maxMessage leaves room for a full record's strings and a long format.
const maxMessage = maxWidth + maxWidth/4

// Append formats the values that it takes from args onto dst.
func (p *Plan) Append(dst []byte, args *value.List) []byte {
	limit := len(dst) + maxMessage
	if p.scattered {
		dst = p.appendScattered(dst, args, limit)
	} else {
		dst = p.appendInOrder(dst, args, limit)
	}
	if len(dst) > limit {
		return append(dst[:limit], value.CutMark...)
	}
	return p.tail.Append(dst)
}

func (p *Plan) appendInOrder(dst []byte, args *value.List, limit int) []byte {
	for i := range p.conversions {
		c := &p.conversions[i]
		dst = c.before.Append(dst)
		switch {
		case c.plain && c.verb == 'd' && c.precision == absent:
			dst = AppendInt(dst, c.signed(args.Number()))
		case c.plain && c.verb == 's' && c.precision == absent:
			dst = append(dst, args.Text()...)
		case c.plain && c.verb == 'f' && c.precision == absent:
			dst = AppendFixed(dst, args.Number())
		default:
			dst = c.appendPadded(dst, args)
			dst = dst[:min(len(dst), limit+1)]
		}
	}
	return dst
}

func (c *conversion) signed(n uint64) int64 {
	unused := (64 - c.bits) & 63
	return int64(n<<unused) >> unused
}

// appendPadded takes c by value, to fill in a width and precision given by "*".
func (c conversion) appendPadded(dst []byte, args *value.List) []byte {
	if c.width == fromArgument {
		c.width = int(int32(args.Number()))
		if c.width < 0 {
			c.left, c.width = true, -c.width
		}
	}
	if c.precision == fromArgument {
		c.precision = max(int(int32(args.Number())), absent)
	}
	if c.width > maxWidth || c.precision > maxWidth && !c.takesString() {
		c.width, c.precision = min(c.width, maxWidth), min(c.precision, maxWidth)
		return append(c.appendPadded(dst, args), value.CutMark...)
	}
	if c.braces != nil {
		return c.appendReplacement(dst, args)
	}

	start := len(dst)
	digitsAt := absent // where the flag 0 inserts zeros, or absent if it does not apply
	switch c.verb {
	case 's', 'm':
		// The C library has already cut the string to the precision, since it may not read beyond that.
		dst = append(dst, args.Text()...)
	case SizeVerb:
		dst = appendSize(dst, args.Number())
	case 'c':
		dst = append(dst, byte(args.Number()))
	case 'd', 'i', 'u', 'o', 'x', 'X', 'p':
		dst, digitsAt = c.appendInteger(dst, args.Number())
	default:
		dst, digitsAt = c.appendReal(dst, floating{x: math.Float64frombits(args.Number()), bits: 64})
	}
	if c.verb < 'a' {
		copy(dst[start:], bytes.ToUpper(dst[start:]))
	}

	missing := c.width - (len(dst) - start)
	switch {
	case c.left:
		return insertRun(dst, len(dst), ' ', missing)
	case c.zero && digitsAt != absent:
		return insertRun(dst, digitsAt, '0', missing)
	default:
		return insertRun(dst, start, ' ', missing)
	}
}

func (c *conversion) takesString() bool {
	return c.braces == nil && c.verb == 's' || c.braces != nil && c.braces.argumentType == typeString
}

func (c *conversion) appendSign(dst []byte, negative bool) []byte {
	switch {
	case negative:
		return append(dst, '-')
	case c.plus:
		return append(dst, '+')
	case c.space:
		return append(dst, ' ')
	}
	return dst
}

func (c *conversion) appendInteger(dst []byte, n uint64) (_ []byte, digitsAt int) {
	base := 10
	switch c.verb {
	case 'd', 'i':
		signed := c.signed(n)
		dst = c.appendSign(dst, signed < 0)
		if n = uint64(signed); signed < 0 {
			n = -n
		}
	case 'p':
		if n == 0 {
			return append(dst, "(nil)"...), absent
		}
		dst, base = append(c.appendSign(dst, false), "0x"...), 16
	default:
		n &= math.MaxUint64 >> (64 - c.bits)
		if c.verb == 'o' {
			base = 8
		} else if c.verb != 'u' {
			if base = 16; c.alt && n != 0 {
				dst = append(dst, "0x"...)
			}
		}
	}

	digitsAt = len(dst)
	if n != 0 || c.precision != 0 {
		dst = strconv.AppendUint(dst, n, base)
	}
	dst = insertRun(dst, digitsAt, '0', c.precision-(len(dst)-digitsAt))
	if base == 8 && c.alt && (len(dst) == digitsAt || dst[digitsAt] != '0') {
		dst = insertRun(dst, digitsAt, '0', 1)
	}
	if c.precision != absent {
		return dst, absent
	}
	return dst, digitsAt
}

// insertRun puts count copies of b at dst[at], if count is positive.
func insertRun(dst []byte, at int, b byte, count int) []byte {
	if count <= 0 {
		return dst
	}
	dst = slices.Grow(dst, count)[:len(dst)+count]
	copy(dst[at+count:], dst[at:])
	for i := range count {
		dst[at+i] = b
	}
	return dst
}
