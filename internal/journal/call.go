//go:build linux

package journal

import (
	"sync/atomic"
)

// ThreadCall is the current or last call of a ring's thread.
type ThreadCall struct {
	Call
	Thread              int32
	Ended, PollingSince uint64
	Finalized           bool
	// Earlier is the site of the call before, or of the one that is about to begin.
	Earlier uint32
	// These are as in Calls.
	Started, WorldSize, Waited, Polled uint64
}

// Call reports false if there is none of this image, or if the thread overtook each try.
func (r *Reader) Call(image uint32) (call ThreadCall, ok bool) {
	shared, owner := &r.shared.Calls, atomic.LoadUint64(&r.shared.Owner)
	if atomic.LoadUint32(&shared.Changes) == 0 || owner != 0 && uint32(owner>>32) != image {
		return call, false
	}
	call.Thread, call.Finalized = int32(owner), atomic.LoadUint32(&shared.Finalized) == Marker
	call.Started, call.WorldSize = atomic.LoadUint64(&shared.Started), atomic.LoadUint64(&shared.WorldSize)
	call.Waited, call.Polled = atomic.LoadUint64(&shared.Waited), atomic.LoadUint64(&shared.Polled)
	for range 1000 {
		// Pairs with the stores of Changes in hl_begin_change and hl_end_change.
		changes := atomic.LoadUint32(&shared.Changes) &^ 1
		call.Call, call.Earlier = shared.Copies[changes/2%2], atomic.LoadUint32(&shared.Copies[1-changes/2%2].Site)
		call.Ended, call.PollingSince = atomic.LoadUint64(&shared.Ended), atomic.LoadUint64(&shared.PollingSince)
		// The next call fills the other copy, and only the one after it this one.
		// Unlike a load, an addition also keeps the reads above from coming later.
		if atomic.AddUint32(&shared.Changes, 0)-changes <= 2 {
			return call, true
		}
	}
	return call, false
}
