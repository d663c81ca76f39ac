package printf

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record/value"
)

// AppendNumber writes a field that is not text. Text and JSON use the same
// characters, but JSON must quote those that are no JSON number.
func AppendNumber(dst []byte, kind value.Kind, n uint64, quote string) []byte {
	switch kind {
	case value.Int:
		return AppendInt(dst, int64(n))
	case value.Uint:
		return AppendUint(dst, n)
	case value.Bool:
		return strconv.AppendBool(dst, n != 0)
	case value.Float:
		return appendFieldFloat(dst, math.Float64frombits(n), 64, quote)
	case value.Float32:
		return appendFieldFloat(dst, float64(math.Float32frombits(uint32(n))), 32, quote)
	case value.Pointer:
		dst = strconv.AppendUint(append(append(dst, quote...), "0x"...), n, 16)
	default:
		dst = append(append(dst, quote...), time.Duration(n).String()...)
	}
	return append(dst, quote...)
}

// appendFieldFloat writes the shortest digits that give x back, with an exponent
// where JavaScript would use one.
func appendFieldFloat(dst []byte, x float64, bits int, quote string) []byte {
	if digits, places, ok := shortest(x); ok && bits == 64 {
		if x < 0 {
			dst = append(dst, '-')
		}
		return appendShortest(dst, digits, places)
	}
	size := math.Abs(x)
	switch {
	case size >= 1e-6 && size < 1e21 || size == 0:
		return strconv.AppendFloat(dst, x, 'f', -1, bits)
	case size <= math.MaxFloat64:
		return strconv.AppendFloat(dst, x, 'e', -1, bits)
	}
	return append(strconv.AppendFloat(append(dst, quote...), x, 'f', -1, bits), quote...)
}

// Numbers returns the text of a value.Numbers: a JSON array, or for a single complex number a string such as 1+2i.
func Numbers(raw []byte) (text string, kind value.Kind) {
	var header value.NumbersHeader
	size, err := binary.Decode(raw, binary.LittleEndian, &header)
	if err != nil {
		return "", value.String
	}
	numbers, next := value.List(raw[size:]), 8+8*int(header.Complex&1)
	var items []string
	for len(numbers) >= next {
		if header.Complex&1 == 0 {
			items = append(items, string(AppendNumber(nil, header.Element, numbers.Number(), `"`)))
			continue
		}
		realPart := string(AppendNumber(nil, header.Element, numbers.Number(), ""))
		imaginary := string(AppendNumber(nil, header.Element, numbers.Number(), ""))
		if imaginary[0] != '-' && imaginary[0] != '+' {
			imaginary = "+" + imaginary
		}
		if header.Array == 0 {
			return realPart + imaginary + "i", value.String
		}
		items = append(items, `"`+realPart+imaginary+`i"`)
	}
	if header.Omitted > 0 {
		items = append(items, fmt.Sprintf(`"%d more%s"`, header.Omitted, value.CutMark))
	}
	return "[" + strings.Join(items, ",") + "]", value.JSON
}
