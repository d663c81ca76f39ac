package cat

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// plainly parses every record, and tests it after the merge. With before set, it is tested first, which gives the order for logs that have none.
func plainly(t *testing.T, dir string, o Options, before bool) (lines []string) {
	c, _ := o.compile(time.Now())
	takes := c.whole().newTest()
	line, options := format.Text(false), read.Options{Nanoseconds: o.Format == "json", Problem: func(error, bool) {}}
	if o.Format == "json" {
		line = format.JSON()
	}
	if before {
		options.Query = &logfile.Query{NewTest: c.whole().newTest}
	}
	read.Open([]string{dir}, options).Merge(t.Context(), func(e *logfile.Entry) bool {
		if taken := !e.Unwanted && (takes == nil || takes(e)); taken && e.Text != nil && o.Format == "text" {
			lines = append(lines, string(e.Text))
		} else if taken {
			lines = append(lines, string(line(nil, e.Event())))
		}
		return true
	})
	return lines
}

func catted(t *testing.T, dir string, o Options) string {
	var stdout strings.Builder
	o.Stdout, o.Stderr = &stdout, io.Discard
	_ = Run(t.Context(), []string{dir}, o) // a spoilt file may be no log
	return stdout.String()
}

// randomPattern is part of one of the rarer records.
func randomPattern(random *rand.Rand, rare []string) string {
	part := func() string {
		text := []rune(pick(random, rare...))
		from := random.IntN(len(text))
		return regexp.QuoteMeta(string(text[from:min(len(text), from+1+random.IntN(9))]))
	}
	return pick(random, part(), part(), part(), part(), "(?i)"+strings.ToUpper(part()), part()+"|"+part(), "("+part()+")+.*"+part(), part()+"?", "needle", "(?i)kelvin", "nan", "7654321", "tab")
}

func rareBodies(lines []string) []string {
	rare, usual := []string{"none"}, map[string]int{}
	digits := strings.NewReplacer("0", "", "1", "", "2", "", "3", "", "4", "", "5", "", "6", "", "7", "", "8", "", "9", "")
	for _, line := range lines {
		_, body, _ := strings.Cut(line, " ] ")
		if usual[digits.Replace(body)]++; usual[digits.Replace(body)] == 1 && body != "" {
			rare = append(rare, body[:min(len(body), 80)])
		}
	}
	return rare
}

func randomSelection(random *rand.Rand, rare []string, records int) (s Selection) {
	when := func() string {
		return time.Unix(0, began+random.Int64N(int64(records)*3000)).UTC().Format(time.RFC3339Nano)
	}
	for range 1 + random.IntN(3)/2 {
		switch random.IntN(16) {
		case 0:
			s.Level = pick(random, "debug", "warn", "fatal")
		case 1:
			s.Ranks = []string{pick(random, "2", "0,2", "9")}
		case 2:
			s.Since = when()
		case 3:
			s.Until = when()
		case 4:
			s.Channels = []string{pick(random, "io", "-solver", "solver=warn,mpi", "hpclog")}
		case 5, 6:
			s.Places = []string{pick(random, "a.c:0", "src/a.c:1, a.c:3", "a.c", "b.c")}
		case 7, 8:
			s.Fields = append(s.Fields, pick(random, slices.Sorted(maps.Keys(fieldModels))...))
		default:
			s.Pattern = randomPattern(random, rare)
		}
	}
	s.Invert = random.IntN(6) == 0
	return s
}

// eachJob yields folders of logs in every format. Every third job is large enough to be read out of turn.
func eachJob(t *testing.T, use func(random *rand.Rand, dir string, records int)) {
	jobs := 600
	if testing.Short() {
		jobs = 36
	}
	for seed := range uint64(jobs) {
		random, dir := rand.New(rand.NewPCG(seed, 32)), t.TempDir()
		format := []string{"log?level=trace", "hlog?level=trace", "jsonl?level=trace", "hlog?compress"}[seed%4]
		records := []int{200, 1000, []int{9000, 40000, 4000, 9000}[seed%4]}[seed%3]
		output := "run." + pick(random, "%n.", "%r.") + format + pick(random, "", "", "&max_size=300KB")
		writeJob(t, random, dir, output, records)
		if use(random, dir, records); t.Failed() {
			t.Fatalf("seed %d, %s", seed, output)
		}
	}
}

