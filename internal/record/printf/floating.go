package printf

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
)

// floating is a floating-point number of any of C's types.
type floating struct {
	x    float64 // with wide, only its sign counts
	bits int
	wide *big.Float // the size of a long double that is finite and not 0
}

// longDouble decodes the bytes of one.
func longDouble(raw []byte, argumentType byte) floating {
	const bias, allOnes = 16383, 0x7fff
	var padded [16]byte
	copy(padded[:], raw)
	low, high := binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
	head, digits, mantissa := int(uint16(high)), 64, new(big.Int).SetUint64(low)
	if argumentType == typeQuad {
		head, digits = int(high>>48), 113
		mantissa.Or(mantissa, new(big.Int).Lsh(new(big.Int).SetUint64(high&(1<<48-1)), 64))
	}
	sign, exponent := float64(1-head>>15*2), head&allOnes
	noFraction := mantissa.SetBit(mantissa, digits-1, 0).Sign() == 0
	switch {
	case exponent == allOnes && noFraction:
		return floating{x: math.Copysign(math.Inf(1), sign), bits: 64}
	case exponent == allOnes:
		return floating{x: math.Copysign(math.NaN(), sign), bits: 64}
	case exponent == 0 && noFraction:
		return floating{x: math.Copysign(0, sign), bits: 64}
	}
	mantissa.SetBit(mantissa, digits-1, uint(min(exponent, 1)))
	precision := uint(mantissa.BitLen())
	if noFraction {
		precision++ // the number below a power of two is nearer than big.Float assumes for its shortest digits
	}
	wide := new(big.Float).SetPrec(precision).SetInt(mantissa)
	return floating{x: sign, wide: wide.SetMantExp(wide, max(exponent, 1)-bias-(digits-1))}
}

// appendDigits is strconv.AppendFloat.
func (r floating) appendDigits(dst []byte, verb byte, precision int) []byte {
	switch {
	case r.wide != nil:
		return append(dst, r.wide.Text(verb, precision)...)
	case verb == 'f' && precision != absent:
		return appendFixed(dst, r.x, precision)
	}
	return strconv.AppendFloat(dst, r.x, verb, precision, r.bits)
}

// appendScientific also returns the exponent.
func (r floating) appendScientific(dst []byte, precision int) (_ []byte, exponent int) {
	dst = r.appendDigits(dst, 'e', precision)
	exponent, _ = strconv.Atoi(string(dst[bytes.LastIndexByte(dst, 'e')+1:]))
	return dst, exponent
}

// appendGeneral is %g.
func (r floating) appendGeneral(dst []byte, digits int, keepZeros bool) []byte {
	if !keepZeros {
		return r.appendDigits(dst, 'g', digits)
	}
	scientific, exponent := r.appendScientific(dst, digits-1)
	if exponent < -4 || exponent >= digits {
		return scientific
	}
	return r.appendDigits(dst, 'f', digits-1-exponent)
}

// appendShortest is C++'s to_chars: the fewest characters that give the number back, with or without an exponent.
func (r floating) appendShortest(dst []byte) []byte {
	scientific, exponent := r.appendScientific(dst, absent)
	digits := max(bytes.LastIndexByte(scientific, 'e')-len(dst)-1, 1)
	decimals, plainLength := max(digits-1-exponent, 0), max(exponent, 0)+1
	if decimals > 0 {
		plainLength += 1 + decimals
	}
	switch {
	case plainLength > len(scientific)-len(dst):
		return scientific
	case decimals == 0:
		return r.appendDigits(dst, 'f', 0) // a large whole number has all its true digits, and no zeros in their place
	}
	return r.appendDigits(dst, 'f', absent)
}
