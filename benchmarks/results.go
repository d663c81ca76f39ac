package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// trial measures some figures of one contender, with an empty folder for logs.
type trial struct {
	contender string
	figures   []string
	run       func() []float64
}

type cell struct{ contender, figure string }

type results struct {
	contenders, figures []string
	samples             map[cell][]float64
}

func measure(trials []trial, rounds int) *results {
	r := &results{samples: map[cell][]float64{}}
	for range rounds {
		for _, t := range trials {
			emptyLogs()
			r.contenders = appendNew(r.contenders, t.contender)
			for i, sample := range t.run() {
				r.figures = appendNew(r.figures, t.figures[i])
				r.samples[cell{t.contender, t.figures[i]}] = append(r.samples[cell{t.contender, t.figures[i]}], sample)
			}
		}
	}
	for _, samples := range r.samples {
		slices.Sort(samples)
	}
	return r
}

func emptyLogs() {
	check(os.RemoveAll(work("logs")))
	check(os.Mkdir(work("logs"), 0o777))
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// median is NaN for a contender that was left out.
func (r *results) median(contender, figure string) float64 {
	if samples := r.samples[cell{contender, figure}]; len(samples) > 0 {
		return samples[len(samples)/2]
	}
	return math.NaN()
}

func short(x float64) string {
	return strconv.FormatFloat(must(strconv.ParseFloat(fmt.Sprintf("%.3g", x), 64)), 'f', -1, 64)
}

func row(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func header(cells ...string) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func (r *results) print() {
	header(append([]string{""}, r.figures...)...)
	for _, contender := range r.contenders {
		cells := []string{contender}
		for _, figure := range r.figures {
			text := ""
			if samples := r.samples[cell{contender, figure}]; len(samples) > 0 {
				text = short(r.median(contender, figure))
				if least, most := short(samples[0]), short(samples[len(samples)-1]); least != most {
					text += " (" + least + "–" + most + ")"
				}
			}
			cells = append(cells, text)
		}
		row(cells...)
	}
}

// target compares a figure with a limit. With others, it is first divided by the best of those.
type target struct {
	cell
	atLeast bool
	limit   float64
	others  []cell
}

func atMost(contender, figure string, limit float64, peers ...string) target {
	t := target{cell: cell{contender, figure}, limit: limit}
	for _, peer := range peers {
		t.others = append(t.others, cell{peer, figure})
	}
	return t
}

func atLeast(contender, figure string, limit float64, peers ...string) target {
	t := atMost(contender, figure, limit, peers...)
	t.atLeast = true
	return t
}

// of makes the limit a multiple of any other figure.
func (t target) of(contender, figure string) target {
	t.others = []cell{{contender, figure}}
	return t
}

// best returns the other cell that the target is hardest to meet against. One that was left out comes first.
func (r *results) best(t target) cell {
	return slices.MinFunc(t.others, func(a, b cell) int {
		x, y := r.median(a.contender, a.figure), r.median(b.contender, b.figure)
		if t.atLeast {
			return cmp.Compare(-x, -y)
		}
		return cmp.Compare(x, y)
	})
}

func (r *results) judge(targets []target) {
	if len(targets) == 0 {
		return
	}
	fmt.Println()
	header("Target", "Wanted", "Measured", "")
	for _, t := range targets {
		measured, unit, against := r.median(t.contender, t.figure), "", ""
		bound := "at most"
		if t.atLeast {
			bound = "at least"
		}
		if len(t.others) > 0 {
			best := r.best(t)
			measured, unit, against = measured/r.median(best.contender, best.figure), "×", " "+best.contender
			if best.contender == t.contender {
				against = " " + best.figure
			}
		}
		verdict := "missed"
		if math.IsNaN(measured) {
			verdict = "not run"
		} else if measured == t.limit || measured > t.limit == t.atLeast {
			verdict = "met"
		}
		row(t.contender+": "+t.figure, bound+" "+short(t.limit)+unit+against, short(measured)+unit, verdict)
	}
}
