package numbers

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/record/words"
)

var (
	// earlier is the text up to the last number that stands for itself, or to the last break in the sentence.
	earlier = words.Pattern(`^.*(?:[,;:]\s|[,;]$|\s\|\s|#[,;]|(?:^|[\s=:(\[])#[^\s\[(]*\s)`)
	// lastWord is a word after a number that is not the name of the next.
	lastWord  = words.Pattern(`^(?:[\pL%][\pL%/]*|/s| [\pL][\pL/]*)(?:$|[,;.)\]]| \()`)
	statistic = words.Pattern(`(?i)^(?:min|max|mean|avg|ave)$`)
	marks     = strings.NewReplacer("\x01", "#", "\x02", "#", "\n\t", " ", "\t", "")
)

const nameWords, nameBytes = 4, 80

// named returns a copy whose name has the words around the number, as in "Final residual …" or "with … cells".
func (q Quantity) named() Quantity {
	switch {
	case q.isField && q.column > 0:
		q.Name += fmt.Sprintf("[%d]", q.column-1)
	case q.Name == "":
		q.Name = q.nameInMessage()
	}
	q.Name = strings.ToValidUTF8(value.Cut(q.Name, nameBytes), "")
	return q
}

func (q *Quantity) nameInMessage() string {
	label, after := q.label(), strings.TrimRight(lastWord().FindString(marks.Replace(q.after)), ",;.)]( ")
	if label == "" && after == "" {
		after = strings.TrimRight(" "+q.nextWords(), " ")
	} else if label != "" && q.hasFraction && strings.HasPrefix(after, " ") { // a count has a noun, and a result a remark that may change
		after = ""
	}
	if !strings.ContainsFunc(label+after, unicode.IsLetter) {
		return fmt.Sprint("column ", q.column)
	}
	return strings.TrimSpace(label + " …" + after)
}

// label returns the last words before the number, with a # for any number among them.
func (q *Quantity) label() string {
	before := withoutEscapes(q.before[max(len(q.before)-4*nameBytes, 0):])
	before = strings.ReplaceAll(marks.Replace(speaker().ReplaceAllString(before, "")), "[]", "")
	last := strings.Fields(earlier().ReplaceAllString(strings.TrimRight(before, " =:(["), ""))
	label := strings.Join(last[max(len(last)-nameWords, 0):], " ")
	if start, _, isLater := strings.Cut(before, "#"); isLater && statistic().MatchString(label) { // as in "Courant mean: 1 max: 2"
		subject := strings.Fields(start)
		return strings.Join(append(subject[max(len(subject)-nameWords, 0):max(len(subject)-1, 0)], label), " ")
	}
	return label
}

// tellApart adds to equal names the first thing in which their quantities differ.
func tellApart(list []Quantity) {
	for _, detail := range []func(q *Quantity, alike []*Quantity) string{
		(*Quantity).ownWords,
		func(q *Quantity, _ []*Quantity) string { return q.nextWords() },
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

var word = words.Pattern(`\pL[\pL\d_]*`)

func (q *Quantity) words() []string {
	return word().FindAllString(withoutEscapes(q.before[:min(len(q.before), 4*nameBytes)]), -1)
}

// ownWords returns the last words before the number that not all of its namesakes have, such as Ux in "Solving for Ux, residual = 1".
func (q *Quantity) ownWords(alike []*Quantity) string {
	const mostWords, mostCompared = 2, 8
	own := slices.DeleteFunc(q.words(), func(w string) bool {
		return !slices.ContainsFunc(alike[:min(len(alike), mostCompared)], func(other *Quantity) bool { return !slices.Contains(other.words(), w) })
	})
	return strings.Join(own[max(len(own)-mostWords, 0):], " ")
}

// nextWords returns those after the number, up to any other character.
func (q *Quantity) nextWords() string {
	return strings.Join(strings.Fields(q.after[:skip(q.after, 0, func(c byte) bool { return c == ' ' || c == '%' || c == ')' || isOfUnit(c) })]), " ")
}
