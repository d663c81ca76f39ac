//go:build linux

package journal

import (
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/layout"
)

// Call copies the current or last MPI call of the ring's thread. It reports
// false if there is none of this image, or if one call follows another too fast.
func (r *Reader) Call(image uint32) (call layout.Call, thread int32, ok bool) {
	shared, owner := &r.shared.Call, atomic.LoadUint64(&r.shared.Owner)
	if atomic.LoadUint32(&shared.Site) == 0 || owner != 0 && uint32(owner>>32) != image {
		return call, 0, false
	}
	for range 100 {
		began, ended := atomic.LoadUint64(&shared.Began), atomic.LoadUint64(&shared.Ended)
		call = *shared
		// Polls may never pause, and one is much like the next.
		if call.PollingSince != 0 || atomic.LoadUint64(&shared.Began) == began && atomic.LoadUint64(&shared.Ended) == ended {
			return call, int32(owner), true
		}
	}
	return call, int32(owner), false
}
