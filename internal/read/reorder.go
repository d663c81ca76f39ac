package read

import (
	"container/heap"
	"errors"
	"io"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// source yields the entries of one input, in nearly their time order. Its next
// returns nil, logfile.ErrPending or io.EOF.
type source interface {
	next(e *logfile.Entry) error
	close()
}

const (
	// reorderBytes is what all inputs together may hold back to be sorted.
	reorderBytes = 64 << 20
	// With more than maxCaptures inputs, each is assumed to be one rank's, and is not sorted.
	maxCaptures = 64
	// A live input's records wait this long for earlier ones of other ranks.
	reorderTime = 200 * time.Millisecond
)

// reorder sorts a job's captured output, in which the launcher has interleaved
// the ranks' lines as they arrived. A file that hpclog wrote begins with a
// start record, is already in order, and passes straight through.
type reorder struct {
	source
	set              *Set
	decided, sorting bool

	held     heldEntries
	bytes    int
	sequence uint64
	ended    bool
	paused   bool
	crashes  map[[3]int64]bool
	starts   nodeStarts
}

type heldEntry struct {
	logfile.Entry
	key      int64
	sequence uint64
	since    time.Time
}

func (r *reorder) next(e *logfile.Entry) error {
	if !r.decided {
		err := r.source.next(e)
		_, piped := r.source.(*pipe) // a pipe may carry several files in a row, so it is always sorted
		if r.decided = err == nil; !r.decided || e.Is(record.KindStart) && !piped || len(r.set.inputs) > maxCaptures {
			return err
		}
		r.sorting = true
		r.hold(e)
	}
	if !r.sorting {
		return r.source.next(e)
	}
	for {
		full := r.bytes > reorderBytes/len(r.set.inputs)
		if len(r.held) > 0 && (full || r.ended || time.Since(r.held[0].since) > reorderTime && (r.paused || r.set.live)) {
			first := heap.Pop(&r.held).(*heldEntry)
			r.bytes -= first.Bytes()
			*e = first.Entry
			return nil
		}
		if r.ended {
			return io.EOF
		}
		if r.paused {
			r.paused = false
			return logfile.ErrPending
		}
		err := r.source.next(e)
		if r.ended, r.paused = errors.Is(err, io.EOF), errors.Is(err, logfile.ErrPending); err == nil {
			r.hold(e)
		}
	}
}

func (r *reorder) hold(e *logfile.Entry) {
	if e.OnNode && r.starts.repeats(e) {
		return
	}
	// Drop a duplicate crash report: each goes to both stdout and stderr, which the launcher may have merged.
	if e.Channel == record.CrashChannel && e.Kind() == record.KindCrash {
		id := [3]int64{e.Time, int64(e.Rank), int64(e.Thread)}
		if r.crashes[id] {
			return
		}
		if r.crashes == nil {
			r.crashes = map[[3]int64]bool{}
		}
		r.crashes[id] = true
	}
	held := &heldEntry{Entry: e.Clone(), key: r.set.key(e.Time), sequence: r.sequence, since: time.Now()}
	r.sequence++
	r.bytes += held.Bytes()
	heap.Push(&r.held, held)
}

type heldEntries []*heldEntry

func (h heldEntries) Len() int      { return len(h) }
func (h heldEntries) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *heldEntries) Push(x any)   { *h = append(*h, x.(*heldEntry)) }

func (h heldEntries) Less(i, j int) bool {
	return h[i].key < h[j].key || h[i].key == h[j].key && h[i].sequence < h[j].sequence
}

func (h *heldEntries) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
