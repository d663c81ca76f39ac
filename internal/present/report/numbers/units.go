package numbers

import (
	"math"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/record/words"
)

// Units has the size of each unit in seconds or bytes, since a program may print 900µs in one step and 1.5ms in the next.
var Units = func() map[string]float64 {
	units := map[string]float64{"B": 1, "kB": 1 << 10, "h": 3600, "m": 60, "min": 60, "mins": 60}
	for i, prefix := range []string{"K", "M", "G", "T"} {
		units[prefix+"B"], units[prefix+"iB"] = float64(uint64(1)<<(10*i+10)), float64(uint64(1)<<(10*i+10))
	}
	for names, size := range map[string]float64{"ns": 1e-9, "us µs μs": 1e-6, "ms": 1e-3, "s": 1, "hs": 3600} {
		for name := range strings.FieldsSeq(names) {
			units[name] = size
		}
	}
	for names, size := range map[string]float64{"nsec nanosecond": 1e-9, "usec microsecond": 1e-6, "msec millisecond": 1e-3, "sec second": 1, "minute": 60, "hour": 3600} {
		for name := range strings.FieldsSeq(names) {
			units[name], units[name+"s"] = size, size
		}
	}
	return units
}()

func isOfUnit(c byte) bool { return isLetter(c) || c >= 0x80 }

// unitLength returns that of a unit at the start of text, with any space before it. Package words finds most units of time, but
// none after a NaN. In "step 5 B=0.3" and "step 5 min residual", the word begins the name of the next value.
func unitLength(text string, afterNaN bool) int {
	start := 0
	if strings.HasPrefix(text, " ") {
		start = 1
	}
	end := skip(text, start, isOfUnit)
	unit, rest := text[start:end], strings.TrimLeft(text[end:], " ")
	switch {
	case unit == "min" || unit == "h":
		if rest != "" && strings.IndexByte(",;)]\t", rest[0]) < 0 {
			return 0
		}
	case !strings.HasSuffix(unit, "B") && (!afterNaN || !strings.HasSuffix(unit, "s")) || Units[unit] == 0:
		return 0
	case len(unit) == 1 && (strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ":")):
		return 0
	}
	return end
}

// unitOf returns the unit that a hole's text ends with, or "".
func unitOf(text string) string {
	at := len(text)
	for at > 0 && isOfUnit(text[at-1]) {
		at--
	}
	if Units[text[at:]] == 0 {
		return ""
	}
	return text[at:]
}

// Value returns that of a hole of a text, in seconds or bytes if it has a unit. The page's script reads a hole in the same way.
func (h Hole) Value(body []byte) float64 {
	text := view(body[h.From:h.To])
	switch {
	case h.kind == tooWide:
		return math.NaN()
	case h.kind == notFinite:
		text, _, _ = strings.Cut(text, " ")
		return plainValue(text)
	case h.kind == integer && len(text) < 16 && isDigit(text[len(text)-1]): // the most common, and quicker so
		whole, _ := strconv.Atoi(text)
		return float64(whole)
	case isDigit(text[len(text)-1]):
		return plainValue(text)
	}
	text, sum := strings.TrimLeft(text, "+-"), 0.0
	for text != "" { // 1m2.5s has two parts
		number := 0
		for number < len(text) && text[number] != ' ' && (!isOfUnit(text[number]) || text[number]|0x20 == 'e' || text[number]|0x20 == 'd') {
			number++
		}
		rest := strings.TrimPrefix(text[number:], " ")
		unit := skip(rest, 0, isOfUnit)
		// The conversion keeps a processor from rounding otherwise than the script does.
		sum, text = sum+float64(plainValue(text[:number])*Units[rest[:unit]]), rest[unit:]
	}
	if body[h.From] == '-' {
		return -sum
	}
	return sum
}

func plainValue(text string) float64 {
	if at := len(text) - len("+100"); at > 0 && (text[at] == '+' || text[at] == '-') && isDigit(text[at-1]) {
		text = text[:at] + "e" + text[at:]
	}
	return words.Word{Text: text}.Value()
}
