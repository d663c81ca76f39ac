package read

import (
	"errors"
	"io"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// node sorts a node file, in which the processes have written their batches in
// turn. It gives each process a queue and merges the queues just as Merge does
// with files, so the order is the one that a file for each process would give.
// Any other file passes straight through.
type node struct {
	*chain
	// ahead is nil until a start record shows that this is a node file.
	ahead *outlook

	incoming logfile.Entry
	queues   []*queue
	numbers  map[record.Process]int // of the queues
	current  *record.Process        // whose entry came last, and its queue
	number   int
	slots    []slot // a heap of the queues that are not empty
	// stopped is why the chain has nothing more for now, if so.
	stopped error
}

func (n *node) next(e *logfile.Entry) error {
	if n.ahead == nil {
		if err := n.chain.next(e); err != nil || n.nodeStarts == nil {
			return err
		}
		n.ahead, n.numbers = lookAhead(n.pathsAhead(), n.set.follow), map[record.Process]int{}
		n.hold(e)
		*e = logfile.Entry{} // it refers to the scanner's memory
	}
	for n.stopped == nil && !n.hasTheOldest() {
		if n.stopped = n.chain.next(&n.incoming); n.stopped == nil {
			n.hold(&n.incoming)
		}
	}
	pending := errors.Is(n.stopped, logfile.ErrPending)
	if len(n.slots) == 0 && !pending {
		return io.EOF
	}
	if pending && (len(n.slots) == 0 || n.slots[0].key > n.set.cutoff) {
		n.stopped, n.set.heldBack = nil, n.set.heldBack || len(n.slots) > 0
		return logfile.ErrPending
	}
	n.release(e)
	return nil
}

// hasTheOldest reports whether the first waiting entry comes before all that are still unread.
func (n *node) hasTheOldest() bool {
	// Nothing is known of what was written after the look ahead, so all of that is read, unless it is a flood.
	if len(n.slots) == 0 || n.ahead.unread <= 0 && n.set.spool.onDisk == 0 {
		return false
	}
	return n.slots[0].key+int64(time.Microsecond) <= n.ahead.earliest() // keys may be rounded down
}

func (n *node) hold(e *logfile.Entry) {
	n.ahead.pass(e.Time)
	if process := e.Process(); process != n.current {
		number, known := n.numbers[*process]
		if !known {
			number, n.queues = len(n.queues), append(n.queues, new(queue))
			n.numbers[*process] = number
		}
		n.current, n.number = process, number
	}
	q := n.queues[n.number]
	if len(q.front) == 0 {
		n.slots = append(n.slots, slot{n.set.key(e.Time), uint64(e.Rank)<<32 | uint64(n.number)})
		siftUp(n.slots)
	}
	q.push(&n.set.spool, e)
}

func (n *node) release(e *logfile.Entry) {
	q := n.queues[uint32(n.slots[0].tie)]
	n.set.problem(q.pop(&n.set.spool, e), true)
	if len(q.front) > 0 {
		n.slots[0].key = n.set.key(logfile.PackedTime(q.front))
	} else if n.slots[0], n.slots = n.slots[len(n.slots)-1], n.slots[:len(n.slots)-1]; len(n.slots) == 0 {
		return
	}
	siftDown(n.slots, 0)
}

// nodeStarts has the texts of a node file's start records.
type nodeStarts map[string]bool

// repeats reports whether the file has named e's process before. Such a repeat
// may have the time of another process's record, so no caller wants it.
func (all *nodeStarts) repeats(e *logfile.Entry) bool {
	if *all == nil {
		*all = nodeStarts{}
	}
	text := string(format.AppendBody(nil, e.Event()))
	known := (*all)[text]
	(*all)[text] = true
	return known
}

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
				if o.newest = max(o.newest, e.Time); count%stretchRecords == 0 {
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
	if o.newest = max(o.newest, time); len(o.stretches) > 0 && o.stretches[0].newest < o.newest {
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
