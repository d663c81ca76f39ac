package core

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

// Options are the program's own settings.
type Options struct {
	Trace, Record, Output string
	Sinks                 []route.Sink
}

// state guards the changes between writing directly and through the journal,
// and each direct write.
var state struct {
	sync.Mutex
	started bool
	// direct writes each record before its call returns. It is nil while there
	// is a journal, and until it is needed.
	direct *drain.Pipeline
	// written is set once this process has begun its files.
	written    bool
	rank, size int
	rankSet    bool
	// ledger passes from each pipeline to the next, and observed says what it has had.
	ledger   *watch.Ledger
	observed record.KindSet
}

// channels has a lock of its own, since the drain changes levels at any time.
var channels struct {
	sync.Mutex
	byName map[string]*Channel
	config *settings.Config
	// reported is the environment whose faults the user has been told.
	reported map[string]string
}

// Named returns the one channel of that name.
func Named(name string) *Channel {
	name = record.CleanChannel(name)
	channels.Lock()
	defer channels.Unlock()
	if channels.config == nil {
		// Here and not at the first record: a typo may mean that none comes.
		origin := settings.OwnOrigin()
		var problems []error
		channels.config, problems = settings.Compile(origin)
		channels.reported = origin.Env
		for _, problem := range problems {
			complain(origin, problem)
		}
	}
	if channels.byName == nil {
		channels.byName = map[string]*Channel{}
	}
	if channels.byName[name] == nil {
		channels.byName[name] = &Channel{Name: name, Kept: uint32(channels.config.Kept(name))}
	}
	return channels.byName[name]
}

// toStderr returns a router without any output.
func toStderr(origin *settings.Origin) *route.Router {
	return route.New(route.Options{Origin: origin, Process: origin.Process(), Streams: sys.OwnStreams(), Shared: new(route.Shared), Wait: settings.DefaultWait, Beat: func() {}})
}

func (r *call) event(process *record.Process) record.Event {
	return record.Event{
		Time: time.Now().UnixNano(), Site: r.shape.site, Process: process, Values: r.appendValues(nil), Thread: sys.ThreadID(), Level: r.level,
	}
}

func complain(origin *settings.Origin, problem error) {
	router := toStderr(origin)
	router.Notice(problem.Error())
	router.Settle()
}

func applySettings(config *settings.Config) {
	channels.Lock()
	defer channels.Unlock()
	channels.config = config
	for name, channel := range channels.byName {
		atomic.StoreUint32(&channel.Kept, uint32(config.Kept(name)))
	}
}

func channelNames() []string {
	channels.Lock()
	defer channels.Unlock()
	return slices.Collect(maps.Keys(channels.byName))
}

// alreadyReported reports whether the faults of this environment are known to
// the user, and notes that from now on they are.
func alreadyReported(origin *settings.Origin) bool {
	channels.Lock()
	defer channels.Unlock()
	known := channels.reported != nil && maps.Equal(channels.reported, origin.Env)
	channels.reported = origin.Env
	return known
}

func newOrigin(options *Options) *settings.Origin {
	origin := settings.OwnOrigin()
	origin.Trace, origin.Record, origin.Output = options.Trace, options.Record, options.Output
	origin.HasSinks, origin.GoHost, origin.Since = len(options.Sinks) > 0, true, began
	if state.rankSet {
		origin.SetRank(state.rank, state.size)
	}
	return origin
}

// drainOptions describes the calling process.
func drainOptions(origin *settings.Origin, sinks []route.Sink) drain.Options {
	if state.ledger == nil {
		state.ledger = new(watch.Ledger)
	}
	return drain.Options{
		Origin: origin, Streams: sys.OwnStreams(), Sinks: sinks, Diagnosis: &watch.Diagnosis{InHost: true, Ledger: state.ledger},
		Continued: state.written, Quiet: alreadyReported(origin), Observed: state.observed, OnChange: applySettings,
	}
}

func startDirect(origin *settings.Origin, sinks []route.Sink) {
	state.direct = drain.NewPipeline(drainOptions(origin, sinks))
	applySettings(state.direct.Config)
}

// writeDirect reports false if there is a journal to write to.
func writeDirect(r *call) bool {
	if route.InOutput() { // whoever is writing to that sink holds the lock
		origin := settings.OwnOrigin()
		toStderr(origin).Broadcast(r.event(origin.Process()), true)
		return true
	}
	state.Lock()
	defer state.Unlock()
	if hasJournal() {
		return false
	}
	if state.direct == nil {
		startDirect(newOrigin(new(Options)), nil)
	}
	p := state.direct
	p.Handle([]record.Event{r.event(p.Process)})
	// There may be no later call, so findings and buffers are written now.
	p.Settle()
	state.observed |= p.Observed
	if p.Buffers() {
		p.Flush()
	}
	if p.LossesDue() {
		p.ReportLosses()
	}
	state.written = true
	return true
}

// Start moves logging to a journal and a drain. It fails only on options.
func Start(options Options) error {
	state.Lock()
	defer state.Unlock()
	if state.started {
		return errors.New("hpclog: log.Start was called twice without log.Close")
	}
	origin := newOrigin(&options)
	if err := settings.CheckOptions(*origin); err != nil {
		return fmt.Errorf("hpclog: %w", err)
	}
	if state.direct != nil {
		state.direct.Dump("log.Start")
		state.direct.Suspend()
		state.direct = nil
	}
	origin.Started, state.started = true, true
	if err := startJournal(origin, options.Sinks); err != nil {
		startDirect(origin, options.Sinks)
		if !errors.Is(err, errors.ErrUnsupported) {
			state.direct.Notice(fmt.Sprintf("%v; each record is written before its call returns", err))
		}
	}
	return nil
}

// Flush waits until the outputs have all that was logged before.
func Flush() {
	if route.InOutput() || flushJournal() {
		return
	}
	state.Lock()
	defer state.Unlock()
	if state.direct != nil {
		state.direct.Flush()
		state.direct.ReportLosses()
	}
}

// Close ends the outputs. Later records follow the environment alone.
func Close() {
	reportHeld()
	state.Lock()
	defer state.Unlock()
	if closeJournal() {
		state.written = true
	} else if state.direct != nil || !state.written && os.Getenv(settings.TraceVar) != "" {
		if state.direct == nil {
			startDirect(newOrigin(new(Options)), nil)
		}
		state.direct.Hint(channelNames())
		state.direct.End(true)
		state.written = true
	}
	state.direct, state.started = nil, false
	config, _ := settings.Compile(newOrigin(new(Options)))
	applySettings(config)
}

// SetRank replaces what the launcher said.
func SetRank(rank, size int) {
	state.Lock()
	defer state.Unlock()
	state.rank, state.size, state.rankSet = rank, size, true
	switch {
	case setJournalRank(rank, size):
	case state.direct != nil:
		origin := *state.direct.Origin()
		origin.SetRank(rank, size)
		state.direct.Change(&origin)
		applySettings(state.direct.Config)
	default:
		config, _ := settings.Compile(newOrigin(new(Options)))
		applySettings(config)
	}
}
