//go:build linux

// Package serve looks after a process that has a journal: it makes the passes of its drain.Source, answers its requests and
// the user's commands, and follows it to its end. The same code runs in the agent, in a Go program, and in hpclog recover.
package serve

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/agent/capture"
	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
)

// Options describes a process that is to be served. Its Origin replaces the one in the journal, and may be nil if there is one.
type Options struct {
	drain.Options
	// Pidfd, if not 0, is a pidfd of the process for Serve, which closes it.
	Pidfd int
	// OnChange, if set, learns of the settings at first and after each change.
	OnChange func(*settings.Config)
	// OnStandby, if set, is called when the process takes over as its own drain.
	OnStandby func()
	// OnGone, if set, is called once the process's end is logged, before another can be the node's last.
	OnGone func()
	// OnEnding, if set, is called when the node's logs have all that led to the end. The process, or its hpclog run, waits for that.
	OnEnding func(Ending)
}

// Ending describes a process that is gone, or that is about to abort its job.
type Ending struct {
	// Failed is set if the launcher has yet to learn of a failure, and Last if the node has no other process.
	Failed, Last bool
}

// Process is the service to one process. It implements drain.Host.
//
// The loop only makes passes. Whatever has to wait for observers or outputs (a
// flush, a command, the end) is an errand, which runs on a goroutine of its own.
// The loop and the errand take turns through the mutex busy.
type Process struct {
	// Link is how a Go program that serves itself makes requests.
	Link *Link

	node    *Node
	journal *journal.Journal
	control *journal.Control
	host    *host // nil if the process serves itself
	options Options
	stop    chan []string
	// Any goroutine sends on wakeUp to ask the loop for a pass. If it is full, a pass is asked for already.
	wakeUp chan struct{}
	// bell passes on the rings of the journal's doorbell. It has no buffer: see relayDoorbell.
	bell      chan struct{}
	errands   sync.WaitGroup
	done      atomic.Bool // the last errand is over
	breakdown atomic.Pointer[error]
	alarmed   alarmed

	busy       sync.Mutex // guards all below
	source     drain.Source
	pipeline   *drain.Pipeline
	printed    capture.Output
	onErrand   bool
	lastRecord time.Time
	changes    changes
	memory     memoryWatch
	chores     chores
	family     family
	// endedAtExit is set once the process's exit has had its end record, and
	// summedUp once the reports that come only once are written.
	endedAtExit, summedUp bool
}

// Open begins to serve the caller, who holds its journal's lock. Writers get their settings at once, and records are written by Run.
func (n *Node) Open(j *journal.Journal, options Options) (*Process, error) {
	return n.open(j, nil, options)
}

func (n *Node) open(j *journal.Journal, h *host, options Options) (_ *Process, err error) {
	if options.Origin, err = currentOrigin(j, options.Origin); err != nil {
		return nil, err
	}
	p := &Process{node: n, journal: j, control: j.Control, host: h, options: options, lastRecord: time.Now()}
	p.stop, p.wakeUp, p.bell = make(chan []string, 1), make(chan struct{}, 1), make(chan struct{})
	p.Link, p.pipeline = newLink(j.Control, p.Wake, p.askToStop), &p.source.Pipeline
	p.changes, p.chores.tidied = changes{image: atomic.LoadUint32(&p.control.Image), commandsMayWait: true}, time.Now()
	if h != nil {
		atomic.StoreUint32(&p.control.Agent, uint32(os.Getpid()))
	}
	p.printed.Open(j, options.Origin, &p.source, p.Progress)
	options.Host, options.Shared, options.PrintedAccess = p, &n.Shared, p.printed.Access
	if err := p.source.Open(j, &p.printed, options.Options); err != nil {
		p.printed.Close()
		return nil, err
	}
	p.watchLaunchers()
	p.publish()
	p.Progress()
	if len(j.Backlog().Names()) > 0 {
		p.pipeline.OpenOutputs()
	}
	return p, nil
}

// currentOrigin saves given in the journal, or returns the saved one if given is nil.
func currentOrigin(j *journal.Journal, given *settings.Origin) (*settings.Origin, error) {
	saved, err := j.Origin()
	if given == nil {
		return saved, err
	}
	if err == nil {
		given.Continue(saved)
		given.Configured, given.ConfiguredDir = saved.Configured, saved.ConfiguredDir
	}
	return given, j.SaveOrigin(given)
}

func (p *Process) consult(occasion drain.Occasion, at time.Time) {
	p.pipeline.Consult(occasion, at, p.source.MPI(at))
}

func (p *Process) exited() bool { return atomic.LoadUint32(&p.control.Exited) == journal.Marker }

// Proc implements drain.Host.
func (p *Process) Proc() string {
	if p.host == nil || p.host.isGone() {
		return ""
	}
	return p.host.proc
}

// Logged implements drain.Host.
func (p *Process) Logged() time.Time { return p.source.Logged }

// Kill implements drain.Host.
func (p *Process) Kill() {
	if p.host != nil {
		p.host.kill()
	}
}
