package words

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func comparer(t Tolerance) *Comparer {
	c := &Comparer{Tolerance: t, Hosts: Hosts{}, IDs: [2]map[float64]bool{{4711: true}, {5822: true}}}
	c.Hosts.Add("n01.cluster")
	c.Hosts.Add("gpu-17")
	return c
}

func TestSame(t *testing.T) {
	loose := Tolerance{Relative: 1e-3}
	for _, c := range []struct {
		a, b string
		Tolerance
		want bool
	}{
		{"x 1.0", "x   1.00", Tolerance{}, true},
		{"x -0.0", "x 0", Tolerance{}, true},
		{"x 0.5", "x 0.5001", Tolerance{}, false},
		{"x 0.5", "x 0.5001", loose, true},
		{"x 0.5", "x -0.5", loose, false},
		{"x=1", "x=1.0001", loose, true},
		{"x 1e-07", "x 1.0001e-07", loose, true},
		{"x 1.5D-03", "x 0.15001E-02", loose, true},
		{"x 1.5D-03", "x 1.5D-04", loose, false},
		{"x 1.E+00-2.5", "x 1.0001E+00-2.5001", loose, true},
		{"x .5", "x 0.5001", loose, true},
		{"x 0x1.8p+1", "x 0x1.8001p+1", loose, true},
		{"x 0x1.8p+1", "x 0x1.8001p+1", Tolerance{}, false},
		{"v=[1.5,2.5]", "v=[1.5001,2.5]", loose, true},
		{"v=[1.5,2.5]", "v=[1.5,2.5,3]", loose, false},
		{"x 1e-17", "x 0", loose, false},
		{"x 1e-17", "x 0", Tolerance{Absolute: 1e-12}, true},
		{"cells 100000", "cells 100001", loose, false},
		{"cells -5", "cells 5", loose, false},
		{"sum 9007199254740993", "sum 9007199254740992", Tolerance{}, false},
		{"x nan", "x -nan", Tolerance{}, true},
		{"x NaN", "x 1.5", Tolerance{Absolute: math.MaxFloat64}, false},
		{"x +Inf", "x Infinity", Tolerance{}, true},
		{"x inf", "x -inf", loose, false},
		{"x inf", "x 1e308", Tolerance{Relative: 1}, false},
		{"at 0x7ffe4b1d0bb0", "at 0xc000012345", Tolerance{}, true},
		{"at 0x1a2b3c0", "at 0x20f42a0", Tolerance{}, true},
		{"at 0x7ffe4b1d0bb0", "at (nil)", Tolerance{}, false},
		{"flags 0x10", "flags 0x18", Tolerance{}, false},
		{"crc 0xdeadbeef", "crc 0x8badf00d", Tolerance{}, false},
		{"hash 0x9e3779b97f4a7c10", "hash 0x9e3779b97f4a7c18", Tolerance{}, false},
		{"hash 100000e5", "hash 100001e5", loose, false},
		{"on n01.cluster: up", "on gpu-17: up", Tolerance{}, true},
		{"on n01", "on n02", Tolerance{}, false},
		{"[n01:04711] up", "[gpu-17:05822] up", Tolerance{}, true},
		{"step 5822", "step 4711", Tolerance{}, false},
		{"at 2026-12-25T16:32:21.5Z x", "at 2027-01-02T06:00:01.25Z x", Tolerance{}, true},
		{"since Fri Dec 25 16:32:21 2026", "since Sat Jan  2 06:00:01 UTC 2027", Tolerance{}, true},
		{"wall 0:00:07, 12 steps", "wall 0:01:09, 12 steps", Tolerance{}, true},
		{"x 1.00000000000000000001", "x 1.00000000000000009999", Tolerance{}, false},
		{"x 1.00000000000000000001", "x 1.00000000000000009999", Tolerance{Relative: 1e-20}, false},
		{"x 1.00000000000000000001", "x 1.00000000000000009999", Tolerance{Relative: 1e-16}, true},
		{"x 1.000000000000000000010", "x 0.100000000000000000001D+01", Tolerance{}, true},
		{"x 1.0E+400", "x 2.0E+400", loose, false},
		{"x 1.0E-400", "x 2.0E-400", loose, false},
		{"x 1.0E+400", "x inf", loose, false},
		{"x 1e5", "x 1.0000001e5", loose, true},
		{"grid 64:64:32", "grid 32:64:64", Tolerance{}, false},
		{"grid 32:32:16", "grid 48:32:16", Tolerance{}, false},
		{"on Sat 02 Jan 2027 x", "on Fri 25 Dec 2026 x", Tolerance{}, true},
		{"Sat 02 Jan 2027 06:00:01 AM UTC", "Fri, 25 Dec 2026 16:32:21 +0100", Tolerance{}, true},
		{"January 2, 2027: 1", "25-Dec-2026: 1", Tolerance{}, true},
		{"Sat 02 Jan 2027 1", "Fri 25 Dec 2026 2", Tolerance{}, false},
		{"took 2984µs", "took 1m2.5s", Tolerance{}, true},
		{"in 0.002987s, x 1", "in 0.5 seconds, x 1", Tolerance{}, true},
		{"in 2 ms, x 1", "in 1h2m3s, x 2", Tolerance{}, false},
		{"depth 5m", "depth 6m", Tolerance{}, false},
		{"step 5 s=0.3", "step 6 s=0.3", Tolerance{}, false},
		{"step 5 s 0.3", "step 6 s 0.3", Tolerance{}, false},
		{"step 5 min residual", "step 6 min residual", Tolerance{}, false},
		{"5 steps", "6 steps", Tolerance{}, false},
		{"wall 0:00:07, 12 steps", "wall 0:01:09, 13 steps", Tolerance{}, false},
	} {
		if got := comparer(c.Tolerance).Same(c.a, c.b); got != c.want {
			t.Errorf("%q and %q within %v: same is %v", c.a, c.b, c.Tolerance, got)
		}
	}
}

