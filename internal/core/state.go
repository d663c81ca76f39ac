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

	"github.com/hpclog/hpclog/internal/config"
	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/goruntime"
	"github.com/hpclog/hpclog/internal/ledger"
	"github.com/hpclog/hpclog/internal/output"
	"github.com/hpclog/hpclog/internal/pipeline"
	"github.com/hpclog/hpclog/internal/route"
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
	direct *pipeline.Pipeline
	// written is set once this process has begun its files.
	written    bool
	rank, size int
	rankSet    bool
	// ledger passes from each pipeline to the next.
	ledger *ledger.Ledger
}

// channels has a lock of its own, since the drain changes levels at any time.
var channels struct {
	sync.Mutex
	byName   map[string]*Channel
	settings *config.Config
	// reported is the environment whose faults the user has been told.
	reported map[string]string
}

// Named returns the one channel of that name.
func Named(name string) *Channel {
	name = event.CleanChannel(name)
	channels.Lock()
	defer channels.Unlock()
	if channels.settings == nil {
		// Here and not at the first record: a typo may mean that none comes.
		source := config.OwnSource()
		var problems []error
		channels.settings, problems = config.Compile(source)
		channels.reported = source.Env
		for _, problem := range problems {
			complain(source, problem)
		}
	}
	if channels.byName == nil {
		channels.byName = map[string]*Channel{}
	}
	if channels.byName[name] == nil {
		channels.byName[name] = &Channel{Name: name, Kept: uint32(channels.settings.Kept(name))}
	}
	return channels.byName[name]
}

// toStderr returns a router without any output.
func toStderr(source *config.Source) *route.Router {
	return route.New(route.Options{Process: source.Process(), Wait: config.DefaultWait, Beat: func() {}, Options: output.Options{Source: source}})
}

func (r *record) event(process *event.Process) event.Event {
	return event.Event{
		Time: time.Now().UnixNano(), Site: r.shape.site, Process: process, Values: r.appendValues(nil), Thread: goruntime.ThreadID(), Level: r.level,
	}
}

func complain(source *config.Source, problem error) {
	router := toStderr(source)
	router.Notice(event.Warn, problem.Error())
	router.Settle()
}

func applySettings(settings *config.Config) {
	channels.Lock()
	defer channels.Unlock()
	channels.settings = settings
	for name, channel := range channels.byName {
		atomic.StoreUint32(&channel.Kept, uint32(settings.Kept(name)))
	}
}

func channelNames() []string {
	channels.Lock()
	defer channels.Unlock()
	return slices.Collect(maps.Keys(channels.byName))
}

// alreadyReported reports whether the faults of this environment are known to
// the user, and notes that from now on they are.
func alreadyReported(source *config.Source) bool {
	channels.Lock()
	defer channels.Unlock()
	known := channels.reported != nil && maps.Equal(channels.reported, source.Env)
	channels.reported = source.Env
	return known
}

func newSource(options *Options) *config.Source {
	source := config.OwnSource()
	source.Trace, source.Record, source.Output = options.Trace, options.Record, options.Output
	source.HasSinks, source.GoHost, source.Since = len(options.Sinks) > 0, true, began
	if state.rankSet {
		source.SetRank(state.rank, state.size)
	}
	return source
}

func sharedLedger() *ledger.Ledger {
	if state.ledger == nil {
		state.ledger = new(ledger.Ledger)
	}
	return state.ledger
}

func startDirect(source *config.Source, sinks []route.Sink) {
	state.direct = pipeline.New(pipeline.Options{Source: source, Sinks: sinks, Ledger: sharedLedger(), Continued: state.written, Quiet: alreadyReported(source)})
	applySettings(state.direct.Config)
}

// writeDirect reports false if there is a journal to write to.
func writeDirect(r *record) bool {
	if route.InOutput() { // whoever is writing to that sink holds the lock
		source := config.OwnSource()
		toStderr(source).Broadcast(r.event(source.Process()), true)
		return true
	}
	state.Lock()
	defer state.Unlock()
	if hasJournal() {
		return false
	}
	if state.direct == nil {
		startDirect(newSource(new(Options)), nil)
	}
	p := state.direct
	p.Handle([]event.Event{r.event(p.Process)})
	// No later call may come to do this.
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
	source := newSource(&options)
	if err := config.CheckOptions(*source); err != nil {
		return fmt.Errorf("hpclog: %w", err)
	}
	if state.direct != nil {
		state.direct.Dump("log.Start")
		state.direct.Suspend()
		state.direct = nil
	}
	source.Started, state.started = true, true
	if err := startJournal(source, options.Sinks); err != nil {
		startDirect(source, options.Sinks)
		if !errors.Is(err, errors.ErrUnsupported) {
			state.direct.Notice(event.Warn, fmt.Sprintf("%v; each record is written before its call returns", err))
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
	} else if state.direct != nil || !state.written && os.Getenv(config.TraceVar) != "" {
		if state.direct == nil {
			startDirect(newSource(new(Options)), nil)
		}
		state.direct.Hint(channelNames())
		state.direct.End(true)
		state.written = true
	}
	state.direct, state.started = nil, false
	settings, _ := config.Compile(newSource(new(Options)))
	applySettings(settings)
}

// SetRank replaces what the launcher said.
func SetRank(rank, size int) {
	state.Lock()
	defer state.Unlock()
	state.rank, state.size, state.rankSet = rank, size, true
	switch {
	case setJournalRank(rank, size):
	case state.direct != nil:
		source := *state.direct.Source()
		source.SetRank(rank, size)
		state.direct.Change(&source)
		applySettings(state.direct.Config)
	default:
		settings, _ := config.Compile(newSource(new(Options)))
		applySettings(settings)
	}
}
