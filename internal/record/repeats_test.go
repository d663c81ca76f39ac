package record

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// randomJSON returns a value that may repeat keys, and the same with only the last of each.
func randomJSON(random *rand.Rand, depth int) (given, want string) {
	texts := []string{`"a"`, `"b"`, `"ab"`, `"bb"`, `""`, `"\u0061"`, `"a\":"`, `"{"`, `"}"`, `"\\"`}
	kind := random.IntN(4)
	if depth == 0 || kind == 0 {
		text := append(texts, "1e400", "null")[random.IntN(len(texts)+2)]
		return text, text
	}
	var all, kept, keys []string
	for range random.IntN(5) {
		given, want := randomJSON(random, depth-1)
		if kind > 1 {
			key, name := texts[random.IntN(len(texts))], ""
			_ = json.Unmarshal([]byte(key), &name)
			if at := slices.Index(keys, name); at >= 0 {
				kept, keys = slices.Delete(kept, at, at+1), slices.Delete(keys, at, at+1)
			}
			given, want, keys = key+":"+given, key+":"+want, append(keys, name)
		}
		all, kept = append(all, given), append(kept, want)
	}
	form := "[%s]"
	if kind > 1 {
		form = "{%s}"
	}
	return fmt.Sprintf(form, strings.Join(all, ",")), fmt.Sprintf(form, strings.Join(kept, ","))
}

func TestEachObjectKeepsTheLastOfEqualKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		given, want := randomJSON(random, 3)
		if got := lastWinsInJSON(given); got != want {
			t.Fatalf("%s became\n%s, not\n%s", given, got, want)
		}
		if cut := given[:random.IntN(len(given))]; lastWinsInJSON(cut) != cut {
			t.Fatalf("%s is no JSON, and became %s", cut, lastWinsInJSON(cut))
		}
	}
}

func TestObjectWithoutRepeatsIsNotCopied(t *testing.T) {
	const text = `{"a":{"a":1,"b":"a"},"b":[{"a":1},{"a":2}],"c":"\"c\":"}`
	if allocations := testing.AllocsPerRun(10, func() { lastWinsInJSON(text) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestShortAndLongListsKeepTheLastOfEqualKeys(t *testing.T) {
	for _, count := range []int{6, 60} {
		var fields []Field
		for i := range count {
			fields = append(fields, Int(fmt.Sprint(i%3), i))
		}
		if want := slices.Clone(fields[count-3:]); !slices.Equal(lastWins(fields), want) {
			t.Errorf("of %d fields: %v", count, fields[:3])
		}
	}
}