func TestDifferencesHaveTheirNames(t *testing.T) {
	var got []string
	for _, d := range comparer(Tolerance{}).Differences(
		"step 7 mean loss: 0.5 1.5 a=1,b=1\tl2_norm=1 grid.size=4 op=sum v=[1,2] case=wing x=1", "step 7 mean loss: 0.6 2.5 a=1,b=2\tl2_norm=2 grid.size=5 op=max v=[1,3] case=wing x=2") {
		got = append(got, d.Name+" "+d.A.Text+" "+d.B.Text)
	}
	if want := []string{"mean loss 0.5 0.6", "column 6 1.5 2.5", "b 1 2", "l2_norm 1 2", "grid.size 4 5", "op sum max", "v 2 3", "x 1 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A search by key must not miss a text that is the same, and no byte may go unseen.
func TestAnyTextsThatAreTheSameHaveOneKeyAndOneStatement(t *testing.T) {
	pieces := strings.Fields(`0 1 1.0 -0 4711 5822 . - + e E d 0x p x nan inf _ : / 2026-12-25 T 16:32:21 n01 gpu-17 0x7ffe4b1d0bb0 Fri Jan 2027 s m µ " =`)
	pieces = append(pieces, " ", " ", "\t", "\xff")
	random, matches := rand.New(rand.NewPCG(33, 1)), 0
	for range 20_000 {
		c := comparer(Tolerance{Relative: float64(random.IntN(2)) * 1e-3})
		parts := make([]string, 1+random.IntN(5))
		for i := range parts {
			parts[i] = pieces[random.IntN(len(pieces))]
		}
		a := strings.Join(parts, "")
		parts[random.IntN(len(parts))] = pieces[random.IntN(len(pieces))]
		b := strings.Join(parts, "")
		var seen string
		for in := c.Hosts.Scan(a); len(seen) < len(a); {
			w := in.Next()
			if w.Kind == End {
				break
			}
			seen += w.Text
		}
		if squeeze := strings.NewReplacer(" ", "", "\t", "").Replace; squeeze(seen) != squeeze(a) {
			t.Fatalf("the words of %q are %q", a, seen)
		}
		if !c.Same(a, b) {
			continue
		}
		var inexact Columns
		if c.Relative > 0 {
			inexact = c.Reals(a) | c.Reals(b)
		}
		if matches++; c.Key(a, inexact).Hash != c.Key(b, inexact).Hash || c.Hosts.Statement("c", a) != c.Hosts.Statement("c", b) {
			t.Fatalf("%q and %q are the same within %v, but have other keys", a, b, c.Tolerance)
		}
	}
	if matches < 500 {
		t.Errorf("only %d pairs were the same", matches)
	}
}

func TestRealsKeepTheirValueInEachLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(33, 2))
	for range 2000 {
		x := random.NormFloat64() * math.Pow(10, float64(random.IntN(80)-40))
		for _, layout := range []string{"%.17g", "%+.16e", "%.16E", "%x"} {
			in := Hosts{}.Scan(fmt.Sprintf("("+layout+")", x))
			if in.Next(); in.Next().Value() != x || in.Next().Text != ")" {
				t.Fatalf("%v as %s is misread", x, layout)
			}
		}
	}
}
