package numbers

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// Quantity is what the numbers at one place of a statement measure.
type Quantity struct {
	// ID counts from 1.
	ID int `json:"id"`
	// Name is a field's key or a column's heading. List gives one to all others.
	Name    string `json:"name"`
	Channel string `json:"channel"`
	// Unit is that of its first value, or "".
	Unit string `json:"unit"`

	isField bool
	// place is "" for printed lines. before and after are the text of its first shape around it.
	place, before, after string
	// column is which of the record's numbers it is, or of a field's list, from 1.
	column int

	values, notFinite          int
	hasFraction, endsNotFinite bool
}

func (q *Quantity) count(k kind) {
	q.values, q.hasFraction, q.endsNotFinite = q.values+1, q.hasFraction || k == fraction, k == notFinite
	if k == notFinite {
		q.notFinite++
	}
}

// mostListed is more than anybody looks through.
const mostListed = 500

// List returns the quantities that are worth a chart, each with a name of its own, and the one to show first at the start.
// It also returns how many more there are. A number that a message has only once is not counted.
func (s *Scanner) List() (list []Quantity, more int) {
	interests := map[int]int{}
	for _, q := range s.quantities {
		if q.isField || q.values > 1 || q.notFinite > 0 && q.before != "" {
			list = append(list, q.named())
			interests[q.ID] = list[len(list)-1].interest()
		}
	}
	slices.SortFunc(list, func(a, b Quantity) int { return cmp.Or(interests[b.ID]-interests[a.ID], b.values-a.values, a.ID-b.ID) })
	list, more = list[:min(len(list), mostListed)], max(len(list)-mostListed, 0)
	tellApart(list)
	return list, more
}

var (
	// earlier is the text up to the last number that stands for itself, or to the last break in the sentence.
	earlier = regexp.MustCompile(`^.*(?:[,;:]\s|\s\|\s|#[,;]|(?:^|[\s=:(\[])#[^\s\[(]*\s)`)
	// lastWord is a word after a number that is not the name of the next.
	lastWord = regexp.MustCompile(`^(?:[\pL%][\pL%/]*|/s| [\pL][\pL/]*)(?:$|[,;.)\]]| \()`)
	marks    = strings.NewReplacer("\x01", "#", "\x02", "#", "\n\t", " ", "\t", "")
)

const nameWords, nameBytes = 4, 80

// named returns a copy whose name has the words around the number, as in "Final residual …" or "with … cells".
func (q Quantity) named() Quantity {
	switch {
	case q.isField && q.column > 0:
		q.Name += fmt.Sprintf("[%d]", q.column-1)
	case q.Name == "":
		before := marks.Replace(withoutEscapes(q.before[max(len(q.before)-4*nameBytes, 0):]))
		words := strings.Fields(earlier.ReplaceAllString(strings.TrimRight(before, " =:([")+"\x00", ""))
		label := strings.Trim(strings.Join(words[max(len(words)-nameWords, 0):], " "), "\x00 ,;")
		after := strings.TrimRight(lastWord.FindString(marks.Replace(q.after)), ",;.)]( ")
		if label != "" && q.hasFraction && strings.HasPrefix(after, " ") { // a count has a noun, and a result a remark that may change
			after = ""
		}
		if q.Name = strings.TrimSpace(label + " …" + after); !strings.ContainsFunc(label+after, func(r rune) bool { return r >= 0x80 || isLetter(byte(r)) }) {
			q.Name = fmt.Sprint("column ", q.column)
		}
	}
	q.Name = strings.ToValidUTF8(value.Cut(q.Name, nameBytes), "")
	return q
}

// Words in a name, and what they add to the interest in it.
var interestOf = map[*regexp.Regexp]int{
	regexp.MustCompile(`(?i)resid|loss|\bres\b|\|\||rnorm`):                                   6,
	regexp.MustCompile(`(?i)err|norm|energ|toteng|etot|objective|conv`):                       2,
	regexp.MustCompile(`(?i)\bdt\b|delta_?t|time|duration|elapsed|_ns\b|\blr\b|rate|tol|max`): -4,
}

// interest is high for what shows whether a run has gone wrong: a number that became NaN, or a residual.
func (q *Quantity) interest() (sum int) {
	for words, more := range interestOf {
		if words.MatchString(q.Name) {
			sum += more
		}
	}
	for more, holds := range map[int]bool{
		10: q.endsNotFinite && q.notFinite < q.values, 1: q.hasFraction, -4: q.Unit != "", -6: q.values == 1, -20: record.JoinsRanks(q.Channel),
	} {
		if holds {
			sum += more
		}
	}
	return sum
}

// tellApart adds to equal names the first thing in which their quantities differ.
func tellApart(list []Quantity) {
	for _, detail := range []func(q *Quantity, alike []*Quantity) string{
		(*Quantity).ownWords,
		func(q *Quantity, _ []*Quantity) string { return q.Channel },
		func(q *Quantity, _ []*Quantity) string { return q.place },
		func(q *Quantity, alike []*Quantity) string {
			return fmt.Sprint(1 + len(slices.DeleteFunc(slices.Clone(alike), func(other *Quantity) bool { return other.ID >= q.ID })))
		},
	} {
		byName := map[string][]*Quantity{}
		for i := range list {
			byName[list[i].Name] = append(byName[list[i].Name], &list[i])
		}
		for _, alike := range byName {
			details := make([]string, len(alike))
			for i, q := range alike {
				details[i] = detail(q, alike)
			}
			for i, q := range alike {
				if details[i] != "" && slices.ContainsFunc(details, func(other string) bool { return other != details[i] }) {
					q.Name += " (" + value.Cut(details[i], nameBytes) + ")"
				}
			}
		}
	}
}

var word = regexp.MustCompile(`\pL[\pL\d_]*`)

func (q *Quantity) words() []string {
	return word.FindAllString(withoutEscapes(q.before[:min(len(q.before), 4*nameBytes)]), -1)
}

// ownWords returns the last words before the number that not all of its namesakes have, such as Ux in "Solving for Ux, residual = 1".
func (q *Quantity) ownWords(alike []*Quantity) string {
	const mostWords, mostCompared = 2, 8
	own := slices.DeleteFunc(q.words(), func(w string) bool {
		return !slices.ContainsFunc(alike[:min(len(alike), mostCompared)], func(other *Quantity) bool { return !slices.Contains(other.words(), w) })
	})
	return strings.Join(own[max(len(own)-mostWords, 0):], " ")
}
