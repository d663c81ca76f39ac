package numbers

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/record/words"
)

// This file decides which numbers are values of one quantity: those whose identity, a hash of the words around them, is the same.

// findInMessage tells a number by the words before it, so that it stays the same quantity if a line ends otherwise, as in
// "residual nan, giving up". Printed lines have no place, so there the next words may count too: "12 cells" are not "40 faces".
// The message begins with the hole first.
func (s *Scanner) findInMessage(shape *Shape, from Quantity, message string, first int, host string) {
	s.identity.Reset()
	s.addWords(from.Channel, "\x00", from.place, "\x00")
	for column, at := 0, 0; column < mostInARecord; column++ {
		length := strings.IndexFunc(message[at:], isMark)
		if length < 0 {
			return
		}
		label := message[at : at+length]
		s.addWordsOf(label, host)
		s.addWords("\x01")
		if at += length + 1; message[at-1] == digitsMark {
			continue
		}
		q, hole, byStart := from, first+column, s.identity.Sum64()
		q.before, q.after, q.column = message[:at-1], message[at:], column+1
		identity := byStart
		if q.place == "" && !namesItsNumber(label) {
			identity += maphash.String(s.identity.Seed(), q.nextWords())
		}
		if s.byIdentity[identity] == nil && s.holes[hole].kind >= notFinite && strings.TrimSpace(label) != "" {
			identity = cmp.Or(s.lastOfStart[byStart], identity) // a remark often follows a NaN
		}
		if shape.Quantities[hole] = s.quantity(identity, q, hole); shape.Quantities[hole] != nil {
			s.lastOfStart[byStart] = identity
		}
	}
}

// findInRow tells a number by the name of its column, so that it stays the same quantity if the table gains another.
func (s *Scanner) findInRow(shape *Shape, from Quantity, names []string) {
	for hole, name := range names[:min(len(names), mostInARecord)] {
		s.identity.Reset()
		s.addWords(from.Channel, "\x00", from.place, "\x02", name)
		if slices.Contains(names[:hole], name) {
			s.addWords(strconv.Itoa(hole))
		}
		if from.Name = name; s.holes[hole].kind != digits {
			shape.Quantities[hole] = s.quantity(s.identity.Sum64(), from, hole)
		}
	}
}

// namesItsNumber reports whether the text before a number leaves no doubt about what that is.
func namesItsNumber(label string) bool {
	label = strings.TrimRight(label, " ")
	last := strings.ToLower(label[strings.LastIndexByte(label, ' ')+1:])
	return strings.HasSuffix(last, "=") || strings.HasSuffix(last, ":") || slices.Contains([]string{"residual", "loss", "error", "norm", "energy"}, last)
}

func (s *Scanner) addWords(all ...string) {
	for _, word := range all {
		_, _ = s.identity.WriteString(word) // it never fails
	}
}

// speaker is how a line may name who has printed it: rank3, [default0] or node0417.
var speaker = words.Pattern(`(?i)\b(?:rank|proc|process|pe|task|worker|node|host|gpu)_?\d+\b|^\[\pL+\d+\]|\b\w*\d{3}\w*`)

// addWordsOf leaves out spaces and punctuation, which vary with the width of numbers, and who is speaking.
func (s *Scanner) addWordsOf(text, host string) {
	text = withoutEscapes(text)
	if strings.ContainsAny(text, "0123456789") {
		text = speaker().ReplaceAllString(text, " ")
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < 0x80 && !isLetter(byte(r)) && !isDigit(byte(r)) }) {
		if word != host {
			s.addWords(word, " ")
		}
	}
}

var (
	pair = words.Pattern(`("(?:[^"\\]|\\.)*"|[^ ="]+)=("(?:[^"\\]|\\.)*"|[^ ]*)`)
	// numeric is a value with one number and any unit, or with a list of numbers.
	numeric = words.Pattern(`^"?(\x01 ?[\pL%/]{0,6}|[\[\], \x01]+)"?$`)
	// unquote leaves control characters escaped, or they would not show.
	unquote = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
	escape  = words.Pattern(`\\u001b\[[\d;]*[a-zA-Z]|\\[tr]`)
)

// withoutEscapes has a space for each tab, and for each code of a terminal.
func withoutEscapes(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return escape().ReplaceAllString(text, " ")
}

// findInFields tells a number by its channel and key. The fields begin with the hole first.
func (s *Scanner) findInFields(shape *Shape, from Quantity, fields string, first int) {
	if countHoles(fields) == 0 {
		return
	}
	for _, at := range pair().FindAllStringSubmatchIndex(fields, mostInARecord) {
		key, value := fields[at[2]:at[3]], fields[at[4]:at[5]]
		if strings.HasPrefix(key, `"`) {
			key = unquote.Replace(key[1 : len(key)-1])
		}
		if !numeric().MatchString(value) {
			continue
		}
		s.identity.Reset()
		s.addWords(from.Channel, "\x00\x00\x00", key)
		start, isList := first+countHoles(fields[:at[4]]), strings.ContainsAny(value, "[,")
		for i := range min(countHoles(value), mostInARecord) {
			q, hole := from, start+i
			if q.Name = key; isList || i > 0 {
				q.column = i + 1
			}
			s.addWords("\x01")
			found := s.quantity(s.identity.Sum64(), q, hole)
			if earlier := slices.Index(shape.Quantities[first:hole], found); earlier >= 0 { // of a key that is repeated, the last counts
				shape.Quantities[first+earlier] = nil
			}
			shape.Quantities[hole] = found
		}
	}
}

// quantity returns nil if there is no room for a new one.
func (s *Scanner) quantity(identity uint64, q Quantity, hole int) *Quantity {
	if known := s.byIdentity[identity]; known != nil {
		return known
	} else if len(s.quantities) == MostQuantities {
		s.IsFull = true
		return nil
	}
	h := s.holes[hole]
	q.ID, q.first = len(s.quantities)+1, strings.Clone(s.text[h.From:h.To])
	q.Unit = unitOf(q.first)
	s.quantities, s.byIdentity[identity] = append(s.quantities, &q), &q
	return &q
}
