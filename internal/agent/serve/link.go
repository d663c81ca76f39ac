//go:build linux

package serve

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/journal"
)

// Link is how a Go program's writers wait for their drain, be that a goroutine or the agent.
//
// They ask as C does, by counting up a ticket in the journal. A sync is answered once the caller's records
// are written. A flush also waits for observers, and for outputs that fell behind.
type Link struct {
	control *journal.Control
	wake    func()
	// Stop ends the service to a process that lives on, for log.Close. It takes the channels that the program has named.
	Stop  func(channels []string)
	left  chan struct{}
	beats atomic.Uint64

	mutex      sync.Mutex
	tickets    []ticket
	progressed chan struct{} // closed at the next progress
	detached   bool          // the journal may be unmapped
}

type ticket struct {
	number   uint32
	done     *uint32
	answered chan struct{}
}

func newLink(control *journal.Control, wake func(), stop func([]string)) *Link {
	return &Link{control: control, wake: wake, Stop: stop, left: make(chan struct{})}
}

// noteProgress answers the tickets that are served, and restarts the patience of all who wait. It calls alsoTell while the journal is still mapped.
func (l *Link) noteProgress(last bool, alsoTell func()) {
	l.beats.Add(1)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.detached {
		alsoTell()
	}
	l.detached = l.detached || last
	l.tickets = slices.DeleteFunc(l.tickets, func(t ticket) bool {
		served := l.detached || int32(atomic.LoadUint32(t.done)-t.number) >= 0
		if served {
			close(t.answered)
		}
		return served
	})
	if l.progressed != nil {
		close(l.progressed)
		l.progressed = nil
	}
}

// Request returns a channel that is closed once a sync or a flush is answered.
func (l *Link) Request(flush bool) <-chan struct{} {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.detached {
		return l.left
	}
	asked, done := &l.control.SyncAsked, &l.control.SyncDone
	if flush {
		asked, done = &l.control.FlushAsked, &l.control.FlushDone
	}
	t := ticket{atomic.AddUint32(asked, 1), done, make(chan struct{})}
	// Callers that gave up on a drain which stands still leave their tickets behind.
	const most = 1 << 16
	if len(l.tickets) < most {
		l.tickets = append(l.tickets, t)
	}
	l.wake()
	return t.answered
}

// Wake starts a pass soon.
func (l *Link) Wake() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.detached {
		l.wake()
	}
}

// Progress returns a channel that is closed at the drain's next progress.
func (l *Link) Progress() <-chan struct{} {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.progressed == nil {
		l.progressed = make(chan struct{})
	}
	return l.progressed
}

// Beats returns a number that grows whenever the drain makes progress.
func (l *Link) Beats() uint64 { return l.beats.Load() }

// Left returns a channel that is closed once the drain is done with the journal, or with what came before log.Close.
func (l *Link) Left() <-chan struct{} { return l.left }
