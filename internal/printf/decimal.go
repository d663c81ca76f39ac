package printf

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// eightDigits returns the decimal digits of n < 1e8, one per byte with the
// first in the lowest, by splitting all lanes of a word at once.
func eightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	high := fours * 10486 >> 20 & 0x7f_0000007f // each lane / 100
	twos := (fours-100*high)<<16 | high
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f // each lane / 10
	return (twos-10*tens)<<8 | tens
}

const asciiZeros = 0x30303030_30303030

// AppendDigits adds n < 1e8 as exactly width digits, 1 to 8.
func AppendDigits(dst []byte, n uint64, width int) []byte {
	text := (eightDigits(n) | asciiZeros) >> (uint(64-8*width) & 63)
	return binary.LittleEndian.AppendUint64(dst, text)[:len(dst)+width]
}

// AppendUint is strconv.AppendUint in base 10, without a branch per digit.
func AppendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return strconv.AppendUint(dst, n, 10)
	}
	digits := eightDigits(n)
	leadingZeros := bits.TrailingZeros64(digits|1<<56) &^ 7
	return binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>(leadingZeros&63))[:len(dst)+8-leadingZeros/8]
}

// AppendInt is AppendUint with a sign.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(dst, '-'), -uint64(n))
	}
	return AppendUint(dst, uint64(n))
}