func firstDifference(got, want string) string {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	at = strings.LastIndexByte(got[:at], '\n') + 1
	return fmt.Sprintf("at byte %d\n got %.300q\nwant %.300q", at, got[at:], want[at:])
}

func TestSearchesFindWhatReadingEverythingFinds(t *testing.T) {
	eachJob(t, func(random *rand.Rand, dir string, records int) {
		spoil(t, random, dir)
		rare := rareBodies(plainly(t, dir, Options{Format: "text"}, false))
		for try := range 4 + 4000/records {
			o := Options{Format: pick(random, "text", "text", "json")}
			if try > 0 {
				o.Selection = randomSelection(random, rare, records)
			}
			if _, err := o.compile(time.Now()); err != nil {
				continue
			}
			got, want := catted(t, dir, o), plainly(t, dir, o, false)
			if got == strings.Join(want, "") {
				continue
			}
			ordered := plainly(t, dir, o, true)
			if got != strings.Join(ordered, "") || !slices.Equal(slices.Sorted(slices.Values(ordered)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%+v as %s: %s", o.Selection, o.Format, firstDifference(got, strings.Join(want, "")))
				return
			}
		}
	})
}

func TestSearchFindsAWordThatNoLineHasAsItIs(t *testing.T) {
	const head, jsonHead = "[%s][2026-01-01T00:00:00.000000Z][r0 t7][info] [ a.c:1 ] ", `{"time":"2026-01-01T00:00:00Z","level":"info","channel":"a","msg":`
	a, mpi := fmt.Sprintf(head, "a"), fmt.Sprintf(head, "mpi")
	for name, c := range map[string]struct{ pattern, lines string }{
		"colour":             {"needle", a + "nee\x1b[0mdle\n"},
		"escape":             {"a/needle", jsonHead + `"a\/n\u0065edle"}` + "\n"},
		"tab in a message":   {"tab", a + "a\tb\tn=1\n" + a + "a\tab\tn=1\n"},
		"Open MPI's chunks":  {"needle", "[1,0]<stdout>:" + a + "nee[1,1]<stdout>:other\n" + a + "between\n[1,0]<stdout>:dle\n"},
		"earlier splice":     {"maybe", a + "cut " + a + "short\n" + a + "between\n" + a + strings.Repeat("long", 300) + "\n"},
		"tabs that are lost": {`needle\tn`, mpi + "MPI_Send   call=MPI_Send _kind=call\n" + a + "between\n" + a + "needle    n=1\n"},
	} {
		dir, usual := t.TempDir(), strings.Repeat(a+"usual\n", 5000)
		if err := os.WriteFile(dir+"/job.out", []byte(usual+c.lines+usual), 0o600); err != nil {
			t.Fatal(err)
		}
		o := Options{Format: "text", Selection: Selection{Pattern: c.pattern}}
		if got, want := catted(t, dir, o), plainly(t, dir, o, false); len(want) != 1 || got != want[0] {
			t.Errorf("%s: got %.200q, want %.200q", name, got, want)
		}
	}
}

func TestTailIsTheEndOfTheWhole(t *testing.T) {
	eachJob(t, func(random *rand.Rand, dir string, records int) {
		for try := range 2 {
			o := Options{Format: pick(random, "text", "json"), Tail: new(pick(random, 0, 1, 10, 700, 1<<20))}
			if try > 0 {
				o.Selection = pick(random, Selection{Level: "warn"}, Selection{Pattern: "needle"}, Selection{Ranks: []string{"2"}}, Selection{Channels: []string{"hpclog"}},
					Selection{Places: []string{"a.c:1"}}, Selection{Fields: []string{"n"}, Invert: true})
			}
			all := plainly(t, dir, o, false)
			if got, want := catted(t, dir, o), strings.Join(all[max(len(all)-*o.Tail, 0):], ""); got != want {
				t.Errorf("the last %d of %d, %+v as %s: %s", *o.Tail, records, o.Selection, o.Format, firstDifference(got, want))
			}
		}
	})
}
