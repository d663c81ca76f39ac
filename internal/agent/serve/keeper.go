//go:build linux

package serve

import (
	"context"
	"sync"
	"time"
)

// Keeper says when a node's summaries are brought up to date: soon after the start and after a finding, before a
// job may be killed, at the end, and otherwise once in a period. A nil Keeper does nothing.
type Keeper struct {
	// Update does the work. One call runs at a time.
	Update func()
	Period time.Duration

	mutex sync.Mutex
	soon  chan struct{}
}

const (
	// gatherTime lets the node's other processes start, or report the same hang.
	gatherTime = 2 * time.Second
	// keeperPatience is how long a job is kept waiting for an update.
	keeperPatience = 5 * time.Second
)

// Start comes before Soon.
func (k *Keeper) Start(ctx context.Context) {
	k.soon = make(chan struct{}, 1)
	go func() {
		pause, due := gatherTime, time.After(gatherTime)
		var soon chan struct{} // nil while an early update is due
		for {
			select {
			case <-ctx.Done():
				return
			case <-soon:
				// Each finding lengthens the pause, so that a job which has them all the time costs no more than one that is well.
				pause = min(pause+pause/2, k.Period)
				soon, due = nil, time.After(pause)
			case <-due:
				k.update()
				if soon != nil {
					pause = gatherTime
				}
				soon, due = k.soon, time.After(k.Period)
			}
		}
	}()
}

func (k *Keeper) update() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.Update()
}

// Soon does not wait.
func (k *Keeper) Soon() {
	if k != nil {
		select {
		case k.soon <- struct{}{}:
		default:
		}
	}
}

// Now waits for an update, unless that takes too long.
func (k *Keeper) Now() {
	if k == nil {
		return
	}
	done := make(chan struct{})
	go func() {
		k.update()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(keeperPatience):
	}
}
