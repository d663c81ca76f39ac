//go:build linux

package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// page is a window of a browser. It gets real keys and clicks.
type page struct {
	*Job
	steps   *json.Encoder
	answers *json.Decoder
	browser *Process
	close   func() (messages string)
}

// The keys that have no character, as chromedp numbers them.
const (
	keyDown, keyLeft, keyRight, keyUp = "\u0301", "\u0302", "\u0303", "\u0304"
	keyEnd, keyHome, keyEnter, keyTab = "\u0305", "\u0306", "\r", "\t"
)

const chromium, firefox = "chromium", "firefox-esr"

func startBrowser(j *Job, name string) *page {
	j.Helper()
	Need(j.T, name)
	command := []string{Product(j.T, "browser", "go", "build", "-C", "tests/browser", "-trimpath", "-o", "OUT")}
	if name == firefox { // it calls home unless it has no network
		command = slices.Concat(j.InOwnNetwork(""), command, []string{"firefox"})
	}
	browser := j.With("TMPDIR=" + ShortFolder(j.T)).Command(command...)
	browser.Stdin, browser.Stdout = nil, nil
	steps, err := browser.StdinPipe()
	j.Must(err)
	answers, err := browser.StdoutPipe()
	j.Must(err)
	browser.Start()
	p := &page{j, json.NewEncoder(steps), json.NewDecoder(answers), browser, func() string {
		_ = steps.Close()
		_, _ = io.Copy(io.Discard, answers)
		return browser.Wait().Stderr
	}}
	p.resize(1300, 1200)
	return p
}

// show makes the report of some logs, and runs test on it in Chromium.
func show(j *Job, logs string, test func(p *page)) {
	j.Helper()
	j.Run(Hpclog(), "report", logs).Exits(0).Says("Wrote hpclog-report.html")
	browse(j, chromium, test)
}

func showInBoth(j *Job, logs string, test func(p *page)) {
	j.Helper()
	if show(j, logs, test); !j.Failed() {
		j.Log("in Firefox:")
		browse(j, firefox, test)
	}
}

// browse wants the page to cause no message and no request.
func browse(j *Job, browser string, test func(p *page)) {
	j.Helper()
	p := startBrowser(j, browser)
	defer func() {
		if messages := p.close(); messages != "" {
			j.Errorf("the browser said %s", Clip(messages))
		}
	}()
	p.open("")
	test(p)
}

func (p *page) do(name string, argument any) (answer string) {
	p.Helper()
	p.Must(p.steps.Encode(map[string]any{name: argument}))
	if err := p.answers.Decode(&answer); err != nil {
		p.Fatalf("%s %v: %v: %s", name, argument, err, Contents(p.browser.Err))
	}
	return answer
}

func (p *page) open(fragment string) {
	p.do("Open", "file://"+p.Path("hpclog-report.html")+fragment)
}

func (p *page) resize(width, height int) { p.do("Window", [2]int{width, height}) }

// eval returns the value of an expression once the page is at rest. $ and $$ find one element and all.
func (p *page) eval(layout string, arguments ...any) string {
	p.Helper()
	return p.do("Eval", `(async ($, $$, frame) => {
		do { await frame(); await frame(); } while ($("#explorer").ariaBusy === "true");
		return `+fmt.Sprintf(layout, arguments...)+`;
	})((s) => document.querySelector(s), (s) => [...document.querySelectorAll(s)], () => new Promise(requestAnimationFrame))`)
}

func (p *page) number(layout string, arguments ...any) (n float64) {
	p.Helper()
	p.Must(json.Unmarshal([]byte(p.eval(layout, arguments...)), &n))
	return n
}

// text returns the texts of all such elements, a line each.
func (p *page) text(selector string) string {
	p.Helper()
	return p.eval(`$$(%q).map((e) => e.textContent.trim().replace(/\s+/g, " ")).join("\n")`, selector)
}

// says wants the elements' text to match each pattern once.
func (p *page) says(selector string, patterns ...string) {
	p.Helper()
	p.Once(p.text(selector), patterns...)
}

func (p *page) holds(what, layout string, arguments ...any) {
	p.Helper()
	if got := p.eval(layout, arguments...); got != "true" {
		p.Errorf("not so: %s (%s)", what, Clip(got))
	}
}

// inSight is an expression for the list's rows that its window shows.
const inSight = `$$("#list .record").filter((row) => row.offsetTop + row.offsetHeight > $("#list").scrollTop + 1 && row.offsetTop < $("#list").scrollTop + $("#list").clientHeight)`

