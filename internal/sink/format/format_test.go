package format

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// Package logfile tests the formats by reading them back.

var (
	texts       = []string{"", "", "a", "step ", "\n", "\t", `"`, `\`, "é", "\xc3", "\xa9", "\x00", "12", "true", strings.Repeat("long ", 15), strings.Repeat("\x01", 900)}
	conversions = strings.Fields("%d %ld %hhd %i %u %#lx %f %100.100f %g %-8s %s %s %c %p %*d %.*e %9999d %Y %%")
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func randomSite(random *rand.Rand) *record.Site {
	s := record.Statement{Place: record.Place{Channel: pick(random, texts...), File: pick(random, texts...)}, Syntax: record.Syntax(random.IntN(3))}
	text := func() string { return strings.ReplaceAll(pick(random, texts...), "{", "{{") }
	for range random.IntN(4) {
		if s.Text += text(); s.Syntax == record.SyntaxBraces {
			s.Text += pick(random, "{}", "{}", "{:f}", "{:100.100f}", "{:→^100}", "{:+#100b}", "{:?}", "{:.3}", "{0}")
			s.Types += pick(random, strings.Split("iubcfdLQspn", "")...)
		} else {
			s.Text += pick(random, conversions...)
		}
	}
	s.Text += text()
	for range random.IntN(4) {
		s.Keys = append(s.Keys, record.Key{Name: pick(random, texts...), Kind: value.Kind(1 + random.IntN(10))})
	}
	site, _ := record.NewSite(s)
	return site
}

func randomValues(random *rand.Rand, site *record.Site) (values value.List) {
	for _, kind := range site.ValueKinds {
		switch {
		case kind.IsText():
			values = value.AppendText(values, pick(random, texts...)+pick(random, "", "cg", `{"a":1}`))
		case strings.Contains(site.Text, "*"):
			values = value.AppendNumber(values, random.Uint64N(2000))
		default:
			values = value.AppendNumber(values, pick(random, random.Uint64()>>random.IntN(65), math.Float64bits(random.NormFloat64()*100), math.Float64bits(random.Float64()*10), math.Float64bits(-math.MaxFloat64)))
		}
	}
	return values
}

// inALoop returns events that differ from the one before in a byte of one number, and now and then in more.
func inALoop(random *rand.Rand, e record.Event) (events []record.Event) {
	for range random.IntN(100) {
		e = e.Clone()
		e.Time += pick[int64](random, 20, 700, 1e7)
		if rest := e.Values; len(rest) > 0 && !strings.Contains(e.Site.Text, "*") {
			at := random.IntN(len(e.Site.ValueKinds))
			if rest.Skip(e.Site.ValueKinds[:at]...); !e.Site.ValueKinds[at].IsText() {
				rest[pick(random, 0, 0, 0, 0, 1, 5)]++
			} else if text := rest.Text(); len(text) > 0 && random.IntN(10) == 0 {
				text[random.IntN(len(text))]++
			}
		}
		if random.IntN(50) == 0 {
			e.Values, e.Thread = randomValues(random, e.Site), e.Thread+random.Int32N(2)
		}
		events = append(events, e)
	}
	return events
}

func TestQuickEncodersWriteTheSameBytes(t *testing.T) {
	rounds := 2000
	if testing.Short() {
		rounds = 400
	}
	random := rand.New(rand.NewPCG(8, 8))
	processes := []*record.Process{{Host: "n01", PID: 7}, {Rank: 4095, Host: strings.Repeat("\"", 200), PID: 8}}
	for quick, plain := range map[Encoder]Line{QuickText(): Text(false), QuickJSON(): JSON()} {
		for round := range rounds {
			site, events := randomSite(random), make([]record.Event, 3)
			for i := range events {
				events[i] = record.Event{
					Time: 18e17 + int64(round)*1e7 + random.Int64N(1e9), Site: site, Process: pick(random, processes...), Values: randomValues(random, site),
					Thread: random.Int32N(200), Level: record.Level(random.IntN(6)),
				}
			}
			if round%2 == 0 {
				events = inALoop(random, events[0])
			}
			limit := pick(random, 300, 5000, math.MaxInt)
			got, n := quick.Encode([]byte("before"), events, limit)
			if want, count := plain.Encode([]byte("before"), events, limit); !bytes.Equal(got, want) || n != count {
				t.Fatalf("format %q:\n got %q\nwant %q", site.Text, got, want)
			}
		}
	}
}
