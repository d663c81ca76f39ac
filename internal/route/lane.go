package route

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
)

// maxBacklogBytes bounds what is kept for an output that has fallen behind.
const maxBacklogBytes = 8 << 20

// joinedEvents bounds a job that is joined from several. If the drain dies, the
// next one writes the whole of the unfinished job again.
const joinedEvents = 1024

// eventBytes is about the size of an event without its values.
const eventBytes = 64

type action uint8

const (
	write action = iota
	begin
	flush
	finish
)

type job struct {
	action action
	events []record.Event
	// A packed job has blocks of the binary format in place of events.
	packed        []byte
	packedRecords int
	latest        int64
	bytes         int // its share of the lane's backlogBytes
	// file names the job's file in the store, if any, and saved counts the events in it.
	file  string
	saved int
}

func (j *job) records() int { return len(j.events) + j.packedRecords }

// lane runs one output in a goroutine that lives while there is work, so that
// an output which blocks or panics holds up nobody for long.
type lane struct {
	router *Router
	name   string
	stream string // settings.Stdout, settings.Stderr or empty
	file   *settings.Output
	filter settings.Filter
	// patience is how long the output may stand still before the others go on.
	patience time.Duration
	// step is how many events are written between two signs of life.
	step     int
	selected []record.Event
	// readByPeople is set for a stream of text.
	readByPeople bool
	// onDemand lanes stay unopened unless a record of the program comes.
	onDemand bool
	flight   *lane
	// isOutput is set for all but a stderr that only takes notices.
	isOutput bool
	// unasked is set for the site's log. If that fails, the job's output does not hear of it.
	unasked bool

	// Only the lane's goroutine uses these.
	open    func() (sink.Writer, error)
	writer  sink.Writer
	failing bool
	closed  bool
	// keptFile holds what a recovery could not write.
	keptFile string

	unopenable, refused atomic.Bool

	mutex        sync.Mutex
	idle         chan struct{} // nil unless the goroutine runs, which closes it when it ends
	moved        time.Time
	current      *job
	queue        []*job
	backlogBytes int
	unwritten    int // events that are queued or being written
	lost         int
	cause        error
}

// offer gives the lane a job. If the lane is free it uses the job's events as
// they are, and reports so; otherwise it copies them.
func (l *lane) offer(j job) (borrowed bool) {
	if l.stream != "" && l.router.options.Origin.OfSite && slices.ContainsFunc(j.events, l.router.isForVerdict) {
		j.events = slices.DeleteFunc(slices.Clone(j.events), l.router.isForVerdict)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.idle == nil {
		l.enqueue(&j)
		return true
	}
	if j.action == flush && len(l.queue) > 0 && l.queue[len(l.queue)-1].action == flush {
		return false
	}
	events := j.events
	j.events = nil
	for i := range events {
		size := eventBytes + len(events[i].Values)
		// Warnings and errors get twice the room, since the user looks for them first.
		if limit := maxBacklogBytes; l.backlogBytes+size > limit && (events[i].Level < record.Warn || l.backlogBytes > 2*limit) {
			l.lost, l.cause = l.lost+1, errBehind
			continue
		}
		j.events, j.bytes = append(j.events, events[i].Clone()), j.bytes+size
		l.backlogBytes += size
	}
	last := len(l.queue) - 1
	switch {
	case j.action == write && last >= 0 && l.queue[last].action == write && l.queue[last].packed == nil && len(l.queue[last].events) < joinedEvents:
		l.unwritten += len(j.events)
		l.queue[last].events = append(l.queue[last].events, j.events...)
		l.queue[last].bytes += j.bytes
	case j.action != write || len(j.events) > 0:
		l.enqueue(&j)
	}
	return false
}

// push is offer for a job that owns its events, and may lose none.
func (l *lane) push(j *job) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.enqueue(j)
}

// enqueue is called with the mutex held.
func (l *lane) enqueue(j *job) {
	if l.idle != nil {
		l.queue, l.unwritten = append(l.queue, j), l.unwritten+j.records()
		return
	}
	l.idle, l.moved, l.current, l.unwritten = make(chan struct{}), time.Now(), j, j.records()
	go l.work(j)
}

