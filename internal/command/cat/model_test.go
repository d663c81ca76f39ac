package cat

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// The model has all records in memory, and shares no code with the command beyond reading and formatting them.

func shownField(e *record.Event, key string) (text string, has bool) {
	field := e.Field(key)
	return string(format.AppendUnquoted(nil, field)), field.Kind != 0
}

func numberIn(e *record.Event, key string) float64 {
	text, _ := shownField(e, key)
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	}
	return math.NaN()
}

type object struct {
	K      *int
	Inside struct{ Took string } `json:"in.side"`
}

func objectIn(e *record.Event, key string) (o object) {
	for field := range e.Fields {
		if field.Key == key && o.K == nil {
			_ = json.Unmarshal([]byte(field.Text), &o) // most are none
		}
	}
	return o
}

var fieldModels = map[string]func(*record.Event) bool{
	"n":        func(e *record.Event) bool { _, has := shownField(e, "n"); return has },
	"absent":   func(*record.Event) bool { return false },
	"n > 40":   func(e *record.Event) bool { return numberIn(e, "n") > 40 },
	"n=-inf":   func(e *record.Event) bool { return math.IsInf(numberIn(e, "n"), -1) },
	"n=nan":    func(e *record.Event) bool { text, _ := shownField(e, "n"); return text == "NaN" },
	"mesh!=cg": func(e *record.Event) bool { text, has := shownField(e, "mesh"); return has && text != "cg" },
	"a b.k=3":  func(e *record.Event) bool { k := objectIn(e, "a b").K; return k != nil && *k == 3 },
	"call>=0.05us": func(e *record.Event) bool {
		text, _ := shownField(e, "call")
		took, err := time.ParseDuration(text)
		return err == nil && took >= 50
	},
	"mesh.in.side.took>1ms": func(e *record.Event) bool { return objectIn(e, "mesh").Inside.Took == "2ms" },
}

// modelFlag is a flag, and what it means. The flags of a higher group are the narrower.
type modelFlag struct {
	group int
	set   func(*Selection)
	holds func(*record.Event) bool
}

func randomFlags(random *rand.Rand, records int) []modelFlag {
	since, field := began+random.Int64N(int64(records)*3000), pick(random, slices.Sorted(maps.Keys(fieldModels))...)
	rank, line, word := random.IntN(3), random.IntN(3), pick(random, "needle", "step 7 ", "long")
	flags := []modelFlag{
		{0, func(s *Selection) { s.Ranks = []string{fmt.Sprint(rank)} }, func(e *record.Event) bool { return e.Process.Rank == rank }},
		{0, func(s *Selection) { s.Since = time.Unix(0, since).Format(time.RFC3339Nano) }, func(e *record.Event) bool { return e.Time >= since }},
		{1, func(s *Selection) { s.Level = "warn" }, func(e *record.Event) bool { return e.Level >= record.Warn }},
		{1, func(s *Selection) { s.Channels = []string{"solver"} }, func(e *record.Event) bool { return strings.HasPrefix(e.Site.Channel, "solver") }},
		{2, func(s *Selection) { s.Places = []string{fmt.Sprint("src/a.c:", line)} }, func(e *record.Event) bool { return e.Site.File == "a.c" && e.Site.Line == line }},
		{2, func(s *Selection) { s.Fields = []string{field} }, fieldModels[field]},
		{2, func(s *Selection) { s.Pattern = word }, func(e *record.Event) bool { return strings.Contains(string(format.AppendBody(nil, e)), word) }},
	}
	random.Shuffle(len(flags), func(i, j int) { flags[i], flags[j] = flags[j], flags[i] })
	return flags[:1+random.IntN(4)/2]
}

func allEvents(t *testing.T, dir string, nanoseconds bool) (events []record.Event) {
	read.Open([]string{dir}, read.Options{Nanoseconds: nanoseconds, Problem: func(err error, _ bool) { t.Error(err) }}).Merge(t.Context(), func(e *logfile.Entry) bool {
		events = append(events, e.Event().Clone())
		return true
	})
	return events
}

// modelled returns the records to print, in their order.
func modelled(events []record.Event, flags []modelFlag, o Options) (printed []*record.Event) {
	narrowest := slices.MaxFunc(flags, func(a, b modelFlag) int { return a.group - b.group }).group
	type match struct{ rank, at int }
	var matches []match
	var stream []match
	ofRank := map[int][]*record.Event{}
	for i := range events {
		e := &events[i]
		if slices.ContainsFunc(flags, func(f modelFlag) bool { return f.group < narrowest && !f.holds(e) }) {
			continue
		}
		m := match{e.Process.Rank, len(ofRank[e.Process.Rank])}
		ofRank[m.rank], stream = append(ofRank[m.rank], e), append(stream, m)
		if slices.ContainsFunc(flags, func(f modelFlag) bool { return !f.holds(e) }) == o.Invert {
			matches = append(matches, m)
		}
	}
	if o.Tail != nil {
		matches = matches[max(len(matches)-*o.Tail, 0):]
	}
	next, until := map[int]int{}, map[int]int{} // of each rank: the first that is not printed, and the end of what is due
	for _, m := range stream {
		if len(matches) > 0 && matches[0] == m {
			matches, next[m.rank], until[m.rank] = matches[1:], max(next[m.rank], m.at-o.Before), m.at+1+o.After
		}
		if m.at < until[m.rank] {
			printed, next[m.rank] = append(printed, ofRank[m.rank][next[m.rank]:m.at+1]...), m.at+1
		}
	}
	return printed
}

