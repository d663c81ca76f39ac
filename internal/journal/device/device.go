// Package device reads the memory that kernels log through. hpclog_device.h
// describes it. A kernel can write anything there, so nothing is trusted.
package device

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// Only drains use these words, which the header leaves free. They count the
// held and the unplaced calls that a drain has reported.
const (
	reportedAt         = 512
	unplacedReportedAt = 768
)

// holePatience is how long a thread may take to write its record. After a trap it never finishes.
const holePatience = 2 * time.Second

// recordState is what is known of a record between the tail and the head.
type recordState uint8

const (
	unseen recordState = iota
	takenPrint
	takenWarning // or worse
	abandoned    // its room stays reserved, since nobody knows whether it was a print or a warning
)

// Reader is not safe for concurrent use.
type Reader struct {
	// Lost counts records that were begun and never finished, and Unplaced the
	// calls of statements for which the table of statements had no room.
	Lost, Unplaced int

	words      []uint32
	tail, head uint32
	states     [RecordCount]recordState
	statements [SiteCount]*statement
	found      []kernelRecord
	// Records before holeHead have had since holeSince to be finished.
	holeSince time.Time
	holeHead  uint32
}

// NewReader continues where an earlier reader of the memory has stopped.
func NewReader(memory []byte) *Reader {
	r := &Reader{words: unsafe.Slice((*uint32)(unsafe.Pointer(&memory[0])), len(memory)/4)}
	r.tail = r.load(Tail)
	r.head = r.tail
	return r
}

func (r *Reader) load(at uint32) uint32 { return atomic.LoadUint32(&r.words[at]) }

func (r *Reader) store(at, word uint32) {
	if r.load(at) != word {
		atomic.StoreUint32(&r.words[at], word)
	}
}

func mix(hash, more uint32) uint32 { return (hash^more)*16777619 + hash>>15 }

func hashText(hash uint32, text string) uint32 {
	for i := range len(text) {
		hash = mix(hash, uint32(text[i]))
	}
	return hash
}

// Publish makes kernels follow rules, of which the first is for all channels.
func (r *Reader) Publish(rules settings.Rules) {
	lowest := record.Fatal
	for i, rule := range rules {
		r.store(Rules+uint32(i), hashText(1, rule.Name)<<3|uint32(rule.Level))
		lowest = min(lowest, rule.Level)
	}
	r.store(RuleCount, uint32(len(rules)))
	r.store(Levels, ^uint32(0)<<lowest)
}

// Read returns the records that are new, without time, process and thread, and
// the share of the memory that they took. With final, no kernel is left.
func (r *Reader) Read(final bool) (events []record.Event, fullness float64) {
	if head := r.load(Head); head-r.tail <= RecordCount && head-r.tail >= r.head-r.tail {
		r.head = head
	}
	overdue := !r.holeSince.IsZero() && time.Since(r.holeSince) > holePatience
	r.found = r.found[:0]
	holes := false
	// Backwards: once a thread's later record is seen, its earlier ones are there too.
	for ticket := r.head; ticket != r.tail; {
		ticket--
		state := &r.states[ticket%RecordCount]
		if *state != unseen {
			continue
		}
		switch found, whole := r.record(ticket); {
		case whole && found.statement.level >= record.Warn:
			*state, r.found = takenWarning, append(r.found, found)
		case whole:
			*state, r.found = takenPrint, append(r.found, found)
		case final || overdue && int32(ticket-r.holeHead) < 0:
			*state = abandoned
			r.Lost++
		default:
			holes = true
		}
	}
	if !holes {
		r.holeSince = time.Time{}
	} else if overdue || r.holeSince.IsZero() || int32(r.tail-r.holeHead) >= 0 {
		r.holeSince, r.holeHead = time.Now(), r.head
	}
	for i := len(r.found) - 1; i >= 0; i-- {
		events = append(events, r.found[i].event())
	}
	return events, float64(len(events)) / RecordCount
}

// Release gives kernels the room of the records read. Until then, a drain that
// takes over finds them still there.
func (r *Reader) Release() {
	var taken [abandoned + 1]uint32
	for ; r.tail != r.head && r.states[r.tail%RecordCount] != unseen; r.tail++ {
		taken[r.states[r.tail%RecordCount]]++
		r.states[r.tail%RecordCount] = unseen
	}
	r.store(Tail, r.tail)
	r.store(Released, r.load(Released)+taken[takenPrint])
	r.store(Released+1, r.load(Released+1)+taken[takenWarning])
}

// Held returns a record for each statement that has held calls back since the last time.
func (r *Reader) Held() (events []record.Event) {
	for number := range uint32(SiteCount) {
		held := r.load(Sites + number*SiteWords + StatementHeld)
		if count := held - r.load(reportedAt+number); count > 0 {
			if s := r.statement(number); s != nil {
				events = append(events, record.HeldBack(s.place, min(s.level, record.Error), int64(count)))
				r.store(reportedAt+number, held)
			}
		}
	}
	unplaced := r.load(Homeless)
	r.Unplaced += int(unplaced - r.load(unplacedReportedAt))
	r.store(unplacedReportedAt, unplaced)
	return events
}

// Rearm allows each warning and check a few more records.
func (r *Reader) Rearm() {
	for number := range uint32(SiteCount) {
		r.store(Bases+number, r.load(Sites+number*SiteWords+StatementCalls))
	}
}
