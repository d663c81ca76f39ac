package read

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

const (
	pollEvery = 100 * time.Millisecond
	// When following, records newer than settleTime wait for the next round,
	// so that other ranks have time to write theirs of the same moment.
	settleTime = 50 * time.Millisecond
	// disorder is how far out of order a record must be to be counted in a
	// warning. In concatenated files, any amount counts.
	disorder = 10 * time.Second
)

// input is a source and the entry that it has ready.
type input struct {
	entry logfile.Entry
	sorter
	ready, ended bool
	backlogEnd   *int64
}

// slot orders ready inputs by time, then rank, then position.
type slot struct {
	key int64
	tie uint64
}

func (a slot) before(b slot) bool { return a.key < b.key || a.key == b.key && a.tie < b.tie }

func (s *Set) key(time int64) int64 {
	if s.options.Nanoseconds {
		return time
	}
	return time / 1000 * 1000
}

func (s *Set) slotOf(index int) slot {
	e := &s.inputs[index].entry
	return slot{s.key(e.Time), uint64(e.Rank)<<32 | uint64(index)}
}

// siftUp puts the last slot in its place.
func siftUp(slots []slot) {
	for at := len(slots) - 1; at > 0 && slots[at].before(slots[(at-1)/2]); at = (at - 1) / 2 {
		slots[at], slots[(at-1)/2] = slots[(at-1)/2], slots[at]
	}
}

func siftDown(slots []slot, at int) {
	moving := slots[at]
	for child := 2*at + 1; child < len(slots); at, child = child, 2*child+1 {
		if child+1 < len(slots) && slots[child+1].before(slots[child]) {
			child++
		}
		if !slots[child].before(moving) {
			break
		}
		slots[at] = slots[child]
	}
	slots[at] = moving
}

// advance gets an input's next entry. Unless following, it waits for one.
func (s *Set) advance(ctx context.Context, in *input) {
	for {
		err := in.next(&in.entry)
		if in.ready = err == nil; in.ready {
			return
		}
		if in.ended = errors.Is(err, io.EOF); in.ended || s.follow || ctx.Err() != nil {
			return
		}
		s.idle()
	}
}

func (s *Set) idle() {
	if s.live = true; s.options.Idle != nil {
		s.options.Idle()
	}
}

// Merge gives yield each entry in time order, until the inputs or ctx end or
// yield returns false. An entry is valid during its call.
func (s *Set) Merge(ctx context.Context, yield func(*logfile.Entry) bool) {
	defer s.close()
	for waited, isFirst := 0, true; ; isFirst = false {
		cutoff := int64(math.MaxInt64)
		// Stop holding new records back after three rounds: their host's clock may be ahead of ours.
		// The last records of a log include the newest, so the first round holds none of those back.
		if s.follow && waited < 3 && (!isFirst || !s.wantsEndings) {
			cutoff = time.Now().Add(-settleTime).UnixNano()
		}
		left, more := s.round(ctx, cutoff, yield)
		if waited++; left == 0 && !s.heldBack {
			waited = 0
		}
		if !more || !s.follow || len(s.folders)+len(s.absent) == 0 && s.allEnded() {
			return
		}
		s.idle()
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(pollEvery, 4*s.lookTime)):
		}
		began := time.Now()
		s.lookAround()
		s.lookTime = time.Since(began)
	}
}

// MergeGroups is Merge for a caller that needs the order of time only within groups of outputs, which it names by the paths
// of their current files. It merges one group after the other, which spares a large job most of the time and memory. It does not follow.
func (s *Set) MergeGroups(ctx context.Context, groupOf func(path string) string, yield func(*logfile.Entry) bool) {
	defer s.close()
	groups := map[string][]*input{}
	for _, in := range s.inputs {
		name := ""
		if c, isFile := in.source.(*chain); isFile {
			name = groupOf(filepath.Join(c.folder.path, c.name))
		}
		groups[name] = append(groups[name], in)
	}
	more := true
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if s.inputs = groups[name]; more {
			_, more = s.round(ctx, math.MaxInt64, yield)
		}
		for _, in := range s.inputs {
			in.close()
			*in = input{} // frees its buffers
		}
	}
	s.inputs = nil
}

// round merges what is there up to cutoff, and returns how many inputs have more.
func (s *Set) round(ctx context.Context, cutoff int64, yield func(*logfile.Entry) bool) (left int, more bool) {
	var slots []slot
	s.cutoff, s.heldBack = cutoff, false
	for index, in := range s.inputs {
		if !in.ready && !in.ended {
			s.advance(ctx, in)
		}
		if in.ready {
			slots = append(slots, s.slotOf(index))
		}
	}
	for at := len(slots)/2 - 1; at >= 0; at-- {
		siftDown(slots, at)
	}
	for count := 0; len(slots) > 0 && slots[0].key <= cutoff; count++ {
		index := int(uint32(slots[0].tie))
		in := s.inputs[index]
		if s.latest = max(s.latest, slots[0].key); slots[0].key < s.latest && (s.joined || slots[0].key < s.latest-int64(disorder)) && !s.live {
			s.late++
		}
		if !yield(&in.entry) || count%1024 == 0 && ctx.Err() != nil {
			return 0, false
		}
		if !s.follow { // what comes before all other inputs needs no merging
			s.reading.Joins = logfile.Joins{Before: math.MaxInt64, Bytes: math.MaxInt}
			for _, other := range slots[1:min(3, len(slots))] {
				s.reading.Joins.Before = min(s.reading.Joins.Before, other.key)
			}
		}
		s.advance(ctx, in)
		if s.reading.Joins = (logfile.Joins{}); in.ready {
			slots[0] = s.slotOf(index)
		} else if slots[0], slots = slots[len(slots)-1], slots[:len(slots)-1]; len(slots) == 0 {
			break
		}
		siftDown(slots, 0)
	}
	return len(slots), true
}

func (s *Set) allEnded() bool {
	for _, in := range s.inputs {
		if !in.ended {
			return false
		}
	}
	return true
}
