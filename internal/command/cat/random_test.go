package cat

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

var (
	oddTexts = []string{
		"", "needle", "Needle", "\tab", "a\nan", "\rat", "\x1b[31m", "\x01", "\x7f", "\xff", "\xc3", "\xa9", "é", "µs", "\u2028", "\u212aelvin", `"q"`, `\`, "a/b", "k=v", " ", "12", "true",
		"[x][2027-01-15T08:00:00.000000Z][r0 t0][info] [ a.c:0 ] inner", hlog.Magic, strings.Repeat("long ", 300),
	}
	oddNumbers = []uint64{7654321, 1 << 40, math.MaxUint64, math.Float64bits(math.NaN()), math.Float64bits(math.Inf(-1)), math.Float64bits(1234.5), 'x', 1500}
	formats    = []string{"step %d residual %f solver %s", "%s", "iter%ld:%s%s", "%5.2e|%#x|%-6s|%c", "took %*d\n", "größe %Y", "%.3s\t%u", "plain", "qa%.0dqb"}
	braces     = [][2]string{{"{} of {:f}", "id"}, {"{:*^9} {:x}", "su"}, {"{1}{0}", "sb"}, {"{:?} {}", "sd"}}
)

func randomSites(random *rand.Rand) (sites []*record.Site) {
	for line := range 1 + random.IntN(6) {
		s := record.Statement{Place: record.Place{Channel: pick(random, "solver", "solver.cg", "io", "mpi"), File: "a.c", Line: line}, Text: pick(random, formats...)}
		if format := pick(random, braces...); random.IntN(5) == 0 {
			s.Syntax, s.Text, s.Types = record.SyntaxBraces, format[0], format[1]
		}
		for range random.IntN(5) / 2 {
			s.Keys = append(s.Keys, record.Key{Name: pick(random, "n", "mesh", "a b", "call"), Kind: value.Kind(1 + random.IntN(9))})
		}
		if s.Channel == "mpi" && random.IntN(2) == 0 {
			s.Kind = record.KindCall
		}
		site, _ := record.NewSite(s)
		sites = append(sites, site)
	}
	return sites
}

// randomEvent has something odd once in rarity times.
func randomEvent(random *rand.Rand, site *record.Site, step, rarity int) record.Event {
	e := record.Event{Site: site, Level: record.Info, Thread: 7}
	if random.IntN(rarity) == 0 {
		e.Level, e.Thread = record.Level(random.IntN(6)), 8
	}
	for _, kind := range site.ValueKinds {
		text, number := "cg", uint64(step%90)
		if kind == value.Float {
			number = math.Float64bits(1 / float64(step+1))
		}
		if kind == value.JSON {
			text = fmt.Sprintf(`{"k":%d,"in.side":{"took":"%dms"}}`, step%7, step%3)
		}
		if random.IntN(rarity) == 0 && !strings.Contains(site.Text, "%*") {
			text, number = pick(random, oddTexts...)+pick(random, oddTexts...), pick(random, oddNumbers...)
		}
		if kind.IsText() {
			e.Values = value.AppendText(e.Values, text)
		} else {
			e.Values = value.AppendNumber(e.Values, number)
		}
	}
	return e
}

const began = 1.8e18

// writeJob has three ranks log in turns. Rank 2 seldom does.
func writeJob(t *testing.T, random *rand.Rand, dir, output string, records int) {
	sites, files, rarity := randomSites(random), new(sink.Files), max(records/pick(random, 3, 40), 2)
	var outputs []sink.Writer
	var origins []*settings.Origin
	for rank := range 3 {
		origin := settings.NewOrigin([]string{fmt.Sprint("PMI_RANK=", rank)}, dir, 100+rank, []string{"app"})
		specs, err := settings.ParseOutputs(output, origin)
		if err != nil {
			t.Fatal(err)
		}
		writer, err := sink.Open(&specs[0], sink.Options{Origin: origin, Files: files})
		if err != nil {
			t.Fatal(err)
		}
		defer writer.Close()
		outputs, origins = append(outputs, writer), append(origins, origin)
	}
	for step, times := 0, [3]int64{}; step < records; {
		rank, site := random.IntN(21)/10, pick(random, sites...)
		events := make([]record.Event, 1+random.IntN(1+records>>(3+random.IntN(8))))
		times[rank] = max(times[rank], began+int64(step-len(events))*3000)
		for i := range events {
			if random.IntN(20) == 0 {
				site = pick(random, sites...)
			}
			events[i], step, times[rank] = randomEvent(random, site, step, rarity), step+1, times[rank]+random.Int64N(4000)
			events[i].Time, events[i].Process = times[rank], origins[rank].Process()
		}
		if _, err := outputs[rank].Write(events); err != nil {
			t.Fatal(err)
		}
	}
}

// spoilers do to a log what terminals, launchers, tools, kills and disks do. at is some place in it.
var spoilers = []func(random *rand.Rand, data []byte, at int) []byte{
	func(_ *rand.Rand, data []byte, at int) []byte { return data[:at] },
	func(_ *rand.Rand, data []byte, at int) []byte { return slices.Concat(data[:at], data) },
	func(_ *rand.Rand, data []byte, at int) []byte { data[at] ^= 0x10; return data },
	func(_ *rand.Rand, data []byte, at int) []byte { clear(data[at:min(len(data), at+300)]); return data },
	func(random *rand.Rand, data []byte, at int) []byte {
		return slices.Delete(data, at, min(len(data), at+random.IntN(200)))
	},
	func(random *rand.Rand, data []byte, at int) []byte {
		return slices.Insert(data, at, []byte(pick(random, "\x1b[1m", "\r", "\n", "\nthe program's own line\n", "\t", "\n\t", "\xff", "\n\n", "\n[1,0]<stdout>:"))...)
	},
	func(_ *rand.Rand, data []byte, _ int) []byte { return data[bytes.IndexByte(data, '\n')+1:] },
	func(_ *rand.Rand, data []byte, _ int) []byte {
		return regexp.MustCompile(`(?m)^\[hpclog\].*\n`).ReplaceAll(data, nil)
	},
	replacing("\n", "\r\n"), replacing("\t", "    "), replacing("eedle", "ee\x1b[0mdle"), replacing("eedle", `\u0065edle`), replacing("a/b", `a\/b`), replacing(`\t`, "\t"),
	replacing("\n", "\n0: "), replacing("\n", "\n[1,0]<stdout>:"), replacing("=cg", `="cg"`),
	func(_ *rand.Rand, data []byte, at int) []byte {
		end := at + bytes.Index(data[at:], []byte("edle"))
		start := bytes.LastIndexByte(data[:max(end, 0)], '\n') + 1
		return slices.Concat(data[:start], []byte("[1,0]<stdout>:"), data[start:max(end, 0)], []byte("[1,1]<stdout>:other\n[1,0]<stdout>:"), data[max(end, 0):])
	},
	func(_ *rand.Rand, data []byte, _ int) []byte {
		var packed bytes.Buffer
		zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = zipper.Write(data)
		_ = zipper.Close()
		return packed.Bytes()
	},
}

func replacing(old, with string) func(*rand.Rand, []byte, int) []byte {
	return func(random *rand.Rand, data []byte, at int) []byte {
		at *= random.IntN(2)
		return slices.Concat(data[:at], bytes.ReplaceAll(data[at:], []byte(old), []byte(with)))
	}
}

func spoil(t *testing.T, random *rand.Rand, dir string) {
	paths, _ := filepath.Glob(dir + "/run*")
	for range random.IntN(6) {
		path := pick(random, paths...)
		if data, _ := os.ReadFile(path); len(data) > 0 {
			if err := os.WriteFile(path, pick(random, spoilers...)(random, data, random.IntN(len(data))), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}
