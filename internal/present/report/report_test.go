package report

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/record"
)

// logged is a record as the page has it.
type logged struct {
	micros               int64
	rank, thread         int
	level                record.Level
	channel, place, text string
}

func (l logged) line() string {
	return fmt.Sprintf("[%s][%s][r%d t%d][%s] [ %s ] %s\n", l.channel, time.UnixMicro(l.micros).UTC().Format("2006-01-02T15:04:05.000000Z"), l.rank, l.thread, l.level, l.place, l.text)
}

type pageIndex struct {
	Origins [][3]int
	Gaps    []gap
	Others  int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var stored = regexp.MustCompile(`class="(index|block)">([^<]*)<`)

// unpack reads a page by the description in block.go.
func unpack(page []byte) (x pageIndex, all []logged) {
	for _, match := range stored.FindAllSubmatch(page, -1) {
		data := bytes.NewBuffer(must(io.ReadAll(must(zlib.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(match[2])))))))
		if string(match[1]) == "index" {
			must(0, json.Unmarshal(data.Bytes(), &x))
			continue
		}
		next := func() int { return int(must(binary.ReadUvarint(data))) }
		records, shapes, _ := make([]logged, next()), make([]string, next()), next()
		for i, micros := 0, int64(0); i < len(records); i++ {
			micros += must(binary.ReadVarint(data))
			records[i].micros = micros
		}
		for i := range records {
			o := x.Origins[next()]
			records[i].rank, records[i].thread = o[0], o[1]
		}
		shapeOf, columns := make([]int, len(records)), make([][]*bytes.Buffer, len(shapes))
		for i := range shapeOf {
			shapeOf[i] = next()
		}
		for i := range shapes {
			shapes[i] = strings.TrimSuffix(must(data.ReadString(end)), "\x00")
			shapes[i] = strings.ReplaceAll(shapes[i], "\x02", "\x01")
			for range strings.Count(shapes[i], "\x01") {
				next() // its quantity
				columns[i] = append(columns[i], bytes.NewBuffer(data.Next(next())))
			}
		}
		for i, shape := range shapeOf {
			text := shapes[shape]
			for _, column := range columns[shape] {
				text = strings.Replace(text, "\x01", strings.TrimSuffix(must(column.ReadString(end)), "\x00"), 1)
			}
			parts := strings.SplitN(text[1:], "\t", 3)
			records[i].level, records[i].channel, records[i].place, records[i].text = record.Level(text[0]-'0'), parts[0], parts[1], parts[2]
		}
		all = append(all, records...)
	}
	return x, all
}

func writeLog(path string, records []logged) {
	var text strings.Builder
	for _, l := range records {
		text.WriteString(l.line())
	}
	must(0, os.WriteFile(path, []byte(text.String()), 0o666))
}

func pageOf(t *testing.T, run string, limit Budget, files ...[]logged) []byte {
	t.Helper()
	folder := t.TempDir()
	for i, records := range files {
		writeLog(filepath.Join(folder, fmt.Sprintf("run.%d.log", i)), records)
	}
	html, _, err := Make(t.Context(), store.Input{Paths: []string{folder}, Run: run}, nil, limit)
	return must(html, err)
}

// randomRun has a flood on the channel flood, a few records on quiet, some warnings, and an error in the middle.
func randomRun(random *rand.Rand, began int64, ranks, records int) (all []logged) {
	pieces := []string{"step", "0", "17", "3.25", "1e-07", "0x7fe0", "x1", "9z", "é7", "7.", ".5", "=", "日本", "a\n\tb"}
	for i := range records {
		l := logged{began + int64(i), i % ranks, 1 + random.IntN(3), record.Debug, "flood", fmt.Sprint("a.c:", random.IntN(3)), "say"}
		for range random.IntN(6) {
			l.text += []string{"", " "}[random.IntN(2)] + pieces[random.IntN(len(pieces))]
		}
		switch dice := random.IntN(200); {
		case i < ranks:
			l.channel, l.level, l.text = record.OwnChannel, record.Info, fmt.Sprintf("start\tsize=%d host=n pid=%d job=j%d", ranks, 10+i, began)
		case i == records/2:
			l.level = record.Error
		case dice == 0:
			l.level = record.Warn
		case dice == 1:
			l.channel = "quiet"
		case dice < 50:
			l.text += fmt.Sprintf("\tnoise=%d", random.Int64())
		}
		all = append(all, l)
	}
	return all
}

