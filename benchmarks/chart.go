package main

import (
	"fmt"
	"html"
	"os"
	"strings"
)

// panel is one figure of one group in the chart.
type panel struct{ group, figure, title string }

var panels = []panel{
	{"native", callerP50, "A call from C, ns (less is better)"}, {"native", cpuNanos, "CPU a record from C, back end included, ns"},
	{"go", cpuNanos, "CPU a record from Go to JSON, drain included, ns"}, {"go", sustained, "Go to a JSON file, million records a second"},
	{"mpi", addedCPU, "CPU added to an MPI call, ns"}, {"reading", findWord, "Finding a rare word in 8M records, ms"},
}

// drawChart gives each contender a bar for its median, and a line for its spread.
func drawChart(path string, measured map[string]*results) {
	const width, gap, labels, bars = 480, 10, 230, 190
	var body strings.Builder
	drawn, top, bottom := 0, 0, 0
	for _, p := range panels {
		r := measured[p.group]
		if r == nil {
			continue
		}
		if drawn%2 == 0 {
			top = bottom
		}
		fmt.Fprintf(&body, `<g transform="translate(%d %d)"><text x="10" y="22" font-weight="bold">%s</text>`+"\n", drawn%2*width, top, p.title)
		most, y := 0.0, 36
		for _, contender := range r.contenders {
			for _, sample := range r.samples[cell{contender, p.figure}] {
				most = max(most, sample)
			}
		}
		for _, contender := range r.contenders {
			samples, colour := r.samples[cell{contender, p.figure}], "#a0a8b0"
			if len(samples) == 0 {
				continue
			} else if strings.HasPrefix(contender, "hpclog") || p.group == "reading" && contender != ripgrep {
				colour = "#149ea8"
			}
			x := func(sample float64) float64 { return labels + max(sample, 0)/most*bars }
			median, high := r.median(contender, p.figure), x(samples[len(samples)-1])
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labels-6, y+12, html.EscapeString(contender))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, labels, y, x(median)-labels, colour)
			fmt.Fprintf(&body, `<path d="M%.1f %dH%.1f" stroke="#222"/><text x="%.1f" y="%d">%s</text>`+"\n", x(samples[0]), y+8, high, high+5, y+12, short(median))
			y += 21
		}
		body.WriteString("</g>\n")
		drawn, bottom = drawn+1, max(bottom, top+y+gap)
	}
	check(os.WriteFile(path, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="11" fill="#222">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, 2*width, bottom, &body), 0o666))
}
