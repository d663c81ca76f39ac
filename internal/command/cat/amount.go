package cat

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// amount is a number or a duration.
type amount struct {
	unit unit
	real float64
	// If isWhole is set, bits has the integer too, since real is rounded beyond 2^53.
	isWhole bool
	bits    uint64
}

type unit uint8

const (
	noAmount unit = iota
	plainNumber
	nanoseconds
)

func wholeAmount[T int64 | uint64](n T, unit unit) amount {
	return amount{unit, float64(n), true, uint64(n)}
}

// parseAmount takes NaN and the infinities as Go, C and Python spell them. It returns the zero amount for other text.
func parseAmount(text string) amount {
	if text == "" || strings.IndexByte("0123456789+-.nNiI", text[0]) < 0 {
		return amount{}
	}
	if last := text[len(text)-1]; last == 's' || last == 'm' || last == 'h' {
		if duration, err := time.ParseDuration(text); err == nil {
			return wholeAmount(int64(duration), nanoseconds)
		}
	}
	if strings.EqualFold(text[1:], "nan") && (text[0] == '-' || text[0] == '+') {
		text = text[1:]
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return amount{}
	}
	if math.Abs(number) >= 1<<53 {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return wholeAmount(n, plainNumber)
		} else if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return wholeAmount(n, plainNumber)
		}
	}
	return amount{unit: plainNumber, real: number}
}

// compare has NaN equal to itself.
func (a amount) compare(b amount) int {
	order := cmp.Compare(a.real, b.real)
	if order == 0 && a.isWhole && b.isWhole {
		return cmp.Compare(a.bits, b.bits) // they have the same sign
	}
	return order
}
