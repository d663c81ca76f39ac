// Package pipeline decides what becomes of each event: written, recorded or
// analysed. The drain feeds it from the journal, and a Go program without a
// drain from the logging call itself.
package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/watch"
)

// Options describes a pipeline.
type Options struct {
	Origin *settings.Origin
	Sinks  []route.Sink
	// Continued is set if another pipeline began this run's files, and
	// Interrupted if that one died.
	Continued, Interrupted bool
	// Quiet leaves out the messages about bad settings.
	Quiet bool
	// NewRecorder, if set, makes a flight recorder that outlives the pipeline.
	NewRecorder func(size int) *journal.Recorder
	// Ledger, if set, is that of the process's earlier pipeline.
	Ledger *watch.Ledger
	// Beat, if set, is called from any goroutine when a long write gets further.
	Beat func()
	// Store and Recovery, if set, are those of route.Options.
	Store    route.Store
	Recovery *route.Recovery
}

// Pipeline is not safe for concurrent use.
type Pipeline struct {
	Config  *settings.Config
	Process *record.Process
	Ledger  *watch.Ledger

	options        Options
	rulesVersion   uint64
	router         *route.Router // nil while the outputs are closed
	restored       bool          // a router has taken on the store's backlog
	sinks          []*keptSink
	recorder       *journal.Recorder
	unrecorded     int
	lossesAt       time.Time
	faults         watch.Faults
	loads          watch.Loads
	memoryReported bool
	callers        callers
	members        map[string]string // of each communicator
}

var rulesVersions atomic.Uint64

// New returns a pipeline, and reports what is wrong with its settings.
func New(options Options) *Pipeline {
	if options.Beat == nil {
		options.Beat = func() {}
	}
	p := &Pipeline{options: options, Ledger: cmp.Or(options.Ledger, new(watch.Ledger))}
	p.keepSinks()
	p.compile(!options.Quiet)
	return p
}

// Origin returns what the settings were made from.
func (p *Pipeline) Origin() *settings.Origin { return p.options.Origin }

func (p *Pipeline) compile(report bool) {
	var problems []error
	p.Config, problems = settings.Compile(p.options.Origin)
	p.Process, p.rulesVersion = p.options.Origin.Process(), rulesVersions.Add(1)
	if p.Ledger.Used() && p.Config.Kept(record.MemoryChannel) > record.Debug {
		p.Ledger.MarkPartial("the channel was turned off")
	}
	if len(p.Config.Record) > 0 && p.recorder == nil {
		if p.options.NewRecorder != nil {
			p.recorder = p.options.NewRecorder(p.Config.RecordBytes)
		} else {
			p.recorder = journal.NewRecorder(make([]byte, journal.RecorderBytes(p.Config.RecordBytes)), new(record.SiteCache))
		}
	}
	if report {
		for _, problem := range problems {
			p.Notice(record.Warn, problem.Error())
		}
	}
}

// Change applies new settings. The outputs stay open unless they differ.
func (p *Pipeline) Change(origin *settings.Origin) {
	before := p.options.Origin
	next, _ := settings.Compile(origin)
	if !reflect.DeepEqual(next.Outputs, p.Config.Outputs) || origin.Job != before.Job {
		p.Suspend()
		p.options.Continued = false
	}
	p.options.Origin = origin
	p.compile(!maps.Equal(before.Env, origin.Env))
}

func (p *Pipeline) outputs() *route.Router {
	if p.router == nil {
		o := &p.options
		p.router = route.New(route.Options{
			Options: sink.Options{Origin: o.Origin, Start: o.Origin.StartEvent(), Continued: o.Continued, Interrupted: o.Interrupted},
			Outputs: p.Config.Outputs, Sinks: o.Sinks, SinksDied: o.Origin.HasSinks && len(o.Sinks) == 0,
			Process: p.Process, Wait: p.Config.Wait, Beat: o.Beat,
			Store: o.Store, Restore: o.Store != nil && !p.restored, Recovery: o.Recovery,
		})
		o.Continued, o.Interrupted, p.restored = true, false, true
	}
	return p.router
}

// Handle takes events in time order, and may rearrange the slice. It reports
// whether a stalled output still holds them, in which case their memory must
// not be used again.
func (p *Pipeline) Handle(events []record.Event) (held bool) {
	if len(events) == 0 {
		return false
	}
	last := events[len(events)-1]
	held = p.handle(events)
	if findings := p.loads.Settle(); len(findings) > 0 {
		p.following(new(last), findings...)()
	}
	return held
}

