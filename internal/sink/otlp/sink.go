// Package otlp sends records to an OpenTelemetry collector, for sinks/otlp and hpclog cat.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/sinks"
)

const (
	queueBytes = 32 << 20
	// A batch stays well below the 4 MiB that some collectors take.
	batchBytes, batchRecords = 1 << 20, 2048
)

// Patience is how long a collector may keep callers waiting.
type Patience struct {
	Slow        time.Duration // for one batch
	Unreachable time.Duration // while connections fail
}

// Sink queues records for a goroutine that sends them. Its methods wait only
// as long as the collector keeps accepting batches.
type Sink struct {
	client   *client // nil if OTEL_SDK_DISABLED is set
	patience Patience
	stop     func()
	stopped  chan struct{}
	wake     chan struct{}

	mutex   sync.Mutex
	queue   []sinks.Record // includes the batch that is being sent
	bytes   int
	moved   time.Time
	failure error // error of the last attempt to connect, or nil
	changed chan struct{}
	loss    sink.Loss
}

// New returns a sink for the endpoint, or for that of the environment if it is empty.
func New(endpoint string, patience Patience) (*Sink, error) {
	c, err := newClient(endpoint)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Sink{client: c, patience: patience, stop: stop, stopped: make(chan struct{}), wake: make(chan struct{}, 1), changed: make(chan struct{})}
	go s.work(ctx)
	return s, nil
}

func size(r *sinks.Record) int {
	bytes := 200 + len(r.Message)
	for i := range r.Fields {
		bytes += 64 + len(r.Fields[i].String) + len(rawJSON(&r.Fields[i]))
	}
	return bytes
}

// Write implements [sinks.Sink].
func (s *Sink) Write(records []sinks.Record) error {
	if s.client == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := s.await(func() bool { return s.bytes < queueBytes }); err != nil {
		return err
	}
	if len(s.queue) == 0 {
		s.moved = time.Now()
	}
	for i := range records {
		s.queue, s.bytes = append(s.queue, records[i]), s.bytes+size(&records[i])
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return nil
}

// await waits until holds returns true, or returns why it gave up. The caller holds the mutex.
func (s *Sink) await(holds func() bool) error {
	for !holds() {
		patience, cause := s.patience.Slow, fmt.Errorf("the collector has taken nothing for %v", s.patience.Slow)
		if s.failure != nil {
			patience, cause = s.patience.Unreachable, s.failure
		}
		left, changed := patience-time.Since(s.moved), s.changed
		if left <= 0 {
			return cause
		}
		s.mutex.Unlock()
		select {
		case <-changed:
		case <-time.After(left):
		}
		s.mutex.Lock()
	}
	return nil
}

// Flush implements [sinks.Sink]. Its error is a [sink.Loss] that counts the records
// lost since the last report. Records that could not be sent yet stay queued.
func (s *Sink) Flush() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_ = s.await(func() bool { return len(s.queue) == 0 })
	return s.takeLoss()
}

// Losses is Flush without the wait.
func (s *Sink) Losses() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.takeLoss()
}

func (s *Sink) takeLoss() error {
	loss := s.loss
	if s.loss = (sink.Loss{}); loss.Records == 0 {
		return nil
	}
	return &loss
}

// Close implements [sinks.Sink].
func (s *Sink) Close() error {
	s.mutex.Lock()
	if err := s.await(func() bool { return len(s.queue) == 0 }); err != nil {
		s.loss = sink.Loss{Records: s.loss.Records + len(s.queue), Cause: err}
	}
	err := s.takeLoss()
	s.mutex.Unlock()
	s.stop()
	<-s.stopped
	return err
}

func (s *Sink) work(ctx context.Context) {
	defer close(s.stopped)
	for {
		batch, bytes := s.nextBatch()
		if len(batch) == 0 {
			select {
			case <-s.wake:
				continue
			case <-ctx.Done():
				return
			}
		}
		lost, err := s.client.send(ctx, batch, func(failure error) { s.update(func() { s.failure = failure }) })
		if errors.Is(ctx.Err(), context.Canceled) {
			return
		}
		s.update(func() {
			clear(batch)
			s.queue, s.bytes, s.moved, s.failure = s.queue[len(batch):], s.bytes-bytes, time.Now(), nil
			if lost > 0 {
				s.loss = sink.Loss{Records: s.loss.Records + lost, Cause: err}
			}
		})
	}
}

func (s *Sink) nextBatch() (batch []sinks.Record, bytes int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	n := 0
	for ; n < min(len(s.queue), batchRecords) && bytes < batchBytes; n++ {
		bytes += size(&s.queue[n])
	}
	return s.queue[:n], bytes
}

func (s *Sink) update(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}