// rows returns time, rank and text of the rows in sight.
func (p *page) rows() string {
	p.Helper()
	return p.eval(inSight + `.map((row) => [".time", ".rank", ".text"].map((s) => row.querySelector(s).textContent).join(" ")).join("\n")`)
}

// firstTime returns the seconds of the first row in sight.
func (p *page) firstTime() float64 {
	p.Helper()
	return p.number(`parseFloat(` + inSight + `[0].querySelector(".time").textContent)`)
}

// state returns what the URL says of a key, once the page has had time to write it.
func (p *page) state(key string) string {
	p.Helper()
	return p.eval(`new Promise((done) => setTimeout(done, 400)).then(() => new URLSearchParams(location.hash.slice(1)).get(%q) ?? "")`, key)
}

func (p *page) keys(keys ...string) {
	p.Helper()
	for _, key := range keys {
		p.do("Keys", key)
		p.eval("0")
	}
}

// enter replaces a control's value. It types text, and chooses an option by its value.
func (p *page) enter(id, value string) {
	p.Helper()
	if p.eval(`$("#%s").tagName`, id) == "SELECT" {
		p.eval(`($("#%[1]s").value = %[2]q, $("#%[1]s").dispatchEvent(new Event("change")))`, id, value)
		return
	}
	p.eval(`($("#%[1]s").focus(), $("#%[1]s").select())`, id)
	p.keys("\b" + value)
}

type point struct{ x, y float64 }

// at returns a point of an element, given as shares of its width and height. It scrolls there if it has to.
func (p *page) at(selector string, x, y float64) point {
	p.Helper()
	var box struct{ X, Y, Width, Height float64 }
	p.Must(json.Unmarshal([]byte(p.eval(`($(%[1]q).scrollIntoView({block: "nearest"}), JSON.stringify($(%[1]q).getBoundingClientRect()))`, selector)), &box))
	return point{box.X + x*box.Width, box.Y + y*box.Height}
}

func (p *page) mouse(kind string, at point, more map[string]any) {
	p.Helper()
	event := map[string]any{"type": kind, "x": at.x, "y": at.y}
	for key, value := range more {
		event[key] = value
	}
	p.do("Mouse", event)
	p.eval("0")
}

func (p *page) drag(from, to point) {
	p.Helper()
	left := map[string]any{"button": "left", "clickCount": 1, "buttons": 1}
	p.mouse("mouseMoved", from, nil)
	p.mouse("mousePressed", from, left)
	if to != from {
		p.mouse("mouseMoved", to, left)
	}
	p.mouse("mouseReleased", to, map[string]any{"button": "left", "clickCount": 1})
}

func (p *page) click(selector string) {
	p.Helper()
	at := p.at(selector, 0.5, 0.5)
	p.drag(at, at)
}

// marks returns what stands right of the timeline's named rows, such as "rank 2: crash".
func (p *page) marks() []string {
	p.Helper()
	return slices.DeleteFunc(strings.Split(p.eval(`$$("#notes span").map((e) => e.title).join("|")`), "|"), func(mark string) bool { return mark == "" })
}

// colourAt returns the timeline's pixel at shares of its width and height, as red,green,blue,opacity.
func (p *page) colourAt(x, y float64) string {
	p.Helper()
	return p.eval(`(() => {
		const copy = Object.assign(document.createElement("canvas"), {width: 1, height: 1}).getContext("2d"), lanes = $("#lanes");
		copy.drawImage(lanes, -Math.floor(%v * lanes.width), -Math.floor(%v * lanes.height));
		return copy.getImageData(0, 0, 1, 1).data.join();
	})()`, x, y)
}

// figures brings the chart into sight, and returns the lines below it.
func (p *page) figures() string {
	p.Helper()
	p.at("#extremes", 0, 0)
	p.at("#chart", 0, 0)
	return p.text("#extremes > *")
}

// goTo changes the URL after the #, as a user may.
func (p *page) goTo(fragment string) {
	p.Helper()
	p.eval("new Promise((done) => { addEventListener('hashchange', done); location.hash = %q + '&again=' + Math.random(); })", fragment)
}

func TestBrowserHelperNoticesMessagesAndRequests(t *testing.T) {
	j := NewJob(t)
	j.Write("hpclog-report.html", `<script>missing()</script><img src="http://localhost.invalid/absent.png">`)
	for _, browser := range []string{chromium, firefox}[:Scaled(1, 2)] {
		p := startBrowser(j, browser)
		p.open("")
		j.Eventually("both are printed", func() bool { return p.do("Eval", "0") == "0" && strings.Count(Contents(p.browser.Err), "\n") >= 2 })
		j.Once(p.close(), "console: .*missing", "request: .*absent.png")
	}
}
