package core

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/agent"
	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

// maxProcs is how many of the Go scheduler's Ps can have a ring of their own.
const maxProcs = 1024

// session is the journal and its drain between Start and Close.
//
// Close unmaps the journal. So its memory may be touched only while pinned to a P, after
// checking that current is this session, or under mutex, after checking that journal is not nil.
type session struct {
	serial, clock uint32
	syncLevel     record.Level
	block         bool
	control       *journal.Control
	link          *serve.Link
	// writers has each P's drained ring, and then its flight ring.
	writers [2][maxProcs]atomic.Pointer[journal.Writer]

	patience time.Duration
	// stalledAt is the value of link.Beats when a wait for the drain last timed out.
	stalledAt atomic.Uint64

	mutex    sync.Mutex
	journal  *journal.Journal // nil once closed
	definer  *journal.Definer
	common   *journal.Writer
	devices  []*deviceMemory
	lifeline *os.File                 // to a copy of the program that stands by, or nil
	refused  [2][maxProcs]atomic.Bool // Ps for which there is no ring
}

var current atomic.Pointer[session]

// paused is the session for the next Start, if the journal has outlasted Close, as under hpclog run. The lock of state guards it.
var paused *session

func hasJournal() bool { return current.Load() != nil }

func startJournal(origin *settings.Origin, sinks []route.Sink) error {
	folder := origin.Env[settings.JournalDirVar]
	s, folderErr := openSession(origin.PID, folder)
	if s == nil {
		return folderErr
	}
	j := s.journal
	origin.AfterDirect = state.hadDirect && atomic.LoadUint32(&j.Control.Supervisor) != 0
	if !s.delegate(*origin) {
		if err := s.drainHere(origin, sinks); err != nil {
			j.Close()
			return err
		}
	}
	if other, found := errors.AsType[*journal.VersionError](folderErr); found {
		complain(origin, other)
	} else if folderErr != nil && settings.Clean(folder) != "" {
		complain(origin, fmt.Errorf("%s: %w; using %s", settings.JournalDirVar, folderErr, j.Path))
	}
	t := j.Table
	s.serial, s.clock, s.syncLevel, s.block = t.Serial, t.Clock, record.Level(t.SyncLevel), t.Block != 0
	s.patience = time.Duration(t.WaitMillis) * time.Millisecond
	if file, err := j.OpenFile(journal.PanicFile, os.O_WRONLY|os.O_CREATE); err == nil {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
		_ = file.Close()
	}
	sys.CalibrateThreadID()
	current.Store(s)
	wakeNativeSites()
	return nil
}

// openSession returns both a session and an error if it had to pass over a folder.
func openSession(pid int, folder string) (*session, error) {
	if s := paused; s != nil {
		if paused = nil; !s.journal.Removed() {
			return s, nil
		}
		s.journal.Close()
	}
	j, err := journal.Create(journal.Identify(pid), journal.Folders(folder))
	if j == nil {
		return nil, err
	}
	if atomic.SwapUint32(&j.Control.Image, journal.Image()) != journal.Image() {
		atomic.StoreUint32(&j.Control.Writers, 0)
		atomic.StoreUint32(&j.Control.Exited, 0)
	}
	return &session{journal: j, control: j.Control, definer: j.NewDefiner()}, err
}

// successor returns a session with the same rings, since a journal never takes one back.
func (s *session) successor(j *journal.Journal) *session {
	next := &session{journal: j, control: s.control, definer: s.definer, common: s.common, devices: s.devices}
	for ring := range s.writers {
		for p := range maxProcs {
			next.writers[ring][p].Store(s.writers[ring][p].Load())
		}
	}
	return next
}

// delegate leaves the journal to the agent if the program names a node file, and
// has no sink that only it can write. It reports whether the agent has taken it.
func (s *session) delegate(origin settings.Origin) bool {
	origin.Alone = false
	config, problems := settings.Compile(&origin)
	// The agent's observers would not know what those here have seen, and take a good free for a bad one.
	if !config.SharesAFile() || origin.HasSinks || state.observed != 0 || slices.ContainsFunc(config.Outputs, func(o settings.Output) bool { return o.URL != nil }) {
		return false
	}
	link, err := serve.Delegate(s.journal, &origin, applySettings)
	if err != nil {
		return false
	}
	s.link, state.ledger = link, watch.NewPartialLedger()
	if !alreadyReported(&origin) {
		for _, problem := range problems {
			complain(&origin, problem)
		}
	}
	return true
}

