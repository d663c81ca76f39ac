package read

import (
	"errors"
	"io"
	"math"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// source yields the entries of one input. Its next returns nil, logfile.ErrPending or io.EOF.
type source interface {
	next(e *logfile.Entry) error
	close()
}

const (
	// pipeRecords is how many records all pipes together may hold back, since they cannot be read ahead.
	pipeRecords = 250_000
	// All files together hold back unlookedRecords before they look ahead, so that a short log or a search is read only once.
	unlookedRecords = 4000
	// With more than mostCaptures inputs, each stdout is taken to be one rank's, and is not sorted.
	mostCaptures = 64
	// mostQueues bounds the memory for an input in no order at all.
	mostQueues = 1 << 18
)

// sorter puts an input in time order if several processes have written it in turn: a node file, or a
// job's stdout. It gives each process a queue and merges the queues just as Merge does with files, so
// the order is the one that a file for each process would give. Any other file passes straight through.
type sorter struct {
	source
	set            *Set
	begun, sorting bool
	// captured is set for a job's stdout and for a pipe. There a process whose time goes back gets a further queue.
	captured bool
	ahead    *outlook // nil for a pipe, and until it is needed
	grace    grace

	incoming logfile.Entry
	queues   []*queue
	numbers  map[record.Process]int // of each process's newest queue
	current  *record.Process        // whose entry came last, and its queue
	number   int
	slots    []slot // a heap of the queues that are not empty
	held     int
	// What the last entry refers to: a chunk that is used up, or lines that are joined.
	spent, lines []byte
	// stopped is why the source has nothing more for now, if so.
	stopped error

	starts  nodeStarts
	crashes map[[3]int64]bool
}

func (s *sorter) next(e *logfile.Entry) error {
	if !s.sorting {
		if err := s.source.next(e); err != nil || !s.startsSorting(e) {
			return err
		}
		s.hold(e)
		*e = logfile.Entry{} // it refers to the scanner's memory
	}
	joins := s.set.reading.Joins
	if s.set.reading.Joins = (logfile.Joins{}); !s.captured {
		s.set.reading.Joins = logfile.Joins{Before: math.MaxInt64, Bytes: 4 * spoolChunkBytes}
	}
	for s.stopped == nil && !s.hasTheOldest() {
		s.stopped = s.source.next(&s.incoming)
		if s.stopped == nil {
			s.hold(&s.incoming)
		}
	}
	s.set.reading.Joins = joins
	pending := errors.Is(s.stopped, logfile.ErrPending)
	if len(s.slots) == 0 && !pending {
		return io.EOF
	}
	if pending && (len(s.slots) == 0 || s.slots[0].key > s.set.cutoff || s.captured && !s.grace.isOver(s.slots[0].key)) {
		s.stopped, s.set.heldBack = nil, s.set.heldBack || len(s.slots) > 0
		return logfile.ErrPending
	}
	s.release(e, joins)
	return nil
}

// startsSorting looks at an entry that would pass through. A file that hpclog wrote begins with a start record.
func (s *sorter) startsSorting(e *logfile.Entry) bool {
	if s.begun && !e.OnNode {
		return false
	}
	files, isFile := s.source.(*chain)
	if !s.begun {
		s.begun, s.captured = true, (!isFile || !e.Is(record.KindStart)) && len(s.set.inputs) <= mostCaptures
	}
	if !s.captured && (!isFile || files.nodeStarts == nil) {
		return false
	}
	s.sorting, s.numbers, s.crashes = true, map[record.Process]int{}, map[[3]int64]bool{}
	return true
}

// hasTheOldest reports whether the first waiting entry comes before all that are still unread.
func (s *sorter) hasTheOldest() bool {
	files, isFile := s.source.(*chain)
	if isFile && s.ahead == nil && (s.set.follow || s.held > unlookedRecords/len(s.set.inputs)) {
		s.ahead = files.lookAhead()
	}
	switch {
	case len(s.slots) == 0 || isFile && s.ahead == nil:
		return false
	case !isFile:
		return s.held > pipeRecords/len(s.set.inputs) || s.set.live && s.grace.isOver(s.slots[0].key)
	case s.ahead.unread <= 0 && s.set.spool.onDisk == 0:
		return false // nothing is known of what was written after the look ahead, so all of that is read, unless it is a flood
	}
	return s.slots[0].key+int64(time.Microsecond) <= s.ahead.earliest() // keys may be rounded down
}

func (s *sorter) hold(e *logfile.Entry) {
	records, latest := e.Records()
	if s.ahead != nil {
		s.ahead.pass(records, latest)
	}
	if s.captured && s.isRepeat(e) {
		return
	}
	key := s.set.key(e.Time)
	q := s.queueFor(e.Process(), key)
	if len(q.front) == 0 {
		s.slots = append(s.slots, slot{key, uint64(e.Rank)<<32 | uint64(s.number)})
		siftUp(s.slots)
	}
	q.push(&s.set.spool, e)
	q.lastKey, s.grace.newest = key, max(s.grace.newest, key)
	s.held += records
}

func (s *sorter) queueFor(process *record.Process, key int64) *queue {
	known := process == s.current
	if !known {
		s.current = process
		s.number, known = s.numbers[*process]
	}
	if known {
		q := s.queues[s.number]
		if !s.captured || key >= q.lastKey || len(q.front) == 0 || len(s.slots) >= mostQueues {
			return q
		}
		q.superseded = true
	}
	s.number, s.queues = len(s.queues), append(s.queues, new(queue))
	s.numbers[*process] = s.number
	return s.queues[s.number]
}

// isRepeat also finds the second copy of a crash report: each goes to both stdout and stderr, which the launcher may have merged.
func (s *sorter) isRepeat(e *logfile.Entry) bool {
	if e.Channel != record.CrashChannel || e.Kind() != record.KindCrash {
		return e.OnNode && s.starts.repeats(e)
	}
	id := [3]int64{e.Time, int64(e.Rank), int64(e.Thread)}
	seen := s.crashes[id]
	s.crashes[id] = true
	return seen
}

func (s *sorter) oldest() *queue { return s.queues[uint32(s.slots[0].tie)] }

func (s *sorter) release(e *logfile.Entry, joins logfile.Joins) {
	const mostJoinedBytes = 128 << 10
	q := s.oldest()
	line, rest := logfile.PackedLine(q.front)
	if line == nil {
		s.pop(q, s.set.spool.Unpack(q.front, e))
		return
	}
	e.Time, e.Rank, e.Unwanted = logfile.PackedTime(q.front), int(int32(s.slots[0].tie>>32)), false
	if s.stopped == nil && s.ahead != nil {
		joins.Before = min(joins.Before, s.ahead.earliest()-int64(time.Microsecond))
	}
	for s.lines = s.lines[:0]; line != nil; line, rest = logfile.PackedLine(q.front) {
		s.lines = append(s.lines, line...)
		if s.pop(q, rest); len(s.slots) == 0 || s.slots[0].key >= joins.Before || len(s.lines) >= min(joins.Bytes, mostJoinedBytes) {
			break
		}
		q = s.oldest()
	}
	e.Line = s.lines
}

// pop leaves the oldest queue with the rest of its front.
func (s *sorter) pop(q *queue, rest []byte) {
	if s.held, q.front = s.held-1, rest; len(rest) == 0 {
		s.set.spool.recycle(s.spent)
		var err error
		s.spent, err = q.refill(&s.set.spool)
		s.set.problem(err, true)
	}
	if len(q.front) > 0 {
		s.slots[0].key = s.set.key(logfile.PackedTime(q.front))
	} else {
		if q.superseded {
			s.queues[uint32(s.slots[0].tie)] = nil
		}
		s.slots[0], s.slots = s.slots[len(s.slots)-1], s.slots[:len(s.slots)-1]
	}
	if len(s.slots) > 0 {
		siftDown(s.slots, 0)
	}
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
