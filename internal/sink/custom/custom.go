// Package custom adapts the sinks that users write against the public package sinks to [sink.Writer].
package custom

import (
	"errors"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/sinks"
)

// ErrUnknownScheme is what Open wraps if no sink is registered for the scheme.
var ErrUnknownScheme = sinks.ErrUnknownScheme

// asSetting escapes % and commas again, since sinks.Open takes a URL as it is written in a setting.
var asSetting = strings.NewReplacer("%", "%%", ",", `\,`)

// Open opens the sink that is registered for the scheme of target.
func Open(target *url.URL) (sink.Writer, error) {
	opened, err := sinks.Open(asSetting.Replace(target.String()))
	if err != nil {
		return nil, err
	}
	return writer{opened}, nil
}

// writer converts events to records that the sink may keep.
type writer struct{ sinks.Sink }

func (w writer) Write(events []record.Event) (int, error) {
	records := make([]sinks.Record, len(events))
	for i := range events {
		records[i] = RecordOf(&events[i])
	}
	if err := w.Sink.Write(records); err != nil {
		return 0, err
	}
	return len(events), nil
}

// Kept is a sink that the program has opened itself. Unlike a file it cannot be
// opened again, so Close leaves it open until Retire has been called.
type Kept struct {
	// mutex is needed because the router abandons a stalled call, which may still be running during the next.
	mutex   sync.Mutex
	writer  writer
	closed  bool
	retired atomic.Bool
}

// Keep returns s as a sink.Writer.
func Keep(s sinks.Sink) *Kept { return &Kept{writer: writer{s}} }

// Retire makes the next Close really close the sink.
func (k *Kept) Retire() { k.retired.Store(true) }

func (k *Kept) Write(events []record.Event) (int, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.closed {
		return 0, errors.New("it is closed")
	}
	return k.writer.Write(events)
}

// Flush flushes the sink, unless it is closed.
func (k *Kept) Flush() error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.closed {
		return nil
	}
	return k.writer.Flush()
}

// Close closes a retired sink, once.
func (k *Kept) Close() error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.closed || !k.retired.Load() {
		return nil
	}
	k.closed = true
	return k.writer.Close()
}
