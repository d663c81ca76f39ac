//go:build linux && !race

package journal

import (
	"bytes"
	"sync/atomic"
	"testing"
)

// write is what the MPI layer does for each call. With whole unset, the thread is killed half way.
func write(calls *Calls, n uint8, whole bool) {
	changes := atomic.AddUint32(&calls.Changes, 1)
	call := &calls.Copies[(changes/2+1)%2]
	call.Site = uint32(n)
	for i := range call.Values {
		if call.Values[i] = n; !whole && i > 100 {
			return
		}
	}
	atomic.AddUint32(&calls.Changes, 1)
}

func TestCallIsNeverReadHalfWritten(t *testing.T) {
	r, done := &Reader{ring: ring{shared: new(Ring)}}, make(chan struct{})
	write(&r.shared.Calls, 0, true)
	go func() {
		for n := range 1 << 20 {
			write(&r.shared.Calls, uint8(n), true)
		}
		write(&r.shared.Calls, 7, false)
		close(done)
	}()
	for killed := false; !killed; {
		select {
		case <-done:
			killed = true
		default:
		}
		call, ok := r.Call(1)
		if ok && bytes.Count(call.Values[:], []byte{uint8(call.Site)}) != len(call.Values) || killed && (!ok || call.Site != 255) {
			t.Fatalf("got %v, %v", call, ok)
		}
	}
}
