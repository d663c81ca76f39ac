package printf

import (
	"encoding/binary"
	"math"
	"math/bits"
)

var powersOfFive = func() (powers [28]uint64) {
	for i, power := 0, uint64(1); i < len(powers); i, power = i+1, 5*power {
		powers[i] = power
	}
	return powers
}()

// shortest returns the fewest digits that give x back, as digits / 10^places. It is exact in 128-bit integers for a
// size from about 1e-11 to 4e15, and reports false for others. Their text takes a third of strconv's time.
func shortest(x float64) (digits uint64, places int, ok bool) {
	raw := math.Float64bits(x)
	fraction, exponent := raw&(1<<fractionBits-1), int(raw>>fractionBits&0x7ff)-exponentBias-fractionBits
	// With so many places, the gap between two floats is from 1 to 10. Below a power of two it is narrower.
	const log2 = 78913 // log10(2) << 18
	if places = -(exponent * log2 >> 18); exponent >= 0 || places >= len(powersOfFive) || fraction == 0 {
		return 0, 0, false
	}
	twice, shift := 2*(fraction|1<<fractionBits), uint(1-exponent-places)&63
	scaled := func(halves uint64) (whole, rest uint64) {
		high, low := bits.Mul64(halves, powersOfFive[places])
		return high<<(-shift&63) | low>>shift, low << (-shift & 63)
	}
	// All between these gives x back. Neither is a whole number before it is rounded down.
	below, _ := scaled(twice - 1)
	above, _ := scaled(twice + 1)
	if above/10*10 <= below {
		digits, rest := scaled(twice)
		_, roundUp := bits.Add64(rest, 1<<63-1, digits&1) // half to even
		return digits + roundUp, places, true
	}
	for digits, places = above/10, places-1; digits%10 == 0 && places > 0; places-- {
		digits /= 10
	}
	return digits, places, true
}

// appendShortest writes the result of shortest as strconv does: with the format e below 1e-6, and else with f.
func appendShortest(dst []byte, digits uint64, places int) []byte {
	const width, zeros = 32, 0x30303030_30303030
	var text [width]byte
	le := binary.LittleEndian
	le.PutUint64(text[:], zeros)
	le.PutUint64(text[8:], zeros|digits/1e16<<56)
	le.PutUint64(text[16:], EightDigits(uint32(digits/1e8%1e8)))
	le.PutUint64(text[24:], EightDigits(uint32(digits%1e8)))
	first, point := width-17, width-places
	for text[first] == '0' {
		first++
	}
	switch exponent := first - point + 1; {
	case places == 0:
		return append(dst, text[first:]...)
	case exponent <= 6:
		return append(append(append(dst, text[min(first, point-1):point]...), '.'), text[point:]...)
	default:
		if dst = append(dst, text[first]); first < width-1 {
			dst = append(append(dst, '.'), text[first+1:]...)
		}
		return append(dst, 'e', '-', '0'+byte(exponent/10), '0'+byte(exponent%10))
	}
}
