//go:build linux

package serve

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/sys"
)

// Node is what the processes have in common that one drain serves. Its zero value is ready.
type Node struct {
	Shared route.Shared
	// Keeper may be nil.
	Keeper *Keeper

	alarms    alarms
	launchers launchers
	// resident is the memory of all processes, in bytes.
	resident         atomic.Int64
	wasShortOfMemory atomic.Bool
	shrinking        atomic.Bool
}

// freeMemorySoon runs one collection for all sources whose burst has just ended.
func (n *Node) freeMemorySoon() {
	if !n.shrinking.Swap(true) {
		time.AfterFunc(tidyEvery, func() {
			n.shrinking.Store(false)
			debug.FreeOSMemory()
		})
	}
}

// Run makes passes until the service ends. Each process has a goroutine of its
// own, so that none holds up another. An error means that the service has broken down.
func (p *Process) Run() error {
	p.node.alarms.join(p)
	defer p.node.alarms.leave(p)
	p.guarded(func() {
		defer p.relayDoorbell()()
		p.loop()
	})
	_ = p.memory.sizes.Close()
	p.node.resident.Add(-int64(p.memory.newest.bytes))
	p.errands.Wait()
	p.printed.Close()
	if p.done.Load() {
		close(p.Link.left)
		return nil
	}
	err := *p.breakdown.Load()
	p.guarded(func() {
		p.pipeline.Notice(err.Error())
		p.pipeline.Suspend()
	})
	p.detach()
	return err
}

func (p *Process) loop() {
	timer := time.NewTimer(idlePoll)
	defer timer.Stop()
	var gone <-chan struct{}
	if p.host != nil {
		gone = p.host.gone
	}
	for !p.done.Load() && p.breakdown.Load() == nil {
		pause := p.serve()
		if pause == 0 {
			if p.host != nil {
				runtime.Gosched() // a flood takes turns with the other sources
			}
			continue
		}
		if pause == idlePoll {
			pause = sys.UntilBeat(idlePoll)
		}
		timer.Reset(pause)
		select {
		case <-p.wakeUp:
		case <-p.bell:
		case <-timer.C:
		case <-gone:
			gone = nil
		}
	}
}

// guarded keeps a panic, or a fault on a journal's file that was cut short, from
// ending the node's agent. Whatever touches the journal's memory runs in it.
func (p *Process) guarded(work func()) {
	if p.host != nil {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			if cause := recover(); cause != nil {
				p.breakdown.CompareAndSwap(nil, new(fmt.Errorf("the journal %s is damaged, and records may be lost or repeated: %v", p.journal.Path, cause)))
				p.Wake()
			}
		}()
	}
	work()
}

// Wake implements drain.Host.
func (p *Process) Wake() {
	select {
	case p.wakeUp <- struct{}{}:
	default:
	}
}

// Progress implements drain.Host.
func (p *Process) Progress() { p.announce(false) }

// detach answers all Go callers. It also keeps an output that is still stuck in a write from touching the journal later.
func (p *Process) detach() { p.announce(true) }

func (p *Process) announce(last bool) {
	p.Link.noteProgress(last, func() { p.guarded(func() { journal.Signal(&p.control.Progress) }) })
}

// relayDoorbell turns the journal's futex into a channel, and returns how to stop
// that. If the loop itself slept in a system call, it would keep a P from a Go
// host after every pass.
func (p *Process) relayDoorbell() func() {
	stopping, stop := context.WithCancel(context.Background())
	var relay sync.WaitGroup
	seen := atomic.LoadUint32(&p.control.Doorbell)
	listen := func() {
		for stopping.Err() == nil {
			journal.Await(&p.control.Doorbell, seen, time.Minute)
			seen = atomic.LoadUint32(&p.control.Doorbell)
			// While the loop is busy the relay waits here and not on the futex, so
			// that writers who ring have no thread to wake.
			select {
			case p.bell <- struct{}{}:
			case <-stopping.Done():
			}
		}
	}
	relay.Go(func() { p.guarded(listen) })
	return func() {
		stop()
		journal.Signal(&p.control.Doorbell)
		relay.Wait()
	}
}
