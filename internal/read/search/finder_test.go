package search

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Package cat tests whole searches against reading everything.

func TestTermsAreInEveryMatch(t *testing.T) {
	for pattern, want := range map[string]string{
		"step 7654321": "[[{7654321 false}] [{step false}]]", `(?i)NaN|diverged+`: "[[{nan true} {diverge true}]]", `mesh="wing"`: "[[{mesh false}] [{wing false}]]",
		"a?|word": "[]", "(word)*": "[]", `\d+`: "[]", `\[cut`: "[]", "(": "[]",
	} {
		if got := fmt.Sprint(Terms(pattern)); got != want {
			t.Errorf("%s: %s", pattern, got)
		}
	}
}

func TestFinderStopsAtAWordWhereverItIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	fill := func() (text string) {
		for range random.IntN(50) {
			text += []string{"0", " ", "\n", "é", `\"`, "Z", "\t"}[random.IntN(7)]
		}
		return text
	}
	for _, word := range []string{"x", "ab", "abc", "größe", "diverged", "\x1b", "\xff", "\x7f", `\u`} {
		finder := NewFinder(Terms("x|ab|größe|diverged")[0], []byte("diverge"), false)
		for range 300 {
			before, after := fill(), fill()
			if at := finder.Next([]byte(before+word+after), 0); at < len(before) || at >= len(before+word) {
				t.Fatalf("%q is at %d in %q", word, at, before+word+after)
			}
			if clean := strings.Repeat(before, 3); finder.Suspects([]byte(clean)) {
				t.Fatalf("it suspects %q", clean)
			}
		}
	}
}
