//go:build linux

package drain

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
)

// Remote is a Go program's link to the agent, when that drains its journal. The
// program's writers use it as they would a Source, and it speaks to the agent as C does.
type Remote struct {
	journal    *journal.Journal
	onChange   func(*settings.Config)
	startDrain func() (ended <-chan error, err error)
	epoch      uint32
	left       chan struct{}
	beats      atomic.Uint64

	mutex      sync.Mutex
	tickets    []ticket
	progressed chan struct{}
	detached   bool // the journal may be unmapped
}

type ticket struct {
	number   uint32
	done     *uint32
	answered chan struct{}
}

// reviveEvery is how often a Remote whose agent is silent checks that it lives.
const reviveEvery = 500 * time.Millisecond

// Delegate has the agent drain the caller's journal with these settings.
// startDrain starts hpclog-drain for it, and onChange is as in Options.
func Delegate(j *journal.Journal, origin *settings.Origin, startDrain func() (<-chan error, error), onChange func(*settings.Config)) (*Remote, error) {
	if !j.HasDrain() {
		if err := j.SaveOrigin(origin); err != nil {
			return nil, err
		}
		ended, err := startDrain()
		if err != nil {
			return nil, err
		}
		awaitTable(j, ended)
	}
	if !j.HasDrain() {
		return nil, errors.New("the drain ended as it started")
	}
	if err := errors.Join(j.Send(journal.Command{Start: origin}, settings.DefaultWait), j.OpenTable()); err != nil {
		return nil, err
	}
	r := &Remote{journal: j, onChange: onChange, startDrain: startDrain, left: make(chan struct{})}
	r.beats.Store(1)
	r.followSettings()
	go r.relay()
	return r, nil
}

func awaitTable(j *journal.Journal, drainEnded <-chan error) {
	for deadline := time.Now().Add(settings.DefaultWait); j.OpenTable() != nil && time.Now().Before(deadline); {
		select {
		case <-drainEnded: // it has failed, or the agent has the journal
			return
		case <-time.After(time.Millisecond):
		}
	}
}

func (r *Remote) followSettings() {
	if epoch := atomic.LoadUint32(&r.journal.Table.Epoch); epoch != r.epoch {
		if origin, err := r.journal.Origin(); err == nil {
			config, _ := settings.Compile(origin)
			r.onChange(config)
		}
		r.epoch = epoch
	}
}

func (r *Remote) relay() {
	defer close(r.left)
	j := r.journal
	for seen, ended := atomic.LoadUint32(&j.Control.Progress), false; !ended; {
		journal.Await(&j.Control.Progress, seen, reviveEvery)
		now := atomic.LoadUint32(&j.Control.Progress)
		if ended = atomic.LoadUint32(&j.Table.Finished) != 0; now != seen || ended {
			r.followSettings()
			r.noteProgress(ended)
		} else if !j.HasDrain() && !j.Removed() {
			_, _ = r.startDrain() // without one, writers count their drops, and hpclog recover finishes
		}
		seen = now
	}
}

func (r *Remote) noteProgress(last bool) {
	r.beats.Add(1)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.tickets = slices.DeleteFunc(r.tickets, func(t ticket) bool {
		served := last || int32(atomic.LoadUint32(t.done)-t.number) >= 0
		if served {
			close(t.answered)
		}
		return served
	})
	if r.progressed != nil {
		close(r.progressed)
	}
	r.progressed, r.detached = nil, last
}

// Request is as for a Source.
func (r *Remote) Request(flush bool) <-chan struct{} {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.detached {
		return r.left
	}
	c := r.journal.Control
	asked, done := &c.SyncAsked, &c.SyncDone
	if flush {
		asked, done = &c.FlushAsked, &c.FlushDone
	}
	t := ticket{atomic.AddUint32(asked, 1), done, make(chan struct{})}
	// Callers that gave up on a drain which stands still leave their tickets behind.
	const most = 1 << 16
	if len(r.tickets) < most {
		r.tickets = append(r.tickets, t)
	}
	journal.Signal(&c.Doorbell)
	return t.answered
}

// Wake is as for a Source.
func (r *Remote) Wake() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.detached {
		journal.Signal(&r.journal.Control.Doorbell)
	}
}

// Progress is as for a Source.
func (r *Remote) Progress() <-chan struct{} {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.progressed == nil {
		r.progressed = make(chan struct{})
	}
	return r.progressed
}

// Beats is as for a Source.
func (r *Remote) Beats() uint64 { return r.beats.Load() }

// Left is as for a Source.
func (r *Remote) Left() <-chan struct{} { return r.left }

// Stop is as for a Source.
func (r *Remote) Stop(channels []string) {
	_, _ = r.journal.Post(journal.Command{Close: true, Channels: channels}) // if this fails, the agent ends the log with the process
}
