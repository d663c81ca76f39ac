// Package search tells from a log's bytes where a regular expression cannot match, so that
// those records need no parsing. It may suspect too much, but never too little.
package search

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hpclog/hpclog/internal/record/value"
)

// Term is words of which each match has at least one.
type Term []word

// word is text that every format stores as the reader shows it. If folded is set, it is in lower case and any case will do.
type word struct {
	text   string
	folded bool
}

const (
	mostTerms, mostWords = 4, 16
	longestWord          = 32
)

// Terms returns those that each match of a valid pattern has, the likely rarest first. There may be none.
func Terms(pattern string) []Term {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	terms := required(parsed)
	return terms[:min(len(terms), mostTerms)]
}

func required(re *syntax.Regexp) (terms []Term) {
	switch {
	case re.Op == syntax.OpLiteral:
		terms = wordsOf(string(re.Rune), re.Flags&syntax.FoldCase != 0)
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		for _, part := range re.Sub {
			terms = append(terms, required(part)...)
		}
	case re.Op == syntax.OpAlternate:
		var either Term
		for _, choice := range re.Sub {
			own := required(choice)
			if len(own) == 0 || len(either)+len(own[0]) > mostWords {
				return nil
			}
			either = append(either, own[0]...)
		}
		terms = []Term{either}
	}
	slices.SortStableFunc(terms, func(a, b Term) int { return cmp.Compare(b.shortest(), a.shortest()) })
	return terms
}

func (t Term) shortest() int {
	return len(slices.MinFunc(t, func(a, b word) int { return len(a.text) - len(b.text) }).text)
}

// wordsOf splits a literal at all that a format may write in its own way: quotes, escapes, and what stands between fields.
func wordsOf(literal string, folded bool) (terms []Term) {
	parts := func(r rune) bool {
		return !unicode.IsGraphic(r) || strings.ContainsRune(" =\"\\[]\ufffd", r) || folded && r >= utf8.RuneSelf
	}
	for text := range strings.FieldsFuncSeq(literal, parts) {
		if text = text[:min(len(text), longestWord)]; folded {
			text = strings.ToLower(text)
		}
		if added := value.CutMark; !strings.Contains(added, text) { // by the reader, to a message that is too long
			terms = append(terms, Term{{text, folded}})
		}
	}
	return terms
}

// forms adds to each word how a log may store it: where it is shown after a backslash, its first letter may be an escape.
func (t Term) forms() []word {
	all := slices.Clone(t)
	for _, w := range t {
		if at := strings.IndexByte("tnr", w.text[0]); at >= 0 {
			all = append(all, word{"\t\n\r"[at:at+1] + w.text[1:], w.folded})
		}
	}
	return all
}

func (w word) isAt(data []byte, at int) bool {
	if at < 0 || at+len(w.text) > len(data) {
		return false
	}
	there := data[at : at+len(w.text)]
	return string(there) == w.text || w.folded && strings.EqualFold(string(there), w.text)
}

// cases returns the bytes that may stand for the word's byte at i.
func (w word) cases(i int) []byte {
	if c := w.text[i]; w.folded && c >= 'a' && c <= 'z' {
		return []byte{c, c - 'a' + 'A'}
	}
	return []byte{w.text[i]}
}
