package printf

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
)

const (
	defaultPrecision = 6
	fractionBits     = 52
	exponentBias     = 1023
)

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// Millionths rounds a float64, given as its bits, as %f does. Below 999, x*1e6 has
// an error below 1e-6, so it rounds correctly unless it is near a tie. Otherwise it reports false.
func Millionths(floatBits uint64) (_ uint32, ok bool) {
	scaled := math.Float64frombits(floatBits)*1e6 + 0.5
	rounded := uint32(scaled)
	rest := scaled - float64(rounded)
	return rounded, floatBits < math.Float64bits(999) && rest > 0.0001 && rest < 0.9999
}

// FixedWord returns the eight bytes of %f for less than 1e7 millionths, the first in the lowest byte.
func FixedWord(millionths uint32) uint64 {
	whole := millionths / 1e6
	return uint64('0'+whole) | '.'<<8 | SixDigits(millionths-whole*1e6)<<16
}

// AppendFixed formats a float64, given as its bits, as %f does.
func AppendFixed(dst []byte, floatBits uint64) []byte {
	if rounded, ok := Millionths(floatBits); ok {
		return AppendSix(append(AppendUint(dst, uint64(rounded/1e6)), '.'), rounded%1e6)
	}
	x := math.Float64frombits(floatBits)
	if floatBits < math.Float64bits(math.Inf(1)) {
		return appendFixed(dst, x, defaultPrecision)
	}
	dst, _ = (&conversion{verb: 'f', precision: absent}).appendReal(dst, floating{x: x, bits: 64})
	return dst
}

// appendReal writes in lower case. Its callers convert the result for %F, %E, %G and %A.
func (c *conversion) appendReal(dst []byte, r floating) (_ []byte, digitsAt int) {
	dst = c.appendSign(dst, math.Signbit(r.x))
	r.x = math.Abs(r.x)
	if math.IsNaN(r.x) {
		return append(dst, "nan"...), absent
	}
	if math.IsInf(r.x, 0) {
		return append(dst, "inf"...), absent
	}

	precision := c.precision
	if precision == absent {
		precision = defaultPrecision
	}
	digitsAt = len(dst)
	exponentMark := byte('e')
	switch verb := c.verb | 0x20; {
	case verb == 'f' || verb == 'e':
		dst = r.appendDigits(dst, verb, precision)
	case verb == 'a':
		if c.braces == nil {
			dst, digitsAt = append(dst, "0x"...), digitsAt+2
		}
		dst, exponentMark = appendHex(dst, r.x, c.precision), 'p'
	case verb == 'g' || c.precision != absent:
		dst = r.appendGeneral(dst, max(precision, 1), c.alt && verb == 'g')
	default:
		dst = r.appendShortest(dst)
	}
	if c.alt && bytes.IndexByte(dst[digitsAt:], '.') < 0 {
		mantissa, _, _ := bytes.Cut(dst[digitsAt:], []byte{exponentMark})
		dst = insertRun(dst, digitsAt+len(mantissa), '.', 1)
	}
	return dst, digitsAt
}

// appendFixed is %f for a finite x >= 0. The usual case is exact in 128-bit
// integers, and three times as fast as strconv.
func appendFixed(dst []byte, x float64, precision int) []byte {
	raw := math.Float64bits(x)
	shift := uint(exponentBias + fractionBits - int(raw>>fractionBits))
	if precision == 0 || precision >= len(powersOfTen) || shift-1 >= 127 {
		return strconv.AppendFloat(dst, x, 'f', precision, 64)
	}
	// x is mantissa / 2^shift.
	mantissa := raw&(1<<fractionBits-1) | 1<<fractionBits
	whole := mantissa >> shift
	scale := powersOfTen[precision]
	high, low := bits.Mul64(mantissa-whole<<shift, scale)

	var decimals, dropped uint64 // dropped holds the bits rounded away, aligned left; its lowest bit stands for all that do not fit
	if shift <= 64 {
		decimals, dropped = high<<(64-shift)|low>>shift, low<<(64-shift)
	} else {
		decimals, dropped = high>>(shift-64), high<<(128-shift)|low>>(shift-64)|min(low<<(128-shift), 1)
	}
	// Round half to even: the sum carries if dropped is above a half, or is a half and decimals is odd.
	_, roundUp := bits.Add64(dropped, 1<<63-1, decimals&1)
	if decimals += roundUp; decimals == scale {
		whole, decimals = whole+1, 0
	}
	return AppendDigits(append(AppendUint(dst, whole), '.'), decimals, precision)
}

// appendHex is %a, after the "0x". Unlike strconv, glibc normalizes neither a
// subnormal number nor one that rounds up to 2.
func appendHex(dst []byte, x float64, precision int) []byte {
	const fractionDigits = fractionBits / 4
	raw := math.Float64bits(x)
	mantissa, exponent := raw&(1<<fractionBits-1), int(raw>>fractionBits)-exponentBias
	switch {
	case x == 0:
		exponent = 0
	case exponent == -exponentBias:
		exponent++
	default:
		mantissa |= 1 << fractionBits
	}
	if precision == absent {
		precision = fractionDigits - min(bits.TrailingZeros64(mantissa)/4, fractionDigits)
	}
	if unused := 4 * (fractionDigits - precision); unused > 0 {
		mantissa += 1<<(unused-1) - 1 + mantissa>>unused&1 // half to even
	}

	dst = append(dst, '0'+byte(mantissa>>fractionBits))
	if precision > 0 {
		dst = append(dst, '.')
	}
	for i := 1; i <= min(precision, fractionDigits); i++ {
		dst = strconv.AppendUint(dst, mantissa>>(fractionBits-4*i)&15, 16)
	}
	dst = append(insertRun(dst, len(dst), '0', precision-fractionDigits), 'p')
	if exponent >= 0 {
		dst = append(dst, '+')
	}
	return AppendInt(dst, int64(exponent))
}
