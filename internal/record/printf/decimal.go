package printf

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// triples holds the three ASCII digits of each number below 1000, the first in the lowest byte. A
// processor can overlap table lookups, whereas each division by 10 has to wait for the one before.
var triples = func() (table [1024]uint32) {
	for n := range uint32(1000) {
		table[n] = n/100 | n/10%10<<8 | n%10<<16 | 0x303030
	}
	return table
}()

// SixDigits returns the six ASCII digits of n < 1e6, the first in the lowest byte.
func SixDigits(n uint32) uint64 {
	high := n / 1000
	return uint64(triples[high&1023]) | uint64(triples[(n-high*1000)&1023])<<24
}

// EightDigits is SixDigits for n < 1e8.
func EightDigits(n uint32) uint64 {
	return uint64(triples[n/1e6&1023]>>8) | uint64(triples[n/1000%1000])<<16 | uint64(triples[n%1000])<<40
}

// WithoutZeros drops the leading zeros from the result of EightDigits, and returns how many digits are left.
func WithoutZeros(digits uint64) (_ uint64, count int) {
	zeros := bits.TrailingZeros64(digits&0x0f0f0f0f_0f0f0f0f|1<<56) &^ 7
	return digits >> (zeros & 63), 8 - zeros>>3
}

// AppendSix adds n < 1e6 as exactly six digits.
func AppendSix(dst []byte, n uint32) []byte {
	return binary.LittleEndian.AppendUint64(dst, SixDigits(n))[:len(dst)+6]
}

// AppendDigits adds n < 1e9 as exactly width digits, 1 to 9.
func AppendDigits(dst []byte, n uint64, width int) []byte {
	low := uint32(n)
	if width > 6 {
		high := low / 1e6
		dst = binary.LittleEndian.AppendUint32(dst, triples[high&1023]>>(uint(72-8*width)&31))[:len(dst)+width-6]
		low, width = low-high*1e6, 6
	}
	return binary.LittleEndian.AppendUint64(dst, SixDigits(low)>>(uint(48-8*width)&63))[:len(dst)+width]
}

// AppendUint is a faster strconv.AppendUint in base 10. It finds the width with branches,
// which the processor predicts, so the next write can start before the digits are computed.
func AppendUint(dst []byte, n uint64) []byte {
	if n < 10 {
		return append(dst, '0'+byte(n))
	}
	if n >= 1e9 {
		return strconv.AppendUint(dst, n, 10)
	}
	width := 2
	if n >= 1e5 {
		width = 6
	}
	for n >= powersOfTen[width] {
		width++
	}
	return AppendDigits(dst, n, width)
}

// AppendInt is AppendUint with a sign.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(dst, '-'), -uint64(n))
	}
	return AppendUint(dst, uint64(n))
}
