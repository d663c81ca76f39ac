package pipeline

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hpclog/hpclog/sinks"
)

// keptSink lets a sink of the program's own outlive the routers that use it:
// unlike a file, it cannot be opened again.
type keptSink struct {
	// A router that gave up on a stalled call leaves it running.
	mutex  sync.Mutex
	sink   sinks.Sink
	closed bool
	last   atomic.Bool
}

func (p *Pipeline) keepSinks() {
	p.options.Sinks = slices.Clone(p.options.Sinks)
	for i := range p.options.Sinks {
		kept := &keptSink{sink: p.options.Sinks[i].Sink}
		p.sinks, p.options.Sinks[i].Sink = append(p.sinks, kept), kept
	}
}

// CloseSinks closes the program's own sinks after an End that was not the last.
func (p *Pipeline) CloseSinks() {
	if len(p.sinks) == 0 {
		return
	}
	for _, sink := range p.sinks {
		sink.last.Store(true)
	}
	p.Config.Outputs = nil
	p.Open()
	p.Suspend()
}

func (k *keptSink) Write(records []sinks.Record) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.closed {
		return errors.New("it is closed")
	}
	return k.sink.Write(records)
}

func (k *keptSink) Flush() error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.closed {
		return nil
	}
	return k.sink.Flush()
}

func (k *keptSink) Close() error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.closed || !k.last.Load() {
		return nil
	}
	k.closed = true
	return k.sink.Close()
}