var modelGroups = map[string]func(*record.Event) string{
	"rank":      func(e *record.Event) string { return fmt.Sprint(e.Process.Rank) },
	"host":      func(e *record.Event) string { return e.Process.Host },
	"level":     func(e *record.Event) string { return e.Level.String() },
	"channel":   func(e *record.Event) string { return e.Site.Channel },
	"statement": func(e *record.Event) string { return fmt.Sprintf("%s:%d %s", e.Site.File, e.Site.Line, e.Site.Channel) },
}

// rowsOf also checks that all rows are as long as the header.
func rowsOf(t *testing.T, text string) (header []string, rows [][]string) {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(slices.Compact(slices.Sorted(slices.Values(rows[0])))) != len(rows[0]) {
		t.Fatalf("%v in %.500q", err, text)
	}
	return rows[0], rows[1:]
}

func checkCounts(t *testing.T, text, by string, events []*record.Event) {
	got, want, last := map[string]int{}, map[string]int{}, math.MaxInt
	for _, e := range events {
		want[modelGroups[by](e)]++
	}
	_, rows := rowsOf(t, text)
	for _, row := range rows {
		count, _ := strconv.Atoi(row[0])
		if count > last {
			t.Errorf("%d follows %d", count, last)
		}
		got[strings.Join(row[1:min(3, len(row))], " ")], last = count, count
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

var unsafeCell = regexp.MustCompile(`^\s*([=+@]|-($|[^\dI]))|[\x00-\x09\x0b-\x1f]`)

func checkSheet(t *testing.T, text string, events []*record.Event) {
	header, rows := rowsOf(t, text)
	if len(rows) != len(events) {
		t.Fatalf("%d rows for %d records", len(rows), len(events))
	}
	for i, e := range events {
		cell := func(name string) string {
			if at := slices.Index(header, name); at >= 0 {
				return rows[i][at]
			}
			return ""
		}
		when, _ := time.Parse(time.RFC3339Nano, cell("time"))
		isRight := when.UnixNano() == e.Time && cell("rank") == fmt.Sprint(e.Process.Rank) && cell("line") == fmt.Sprint(e.Site.Line)
		if number := numberIn(e, "n"); !math.IsNaN(number) {
			got, err := strconv.ParseFloat(cell("n"), 64)
			isRight = isRight && err == nil && got == number
		}
		if k := objectIn(e, "mesh").K; k != nil {
			isRight = isRight && cell("mesh.k") == fmt.Sprint(*k)
		}
		if !isRight || slices.ContainsFunc(rows[i], unsafeCell.MatchString) {
			t.Fatalf("%q\n%q\nfor %s", header, rows[i], format.JSON()(nil, e))
		}
	}
}

func TestFlagsDoWhatAPlainModelDoes(t *testing.T) {
	defer func(most int) { mostScouted = most }(mostScouted)
	mostScouted = 50
	eachJob(t, func(random *rand.Rand, dir string, records int) {
		events := allEvents(t, dir, true)
		for range 1 + 2000/records {
			o, flags := Options{Format: pick(random, "json", "json", "json", "csv")}, randomFlags(random, records)
			for _, flag := range flags {
				flag.set(&o.Selection)
			}
			o.Invert, o.Before, o.After = random.IntN(5) == 0, pick(random, 0, 0, 1, 3, 500), pick(random, 0, 0, 1, 4)
			if random.IntN(3) == 0 {
				o.Tail = new(pick(random, 0, 1, 7, 600))
			}
			if o.Format == "csv" && random.IntN(2) == 0 {
				o.CountBy = pick(random, Groups...)
			}
			switch got, want := catted(t, dir, o), modelled(events, flags, o); {
			case o.CountBy != "":
				checkCounts(t, got, o.CountBy, want)
			case o.Format == "csv":
				checkSheet(t, got, want)
			default:
				var lines []byte
				for line, i := format.JSON(), 0; i < len(want); i++ {
					lines = line(lines, want[i])
				}
				if got != string(lines) {
					t.Error(firstDifference(got, string(lines)))
				}
			}
			if t.Failed() {
				t.Logf("%+v", o)
				return
			}
		}
	})
}
