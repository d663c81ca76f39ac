package read

import (
	"iter"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/sink/hlog"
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

// preview yields the entries of some of the chain's files, the first of them from an offset on. It leaves the chain as it is.
func (c *chain) preview(paths []string, from int64, outline func(*hlog.Index)) iter.Seq[*logfile.Entry] {
	return func(yield func(*logfile.Entry) bool) {
		options := Options{AllStarts: true, Problem: func(error, bool) {}}
		if query := c.set.options.Query; query != nil {
			options.Query = new(*query)
			options.Query.NewEncoder, options.Query.Outline = nil, outline
		}
		s := Open(paths, options)
		if outline != nil {
			s.reading.JobsAhead = 0
		}
		defer s.close()
		var e logfile.Entry
		for _, in := range s.inputs {
			if copied, isFile := in.source.(*chain); isFile {
				for copied.isEnding, copied.from = from > 0, from; copied.next(&e) == nil; {
					if !yield(&e) {
						return
					}
				}
			}
		}
	}
}

// lookAhead reads the rest of a chain for its times alone. It begins with the whole of the open file.
func (c *chain) lookAhead() *outlook {
	o, passed, stretchEnd := new(outlook), int64(0), 0
	add := func(earliest, latest int64, records int) {
		if o.unread >= stretchEnd {
			o.stretches, stretchEnd = append(o.stretches, stretch{oldest: math.MaxInt64}), o.unread+stretchRecords
		}
		if o.unread, o.newest = o.unread+records, max(o.newest, latest); o.unread <= c.entries {
			passed = o.newest
		}
		last := &o.stretches[len(o.stretches)-1]
		last.newest, last.oldest = o.newest, min(last.oldest, earliest)
	}
	outline := func(index *hlog.Index) { add(index.Earliest, index.Latest, index.Records) }
	if c.set.follow { // an index also counts records that are not wanted, and would hide where the new ones begin
		outline = nil
	}
	for e := range c.preview(c.pathsAhead(), c.from, outline) {
		add(e.Time, e.Time, 1)
	}
	oldest := int64(math.MaxInt64)
	if c.set.follow {
		oldest = o.newest - int64(usualLag)
	}
	for i := range slices.Backward(o.stretches) {
		oldest = min(oldest, o.stretches[i].oldest)
		o.stretches[i].oldest = oldest
	}
	o.newest, o.unread = passed, o.unread-c.entries
	return o
}

func (o *outlook) pass(records int, latest int64) {
	o.unread, o.newest = o.unread-records, max(o.newest, latest)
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
