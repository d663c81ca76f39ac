//go:build linux

package drain

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/sys"
)

// Drain is what the sources of one process have in common. Its zero value is ready.
type Drain struct {
	shared route.Shared
	alarms alarms
	// resident is the memory of all sources' processes, in bytes.
	resident         atomic.Int64
	wasShortOfMemory atomic.Bool
	shrinking        atomic.Bool
}

// freeMemorySoon runs one collection for all sources whose burst has just ended.
func (d *Drain) freeMemorySoon() {
	if !d.shrinking.Swap(true) {
		time.AfterFunc(tidyEvery, func() {
			d.shrinking.Store(false)
			debug.FreeOSMemory()
		})
	}
}

// Run makes passes until the source leaves. Each source runs on a goroutine of its
// own, so that none holds up another. An error means that the source has broken down.
func (s *Source) Run() error {
	s.drain.alarms.join(s)
	defer s.drain.alarms.leave(s)
	s.guarded(func() {
		defer s.relayDoorbell()()
		s.loop()
	})
	_ = s.memory.sizes.Close()
	s.drain.resident.Add(-int64(s.memory.newest.bytes))
	s.errands.Wait()
	if s.captured.close(); s.done.Load() {
		close(s.left)
		return nil
	}
	err := *s.breakdown.Load()
	s.guarded(func() {
		s.pipeline.Notice(err.Error())
		s.pipeline.Suspend()
	})
	s.detach()
	return err
}

func (s *Source) loop() {
	timer := time.NewTimer(idlePoll)
	defer timer.Stop()
	var gone <-chan struct{}
	if s.host != nil {
		gone = s.host.gone
	}
	for !s.done.Load() && s.breakdown.Load() == nil {
		pause := s.serve()
		if pause == 0 {
			if s.host != nil {
				runtime.Gosched() // a flood takes turns with the other sources
			}
			continue
		}
		if pause == idlePoll {
			pause = sys.UntilBeat(idlePoll)
		}
		timer.Reset(pause)
		select {
		case <-s.wakeUp:
		case <-s.bell:
		case <-timer.C:
		case <-gone:
			gone = nil
		}
	}
}

// guarded keeps a panic, or a fault on a journal's file that was cut short, from
// ending the node's agent. Whatever touches the journal's memory runs in it.
func (s *Source) guarded(work func()) {
	if s.host != nil {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			if cause := recover(); cause != nil {
				s.breakdown.CompareAndSwap(nil, new(fmt.Errorf("the journal %s is damaged, and records may be lost or repeated: %v", s.journal.Path, cause)))
				s.wake()
			}
		}()
	}
	work()
}

// wake starts a pass soon.
func (s *Source) wake() {
	select {
	case s.wakeUp <- struct{}{}:
	default:
	}
}
