package printf

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/hpclog/hpclog/internal/record/value"
)

// Package tests compares whole formats with the C library.

func TestFastPathsMatchStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200000 {
		x, precision := math.Ldexp(float64(random.Uint64()>>random.IntN(64)), random.IntN(150)-140), random.IntN(10)
		if got, want := string(appendFixed(nil, x, precision)), strconv.FormatFloat(x, 'f', precision, 64); got != want {
			t.Fatalf("%%.%df of %b: got %s, want %s", precision, x, got, want)
		}
		if got, want := string(AppendFixed(nil, math.Float64bits(x))), strconv.FormatFloat(x, 'f', 6, 64); got != want {
			t.Fatalf("%%f of %b: got %s, want %s", x, got, want)
		}
		n := int64(random.Uint64()) >> random.IntN(64)
		if got, want := string(AppendInt(nil, n)), strconv.FormatInt(n, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

// A format can come from a damaged journal or file.
func FuzzPlan(f *testing.F) {
	f.Add("%-*.*d %#g %a %s %%", uint64(1<<31))
	f.Add("%999999999d%.999999f", uint64(1))
	f.Fuzz(func(t *testing.T, format string, n uint64) {
		plan, err := Parse(format)
		if err != nil || len(format) > 100 {
			return
		}
		var values value.List
		for _, kind := range plan.Kinds {
			if kind.IsText() {
				values = value.AppendText(values, "text")
			} else {
				values = value.AppendNumber(values, n)
			}
		}
		if message := plan.Append(nil, &values); len(values) > 0 || len(message) > maxMessage+200 {
			t.Errorf("%d bytes of values left, and a message of %d", len(values), len(message))
		}
	})
}

func TestSize(t *testing.T) {
	for bytes, want := range map[uint64]string{0: "0 B", 1000: "1000 B", 1001: "0.978 KB", 4096: "4 KB", 1234567: "1.18 MB", math.MaxUint64: "16 EB"} {
		if got := Size(bytes); got != want {
			t.Errorf("%d: got %s, want %s", bytes, got, want)
		}
	}
}
