package value

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestBothMeasuresFindTheEndAndRefuseEveryCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var kinds []Kind
		var list List
		for range random.IntN(6) {
			kind := Int + Kind(random.IntN(int(Numbers)))
			if kinds = append(kinds, kind); kind.IsText() {
				list = AppendText(list, strings.Repeat("x", random.IntN(9)))
			} else {
				list = AppendNumber(list, random.Uint64())
			}
		}
		if longer := AppendNumber(list, 1); longer.Measure(kinds) != len(list) || longer.MeasureGaps(Gaps(kinds)) != len(list) {
			t.Fatalf("%v: the values do not end at %d", kinds, len(list))
		}
		for end := range list {
			if cut := list[:end]; cut.Measure(kinds) != -1 || cut.MeasureGaps(Gaps(kinds)) <= end {
				t.Fatalf("%v: %d of %d bytes pass", kinds, end, len(list))
			}
		}
	}
}

func TestValuesComeBackInOrder(t *testing.T) {
	list := AppendText(AppendNumber(AppendText(AppendNumber(nil, 7), "mesh"), 8), "last")
	number, text := list.Number(), string(list.Text())
	if list.Skip(Float); number != 7 || text != "mesh" || string(list.Text()) != "last" || len(list) != 0 {
		t.Error(number, text, list)
	}
}

func TestCutKeepsWholeCharacters(t *testing.T) {
	const text = "aé€𝛑"
	for limit := range len(text) + 1 {
		kept, marked := strings.CutSuffix(Cut(text, limit), CutMark)
		if !utf8.ValidString(kept) || len(kept) > limit || len(kept) <= limit-utf8.UTFMax || marked != (limit < len(text)) {
			t.Errorf("%d: %q", limit, Cut(text, limit))
		}
	}
}
