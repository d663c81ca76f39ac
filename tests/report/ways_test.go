//go:build linux

package report

import (
	"strings"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// These tests are on finding one's way through the records.

func stepsWithAWarning(t *testing.T) *Job {
	j := NewJob(t)
	generate(j, 4, 499, all, func(l *logs, at time.Duration, rank, step int) {
		l.add("solver", at, rank, "info", "step %d done\tcells=64", step)
		if rank == 3 && step == 299 {
			l.WriteString(strings.Replace(LogLine("io", at+time.Millisecond, rank, "warn", "Quota of res(u) and ||r||"), "app.c:9", "files.c:12", 1))
		}
	})
	return j
}

func TestBackAndALinkKeepThePlaceInTheList(t *testing.T) {
	j := stepsWithAWarning(t)
	showInBoth(j, "logs", func(p *page) {
		firstRow := func() string { return strings.Split(p.rows(), "\n")[0] }
		p.click("#list .record")
		p.eval(`$("#list").scrollTop = 20000`)
		place := firstRow()
		j.Never(place, "step [0-9] ")
		p.state("top")
		link := p.eval("location.hash")

		p.enter("search", "quota")
		p.click("#list .record")
		p.eval("history.go(-2)")
		j.Eventually("Back returns to "+place, func() bool { return firstRow() == place })
		if p.open(link); firstRow() != place {
			t.Errorf("%s begins with %s, want %s", link, firstRow(), place)
		}
		p.state("top")
		p.eval("location.hash += '&from=10&to=20'")
		j.Eventually("a zoom that is typed after the link moves the list", func() bool { return p.firstTime() == 10 })
	})
}

func TestSearchFindsAllThatARowShows(t *testing.T) {
	j := stepsWithAWarning(t)
	show(j, "logs", func(p *page) {
		for text, count := range map[string]string{"files.c:12": "1", "^io$": "1", "warn": "1", "^r3$": "502", "7 done cells=64": "200", "5m0.001000s": "1", "res(u)": "1", "||r||": "1"} {
			p.enter("search", text)
			p.says("#shown", "^"+count+" of 2,005 records")
		}
		p.enter("search", "files.c:12")
		p.says("#list mark", "^files.c:12$")

		p.click("#to-matches")
		if from, to := decimal(p.state("from")), decimal(p.state("to")); from > 300 || to < 300.001 || to-from > 10 {
			t.Errorf("the zoom to the one match at 300 s shows %v to %v", from, to)
		}
	})
}

func TestFiltersDetailsAndCountsAgree(t *testing.T) {
	j := stepsWithAWarning(t)
	show(j, "logs", func(p *page) {
		for _, level := range []string{"warning", "WARN", "+Warning+"} {
			p.goTo("level=" + level + "&case=0")
			p.says("#shown", "^1 of")
			p.holds("the controls follow", `[$("#level").value, $("#case").checked, $("#problems").textContent].join() === "warn,false,"`)
		}
		p.click("#list .record")
		p.says("#details", "^Quota")
		p.enter("rank", "2")
		p.says("#details", "^Select a record")
		p.holds("no record is marked", `$("#cursor").hidden`)

		p.goTo("search=done&case=on&plain=on&level=info&channel=solver&rank=1&only=on&from=10&to=20")
		p.says("#shown", "^11 of 2,005 records$")
		p.says("header p", " 2,005 records$")
		p.holds("the list has as many", `$$("#list .record").length === 11`)
		p.click("#clear")
		p.says("#shown", "^2,005 of")
		p.holds("every control is blank", `$$("#filters input, #filters select").every((c) => c.type === "checkbox" ? !c.checked : c.value === "")`)
		if from := p.state("from"); from != "" {
			t.Errorf("the zoom stays at %s", from)
		}
	})
}
