//go:build linux

package report

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

var (
	words = []string{
		"quota", "Quota", "step 12", "step 120", "x1", "0x7f3a", "1e+05", "-0.5", "a[3]", "f(x)", "a-b", "{7}", "100%", "naïve", "ΩMEGA", "日本", "😀",
		`C:\dir`, `"quoted"`, `\u0001`, "a=b", "_kind=call", "one\n\ttwo", "no\u00a0break",
	}
	fields = []string{"", "", "\tn=3", "\tn=30 path=\"a b\"", "\tresidual=1e-07 _kind=held_back", "\t_kind=output"}
	// atoms use the syntax that Go has and a browser lacks, too.
	atoms = []string{
		"quota", "STEP", `step \d+`, `12\b`, `\Bota`, `0x[[:xdigit:]]+`, `1e\+05`, `\-0\.5`, `a\[3]`, `[(]x`, `[]x]`, `[^[:alpha:] ]{4}`, `\{7}`, `{7`, `100\%`, "ï.e", "ωmega",
		`\p{Greek}`, `\pL\pN`, ` . `, `\x{65e5}`, `\x41`, `\Qf(x)\E`, `\\dir`, `"`, `\\u0001`, "_kind", `\tn=3$`, `one\n\t`, `one.`, `no\sb`, `no\Sb`, `(?P<n>x)1`, `\d\z`, `\A#\d*7 `, `^two`, `e-07$`,
		`[\w-.]{6}`, `[\d-z]{4}`, `no[\s]b`, `no[^\s]b`, `o[\S]b`, `[[:digit:]-]{3}`,
	}
)

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

func randomPattern(random *rand.Rand) string {
	return fmt.Sprintf(pick(random, []string{"%[1]s%.0[2]s", "%s|%s", "%s.*%s", ".*(%s) (%s)?", "(?i)%[1]s%.0[2]s", "(?s)%s.+%s"}), pick(random, atoms), pick(random, atoms))
}

// Each record begins with a number of its own.
var (
	inCat  = regexp.MustCompile(`(?m)^\S+\[(r\d+) t7\]\[(\w+)\] \[ app.c:9 \] (#\d+) `)
	inPage = regexp.MustCompile(`(?m)^(r\d+) (#\d+) `)
)

var spaceOutsideClass = regexp.MustCompile(`\[\^\[:alpha:\] \]| `)

func recordsOf(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1]+match[len(match)-1])
	}
	slices.Sort(found)
	return found
}

// listed scrolls through the whole list, a window at a time, and returns the records that came into sight.
func (p *page) listed() []string {
	p.Helper()
	return recordsOf(inPage, p.eval(`(async (list, seen) => {
		const scroll = (top) => { list.scrollTop = top; list.dispatchEvent(new Event("scroll")); };
		for (scroll(0); ; scroll(list.scrollTop + list.clientHeight)) {
			for (const row of `+inSight+`) seen.set(row.id, row.querySelector(".rank").textContent + " " + row.querySelector(".text").textContent.slice(0, 12));
			if (list.scrollTop + list.clientHeight >= list.scrollHeight - 1) return [...seen.values()].join("\n");
		}
	})($("#list"), new Map())`))
}

// search has the page and cat look for the same.
func (p *page) search(random *rand.Rand, pattern, ranks string) (onPage, byCat []string) {
	p.Helper()
	state := url.Values{"search": {pattern}, "rank": {ranks}}
	if random.IntN(2) == 0 {
		state.Set("case", "on")
	} else {
		pattern = "(?i)" + pattern
	}
	p.goTo(state.Encode())
	if problems := p.text("#problems"); problems != "" {
		p.Errorf("%s: %s", pattern, problems)
	}
	// The page also takes a space for the tab before the fields, and searches a row's labels.
	pattern = spaceOutsideClass.ReplaceAllStringFunc(pattern, func(token string) string { return cmp.Or(map[string]string{" ": `[ \t]`}[token], token) })
	byCat = recordsOf(inCat, p.Cat("logs", "--rank", ranks, "--grep", pattern).Quiet().Stdout)
	inLabel := regexp.MustCompile(pattern).MatchString
	for _, match := range inCat.FindAllStringSubmatch(p.Cat("logs", "--rank", ranks).Stdout, -1) {
		if slices.ContainsFunc([]string{match[1], match[2], "solver", "app.c:9"}, inLabel) {
			byCat = append(byCat, match[1]+match[3])
		}
	}
	return p.listed(), slices.Compact(slices.Sorted(slices.Values(byCat)))
}

