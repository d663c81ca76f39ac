package printf

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/hpclog/hpclog/internal/record/value"
)

func TestFloatFieldHasStrconvsDigits(t *testing.T) {
	rounds := 20_000_000
	if testing.Short() {
		rounds = 50_000
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		x := math.Ldexp(float64(random.Uint64()>>(11+random.IntN(53))), -random.IntN(100))
		if round%2 == 0 { // few decimal digits, and their neighbours
			x = float64(random.Uint64N(1+1<<random.IntN(57))) / math.Pow10(random.IntN(23))
			x = math.Nextafter(x, x*float64(random.IntN(3)))
		}
		x, format := math.Copysign(x, random.NormFloat64()), byte('f')
		if x != 0 && math.Abs(x) < 1e-6 {
			format = 'e'
		}
		if got, want := string(AppendNumber(nil, value.Float, math.Float64bits(x), "")), strconv.FormatFloat(x, format, -1, 64); got != want {
			t.Fatalf("%s for %s", got, want)
		}
	}
}
