//go:build linux

package drain

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/journal/device"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// A drain that watched the rings closely would take their cache lines from the
// writers. So it looks now and then, and writers wake it when a ring fills.
const (
	busyPoll = time.Millisecond
	calmPoll = 10 * time.Millisecond
	// After idleAfter without a record, the drain asks the next writer to wake it.
	idleAfter = 200 * time.Millisecond
	idlePoll  = time.Second
)

// Source is one journal with its process, settings and streams.
//
// The loop only makes passes. Whatever has to wait for observers or outputs (a
// flush, a command, the end) is an errand, which runs on a goroutine of its own.
// The loop and the errand take turns through the mutex busy.
type Source struct {
	drain   *Drain
	journal *journal.Journal
	control *journal.Control
	host    *host // nil if the drain runs in the process itself, or recovers it
	// continued is set if another drain had the journal before.
	continued bool
	stop      chan []string
	left      chan struct{}
	// wakeUp has room for one request. bell has none: see relayDoorbell.
	wakeUp, bell chan struct{}
	errands      sync.WaitGroup
	done         atomic.Bool // the last errand is over
	breakdown    atomic.Pointer[error]

	requests requests
	alarmed  alarmed

	busy       sync.Mutex // guards all below
	pipeline   Pipeline
	onErrand   bool
	hostGone   bool
	lastRecord time.Time
	merger
	packing  packing
	flights  flights
	devices  []*device.Reader
	captured captured
	changes  changes
	memory   memoryWatch
	chores   chores
	losses   losses
	// endedAtExit is set once the process's exit has had its end record, and
	// summedUp once the reports that come only once are written.
	endedAtExit, summedUp bool
}

// Open returns the source of a journal whose lock the caller holds. Writers get
// their settings at once, and records are written by Run.
func (d *Drain) Open(j *journal.Journal, options Options) (*Source, error) {
	return d.open(j, nil, options)
}

func (d *Drain) open(j *journal.Journal, h *host, options Options) (s *Source, err error) {
	s = &Source{drain: d, journal: j, control: j.Control, host: h, stop: make(chan []string, 1), left: make(chan struct{}), lastRecord: time.Now()}
	s.wakeUp, s.bell = make(chan struct{}, 1), make(chan struct{})
	if options.Origin, err = currentOrigin(j, options.Origin); err != nil {
		return nil, err
	}
	err = j.OpenTable()
	s.continued = err == nil
	if errors.Is(err, fs.ErrNotExist) {
		config, _ := settings.Compile(options.Origin)
		err = j.CreateTable(config)
	}
	if err != nil {
		return nil, err
	}
	t := j.Table
	s.merger = merger{clock: t.Clock, converter: sys.NewTickConverter(t.Birth, t.Anchors[t.CurrentAnchor&1]), sites: j.NewSites(), rescan: true}
	s.changes = changes{image: atomic.LoadUint32(&s.control.Image), commandsMayWait: true}
	s.chores.tidied = time.Now()
	if h != nil {
		atomic.StoreUint32(&s.control.Agent, uint32(os.Getpid()))
	}

	options.process, options.shared, options.store = s, &d.shared, j.Backlog()
	options.Continued, options.Quiet = options.Continued || s.continued, options.Quiet || s.continued
	options.interrupted, options.inherited = t.Writing != 0 || t.Postponed != 0, record.KindSet(t.Observed)
	options.newRecorder = func(size int) *journal.Recorder {
		return journal.NewRecorder(j.FlightMemory(journal.RecorderBytes(size)), s.sites)
	}
	s.openCaptured(options.Origin)
	options.printed = s.captured.access
	s.pipeline.start(options)
	t.Writing = 1
	s.publish()
	s.progress()
	if len(j.Backlog().Names()) > 0 {
		s.pipeline.outputs().Open()
	}
	return s, nil
}

// currentOrigin saves given in the journal, or returns the saved one if given is nil.
func currentOrigin(j *journal.Journal, given *settings.Origin) (*settings.Origin, error) {
	saved, err := j.Origin()
	if given == nil {
		return saved, err
	}
	if err == nil {
		given.Since, given.Configured, given.ConfiguredDir = saved.Since, saved.Configured, saved.ConfiguredDir
		given.AddSecrets(saved.Secrets)
	}
	return given, j.SaveOrigin(given)
}

// Notice warns the user about hpclog itself. Call it before Run.
func (s *Source) Notice(message string) { s.pipeline.Notice(message) }

// Left returns a channel that is closed once the source is done with its journal.
func (s *Source) Left() <-chan struct{} { return s.left }

