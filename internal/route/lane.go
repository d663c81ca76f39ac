package route

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/config"
	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/output"
)

// maxBacklogBytes bounds what is kept for an output that has fallen behind.
const maxBacklogBytes = 8 << 20

// eventBytes is about the size of an event without its values.
const eventBytes = 64

type action uint8

const (
	write action = iota
	flush
	finish
)

type job struct {
	action action
	events []event.Event
	bytes  int // that it holds of the backlog
}

// lane runs one output in a goroutine that lives while there is work, so that
// an output which blocks or panics holds up nobody for long.
type lane struct {
	router *Router
	name   string
	stream string // config.Stdout, config.Stderr or empty
	file   *config.Output
	filter config.Filter
	// patience is how long the output may stand still before the others go on.
	patience time.Duration
	// step is how many events are written between two signs of life.
	step     int
	selected []event.Event
	// onDemand lanes stay unopened unless a record of the program comes.
	onDemand bool
	flight   *lane

	// The worker's own.
	open    func() (output.Writer, error)
	writer  output.Writer
	failing bool
	closed  bool

	unopenable atomic.Bool

	mutex        sync.Mutex
	idle         chan struct{} // nil unless a worker runs; it closes it
	moved        time.Time
	queue        []job
	backlogBytes int
	unwritten    int // events in the queue and in the worker's hands
	lost         int
	cause        error
}

// offer gives the lane a job. If the lane is free it uses the job's events as
// they are, and reports so; otherwise it copies them.
func (l *lane) offer(j job) (borrowed bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.idle == nil {
		l.idle, l.moved, l.unwritten = make(chan struct{}), time.Now(), len(j.events)
		go l.work(j)
		return true
	}
	if j.action == flush && len(l.queue) > 0 && l.queue[len(l.queue)-1].action == flush {
		return false
	}
	events := j.events
	j.events = nil
	for i := range events {
		size := eventBytes + len(events[i].Values)
		// The last of the room is for what the user will look for first.
		if limit := maxBacklogBytes; l.backlogBytes+size > limit && (events[i].Level < event.Warn || l.backlogBytes > 2*limit) {
			l.lost, l.cause = l.lost+1, errBehind
			continue
		}
		j.events, j.bytes = append(j.events, events[i].Clone()), j.bytes+size
		l.backlogBytes += size
	}
	last := len(l.queue) - 1
	switch l.unwritten += len(j.events); {
	case j.action == write && last >= 0 && l.queue[last].action == write:
		l.queue[last].events = append(l.queue[last].events, j.events...)
		l.queue[last].bytes += j.bytes
	case j.action != write || len(j.events) > 0:
		l.queue = append(l.queue, j)
	}
	return false
}

// wait reports whether the lane finished before it stood still for patience.
func (l *lane) wait(patience time.Duration) bool {
	for {
		l.mutex.Lock()
		idle, left := l.idle, patience-time.Since(l.moved)
		l.mutex.Unlock()
		if idle == nil || left <= 0 {
			return idle == nil
		}
		timer := time.NewTimer(left)
		select {
		case <-idle:
			timer.Stop()
		case <-timer.C:
		}
	}
}

func (l *lane) isSink() bool { return l.file == nil && l.stream == "" }

func (l *lane) work(j job) {
	if l.isSink() {
		defer enterOutput()()
	}
	for {
		l.do(j)
		l.mutex.Lock()
		l.backlogBytes -= j.bytes
		l.moved = time.Now()
		if len(l.queue) == 0 {
			close(l.idle)
			l.idle, l.queue = nil, nil
			l.mutex.Unlock()
			return
		}
		j, l.queue[0] = l.queue[0], job{}
		l.queue = l.queue[1:]
		l.mutex.Unlock()
	}
}

func (l *lane) do(j job) {
	if l.closed { // only notices can come so late
		return
	}
	if l.writer == nil && !l.unopenable.Load() && (len(j.events) > 0 || !l.onDemand) {
		if err := guarded(func() (err error) { l.writer, err = l.open(); return err }); err != nil {
			l.writer = nil
			l.unopenable.Store(true)
			l.router.Notice(event.Warn, fmt.Sprintf("cannot open %s: %v; its records go to stderr", l.name, err))
		}
	}
	for rest := j.events; len(rest) > 0; {
		n := min(len(rest), l.step)
		l.write(rest[:n])
		rest = rest[n:]
		if len(rest) > 0 || j.bytes > 0 {
			l.router.options.Beat()
		}
	}
	if l.writer == nil || j.action == write {
		return
	}
	l.complain(guarded(l.writer.Flush), "flush")
	if j.action == finish {
		l.complain(guarded(l.writer.Close), "close")
		l.closed = l.isSink()
	}
}

func (l *lane) write(events []event.Event) {
	written, err := len(events), error(nil)
	if l.writer == nil {
		l.router.spill(events, event.Trace)
	} else {
		written = 0
		if err = guarded(func() (err error) { written, err = l.writer.Write(events); return err }); err != nil {
			l.complain(err, "write")
			if l != l.router.stderr {
				l.router.spill(events[written:], event.Warn)
			}
		}
	}

	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.moved, l.unwritten = time.Now(), l.unwritten-len(events)
	if err != nil {
		l.lost, l.cause = l.lost+countRecords(events[written:]), err
	}
}

// countRecords leaves out hpclog's own notices, which stderr has as well.
func countRecords(events []event.Event) int {
	n := 0
	for i := range events {
		if events[i].Site.Channel != event.OwnChannel {
			n++
		}
	}
	return n
}

// complain reports the lane's first failure. Counts follow from takeLoss.
func (l *lane) complain(err error, verb string) {
	if loss, ok := errors.AsType[*output.Loss](err); ok {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.lost, l.cause = l.lost+loss.Records, loss.Cause
	} else if err != nil && !l.failing {
		l.failing = true
		l.router.Notice(event.Warn, fmt.Sprintf("cannot %s %s: %v", verb, l.name, err))
	}
}

// takeLoss returns the losses since its last call. With abandon, what is still
// unwritten counts as well.
func (l *lane) takeLoss(abandon bool) (lost int, cause error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if abandon && l.unwritten > 0 {
		l.lost, l.cause = l.lost+l.unwritten, errStalled
		l.queue, l.unwritten = nil, 0
	}
	lost, l.lost = l.lost, 0
	return lost, l.cause
}

func guarded(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return call()
}
