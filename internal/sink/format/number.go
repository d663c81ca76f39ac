package format

import (
	"math"
	"strconv"
	"time"

	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

// appendNumber writes a value that is not text. Text and JSON use the same
// characters, but JSON must quote those that are no JSON number.
func appendNumber(dst []byte, kind value.Kind, n uint64, quote string) []byte {
	switch kind {
	case value.Int:
		return printf.AppendInt(dst, int64(n))
	case value.Uint:
		return printf.AppendUint(dst, n)
	case value.Bool:
		return strconv.AppendBool(dst, n != 0)
	case value.Float:
		return appendFloat(dst, math.Float64frombits(n), 64, quote)
	case value.Float32:
		return appendFloat(dst, float64(math.Float32frombits(uint32(n))), 32, quote)
	case value.Pointer:
		dst = strconv.AppendUint(append(append(dst, quote...), "0x"...), n, 16)
	default:
		dst = append(append(dst, quote...), time.Duration(n).String()...)
	}
	return append(dst, quote...)
}

// appendFloat writes the shortest digits that give x back, with an exponent
// where JavaScript would use one.
func appendFloat(dst []byte, x float64, bits int, quote string) []byte {
	size := math.Abs(x)
	switch {
	case size >= 1e-6 && size < 1e21 || size == 0:
		return strconv.AppendFloat(dst, x, 'f', -1, bits)
	case size <= math.MaxFloat64:
		return strconv.AppendFloat(dst, x, 'e', -1, bits)
	}
	return append(strconv.AppendFloat(append(dst, quote...), x, 'f', -1, bits), quote...)
}
