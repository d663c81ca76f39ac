package sink

import (
	"runtime"
	"sync"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// A batch of aheadEvents or more means that the drain barely keeps up, so a
// second core is worth using. aheadBytes limits how much that core encodes.
const aheadEvents, aheadBytes = 4096, 2 << 20

// ahead encodes the end of a large batch on a second core, while the caller encodes and writes its start.
type ahead struct {
	encoder  format.Encoder
	buffer   []byte
	count    int // how many events buffer holds
	encoding sync.WaitGroup
}

// begin starts encoding the end of events, and returns how many at the start it
// leaves to the caller. Unless that is all of them, the caller must call wait.
func (a *ahead) begin(spec *settings.Output, events []record.Event) int {
	if len(events) < aheadEvents || spec.Format == settings.Binary || spec.Every > 0 || runtime.NumCPU() == 1 {
		return len(events)
	}
	if a.encoder == nil {
		a.encoder = NewEncoder(spec, false)
	}
	// The caller gets less than half, since it also has to write, which takes about as long as encoding.
	first := len(events) * 3 / 8
	a.count = 0
	a.encoding.Go(func() {
		defer func() { _ = recover() }() // the caller then encodes these events itself, and its panic is handled
		a.buffer, a.count = a.encoder.Encode(a.buffer[:0], events[first:], aheadBytes)
	})
	runtime.Gosched() // run the new goroutine on this core at once; an idle core picks up the caller
	return first
}

func (a *ahead) wait() { a.encoding.Wait() }