func TestPageHasEveryRecordUnchanged(t *testing.T) {
	for seed, records := range []int{4, 500, 90_000} {
		want := randomRun(rand.New(rand.NewPCG(uint64(seed), 1)), 1.8e15, 4, records)
		if x, got := unpack(pageOf(t, "", UsualBudget, want)); !slices.Equal(got, want) || len(x.Gaps)+x.Others > 0 {
			t.Errorf("of %d records, the page has %d, or others, and %d gaps", len(want), len(got), len(x.Gaps))
		}
	}
}

func TestPageHasOneRunAndCountsTheOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	runs := map[string][]logged{"1": randomRun(random, 1.8e15, 2, 300), "2": randomRun(random, 1.9e15, 2, 200)}
	for name, want := range runs {
		if x, got := unpack(pageOf(t, name, UsualBudget, runs["1"], runs["2"])); !slices.Equal(got, want) || x.Others != 500-len(want) {
			t.Errorf("run %s has %d records and %d others", name, len(got), x.Others)
		}
	}
}

func TestBeyondTheBudgetGapsAccountForEveryRecord(t *testing.T) {
	rounds := uint64(6)
	if testing.Short() {
		rounds = 2
	}
	const records = 30_000
	empty := len(pageOf(t, "", UsualBudget, randomRun(rand.New(rand.NewPCG(0, 1)), 1.8e15, 1, 1)))
	for seed := range rounds {
		random := rand.New(rand.NewPCG(seed, 3))
		ranks, limit := 1+random.IntN(20), Budget{6000 + random.IntN(9000), UsualBudget.PageBytes}
		if seed%2 == 1 {
			limit = Budget{records, empty + 250_000}
		}
		all := randomRun(random, 1.8e15, ranks, records)
		page := pageOf(t, "", limit, all)
		x, kept := unpack(page)
		if len(page) > limit.PageBytes || len(kept) > limit.Weight+ranks || len(kept) < 4000 || len(x.Gaps) == 0 {
			t.Fatalf("seed %d: %d records and %d gaps in %d bytes, for the budget %v", seed, len(kept), len(x.Gaps), len(page), limit)
		}
		for i, l := range all {
			if len(kept) > 0 && kept[0] == l {
				kept = kept[1:]
				continue
			}
			if l.level >= record.Warn || l.channel != "flood" || i >= records-10*ranks || i > records/2-200 && i < records/2+200 {
				t.Fatalf("seed %d: record %d is left out: %v", seed, i, l)
			}
			at := slices.IndexFunc(x.Gaps, func(g gap) bool {
				return g.Rank == l.rank && g.Channel == l.channel && g.From <= int64(i) && int64(i) <= g.To && g.Worst >= l.level
			})
			if at < 0 {
				t.Fatalf("seed %d: record %d is in no gap: %v", seed, i, l)
			}
			x.Gaps[at].Records--
		}
		if len(kept) > 0 || slices.ContainsFunc(x.Gaps, func(g gap) bool { return g.Records != 0 }) {
			t.Errorf("seed %d: the page has %d records that the log has not, or gaps that count wrongly: %v", seed, len(kept), x.Gaps)
		}
	}
}

func TestFloodOfWarningsKeepsItsFirstAndLastAndTheErrors(t *testing.T) {
	all := randomRun(rand.New(rand.NewPCG(4, 1)), 1.8e15, 1, 10_000)
	for i := range all[1:] {
		all[i+1].channel, all[i+1].level = "flood", max(all[i+1].level, record.Warn)
	}
	_, kept := unpack(pageOf(t, "", Budget{300, UsualBudget.PageBytes}, all))
	for _, i := range []int{1, 5000, 9999} {
		if len(kept) > 301 || !slices.Contains(kept, all[i]) {
			t.Errorf("the page has %d records, or lacks %v", len(kept), all[i])
		}
	}
}

