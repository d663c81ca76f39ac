//go:build linux

package report

import (
	"strconv"
	"strings"
	"testing"
)

// cutOff lists the elements that reach out of the window, or hide some of their text.
const cutOff = `$$("main *").filter((e) => e.checkVisibility() && !e.closest("select, .u-wrap, #pointed, #nearest, #extremes .line") &&
	(e.getBoundingClientRect().right > document.documentElement.clientWidth || getComputedStyle(e).overflowX !== "visible" && e.scrollWidth > e.clientWidth + 1)
).map((e) => e.outerHTML.slice(0, 80)).join()`

func TestNarrowWindowsCutNothingOff(t *testing.T) {
	j := mpiJob(t)
	solve(j, "crash", "--trace", "solver,mpi")
	show(j, "logs", func(p *page) {
		p.click("#verdict .link")
		p.says("#details", "got SIGSEGV")
		p.eval(`$$("details").map((fold) => fold.open = true)`)
		for _, width := range []int{400, 560, 760, 1300} {
			p.resize(width, 800)
			p.at("#chart", 0, 0)
			if cut := p.eval(cutOff); cut != "" || p.number("document.documentElement.scrollWidth") > float64(width) {
				t.Errorf("at %d px, these are cut off: %s", width, cut)
			}
			p.holds("a message has most of the list's width", `$("#list .text").offsetWidth > $("#list").clientWidth / 2.5`)
			const box = `JSON.stringify($("#lanes").getBoundingClientRect())`
			at := p.at("#lanes", 0.5, 0.6)
			before := p.eval(box)
			p.mouse("mouseMoved", at, nil)
			p.says("#pointed", `^rank 2 at [\d.]+s: crash$`)
			if after := p.eval(box); after != before || p.number(`$("#lanes").clientWidth`) < 0.55*float64(width) {
				t.Errorf("at %d px the timeline is %s, and under the pointer %s", width, before, after)
			}
			p.mouse("mouseMoved", point{}, nil)
		}
	})
}

func TestKeysReachEverything(t *testing.T) {
	j := mpiJob(t)
	solve(j, "crash", "--trace", "solver")
	show(j, "logs", func(p *page) {
		p.resize(400, 800)
		const focused = `(document.activeElement.id || document.activeElement.ariaLabel || document.activeElement.textContent)`
		var stops []string
		tabTo := func(name string) {
			t.Helper()
			for p.eval(focused) != name {
				if p.keys(keyTab); len(stops) > 80 {
					t.Fatalf("Tab never reaches %s, only %q", name, stops)
				}
				stops = append(stops, p.eval(focused))
			}
		}
		tabTo("Show only rank 2: crash")
		p.keys(keyEnter)
		tabTo("timeline")
		p.keys("+", "+")
		from, _ := strconv.ParseFloat(p.state("from"), 64)
		p.keys(keyRight, keyRight, keyLeft)
		if later, _ := strconv.ParseFloat(p.state("from"), 64); from == 0 || later <= from || p.state("rank") != "2" {
			t.Errorf("the zoom began at %v, and then the URL is %s", from, p.eval("location.hash"))
		}
		p.keys("0", "/", "\bunpacking") // chromedp types the slash even though the page has taken that key
		tabTo("list")
		p.keys(keyHome, keyDown, keyDown, keyUp)
		p.says("#details", "^unpacking step 1 with")
		p.keys(keyEnd)
		p.says("#details", "^unpacking step 2000 with -1")
		p.holds("the selected row is in sight", inSight+`.some((row) => row.id === $("#list").getAttribute("aria-activedescendant"))`)
		tabTo("chart")
		p.keys("+")
		if p.state("to") == "" {
			t.Error("the chart does not zoom")
		}
		j.Once(strings.Join(stops, "\n"), "^skip\n", "Evidence: ", "Zoom in", "(?m)^rank\nlevel\nchannel\ncase\nplain\nonly\nclear\n", "details\nAll of rank 2", "number\nscale\nchart")
	})
}