// serve is one turn of the loop. It returns how long the loop may rest.
func (s *Source) serve() (pause time.Duration) {
	if !s.busy.TryLock() {
		return idlePoll // the errand wakes the loop when it lets go
	}
	defer s.busy.Unlock()
	if !s.done.Load() && s.breakdown.Load() == nil {
		s.guarded(func() { pause = s.turn() }) // a breakdown is noted before an errand gets the lock
	}
	return pause
}

func (s *Source) turn() (pause time.Duration) {
	if leave := s.reasonToLeave(); leave != nil && !s.onErrand {
		s.startErrand(func() {
			leave()
			s.done.Store(true)
		})
		return idlePoll
	}

	s.checkGuards()
	syncTicket, flushTicket := s.readTickets()
	asked := s.readChanges()
	if syncTicket != atomic.LoadUint32(&s.control.SyncDone) {
		s.awaitRelays() // so that the record does not overtake what the program printed before it
	}
	fullest := s.pass()
	s.applyChanges(asked)
	if s.pipeline.writeFindings() {
		s.reopen()
		s.release()
	}
	s.doChores()
	s.followTerms()
	if !s.pipeline.awaitsFindings() && !s.alarmed.raised.isPending() {
		s.answerSync(syncTicket)
	}
	if !s.onErrand {
		s.startAskedErrand(asked, flushTicket)
	}
	return s.pause(fullest)
}

// startAskedErrand does what the process or the user asked for before the last pass, if anything.
func (s *Source) startAskedErrand(asked askedChanges, flushTicket uint32) {
	obey, flush := s.hasCommands(asked), s.isFlushAsked(flushTicket)
	// The files must be complete and unlocked by the time the shell sees the exit.
	// Under hpclog run that can wait, so that the end record has the exit status.
	end := asked.exited && !s.endedAtExit && s.host != nil && atomic.LoadUint32(&s.control.Supervisor) == 0
	s.endedAtExit = asked.exited
	if !obey && !flush && !end && s.alarmed.owed.Load() == nil {
		return
	}
	waiting := s.requests.takeFlushes()
	s.startErrand(func() {
		s.answerAlarm()
		s.awaitAlarm(s.alarmed.raised)
		if obey {
			s.obey()
		}
		if flush {
			s.reportDevices()
			s.pipeline.Flush()
			s.reportLosses()
		}
		if end {
			s.consult(Ending, time.Now())
			s.end(nil, false)
		}
		s.release() // the job may be killed as soon as it has its answer
		s.answerFlush(flushTicket, waiting)
	})
}

func (s *Source) startErrand(errand func()) {
	s.onErrand = true
	s.errands.Go(func() {
		defer s.wake()
		s.busy.Lock()
		defer s.busy.Unlock()
		s.guarded(errand)
		s.onErrand = false
	})
}

func (s *Source) whileWaiting(wait func()) {
	s.busy.Unlock()
	s.wake()
	wait()
	// If the loop has broken down meanwhile, findings may be lost. Serve then does the errand anew.
	if s.busy.Lock(); s.breakdown.Load() != nil {
		panic(*s.breakdown.Load())
	}
}

// pause returns how long to rest, and tells writers whether to ring the doorbell.
func (s *Source) pause(fullest float64) time.Duration {
	if fullest > 0 {
		s.lastRecord = time.Now()
	}
	var attention uint32
	if s.exited() || atomic.LoadUint32(&s.journal.Table.Retired) != 0 {
		attention = journal.AttentionAlways
	} else if time.Since(s.lastRecord) > idleAfter {
		attention = journal.AttentionOnce
	}
	// A writer may have read the flag just before it changed, and so not ring. One
	// more short pause finds that record, which spares every writer a fence.
	unchanged := atomic.LoadUint32(&s.control.Attention) == attention
	if !unchanged {
		atomic.StoreUint32(&s.control.Attention, attention)
	}
	switch {
	case fullest > 1./8:
		return 0
	case fullest > 1./16:
		return busyPoll
	case attention == 0 || !unchanged || fullest > 0 || s.withheld:
		return calmPoll
	case len(s.devices) > 0: // kernels cannot ring
		return tickEvery
	case s.pipeline.Config.Hang > 0:
		return min(max(s.pipeline.Config.Hang/4, tickEvery), idlePoll)
	}
	return idlePoll
}

func (s *Source) exited() bool { return atomic.LoadUint32(&s.control.Exited) == journal.Marker }

func (s *Source) proc() string {
	if s.host == nil || s.host.isGone() {
		return ""
	}
	return s.host.proc
}

func (s *Source) kill() {
	if s.host != nil {
		s.host.kill()
	}
}