// drainHere starts a goroutine as the drain, and a standby that finishes the journal if the program dies.
func (s *session) drainHere(origin *settings.Origin, sinks []route.Sink) error {
	j, here := s.journal, new(serve.Node)
	hasStandby := j.HasDrain()
	var own *serve.Process
	err := j.JoinAsDrain()
	if err == nil {
		err = serve.TakeOver(j, settings.DefaultWait)
	}
	if err == nil {
		origin.Unguarded = !hasStandby && !s.startStandby(origin)
		own, err = here.Open(j, serve.Options{Options: drainOptions(origin, sinks), OnChange: applySettings})
	}
	if err != nil {
		if !hasStandby {
			j.Remove()
			s.dismissCopy()
		}
		return err
	}
	s.link = own.Link
	go here.Sweep(origin.Env[settings.JournalDirVar], "", diagnosis(origin, nil))
	go func() { _ = own.Run() }() // only the service to another process can break down
	return nil
}

// await waits for done as long as the drain makes progress. After one wait has
// timed out, later ones return false at once until the drain makes progress again.
func (s *session) await(done <-chan struct{}) bool {
	if route.InOutput() {
		return false
	}
	timer := time.NewTimer(s.patience)
	defer timer.Stop()
	for {
		progress, beats := s.link.Progress(), s.link.Beats()
		if beats == s.stalledAt.Load() {
			return false
		}
		select {
		case <-done:
			return true
		case <-s.link.Left():
			return true
		case <-progress:
			timer.Reset(s.patience)
		case <-timer.C:
			s.stalledAt.Store(beats)
		}
	}
}

func flushJournal() bool {
	s := current.Load()
	if s != nil {
		s.await(s.link.Request(true))
	}
	return s != nil
}

func setJournalRank(rank, size int) bool {
	s := current.Load()
	if s == nil {
		return false
	}
	s.await(s.link.Request(false))
	atomic.StoreInt32(&s.control.Rank, int32(rank))
	atomic.StoreInt32(&s.control.Size, int32(size))
	atomic.StoreUint32(&s.control.RankSet, journal.Marker)
	s.await(s.link.Request(false))
	return true
}

func closeJournal() bool {
	s := current.Swap(nil)
	if s == nil {
		return false
	}
	s.mutex.Lock()
	j := s.journal
	s.journal = nil
	s.mutex.Unlock()
	// ReadMemStats stops the world, and so waits until no pinned goroutine is still writing to a ring.
	runtime.ReadMemStats(new(runtime.MemStats))

	s.link.Stop(channelNames())
	s.stalledAt.Store(0)
	if !s.await(s.link.Left()) {
		state.ledger = watch.NewPartialLedger() // the stuck drain may still be using the old ledger
		return true
	}
	_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
	state.observed |= record.KindSet(j.Table.Observed)
	s.dismissCopy()
	if atomic.LoadUint32(&j.Table.Finished) != 0 {
		j.Close()
		return true
	}
	// The agent ends the log when it has the exit status. Once it answers, it has the files that it goes on with.
	j.LeaveAsDrain()
	_ = j.Send(journal.Command{}, s.patience) // one that is late still finds all in the journal
	paused = s.successor(j)
	return true
}

func diagnosis(origin *settings.Origin, ledger *watch.Ledger) *watch.InProgram {
	return &watch.InProgram{Ledger: ledger, Examiners: serve.Examiners(origin.Env[settings.DrainVar], watch.ExamineFlag)}
}

// ServeDrain drains the journal that argument names, or answers a Go program's questions.
func ServeDrain(argument string, options Options) error {
	if argument == watch.ExamineFlag {
		return agent.Examine()
	}
	return agent.Serve(argument, agent.Own(options))
}