func TestPageIsWellFilledWhenTheLastRecordsAreTheLargest(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 1))
	all := randomRun(random, 1.8e15, 1, 30_000)
	for i := len(all) - 300; i < len(all); i++ {
		for all[i].text = "dump"; len(all[i].text) < 4000; {
			all[i].text += string(rune('A' + random.IntN(26)))
		}
	}
	for _, limit := range []Budget{{UsualBudget.Weight, 600_000}, {2000, UsualBudget.PageBytes}} {
		page := pageOf(t, "", limit, all)
		_, kept := unpack(page)
		dumps := len(slices.DeleteFunc(kept, func(l logged) bool { return len(l.text) < 4000 }))
		if len(page) > limit.PageBytes || dumps < 50 || dumps*4000/bytesPerWeight > limit.Weight {
			t.Errorf("for the budget %v, the page has %d bytes and %d of the last 300 records", limit, len(page), dumps)
		}
	}
}

func TestBudgetThatNothingFitsStillGivesAPage(t *testing.T) {
	if x, _ := unpack(pageOf(t, "", Budget{100, 1}, randomRun(rand.New(rand.NewPCG(7, 1)), 1.8e15, 2, 1000))); len(x.Gaps) == 0 {
		t.Error("the page leaves nothing out")
	}
}

func TestLogThatShrinksBetweenReadingsHasNoTotals(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.log")
	run := randomRun(rand.New(rand.NewPCG(9, 1)), 1.8e15, 1, 2000)
	writeLog(path, run)
	all := surveys{of: map[*job.Launch]*survey{}}
	logs := must(store.Open(t.Context(), store.Input{Paths: []string{path}, Observe: all.see, Expect: all.expect}))
	defer logs.Close()
	all.newest.finish()
	sieve := all.newest.newSieve(t.Context(), logs, focus{}, 1000)
	before := sieve.sift(t.Context(), 1000)
	writeLog(path, slices.Delete(run, 1, 100))
	if after := sieve.sift(t.Context(), 1000); before.quantities[0].Totals == nil || after.quantities[0].Totals != nil {
		t.Errorf("the totals are %v, and then %v", before.quantities[0].Totals, after.quantities[0].Totals)
	}
}

func TestTornLineHarmsNoOtherRecord(t *testing.T) {
	all := randomRun(rand.New(rand.NewPCG(8, 1)), 1.8e15, 1, 9)
	all[3].place, all[3].text = "a.citer\t5 [ 50%", "done"
	_, kept := unpack(pageOf(t, "", UsualBudget, all))
	if all[3].place = `a.citer\t5 [ 50%:0`; !slices.Equal(kept, all) {
		t.Errorf("the page has %v, want %v", kept, all)
	}
}

func TestDamagedLogIsNotGreenAndOddRanksDoNoHarm(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	for _, rank := range []int{-1, 0} {
		must(fmt.Fprintf(w, `{"time":"2027-01-15T08:00:00Z","level":"debug","channel":"mpi","rank":%d,"msg":"MPI_Send","fields":{"call":"MPI_Send","duration_ns":5}}`+"\n", rank))
	}
	must(0, w.Flush())
	path := filepath.Join(t.TempDir(), "run.jsonl.gz")
	must(0, os.WriteFile(path, zipped.Bytes(), 0o666))
	page, _, err := Make(t.Context(), store.Input{Paths: []string{path}}, nil, UsualBudget)
	must(0, err)
	if _, kept := unpack(page); len(kept) != 2 || !bytes.Contains(page, []byte("passed over the cut end")) {
		t.Errorf("the page has %v, or does not say that the log is cut", kept)
	}
}

func TestSeriesKeepsItsSumsWhileItsBinsGrow(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 1))
	var s series[activity]
	var times []int64
	for time := int64(1000); time < 1e12; time += random.Int64N(time/20) + 1 {
		times = append(times, time)
		s.at(time).inMPI++
	}
	want := make([]activity, len(s.bins))
	for _, time := range times {
		want[(time-1000)/s.width()].inMPI++
	}
	if !slices.Equal(s.bins, want) || len(want) > mostBins || len(want) < mostBins/2 {
		t.Errorf("the bins are %v, want %v", s.bins, want)
	}
}
