package sink

import (
	"runtime"
	"sync"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// A batch of aheadEvents means that the program logs about as fast as the drain writes.
const aheadEvents, aheadBytes = 4096, 2 << 20

// ahead encodes the end of a large batch on a second core, while the first
// encodes and writes its start.
type ahead struct {
	encoder  format.Encoder
	buffer   []byte
	count    int // of the events in the buffer
	encoding sync.WaitGroup
}

// begin returns how many events it leaves to the caller. Unless that is all, call wait.
func (a *ahead) begin(spec *settings.Output, events []record.Event) int {
	if len(events) < aheadEvents || spec.Format == settings.Binary || spec.Every > 0 || runtime.NumCPU() == 1 {
		return len(events)
	}
	if a.encoder == nil {
		a.encoder = NewEncoder(spec, false)
	}
	// Writing takes about as long as encoding, so both finish together.
	first := len(events) * 3 / 8
	a.count = 0
	a.encoding.Go(func() {
		defer func() { _ = recover() }() // the caller then meets the same panic, where it is guarded
		a.buffer, a.count = a.encoder.Encode(a.buffer[:0], events[first:], aheadBytes)
	})
	runtime.Gosched() // the new goroutine starts here at once, and an idle core takes this one
	return first
}

func (a *ahead) wait() { a.encoding.Wait() }
