package words

import (
	"slices"
	"strings"
)

// fits reports whether text begins with the pattern, in which 9 stands for any digit, and no digit follows.
func fits(text, pattern string) bool {
	if len(text) < len(pattern) || len(text) > len(pattern) && isDigit(text[len(pattern)]) {
		return false
	}
	for i := range len(pattern) {
		if pattern[i] == '9' && !isDigit(text[i]) || pattern[i] != '9' && pattern[i] != text[i] {
			return false
		}
	}
	return true
}

// dateLength returns that of a date with any time of day at the start of text, or 0. The text begins with a digit.
func dateLength(text string) int {
	const date = len("2026-12-25")
	if after := skip(text, 0, isDigit); after <= 2 && hasAt(text, after, " -") {
		return namedDateLength(text, after+1)
	} else if !hasAt(text, after, "-/") || !fits(text, "9999-99-99") && !fits(text, "9999/99/99") && !fits(text, "99/99/9999") {
		return 0
	}
	if hasAt(text, date, "T_ ") && clockLength(text[date+1:]) > 0 {
		return date + 1 + clockLength(text[date+1:])
	}
	return date
}

func clockLength(text string) int {
	end := skip(text, 0, isDigit)
	if end == 0 || end > 2 || !fits(text[end:], ":99:99") || end == 2 && text[:2] > "23" || text[end+1] > '5' || text[end+4] > '5' {
		return 0
	}
	if end += len(":59:59"); hasAt(text, end, ".,") && skip(text, end+1, isDigit) > end+1 {
		end = skip(text, end+1, isDigit)
	}
	if hasAt(text, end, "+-") && fits(text[end+1:], "99:99") {
		end += len("+01:00")
	}
	return end
}

const (
	weekdays = "Mon|Tue|Wed|Thu|Fri|Sat|Sun"
	months   = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
	month    = `(` + months + `)(uary|ruary|ch|il|e|y|ust|tember|ober|ember)?`
	clock    = `,? +\d\d?:\d\d:\d\d(\.\d+)?( [AP]M)?( [A-Z]{1,4}[TC]| [-+]\d\d(\d\d)?)?`
)

var (
	dateNames = strings.Split(weekdays+"|"+months, "|")
	// namedDate is what ctime and date print in the usual locales: Fri Dec 25 16:32:21 UTC 2026, or Sat 02 Jan 2027.
	namedDate = Pattern(`^((` + weekdays + `)[a-z]*,? +)?((\d\d?[ -]` + month + `[ -]|` + month + ` +\d\d?,? )\d{4}(` + clock + `)?|` +
		month + ` +\d\d?` + clock + `( \d{4})?)\b`)
)

// namedDateLength returns 0 unless text begins with a date that has the name of a day or a month at nameAt.
func namedDateLength(text string, nameAt int) int {
	if len(text) < nameAt+len("Jan 2027") || text[nameAt]-'A' >= 26 || !slices.Contains(dateNames, text[nameAt:nameAt+3]) {
		return 0
	}
	return len(namedDate().FindString(text))
}

// isTimeUnit takes min and h only next to their number, since "step 5 min residual" has no duration. m is a metre.
func isTimeUnit(name string, isAttached bool) bool {
	switch strings.TrimSuffix(name, "s") {
	case "", "n", "u", "µ", "μ", "m":
		return strings.HasSuffix(name, "s")
	case "sec", "msec", "usec", "nsec", "second", "millisecond", "microsecond", "nanosecond", "minute", "hour":
		return true
	case "min", "h":
		return isAttached
	}
	return false
}

// durationLength takes a text that begins with a number of that length. It returns 0 if no unit of time follows.
func durationLength(text string, number int) int {
	start := number
	if hasAt(text, start, " ") {
		start++
	}
	if !hasAt(text, start, "nums\xc2\xceh") {
		return 0
	}
	end := skip(text, start, isLetter)
	if unit := text[start:end]; start == number && (unit == "h" || unit == "m") && end < len(text) && isDigit(text[end]) { // as in 1m2.5s
		part := skip(text, end, func(c byte) bool { return isDigit(c) || c == '.' })
		if rest := text[end:min(len(text), end+32)]; part-end < len(rest) { // which bounds the depth too
			if length := durationLength(rest, part-end); length > 0 {
				return end + length
			}
		}
		return 0
	}
	// In "step 5 s=0.3" and "step 5 s 0.3", s is the name of the next value.
	next := skip(text, end, func(c byte) bool { return c == ' ' || c == ':' })
	if !isTimeUnit(text[start:end], start == number) || end < len(text) && isDigit(text[end]) || start > number && end-start <= 2 && startsValue(text[next:]) {
		return 0
	}
	return end
}

func startsValue(text string) bool {
	if text == "" {
		return false
	}
	_, length := measureNumber(text)
	return text[0] == '=' || length > 0
}
