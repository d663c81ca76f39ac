package words

import (
	"slices"
	"strings"
)

var weekdays = strings.Fields("Mon Tue Wed Thu Fri Sat Sun")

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

// timeLength returns that of a date or a time of day at the start of text, or 0.
func timeLength(text string) int {
	const date = len("2026-12-25")
	if len(text) < len("9:59:59") || !hasAt(text, skip(text, 0, isDigit), ":-/") {
		return 0
	}
	if !fits(text, "9999-99-99") && !fits(text, "9999/99/99") && !fits(text, "99/99/9999") {
		return clockLength(text)
	}
	if hasAt(text, date, "T_") && clockLength(text[date+1:]) > 0 {
		return date + 1 + clockLength(text[date+1:])
	}
	return date
}

func clockLength(text string) int {
	end := skip(text, 0, isDigit)
	if end == 0 || end > 2 || !fits(text[end:], ":99:99") {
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

// namedDateLength is for what ctime and date print: Fri Dec 25 16:32:21 UTC 2026. It returns 0 for any other text.
func namedDateLength(text string) int {
	if len(text) < len("Fri Dec 25 16:32:21") || text[3] != ' ' || text[7] != ' ' || text[10] != ' ' || clockLength(text[11:]) == 0 ||
		!slices.Contains(weekdays, text[:3]) {
		return 0
	}
	end := 11 + clockLength(text[11:])
	if year := skip(text, end, func(c byte) bool { return c == ' ' || c-'A' < 26 }); fits(text[year:], "9999") {
		return year + len("2026")
	}
	return end
}