func TestSearchFindsWhatCatFinds(t *testing.T) {
	j, random, id := NewJob(t), rand.New(rand.NewPCG(3, 4)), 0
	generate(j, 8, 30, all, func(l *logs, at time.Duration, rank, _ int) {
		id++
		l.add("solver", at, rank, "info", "#%d %s %s %s%s", id, pick(random, words), pick(random, words), pick(random, words), pick(random, fields))
	})
	show(j, "logs", func(p *page) {
		patterns, found := slices.Clone(atoms), 0
		for range Scaled(20, 150) {
			patterns = append(patterns, randomPattern(random))
		}
		for _, pattern := range patterns {
			onPage, byCat := p.search(random, pattern, "0-7")
			j.Equal("records for "+pattern, onPage, byCat)
			found += min(len(byCat), 1)
		}
		if p.says("#left-out", "^Every record"); found < len(patterns)/2 {
			t.Errorf("only %d of %d patterns match anything", found, len(patterns))
		}
	})
}

func TestSearchBeyondTheBudgetSaysWhatIsLeftOut(t *testing.T) {
	const size, steps, failing = 1000, 30, 10
	j, random, id := NewJob(t), rand.New(rand.NewPCG(5, 6)), 0
	noise := make([]byte, 1200) // which does not compress
	generate(j, size, steps, all, func(l *logs, at time.Duration, rank, step int) {
		for i := range noise {
			noise[i] = "ghijklmnopqrstuvwyzGHIJKLMNOPQRSTUVWYZ"[random.IntN(38)]
		}
		level := "info"
		if id++; step == 3 && rank%100 == 0 {
			level = "warn"
		} else if step == failing && rank == 500 {
			level = "error"
		}
		l.add("solver", at+time.Duration(rank)*time.Microsecond, rank, level, "#%d %s %s\tstep=%d noise=%s", id, pick(random, words), pick(random, words), step, noise)
	})
	show(j, "logs", func(p *page) {
		if bytes := len(j.Read("hpclog-report.html")); bytes > 20e6 || bytes < 12e6 {
			t.Errorf("the page has %d bytes", bytes)
		}
		p.says("#left-out.notice", `^[\d,]+ of 32,000 records are left out`, "no warning or error is among those", "To get them: hpclog cat /")
		for fragment, count := range map[string]string{
			"level=warn": "11", fmt.Sprintf("search=step%%3D%d+", steps-1): "1,000", fmt.Sprintf("search=step%%3D%d+", failing): "1,000", "rank=500&channel=solver": "30",
		} {
			p.eval("location.hash = %q", fragment)
			p.says("#shown", "^"+count+" of")
		}
		p.eval(`location.hash = "rank=500"`)
		p.says("#left-out:not(.notice)", "none that these filters would show")
		p.eval(`location.hash = "rank=7"`)
		p.says("#list .gap", `^Left out before this: \d+ records of rank 7 on solver`)
		p.goTo("number=step")
		j.Once(p.figures(), `^30,000 values of step\. These figures are of all records`)

		lacking := 0
		for range Scaled(6, 40) {
			first := random.IntN(size - 4)
			onPage, byCat := p.search(random, randomPattern(random)+"|"+pick(random, atoms[:8]), fmt.Sprintf("%d-%d", first, first+3))
			if slices.Equal(onPage, byCat) {
				continue
			}
			lacking++
			notice := p.text("#left-out.notice")
			most := regexp.MustCompile(`Up to (\d+) left out may match`).FindStringSubmatch(notice)
			if most == nil || Number(most[1]) < len(byCat)-len(onPage) {
				t.Fatalf("cat finds %d and the page %d, but it says %q", len(byCat), len(onPage), notice)
			}
			command := p.eval(`$("#left-out code").textContent`)
			fetched := recordsOf(inCat, j.Shell(command).Quiet().Stdout)
			if !strings.Contains(command, "--grep") { // a label has matched, which cat cannot search
				fetched = slices.DeleteFunc(fetched, func(record string) bool { return !slices.Contains(byCat, record) })
			}
			j.Equal("records of the page and of its command", slices.Compact(slices.Sorted(slices.Values(append(onPage, fetched...)))), byCat)
		}
		if lacking == 0 {
			t.Error("no search has met a record that is left out")
		}
	})
}
