package drain

import (
	"fmt"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// An observer may fall behind by MaxQueueBytes. Beyond that, writers get no new
// room in their rings, so that a burst of allocations does not spoil the ledger.
// An observer that has not caught up after maxCrowdedTime misses records instead.
const (
	MaxQueueBytes  = 4 << 20
	maxCrowdedTime = time.Second
	eventBytes     = 64 // about the size of an event without its values
)

// task is one call of Observe.
type task struct {
	News
	bytes int
	// urgent is set if a caller waits until the findings are written.
	urgent bool
	done   chan struct{}
}

// worker runs one observer, in a goroutine that lives while there is work.
type worker struct {
	observer Observer
	kinds    record.KindSet
	wake     func() // tells the drain that there is something to take

	// Only the pipeline uses these.
	next                  task // collects the records of the current batch
	values                []byte
	lastEvents, lastBytes int
	crowdedSince          time.Time
	leftBehind            bool
	missed                bool

	mutex       sync.Mutex
	queue       []*task // the first is being observed
	queuedBytes int
	began       time.Time // when the first task did
	wantsTicks  bool
	failed      bool
	findings    []Finding
	failure     error // not yet reported
	// urgent counts the urgent tasks whose findings are not taken yet, and
	// urgentDone those of them that the observer has finished.
	urgent, urgentDone int
}

// collect copies an event for the next call of sendRecords.
func (w *worker) collect(e *record.Event, urgent bool) {
	if w.next.Events == nil { // a batch is most likely as large as the last
		w.next.Events, w.values = make([]record.Event, 0, w.lastEvents), make([]byte, 0, w.lastBytes)
	}
	start := len(w.values)
	w.values = append(w.values, e.Values...)
	kept := *e
	kept.Values = w.values[start:len(w.values):len(w.values)]
	w.next.Events, w.next.urgent = append(w.next.Events, kept), w.next.urgent || urgent
}

func (w *worker) sendRecords(subject Subject) {
	t := w.next
	t.Occasion, t.Time, t.Subject, t.bytes = Records, time.Now(), subject, len(w.values)+eventBytes*len(t.Events)
	w.next, w.values, w.lastEvents, w.lastBytes = task{}, nil, len(t.Events), len(w.values)
	if w.leftBehind && w.isFull() {
		w.missed = true
		return
	}
	w.send(&t)
}

func (w *worker) send(t *task) {
	t.Lossy, t.done = t.Lossy || w.missed, make(chan struct{})
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.failed {
		return
	}
	w.queue, w.queuedBytes = append(w.queue, t), w.queuedBytes+t.bytes
	if t.urgent {
		w.urgent++
	}
	if len(w.queue) == 1 {
		w.began = time.Now()
		go w.work(t)
	}
}

func (w *worker) work(t *task) {
	for t != nil {
		findings, wantsTicks, err := w.observe(&t.News)
		w.mutex.Lock()
		wake := len(findings) > 0 || err != nil || t.urgent || w.queuedBytes > MaxQueueBytes
		w.findings, w.wantsTicks, w.queuedBytes = append(w.findings, findings...), wantsTicks, w.queuedBytes-t.bytes
		if t.urgent {
			w.urgentDone++
		}
		if err != nil {
			w.failure = err
		}
		close(t.done)
		w.queue[0], t = nil, nil
		w.queue, w.began, w.failed = w.queue[1:], time.Now(), w.failed || err != nil
		if len(w.queue) > 0 {
			t = w.queue[0]
		}
		w.mutex.Unlock()
		if wake {
			w.wake()
		}
	}
}

// observe does not call an observer again after a panic, which may have left its state broken.
func (w *worker) observe(news *News) (findings []Finding, wantsTicks bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the %s has failed, and is off from now on: panic: %v", w.observer.Name(), cause)
		}
	}()
	if !w.failed { // only this goroutine changes it
		findings, wantsTicks = w.observer.Observe(news)
	}
	return findings, wantsTicks, nil
}

// take returns what the observer has found since the last call.
func (w *worker) take() (findings []Finding, failure error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	findings, failure = w.findings, w.failure
	w.findings, w.failure, w.urgent, w.urgentDone = nil, nil, w.urgent-w.urgentDone, 0
	return findings, failure
}

// backlog returns a channel that is closed once all news so far is observed, and
// when the current call of Observe began. The channel is nil if there is no such call.
func (w *worker) backlog() (done <-chan struct{}, began time.Time) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.queue) == 0 {
		return nil, w.began
	}
	return w.queue[len(w.queue)-1].done, w.began
}

// owesUrgentFindings reports false for an observer that has been stuck for longer than patience.
func (w *worker) owesUrgentFindings(patience time.Duration) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.urgentDone > 0 || w.urgent > 0 && time.Since(w.began) < patience
}

func (w *worker) isReadyForTick() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.wantsTicks && len(w.queue) == 0
}

func (w *worker) isFull() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.queuedBytes > MaxQueueBytes
}

// isCrowded reports whether writers should wait for the observer.
func (w *worker) isCrowded() bool {
	switch {
	case w.missed: // waiting would no longer make its findings whole
		return false
	case !w.isFull():
		w.crowdedSince, w.leftBehind = time.Time{}, false
		return false
	case w.crowdedSince.IsZero():
		w.crowdedSince = time.Now()
	}
	w.leftBehind = time.Since(w.crowdedSince) > maxCrowdedTime
	return !w.leftBehind
}
