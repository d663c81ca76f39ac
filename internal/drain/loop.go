//go:build linux

package drain

import (
	"slices"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/route"
)

// Drain is a loop over sources. Their processes share the files that they name alike.
type Drain struct {
	shared route.Shared
	// wakeUp has room for one request. bell has none: see Source.relayDoorbell.
	wakeUp, bell chan struct{}

	mutex   sync.Mutex
	sources []*Source
}

// New returns a drain without a source.
func New() *Drain { return &Drain{wakeUp: make(chan struct{}, 1), bell: make(chan struct{})} }

// Add makes the loop serve a source that Open has returned, until the source
// leaves. Any goroutine may call it.
func (d *Drain) Add(s *Source) {
	s.stopRelay = s.relayDoorbell()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.sources = append(d.sources, s)
	d.wake()
}

// Run serves the sources until none is left.
func (d *Drain) Run() {
	timer := time.NewTimer(idlePoll)
	defer timer.Stop()
	var sources []*Source
	for {
		if sources = d.appendLive(sources[:0]); len(sources) == 0 {
			return
		}
		pause := idlePoll
		for _, s := range sources {
			pause = min(pause, s.serve())
		}
		if pause == 0 {
			continue
		}
		timer.Reset(pause)
		select {
		case <-d.wakeUp:
		case <-d.bell:
		case <-timer.C:
		}
	}
}

// appendLive forgets the sources that have left, and appends the others to list.
func (d *Drain) appendLive(list []*Source) []*Source {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.sources = slices.DeleteFunc(d.sources, (*Source).hasLeft)
	return append(list, d.sources...)
}

// wake starts a pass soon.
func (d *Drain) wake() {
	select {
	case d.wakeUp <- struct{}{}:
	default:
	}
}
