package read

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// outlook knows how old a record may still come. No window of time would do: a
// flight recorder or a recovered journal can be hours older than what stands before it.
// It goes by the newest time so far and not by position, which a rotation would upset.
type outlook struct {
	stretches []stretch // those that are not passed yet
	newest    int64
	unread    int
}

// stretch is some records in a row: the newest time up to its end, and the oldest from its start on.
type stretch struct{ newest, oldest int64 }

const (
	stretchRecords = 256
	// usualLag is how old a record is taken to be at most, if it was written after the look ahead.
	usualLag = time.Second
)

// lookAhead reads the files of one output for their times alone.
func lookAhead(paths []string, growing bool) *outlook {
	o, s := new(outlook), Open(paths, Options{AllStarts: true, Problem: func(error, bool) {}})
	defer s.close()
	var e logfile.Entry
	for _, f := range s.folders {
		for _, c := range f.chains {
			for count := 0; c.next(&e) == nil; count++ {
				o.newest = max(o.newest, e.Time)
				if count%stretchRecords == 0 {
					o.stretches = append(o.stretches, stretch{oldest: math.MaxInt64})
				}
				o.unread++
				last := &o.stretches[len(o.stretches)-1]
				last.newest, last.oldest = o.newest, min(last.oldest, e.Time)
			}
		}
	}
	oldest := int64(math.MaxInt64)
	if growing {
		oldest = o.newest - int64(usualLag)
	}
	for i := range slices.Backward(o.stretches) {
		oldest = min(oldest, o.stretches[i].oldest)
		o.stretches[i].oldest = oldest
	}
	o.newest = 0
	return o
}

func (o *outlook) pass(time int64) {
	o.unread--
	o.newest = max(o.newest, time)
	if len(o.stretches) > 0 && o.stretches[0].newest < o.newest {
		o.stretches = o.stretches[sort.Search(len(o.stretches), func(i int) bool { return o.stretches[i].newest >= o.newest }):]
	}
}

// earliest returns a time that no record still to come is older than.
func (o *outlook) earliest() int64 {
	if len(o.stretches) == 0 {
		return o.newest - int64(usualLag)
	}
	return o.stretches[0].oldest
}

// grace lets the records of a live job's stdout wait a moment for earlier ones of other ranks.
type grace struct {
	// newest is the latest time of any record. At the moment markedAt it was marked, and one period before that it was over.
	newest, marked, over int64
	markedAt             time.Time
}

// isOver reports whether records of this time have waited for at least one period.
func (g *grace) isOver(recordTime int64) bool {
	const period = 200 * time.Millisecond
	if time.Since(g.markedAt) > period {
		g.over, g.marked, g.markedAt = g.marked, g.newest, time.Now()
	}
	return recordTime <= g.over
}
