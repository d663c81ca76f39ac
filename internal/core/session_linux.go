package core

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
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
	source        *drain.Source
	writers       [maxProcs]atomic.Pointer[journal.Writer]

	patience time.Duration
	// stalledAt is the value of source.Beats when a wait for the drain last timed out.
	stalledAt atomic.Uint64

	mutex   sync.Mutex
	journal *journal.Journal // nil once closed
	definer *journal.Definer
	common  *journal.Writer
	devices []*deviceMemory
	refused [maxProcs]atomic.Bool // Ps for which there is no ring
}

var current atomic.Pointer[session]

func hasJournal() bool { return current.Load() != nil }

func startJournal(origin *settings.Origin, sinks []route.Sink) error {
	j, folderErr := journal.Create(journal.Identify(origin.PID), journal.Folders(origin.Env[settings.JournalDirVar]))
	if j == nil {
		return folderErr
	}
	hasStandby := j.HasDrain()
	s := &session{journal: j, control: j.Control, definer: j.NewDefiner()}
	loop := drain.New()
	if err := s.open(loop, origin, sinks); err != nil {
		if !hasStandby {
			j.Remove()
		}
		j.Close()
		return err
	}
	if folderErr != nil && settings.Clean(origin.Env[settings.JournalDirVar]) != "" {
		s.source.Notice(fmt.Sprintf("%s: %v; using %s", settings.JournalDirVar, folderErr, j.Path))
	}
	if !hasStandby {
		s.startStandby(origin.Env[settings.DrainVar])
	}
	if file, err := j.OpenFile(journal.PanicFile, os.O_WRONLY|os.O_CREATE); err == nil {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
		_ = file.Close()
	}
	sys.CalibrateThreadID()
	go drain.Sweep(origin.Env[settings.JournalDirVar], &watch.Diagnosis{InHost: true})
	loop.Add(s.source)
	go loop.Run()
	current.Store(s)
	wakeNativeSites()
	return nil
}

func (s *session) open(loop *drain.Drain, origin *settings.Origin, sinks []route.Sink) (err error) {
	j := s.journal
	if err := j.JoinAsDrain(); err != nil {
		return err
	}
	if err := drain.TakeOver(j, settings.DefaultWait); err != nil {
		return err
	}
	if atomic.SwapUint32(&j.Control.Image, journal.Image()) != journal.Image() {
		atomic.StoreUint32(&j.Control.Writers, 0)
		atomic.StoreUint32(&j.Control.Exited, 0)
	}
	if s.source, err = loop.Open(j, drainOptions(origin, sinks)); err != nil {
		return err
	}
	t := j.Table
	s.serial, s.clock, s.syncLevel, s.block = t.Serial, t.Clock, record.Level(t.SyncLevel), t.Block != 0
	s.patience = time.Duration(t.WaitMillis) * time.Millisecond
	return nil
}

// startStandby starts a drain that finishes the journal if the program dies.
func (s *session) startStandby(setting string) {
	program, err := drain.Find(setting)
	if err == nil {
		var standby *exec.Cmd
		if standby, err = drain.Spawn(program, s.journal, os.Environ()); err == nil {
			go func() { _ = standby.Wait() }()
		}
	}
	if err != nil && settings.Clean(setting) != "" {
		s.source.Notice(fmt.Sprintf("no standby drain (%v); if the program dies, run hpclog recover", err))
	}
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
		progress, beats := s.source.Progress(), s.source.Beats()
		if beats == s.stalledAt.Load() {
			return false
		}
		select {
		case <-done:
			return true
		case <-s.source.Left():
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
		s.await(s.source.Request(true))
	}
	return s != nil
}

func setJournalRank(rank, size int) bool {
	s := current.Load()
	if s == nil {
		return false
	}
	s.await(s.source.Request(false))
	atomic.StoreInt32(&s.control.Rank, int32(rank))
	atomic.StoreInt32(&s.control.Size, int32(size))
	atomic.StoreUint32(&s.control.RankSet, journal.Marker)
	s.await(s.source.Request(false))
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

	s.source.Stop(channelNames())
	s.stalledAt.Store(0)
	if s.await(s.source.Left()) {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		state.observed |= record.KindSet(j.Table.Observed)
		j.Close()
	} else {
		state.ledger = watch.NewPartialLedger() // the stuck drain may still be using the old ledger
	}
	return true
}

// ServeDrain drains the journal at path.
func ServeDrain(path string, options Options) error {
	return drain.Serve(path, drain.Own(options), new(watch.Diagnosis))
}
