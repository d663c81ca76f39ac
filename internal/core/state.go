package core

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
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

// state's mutex guards each direct write, and the switch between direct writing and the journal.
var state struct {
	sync.Mutex
	started bool
	// direct writes each record before its call returns. It is nil while there
	// is a journal, and until it is needed.
	direct *drain.Pipeline
	// hadDirect stays set once there was one.
	hadDirect bool
	// written is set once this process has written to its outputs, so its
	// files may already have a start record.
	written    bool
	rank, size int
	rankSet    bool
	// ledger, the table of live allocations, outlives each pipeline. observed
	// is the kinds of record that earlier pipelines' observers were given.
	ledger   *watch.Ledger
	observed record.KindSet
}

// channels has a lock of its own, since the drain changes levels at any time.
var channels struct {
	sync.Mutex
	byName map[string]*Channel
	config *settings.Config
	// reported is the environment whose bad settings have already been reported to the user.
	reported map[string]string
	// tapped is set while there is a tap.
	tapped bool
}

// Named returns the one channel of that name.
func Named(name string) *Channel {
	name = record.CleanChannel(name)
	channels.Lock()
	defer channels.Unlock()
	if channels.config == nil {
		// Report bad settings now, not at the first record: after a typo there may never be a record.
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
		channels.byName[name] = &Channel{Name: name}
		channels.byName[name].follow(channels.config)
	}
	return channels.byName[name]
}

// toStderr returns a router with no configured outputs, whose notices go to stderr.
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
	for _, channel := range channels.byName {
		channel.follow(config)
	}
}

func channelNames() []string {
	channels.Lock()
	defer channels.Unlock()
	return slices.Collect(maps.Keys(channels.byName))
}

// alreadyReported reports whether the user has been told of this
// environment's bad settings, and marks them as told.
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
	origin.HasSinks, origin.GoHost, origin.Alone, origin.Since = len(options.Sinks) > 0, true, true, began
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
		Origin: origin, Streams: sys.OwnStreams(), Sinks: sinks, Diagnosis: diagnosis(origin, state.ledger),
		Continued: state.written, Quiet: alreadyReported(origin), Observed: state.observed,
	}
}

func startDirect(origin *settings.Origin, sinks []route.Sink) {
	state.direct, state.hadDirect = drain.NewPipeline(drainOptions(origin, sinks)), true
	applySettings(state.direct.Config)
}

// writeDirect writes the record before it returns. If there is a journal, it
// writes nothing and reports false.
func writeDirect(r *call) bool {
	if route.InOutput() {
		// A sink is logging. Whoever called that sink holds state's lock, so write to stderr instead.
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

// Start moves logging to a journal and a drain. It fails only on bad options
// or a second call: if no journal can be made, records are written directly.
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

// Close closes the outputs. Later records use the environment's settings only, without the options of Start.
func Close() {
	programLimiters.finish()
	if tap := ownTap(); tap != nil {
		tap.limiters.finish()
	}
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

// SetRank overrides the rank and size that the launcher's variables gave.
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
