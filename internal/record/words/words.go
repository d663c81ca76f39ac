// Package words splits a record's text into words and numbers, and compares two texts by them.
// It works on text because that is all that every format of log has, and all that a printed line is.
package words

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Kind says how a Word is compared.
type Kind uint8

// The kinds. Each from Address on equals any other of its kind.
const (
	End     Kind = iota // there are no more words
	Name                // letters, or a hexadecimal number that is no address
	Mark                // one other character
	Integer             // digits alone
	Real
	Address
	Date // with any time of day
	// Duration is a number with a unit of time, or a time such as 0:01:09 without a date. It may be simulated time.
	Duration
	Host
)

// Word is a piece of a text. Spaces are no part of any, so the width of a column does not count.
type Word struct {
	Kind Kind
	Text string
}

// IsNumber reports whether the word has a Value.
func (w Word) IsNumber() bool { return w.Kind == Integer || w.Kind == Real }

// Value returns a number's value.
func (w Word) Value() float64 {
	x, err := strconv.ParseFloat(w.Text, 64)
	switch {
	case err == nil || math.IsInf(x, 0):
		return x
	case strings.ContainsAny(w.Text, "nN"): // C prints -nan, which Go does not read
		return math.NaN()
	}
	x, _ = strconv.ParseFloat(strings.Replace(strings.ToLower(w.Text), "d", "e", 1), 64) // Fortran's 1.5D-03
	return x
}

// Hosts has the names that are words of the kind Host.
type Hosts map[string]bool

// Add takes a host's name with and without its domain.
func (h Hosts) Add(name string) {
	if short, _, _ := strings.Cut(name, "."); short != "" {
		h[name], h[short] = true, true
	}
}

// Scanner yields the words of a text.
type Scanner struct {
	text  string
	at    int
	hosts Hosts
	// splitsDurations yields their numbers and units instead.
	splitsDurations bool
}

// Scan begins at the first word of text.
func (h Hosts) Scan(text string) Scanner { return Scanner{text: text, hosts: h} }

// First returns the word that a text begins with.
func First(text string) Word {
	s := Scanner{text: text}
	kind, length := s.measure(text)
	return Word{kind, text[:length]}
}

// Pattern compiles an expression at its first use, so that commands which never need it start sooner.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 || c == '_' || c >= 0x80 }
func isHex(c byte) bool    { return isDigit(c) || c|0x20-'a' < 6 }

// skip returns the first place from at on whose byte is not of a class.
func skip(text string, at int, class func(byte) bool) int {
	for at < len(text) && class(text[at]) {
		at++
	}
	return at
}

func hasAt(text string, at int, choices string) bool {
	return at < len(text) && strings.IndexByte(choices, text[at]) >= 0
}

// Next returns a word of the kind End after the last.
func (s *Scanner) Next() Word {
	s.at = skip(s.text, s.at, func(c byte) bool { return c <= ' ' })
	if s.at == len(s.text) {
		return Word{}
	}
	rest := s.text[s.at:]
	kind, length := s.measure(rest)
	s.at += length
	return Word{kind, rest[:length]}
}

func (s *Scanner) measure(rest string) (Kind, int) {
	var before byte
	if s.at > 0 {
		before = s.text[s.at-1]
	}
	if isLetter(rest[0]) {
		if length := s.hostLength(rest); length > 0 && !isDigit(before) {
			return Host, length
		}
		return measureName(rest)
	}
	if isDigit(rest[0]) {
		if length := dateLength(rest); length > 0 {
			return Date, length
		} else if length := clockLength(rest); length > 0 && !s.splitsDurations {
			return Duration, length
		}
	}
	if isLetter(before) && before != '_' && isDigit(rest[0]) { // the end of a name, as in h5 or x86
		return Integer, skip(rest, 0, isDigit)
	}
	if kind, length := measureNumber(rest); length > 0 && (isDigit(rest[0]) || !isLetter(before)) {
		if whole := durationLength(rest, length); whole > 0 && (kind == Integer || kind == Real) && isDigit(rest[length-1]) && !s.splitsDurations {
			return Duration, whole
		}
		return kind, length
	}
	return Mark, 1
}

func (s *Scanner) hostLength(rest string) int {
	short := skip(rest, 0, func(c byte) bool { return isLetter(c) || isDigit(c) || c == '-' })
	if !s.hosts[rest[:short]] {
		return 0
	}
	if long := skip(rest, short, func(c byte) bool { return isLetter(c) || isDigit(c) || c == '-' || c == '.' }); s.hosts[rest[:long]] {
		return long
	}
	return short
}

func measureName(rest string) (Kind, int) {
	length := skip(rest, 0, isLetter)
	if date := namedDateLength(rest, 0); date > 0 {
		return Date, date
	}
	if length == 3 || length == 8 {
		if name := rest[:length]; strings.EqualFold(name, "nan") || strings.EqualFold(name, "inf") || strings.EqualFold(name, "infinity") {
			return Real, length
		}
	}
	return Name, length
}

// measureNumber returns the length 0 if there is none.
func measureNumber(rest string) (Kind, int) {
	start := 0
	if hasAt(rest, 0, "+-") {
		start = 1
	}
	if start < len(rest) && isLetter(rest[start]) {
		if kind, length := measureName(rest[start:]); kind == Real {
			return Real, start + length
		}
		return Mark, 0
	}
	if hasAt(rest, start, "0") && hasAt(rest, start+1, "xX") && skip(rest, start+2, isHex) > start+2 {
		return measureHex(rest, start)
	}
	kind, end := Integer, skip(rest, start, isDigit)
	if hasAt(rest, end, ".") {
		if fraction := skip(rest, end+1, isDigit); fraction > end+1 || end > start && exponentEnd(rest, fraction, "eEdD") > fraction {
			kind, end = Real, fraction
		}
	}
	if end == start {
		return Mark, 0
	}
	// Without a point or a sign, 3e5 may be part of a checksum, unless it is a short word of its own.
	after := exponentEnd(rest, end, "eEdD")
	isShort := after-start <= len("1e308") && skip(rest, after, isLetter) == after
	if after > end && (kind == Real || rest[end]|0x20 == 'e' && (!isDigit(rest[end+1]) || isShort)) {
		return Real, after
	}
	return kind, end
}

// exponentEnd returns at if no exponent stands there.
func exponentEnd(text string, at int, letters string) int {
	digits := at + 1
	if hasAt(text, digits, "+-") {
		digits++
	}
	if end := skip(text, digits, isDigit); hasAt(text, at, letters) && end > digits {
		return end
	}
	return at
}

// measureHex tells addresses from checksums and flags by their size, since a text log does not have the type.
// Addresses have at most 48 bits. Those with 32 or fewer are of programs without PIE, and as a rule aligned.
func measureHex(rest string, start int) (Kind, int) {
	end := skip(rest, start+2, isHex)
	fraction := end
	if hasAt(rest, end, ".") {
		fraction = skip(rest, end+1, isHex)
	}
	if after := exponentEnd(rest, fraction, "pP"); after > fraction { // printf's %a
		return Real, after
	}
	if n, err := strconv.ParseUint(rest[start+2:end], 16, 48); err == nil && (n >= 1<<32 || n >= 1<<22 && n%8 == 0) {
		return Address, end
	}
	return Name, end
}
