package watch

import (
	"maps"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// board is where the observers of a node's processes leave notes for each other, by the process's
// folder in /proc. A rank may be a script, whose calls are those of a program below it.
type board struct {
	mutex    sync.Mutex
	activity map[string]activity
	looks    map[string]*look
	stuck    map[int]stuckRank // each rank, by its pid
}

type stuckRank struct {
	// since is when it began to be record.Stalled or record.Waiting, or the zero time.
	since  time.Time
	config *settings.Config
}

// activity is what only a process's own journal shows.
type activity struct {
	calls  []drain.Call
	logged time.Time
}

// look is the last taking of a process's stacks.
type look struct {
	taking sync.Mutex // a thread can have only one tracer
	stacks []record.Stack
	ended  time.Time
	// The board's mutex guards these two.
	takers      int
	undisturbed time.Time
}

// settleTime is how long a thread may take to fall asleep again once its stack is taken.
const settleTime = 100 * time.Millisecond

func (b *board) lock() (unlock func()) {
	b.mutex.Lock()
	if b.looks == nil {
		b.activity, b.looks, b.stuck = map[string]activity{}, map[string]*look{}, map[int]stuckRank{}
	}
	return b.mutex.Unlock
}

func (b *board) post(proc string, a activity) {
	defer b.lock()()
	b.activity[proc] = a
}

func (b *board) activityOf(proc string) activity {
	defer b.lock()()
	return b.activity[proc]
}

func (b *board) setStuck(pid int, rank stuckRank) {
	defer b.lock()()
	b.stuck[pid] = rank
}

// remove takes away a process's notes. The proc may be empty.
func (b *board) remove(proc string, pid int) {
	defer b.lock()()
	delete(b.activity, proc)
	delete(b.stuck, pid)
}

// Stuck returns the pids of the node's ranks if each has been stuck for a limit of the settings that it has now, and the longest of those.
func (d *Diagnosis) Stuck(limit func(*settings.Config) time.Duration) (pids []int, longest time.Duration) {
	defer d.board.lock()()
	for pid, rank := range d.board.stuck {
		if rank.since.IsZero() || limit(rank.config) == 0 || time.Since(rank.since) < limit(rank.config) {
			return nil, 0
		}
		pids, longest = append(pids, pid), max(longest, limit(rank.config))
	}
	return pids, longest
}

func (b *board) stacks(proc string, age time.Duration, take func() []record.Stack) []record.Stack {
	unlock := b.lock()
	maps.DeleteFunc(b.looks, func(_ string, l *look) bool { return l.takers == 0 && time.Since(l.undisturbed) > time.Hour })
	if b.looks[proc] == nil {
		b.looks[proc] = new(look)
	}
	l := b.looks[proc]
	l.takers++
	unlock()
	defer func() {
		defer b.lock()()
		l.takers, l.undisturbed = l.takers-1, time.Now().Add(settleTime)
	}()
	l.taking.Lock()
	defer l.taking.Unlock()
	if time.Since(l.ended) > age {
		l.stacks = take()
		l.ended = time.Now()
	}
	return l.stacks
}

// hasDisturbed reports whether the taking of stacks may have woken the process's threads since then.
func (b *board) hasDisturbed(proc string, since time.Time) bool {
	defer b.lock()()
	l := b.looks[proc]
	return l != nil && (l.takers > 0 || l.undisturbed.After(since))
}
