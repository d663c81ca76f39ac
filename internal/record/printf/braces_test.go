package printf

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record/value"
)

// Package tests compares the formats that compile with {fmt} and std::format. A damaged log may hold any other.

func takesItsValues(t *testing.T, format, types string, number uint64, text string) {
	plan, err := ParseBraces(format, types)
	if err != nil {
		return
	}
	var values value.List
	for _, kind := range plan.Kinds {
		if kind.IsText() {
			values = value.AppendText(values, text)
		} else {
			values = value.AppendNumber(values, number)
		}
	}
	if out := plan.Append(nil, &values); len(values) != 0 || len(out) > maxMessage+len(format)+len(value.CutMark) {
		t.Errorf("%q for %q writes %d bytes, and leaves %d", format, types, len(out), len(values))
	}
}

func FuzzBraces(f *testing.F) {
	f.Add("{1:→^+#0{0}.{0}Lg} {{{2:?}}}", "iLs", uint64(7), "0123456789abcdef")
	f.Fuzz(takesItsValues)
}

func TestAnyFormatIsRefusedOrTakesItsValues(t *testing.T) {
	rounds := 3000
	if testing.Short() {
		rounds = 500
	}
	random := rand.New(rand.NewPCG(17, 0))
	pick := func(choices string) string { words := strings.Fields(choices); return words[random.IntN(len(words))] }
	for range rounds {
		var format, types string
		for range random.IntN(3) {
			format += pick("{ {: {: {0: {1: }") + pick("< →^ # 0 + 9 {} {1} .3 .{} 999999999999") + pick("} } a} g} c} ?} x} p} .2}")
			types += pick("i u b c f d L Q s p n R z")
		}
		takesItsValues(t, format, types, []uint64{0, 5, math.MaxUint64, 1 << 63}[random.IntN(4)], pick("a \x03\x01\x01\x00abcd0123456701234567 \xff網"))
	}
}

func TestArgumentsThatNoCompilerHereGives(t *testing.T) {
	quad := func(high, low uint64) value.List {
		return value.AppendText(nil, binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, low), high))
	}
	for _, c := range []struct {
		format, types string
		values        value.List
		want          string
	}{
		{"{}", "Q", quad(0x3ffb_9999_9999_9999, 0x9999_9999_9999_999a), "0.1"},
		{"{:.33f}", "Q", quad(0xc000_921f_b544_42d1, 0x8469_898c_c517_01b8), "-3.141592653589793238462643383279503"},
		{"{:+}", "Q", quad(0x7fff<<48, 0), "+inf"},
		{"{0:{1}.{1}}|", "si", value.AppendNumber(value.AppendText(nil, "abc"), math.MaxUint64), "abc|"},
	} {
		plan, err := ParseBraces(c.format, c.types)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(plan.Append(nil, &c.values)); got != c.want {
			t.Errorf("%s gives %q, want %q", c.format, got, c.want)
		}
	}
}
