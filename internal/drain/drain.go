//go:build linux

// Package drain empties a journal: it merges the rings by time and feeds the
// pipeline. The same code runs in hpclog-drain, in a goroutine of a Go
// program, and in hpclog recover.
package drain

import (
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/journal/device"
	"github.com/hpclog/hpclog/internal/pipeline"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

// A drain that watched the rings closely would take their cache lines from the
// writers. It looks now and then, and writers wake it when a ring fills.
const (
	busyPoll = time.Millisecond
	calmPoll = 10 * time.Millisecond
	// After idleAfter without a record it sleeps until the next one rings.
	idleAfter = 200 * time.Millisecond
	idlePoll  = time.Second
)

// Options describes a drain.
type Options struct {
	// Origin replaces the settings that the journal holds. It may be nil if
	// there are some.
	Origin *settings.Origin
	Sinks  []route.Sink
	// Continued is set if the program has written its files without a drain,
	// and Quiet if it has reported on the settings.
	Continued, Quiet bool
	// Ledger, if set, holds what the program allocated before.
	Ledger *watch.Ledger
	// OnChange, if set, learns of the settings at first and after each change.
	OnChange func(*settings.Config)
	// Recovery, if set, keeps the journal unless all its records get written.
	Recovery *route.Recovery
}

// Drain is the active drain of one journal.
type Drain struct {
	journal  *journal.Journal
	control  *journal.Control
	pipeline *pipeline.Pipeline
	onChange func(*settings.Config)
	recovery *route.Recovery
	host     *host // nil inside the host
	hostGone bool
	// continued is set if another drain had the journal before.
	continued bool

	clock      uint32
	converter  *sys.TickConverter
	sites      *journal.Sites
	rings      []*journal.Reader
	waiting    []*journal.Reader
	devices    []*device.Reader
	passTime   int64 // no record that is written is newer
	ringsAdded uint32
	rescan     bool
	events     []record.Event
	values     []byte
	lastRun    int // bytes

	chores
	calls calls

	wake, bell chan struct{}
	mutex      sync.Mutex
	request    request
	progressed chan struct{} // closed at the next progress
	detached   bool          // the journal may be unmapped
	beats      atomic.Uint64
}

// request is the wish of Go callers to know when their records are written.
type request struct {
	flush bool
	done  chan struct{}
}

// New returns the drain of a journal whose lock the caller holds.
func New(j *journal.Journal, options Options) (*Drain, error) {
	d := &Drain{
		journal: j, control: j.Control, onChange: options.OnChange, recovery: options.Recovery, sites: j.NewSites(), rescan: true,
		wake: make(chan struct{}, 1), bell: make(chan struct{}),
	}
	origin, err := j.Origin()
	if options.Origin != nil {
		if err == nil {
			options.Origin.Since = origin.Since
		}
		origin, err = options.Origin, j.SaveOrigin(options.Origin)
	}
	if err != nil {
		return nil, err
	}
	err = j.OpenTable()
	d.continued = err == nil
	if errors.Is(err, fs.ErrNotExist) {
		config, _ := settings.Compile(origin)
		err = j.CreateTable(config)
	}
	if err != nil {
		return nil, err
	}
	t := j.Table
	d.clock, d.converter = t.Clock, sys.NewTickConverter(t.Birth, t.Anchors[t.CurrentAnchor&1])
	d.pipeline = pipeline.New(pipeline.Options{
		Origin: origin, Sinks: options.Sinks, Continued: d.continued || options.Continued, Interrupted: t.Writing != 0 || t.Postponed != 0,
		Quiet: d.continued || options.Quiet, Beat: d.progress, Ledger: options.Ledger, Store: j.Backlog(), Recovery: options.Recovery,
		NewRecorder: func(size int) *journal.Recorder {
			return journal.NewRecorder(j.FlightMemory(journal.RecorderBytes(size)), d.sites)
		},
	})
	t.Writing = 1
	d.pipeline.Ledger.Lossy = d.lossy
	if t.Allocations != 0 {
		d.pipeline.Ledger.MarkInherited()
	}
	d.chores = newChores(d.control)
	d.publish()
	d.progress()
	if len(j.Backlog().Names()) > 0 {
		d.pipeline.Open()
	}
	return d, nil
}

func (d *Drain) publish() {
	d.journal.Publish(d.pipeline.Config)
	for _, reader := range d.devices {
		reader.Publish(d.pipeline.Config.WriterRules())
	}
	if d.onChange != nil {
		d.onChange(d.pipeline.Config)
	}
}

// Notice tells the user about hpclog itself. Call it before Run.
func (d *Drain) Notice(message string) { d.pipeline.Notice(record.Warn, message) }

// run drains until stop, which it asks before each pass, says so.
func (d *Drain) run(stop func() bool) {
	defer d.relayDoorbell()()
	timer := time.NewTimer(idlePoll)
	defer timer.Stop()
	lastRecord := time.Now()
	for !stop() {
		fullest := d.serve()
		if fullest > 0 {
			lastRecord = time.Now()
		}
		pause := d.pause(fullest, time.Since(lastRecord))
		if pause == 0 {
			continue
		}
		timer.Reset(pause)
		select {
		case <-d.wake:
		case <-d.bell:
		case <-timer.C:
		}
	}
}

// pause returns how long to rest, and tells writers whether to ring.
func (d *Drain) pause(fullest float64, quiet time.Duration) time.Duration {
	var attention uint32
	if d.exited() {
		attention = journal.AttentionAlways
	} else if quiet > idleAfter {
		attention = journal.AttentionOnce
	}
	// A writer that read the flag just before it was set is found one short
	// pause later. That spares every record a fence.
	unchanged := atomic.LoadUint32(&d.control.Attention) == attention
	if !unchanged {
		atomic.StoreUint32(&d.control.Attention, attention)
	}
	switch {
	case fullest > 1./8:
		return 0
	case fullest > 1./16:
		return busyPoll
	case attention != 0 && unchanged && fullest == 0:
		return d.idlePause()
	}
	return calmPoll
}

// serve makes one pass and answers all who asked for it before it began.
func (d *Drain) serve() (fullest float64) {
	c := d.control
	d.checkGuards()
	syncAsked, flushAsked := atomic.LoadUint32(&c.SyncAsked), atomic.LoadUint32(&c.FlushAsked)
	d.mutex.Lock()
	asked := d.request
	d.request = request{}
	d.mutex.Unlock()
	wishes := d.readWishes()

	fullest = d.pass()
	flush := asked.flush || flushAsked != atomic.LoadUint32(&c.FlushDone)
	d.doChores(wishes, flush)

	if flush || syncAsked != atomic.LoadUint32(&c.SyncDone) {
		atomic.StoreUint32(&c.SyncDone, syncAsked)
		atomic.StoreUint32(&c.FlushDone, flushAsked)
		d.progress()
	}
	if asked.done != nil {
		close(asked.done)
	}
	return fullest
}

// relayDoorbell turns the futex into a channel. If the drain's own goroutine
// slept in a system call, it would keep a P from a Go host after every pass.
func (d *Drain) relayDoorbell() (stop func()) {
	stopping := make(chan struct{})
	var relay sync.WaitGroup
	seen := atomic.LoadUint32(&d.control.Doorbell)
	relay.Go(func() {
		for {
			journal.Await(&d.control.Doorbell, seen, time.Minute)
			seen = atomic.LoadUint32(&d.control.Doorbell)
			// While the drain is busy this waits here, and writers have no thread to wake.
			select {
			case d.bell <- struct{}{}:
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		journal.Signal(&d.control.Doorbell)
		relay.Wait()
	}
}

// progress restarts the patience of all who wait.
func (d *Drain) progress() {
	d.beats.Add(1)
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if !d.detached {
		journal.Signal(&d.control.Progress)
	}
	if d.progressed != nil {
		close(d.progressed)
		d.progressed = nil
	}
}

// detach ends the use of the journal by outputs that are still stuck in a write.
func (d *Drain) detach() {
	d.progress()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.detached = true
	if d.request.done != nil {
		close(d.request.done)
	}
}

// Wake starts a pass soon.
func (d *Drain) Wake() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// Beats returns a number that grows whenever the drain makes progress.
func (d *Drain) Beats() uint64 { return d.beats.Load() }

// Progress returns a channel that is closed at the drain's next progress.
func (d *Drain) Progress() <-chan struct{} {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.progressed == nil {
		d.progressed = make(chan struct{})
	}
	return d.progressed
}

// Request returns a channel that is closed once all records logged so far are
// written. With flush, that includes outputs that fell behind.
func (d *Drain) Request(flush bool) <-chan struct{} {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.request.done == nil {
		if d.request.done = make(chan struct{}); d.detached {
			close(d.request.done)
		}
	}
	d.request.flush = d.request.flush || flush
	d.Wake()
	return d.request.done
}
