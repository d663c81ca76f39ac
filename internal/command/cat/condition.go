package cat

import (
	"slices"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

type test = func(*logfile.Entry) bool

// noLevel is the least level of a site whose records all fail.
const noLevel = record.Fatal + 1

// condition is what one flag asks of a record, and what the index of a block can tell of that.
type condition struct {
	// newTest returns the test, for use on one goroutine.
	newTest func() test
	logfile.Hints
	// isSure, if set, reports whether all records of a site pass.
	isSure func(*record.Site) bool
}

// stateless is for a test that goroutines can share.
func stateless(t test) func() test { return func() test { return t } }

// onlyIf returns the hint that only some sites have records which pass.
func onlyIf(mayPass func(*record.Site) bool) logfile.Hints {
	return logfile.Hints{LeastLevel: func(site *record.Site) record.Level {
		if mayPass(site) {
			return record.Trace
		}
		return noLevel
	}}
}

// filter takes the records that meet all its conditions.
type filter []condition

// newTest returns nil for an empty filter.
func (f filter) newTest() test {
	var tests []test
	for _, c := range f {
		tests = append(tests, c.newTest())
	}
	switch len(tests) {
	case 0:
		return nil
	case 1:
		return tests[0]
	}
	return func(e *logfile.Entry) bool {
		for _, passes := range tests {
			if !passes(e) {
				return false
			}
		}
		return true
	}
}

func (f filter) all(holds func(condition) bool) bool {
	return !slices.ContainsFunc(f, func(c condition) bool { return !holds(c) })
}

func (f filter) query() *logfile.Query {
	q := &logfile.Query{NewTest: f.newTest}
	q.HasRank = func(rank int) bool {
		return f.all(func(c condition) bool { return c.HasRank == nil || c.HasRank(rank) })
	}
	q.HasTimes = func(earliest, latest int64) bool {
		return f.all(func(c condition) bool { return c.HasTimes == nil || c.HasTimes(earliest, latest) })
	}
	q.LeastLevel = func(site *record.Site) (least record.Level) {
		for _, c := range f {
			if c.LeastLevel != nil {
				least = max(least, c.LeastLevel(site))
			}
		}
		return least
	}
	for _, c := range f {
		q.Terms = append(q.Terms, c.Terms...)
	}
	return q
}

// inverted returns the filter that takes what f does not.
func (f filter) inverted() filter {
	opposite := condition{newTest: func() test {
		passes := f.newTest()
		return func(e *logfile.Entry) bool { return !passes(e) }
	}}
	opposite.Hints = onlyIf(func(site *record.Site) bool {
		return !f.all(func(c condition) bool { return c.isSure != nil && c.isSure(site) })
	})
	if len(f) == 1 && f[0].HasRank != nil { // the hint of --rank is all of its test
		opposite.HasRank = func(rank int) bool { return !f[0].HasRank(rank) }
	}
	return filter{opposite}
}
