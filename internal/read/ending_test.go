package read

import (
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/read/search"
	"github.com/hpclog/hpclog/internal/record"
)

// asked returns what a query finds, and how many records it had to test for that.
func asked(t *testing.T, path string, hints logfile.Hints, test func(*logfile.Entry) bool, prepare func(*Set)) (lines []string, tested int64) {
	var count atomic.Int64
	s := Open([]string{path}, Options{Problem: func(err error, _ bool) { t.Error(err) }, Query: &logfile.Query{Hints: hints, NewTest: func() func(*logfile.Entry) bool {
		return func(e *logfile.Entry) bool { count.Add(1); return test(e) }
	}}})
	prepare(s)
	s.Merge(t.Context(), func(e *logfile.Entry) bool {
		if !e.Unwanted {
			lines = append(lines, asJSON(e))
		}
		return true
	})
	return lines, count.Load()
}

// longJob has 3,600 records, in turns of a second.
func longJob(t *testing.T, suffix string) (dir string) {
	random, dir := rand.New(rand.NewPCG(3, 0)), t.TempDir()
	t.Run("write", func(t *testing.T) {
		writers := newWriters(t, dir, suffix, 1.8e18)
		for turn := range 90 {
			for _, w := range writers[:2] { // of the same rank
				w.time = 1.8e18 + int64(turn)*int64(time.Second) + int64(w.process.PID)*1000
				w.log(t, random, 20, time.Millisecond)
			}
		}
	})
	return filepath.Join(dir, "nodes")
}

func TestEndingOfANodeFileNeedsLittleOfIt(t *testing.T) {
	defer func(usual int) { sortedEndingRecords = usual }(sortedEndingRecords)
	sortedEndingRecords = 100
	for _, suffix := range []string{".log", ".jsonl", ".hlog?max_size=40KB", ".log?max_size=50KB"} {
		dir := longJob(t, suffix)
		all, _ := readAll(t, dir)
		got, tested := asked(t, dir, logfile.Hints{}, func(*logfile.Entry) bool { return true }, func(s *Set) { s.KeepToEndings(30, false) })
		pid := regexp.MustCompile(`"host":"\w*","pid":\d+`) // which text gets from start records
		for _, lines := range [][]string{got[len(got)-30:], all[len(all)-30:]} {
			for i := range lines {
				lines[i] = pid.ReplaceAllString(lines[i], "")
			}
		}
		if wantSame(t, got[len(got)-30:], all[len(all)-30:]); tested > int64(len(all))/2 {
			t.Errorf("%s: it has read %d of %d records", suffix, tested, len(all))
		}
	}
}

func TestEndingHasTheNewestRecordThoughOtherRanksLagBehind(t *testing.T) {
	defer func(usual int) { sortedEndingRecords = usual }(sortedEndingRecords)
	sortedEndingRecords = 100
	random, dir := rand.New(rand.NewPCG(4, 0)), t.TempDir()
	writers := newWriters(t, dir, ".log", 1.8e18)
	writers[0].log(t, random, 500, time.Microsecond)
	writers[0].time += int64(time.Second / 2)
	writers[0].log(t, random, 1, time.Microsecond)
	writers[1].log(t, random, 1000, time.Microsecond)
	all, _ := readAll(t, filepath.Join(dir, "nodes"))
	got, _ := asked(t, filepath.Join(dir, "nodes"), logfile.Hints{}, func(*logfile.Entry) bool { return true }, func(s *Set) { s.KeepToEndings(1, false) })
	wantSame(t, got[len(got)-1:], all[len(all)-1:])
}

func TestHintsSpareMostRecordsTheirTest(t *testing.T) {
	const from = 1.8e18 + 89*int64(time.Second)
	dirs := map[string]string{}
	for _, c := range []struct {
		suffixes string
		hints    logfile.Hints
		test     func(*logfile.Entry) bool
	}{
		{".log .jsonl .hlog .hlog?compress", logfile.Hints{Terms: search.Terms("n=1799")}, func(e *logfile.Entry) bool { return e.Event().Field("n").Int() == 1799 }},
		{".hlog", logfile.Hints{Terms: search.Terms("absent")}, func(*logfile.Entry) bool { return false }},
		{".hlog", logfile.Hints{HasTimes: func(_, latest int64) bool { return latest >= from }}, func(e *logfile.Entry) bool { return e.Time >= from }},
		{".hlog", logfile.Hints{HasRank: func(rank int) bool { return rank == 1 }}, func(e *logfile.Entry) bool { return e.Rank == 1 }},
		{".hlog", logfile.Hints{LeastLevel: func(*record.Site) record.Level { return record.Warn }}, func(e *logfile.Entry) bool { return e.Level >= record.Warn }},
	} {
		for suffix := range strings.FieldsSeq(c.suffixes) {
			if dirs[suffix] == "" {
				dirs[suffix] = longJob(t, suffix)
			}
			dir := dirs[suffix]
			want, all := asked(t, dir, logfile.Hints{}, c.test, func(*Set) {})
			if got, tested := asked(t, dir, c.hints, c.test, func(*Set) {}); strings.Join(got, "") != strings.Join(want, "") || tested > all/20 {
				t.Errorf("%s, %+v: %d of %d records, after %d of %d tests", suffix, c.hints, len(got), len(want), tested, all)
			}
		}
	}
}
