package settings

import (
	"math/rand/v2"
	"testing"
)

func TestSetMatchesAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var set Ranks
		model := map[int]bool{}
		for range random.IntN(40) {
			rank := random.IntN(30)
			set.Add(rank)
			model[rank] = true
		}
		parsed, err := ParseRanks(set.String())
		for rank := range 31 {
			if err != nil || parsed.Has(rank) != model[rank] || parsed.Len() != len(model) {
				t.Fatalf("%v is not %v (%v)", set, model, err)
			}
		}
	}
}

func TestParseKeepsTheGoodItems(t *testing.T) {
	if set, err := ParseRanks(" r4 - 4095;0, 2,1,x"); set.String() != "0-2,4-4095" || err == nil {
		t.Errorf("got %v, %v", set, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0,4-7")
	f.Fuzz(func(t *testing.T, text string) {
		set, _ := ParseRanks(text)
		if again, err := ParseRanks(set.String()); err != nil || again.String() != set.String() {
			t.Errorf("%v reads back as %v (%v)", set, again, err)
		}
	})
}