func (p *Pipeline) handle(events []record.Event) (held bool) {
	first, kept := 0, 0
	deliver := func() {
		if first < kept {
			held = p.outputs().Deliver(events[first:kept]) || held
			first = kept
		}
	}
	for i := range events {
		e := &events[i]
		levels := &e.Site.Thresholds
		if levels.Version != p.rulesVersion {
			levels.Version = p.rulesVersion
			levels.Write, levels.Record = p.Config.Thresholds(e.Site.Channel)
		}
		// Looking a place up takes time, which a record that is only kept may never need.
		if e.Site.Caller != nil && (e.Level >= levels.Write || e.Site.Kind != record.KindPlain) {
			e.Site = p.locate(e.Site)
		}
		shown, then := true, (func())(nil)
		if e.Site.Kind != record.KindPlain {
			shown, then = p.analyse(e)
		}
		switch {
		case !shown:
		case e.Level >= levels.Write:
			if e.Level >= record.Error && p.recorder != nil && !p.recorder.Empty() {
				deliver()
				p.Dump(fmt.Sprintf("%s at %s:%d", e.Level, e.Site.File, e.Site.Line))
			}
			if kept != i {
				events[kept] = *e
			}
			kept++
		case e.Level >= levels.Record && !p.recorder.Add(e):
			p.unrecorded++
		}
		if then != nil {
			deliver()
			then()
		}
	}
	deliver()
	return held
}

// Dump writes and empties the flight recorder, and returns how many records it held.
func (p *Pipeline) Dump(reason string) int {
	if p.recorder == nil {
		return 0
	}
	events := p.recorder.Events(p.Process)
	for i := range events {
		events[i].Site = p.locate(events[i].Site)
	}
	if len(events) > 0 {
		p.outputs().Dump(events, reason)
	}
	if !p.options.Recovery.Unsaved() {
		p.recorder.Clear()
	}
	if p.unrecorded > 0 {
		p.Notice(record.Warn, fmt.Sprintf("%d records were larger than the flight recorder (raise %s)", p.unrecorded, settings.RecordSizeVar), record.Int("lost", p.unrecorded))
		p.unrecorded = 0
	}
	return len(events)
}

// Notice tells the user about hpclog itself.
func (p *Pipeline) Notice(level record.Level, message string, fields ...record.Field) {
	p.outputs().Notice(level, message, fields...)
	p.router.Settle()
}

// Open opens the outputs, which otherwise waits for the first event.
func (p *Pipeline) Open() { p.outputs().Open() }

// Flush waits for every output that still moves.
func (p *Pipeline) Flush() {
	if p.router != nil {
		p.router.Flush()
	}
}

// ReportLosses says what each output has lost since the last report.
func (p *Pipeline) ReportLosses() {
	if p.router != nil {
		p.router.ReportLosses()
	}
}

// lossEvery keeps a lasting fault from filling stderr.
const lossEvery = 10 * time.Second

// LossesDue reports true at most once in a while, for reports between flushes.
func (p *Pipeline) LossesDue() bool {
	due := time.Since(p.lossesAt) > lossEvery
	if due {
		p.lossesAt = time.Now()
	}
	return due
}

// Buffers reports whether an output may hold records back until it is flushed.
func (p *Pipeline) Buffers() bool {
	return len(p.sinks) > 0 || slices.ContainsFunc(p.Config.Outputs, func(o settings.Output) bool { return o.URL != nil })
}

// ReportHeld accounts for the calls since a limited statement's last record.
func (p *Pipeline) ReportHeld(place record.Place, level record.Level, held uint64) {
	if held > 0 {
		p.Handle([]record.Event{p.stamp(record.New(place, level, record.HeldMessage, record.Int(record.HeldKey, int64(held))))})
	}
}

// stamp makes an event the process's, and the newest.
func (p *Pipeline) stamp(e record.Event) record.Event {
	e.Time, e.Process, e.Thread = time.Now().UnixNano(), p.Process, int32(p.Process.PID)
	return e
}

// Hint points out the names in the settings that look like slips for channels.
func (p *Pipeline) Hint(channels []string) {
	for _, hint := range p.Config.Hints(channels) {
		p.Notice(record.Warn, hint)
	}
}

// Suspend closes the outputs for another writer of the same run. The next
// event opens them again.
func (p *Pipeline) Suspend() {
	if p.router != nil {
		p.router.Close()
		p.router = nil
	}
}

// End writes the end record and closes the outputs. With last, it closes the
// program's own sinks as well; otherwise a late event opens the outputs again.
func (p *Pipeline) End(last bool, fields ...record.Field) {
	p.reportMemory(watch.Exit)
	for _, sink := range p.sinks {
		sink.last.Store(last)
	}
	router := p.outputs()
	router.Close(router.Own(record.OwnChannel, record.Info, settings.EndMessage, fields...))
	p.router = nil
}