// wait reports whether the lane finished before it stood still for patience.
// If not, the events that the lane has yet to write are in the store.
func (l *lane) wait(patience time.Duration) bool {
	for {
		l.mutex.Lock()
		idle, left := l.idle, patience-time.Since(l.moved)
		if idle != nil && left <= 0 {
			l.save()
		}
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

func (l *lane) work(j *job) {
	if l.isSink() {
		defer enterOutput()()
	}
	for {
		l.do(j)
		l.mutex.Lock()
		l.discard(j)
		l.backlogBytes -= j.bytes
		l.moved = time.Now()
		if len(l.queue) == 0 {
			close(l.idle)
			l.idle, l.current, l.queue = nil, nil, nil
			l.mutex.Unlock()
			return
		}
		j, l.queue[0] = l.queue[0], nil
		l.current, l.queue = j, l.queue[1:]
		l.mutex.Unlock()
	}
}

func (l *lane) do(j *job) {
	if l.closed { // only notices can come so late
		return
	}
	if l.writer == nil && !l.unopenable.Load() && (j.records() > 0 || !l.onDemand) {
		if err := guarded(func() (err error) { l.writer, err = l.open(); return err }); err != nil {
			l.writer = nil
			l.unopenable.Store(true)
			if l.keeps() {
				l.refuse(err)
			} else if !l.unasked && !l.router.wasProgramsOwn(err) {
				l.router.Notice(fmt.Sprintf("cannot open %s: %v; its records go to stderr", l.name, err))
			}
		}
	}
	rest := j.events
	if j.packed != nil {
		rest = l.unpack(j)
	}
	for len(rest) > 0 {
		n := min(len(rest), l.step)
		l.write(rest[:n])
		rest = rest[n:]
		if len(rest) > 0 || j.bytes > 0 {
			l.router.options.Beat()
		}
	}
	if file, isFile := l.writer.(sink.File); isFile && j.action == begin {
		file.Begin()
	}
	if l.writer == nil || j.action <= begin {
		return
	}
	l.complain(guarded(l.writer.Flush), "flush")
	if j.action == finish {
		l.complain(guarded(l.writer.Close), "close")
		l.closed = l.isSink()
	}
}

func (l *lane) write(events []record.Event) {
	written, err := 0, error(nil)
	if l.writer != nil && !l.refused.Load() {
		err = guarded(func() (err error) { written, err = l.writer.Write(events); return err })
	}
	switch rest := events[written:]; {
	case l.keeps() && (err != nil || l.refused.Load()):
		l.refuse(err)
		l.store(&l.keptFile, encode(rest))
		l.countKept(countRecords(rest))
		err = nil
	case l.unasked:
	case l.writer == nil:
		l.router.spill(rest, record.Trace)
	case err != nil:
		l.complain(err, "write")
		if l != l.router.stderr {
			l.router.spill(rest, record.Warn)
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
func countRecords(events []record.Event) int {
	n := 0
	for i := range events {
		if events[i].Site.Channel != record.OwnChannel {
			n++
		}
	}
	return n
}

// complain reports the lane's first failure. Counts follow from takeLoss.
func (l *lane) complain(err error, verb string) {
	if loss, ok := errors.AsType[*sink.Loss](err); ok {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.lost, l.cause = l.lost+loss.Records, loss.Cause
	} else if err != nil && !l.failing && !l.unasked {
		l.failing = true
		l.router.Notice(fmt.Sprintf("cannot %s %s: %v", verb, l.name, err))
	}
}

// abandon gives up on the events that the lane has not written. They are lost,
// unless a recovery keeps them in the store.
func (l *lane) abandon() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch {
	case l.unwritten <= 0:
	case l.keeps():
		l.save()
		l.refuse(errStalled)
		l.countKept(l.unwritten)
		l.current.file = "" // so that the goroutine does not remove the file
	default:
		l.lost, l.cause = l.lost+l.unwritten, errStalled
		for _, j := range l.jobs() {
			l.discard(j)
		}
	}
	l.queue, l.unwritten = nil, 0
}

// takeLoss returns the losses since its last call.
func (l *lane) takeLoss() (lost int, cause error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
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
