//go:build linux

package drain

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
)

// A writer can ask for a sync, which is answered once its records are written,
// or for a flush, which also waits for observers and for outputs that fell
// behind. C asks by counting up a ticket in the journal. Go calls Request.

// request is one or more Go callers that wait. The zero request is none.
type request chan struct{}

type requests struct {
	beats atomic.Uint64

	mutex sync.Mutex
	// The newest requests, which no pass has begun to serve.
	sync, flush request
	// Those that came before the last pass.
	syncs, flushes []request
	progressed     chan struct{} // closed at the next progress
	detached       bool          // the journal may be unmapped
}

// Request returns a channel that is closed once a sync or a flush is answered.
func (s *Source) Request(flush bool) <-chan struct{} {
	r := &s.requests
	r.mutex.Lock()
	defer r.mutex.Unlock()
	newest := &r.sync
	if flush {
		newest = &r.flush
	}
	if *newest == nil {
		if *newest = make(request); r.detached {
			close(*newest)
		}
	}
	s.wake()
	return *newest
}

// readTickets comes before a pass, which so writes all that the askers have logged.
func (s *Source) readTickets() (syncTicket, flushTicket uint32) {
	r := &s.requests
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.sync != nil && !r.detached {
		r.syncs, r.sync = append(r.syncs, r.sync), nil
	}
	if r.flush != nil && !r.detached {
		r.flushes, r.flush = append(r.flushes, r.flush), nil
	}
	return atomic.LoadUint32(&s.control.SyncAsked), atomic.LoadUint32(&s.control.FlushAsked)
}

func (s *Source) answerSync(ticket uint32) {
	if atomic.LoadUint32(&s.control.SyncDone) != ticket {
		atomic.StoreUint32(&s.control.SyncDone, ticket)
		s.progress()
	}
	s.requests.mutex.Lock()
	defer s.requests.mutex.Unlock()
	answer(s.requests.syncs)
	s.requests.syncs = s.requests.syncs[:0]
}

func (s *Source) isFlushAsked(ticket uint32) bool {
	s.requests.mutex.Lock()
	defer s.requests.mutex.Unlock()
	return len(s.requests.flushes) > 0 || atomic.LoadUint32(&s.control.FlushDone) != ticket
}

func (r *requests) takeFlushes() (taken []request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	taken, r.flushes = r.flushes, nil
	return taken
}

func (s *Source) answerFlush(ticket uint32, waiting []request) {
	atomic.StoreUint32(&s.control.FlushDone, ticket)
	s.progress()
	answer(waiting)
}

func answer(waiting []request) {
	for _, r := range waiting {
		if r != nil {
			close(r)
		}
	}
}

// progress restarts the patience of all who wait for the drain.
func (s *Source) progress() {
	r := &s.requests
	r.beats.Add(1)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.detached {
		s.guarded(func() { journal.Signal(&s.control.Progress) })
	}
	if r.progressed != nil {
		close(r.progressed)
		r.progressed = nil
	}
}

// detach answers all Go callers. It also keeps an output that is still stuck in
// a write from touching the journal later.
func (s *Source) detach() {
	s.progress()
	r := &s.requests
	r.mutex.Lock()
	defer r.mutex.Unlock()
	answer(append(append(r.syncs, r.flushes...), r.sync, r.flush))
	r.detached, r.syncs, r.flushes = true, nil, nil
}

// Wake starts a pass soon.
func (s *Source) Wake() { s.wake() }

// Beats returns a number that grows whenever the source makes progress.
func (s *Source) Beats() uint64 { return s.requests.beats.Load() }

// Progress returns a channel that is closed at the source's next progress.
func (s *Source) Progress() <-chan struct{} {
	r := &s.requests
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.progressed == nil {
		r.progressed = make(chan struct{})
	}
	return r.progressed
}

// relayDoorbell turns the journal's futex into a channel, and returns how to stop
// that. If the loop itself slept in a system call, it would keep a P from a Go
// host after every pass.
func (s *Source) relayDoorbell() func() {
	stopping, stop := context.WithCancel(context.Background())
	var relay sync.WaitGroup
	seen := atomic.LoadUint32(&s.control.Doorbell)
	listen := func() {
		for stopping.Err() == nil {
			journal.Await(&s.control.Doorbell, seen, time.Minute)
			seen = atomic.LoadUint32(&s.control.Doorbell)
			// While the loop is busy the relay waits here and not on the futex, so
			// that writers who ring have no thread to wake.
			select {
			case s.bell <- struct{}{}:
			case <-stopping.Done():
			}
		}
	}
	relay.Go(func() { s.guarded(listen) })
	return func() {
		stop()
		journal.Signal(&s.control.Doorbell)
		relay.Wait()
	}
}
