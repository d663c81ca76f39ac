package drain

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
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// Options describes a process whose records are to be written.
type Options struct {
	// Origin is what its settings are made from.
	Origin    *settings.Origin
	Streams   sys.Streams
	Sinks     []route.Sink
	Diagnosis Diagnosis
	// Continued is set if an earlier pipeline began the process's files.
	Continued bool
	// Quiet leaves out the messages about bad settings, which the user has had.
	Quiet bool
	// Observed has the kinds that the observers know of from an earlier pipeline.
	Observed record.KindSet
	// Recovery, if set, keeps a source's journal unless all its records get written.
	Recovery *route.Recovery
	// Patience is how long an observer may take, if not the usual.
	Patience time.Duration

	// These are for a Source. PrintedAccess is who may read the program's captured output.
	Host          Host
	Shared        *route.Shared
	PrintedAccess sys.Access

	// A Source adds these.
	supply      supply
	store       route.Store
	newRecorder func(size int) *journal.Recorder
	interrupted bool // the earlier pipeline died
	inherited   record.KindSet
}

// Host is what a pipeline asks of whoever serves its process.
type Host interface {
	// Wake asks for a pass, and Progress tells the writers who wait that the drain moves. Any goroutine may call them.
	Wake()
	Progress()
	// WhileWaiting lets records flow while wait runs.
	WhileWaiting(wait func())
	// These two are as in Subject.
	Proc() string
	Logged() time.Time
	Kill()
	// NoteSign takes a record that may mean the end of the job.
	NoteSign(*record.Event)
}

// supply is what a pipeline asks of its Source.
type supply interface {
	recorder
	lossy() bool
	withContext(record.Event) record.Event
}

// caller is the Host and the supply of a pipeline that the logging calls feed themselves.
type caller struct{}

func (caller) Wake()                    {}
func (caller) Progress()                {}
func (caller) WhileWaiting(wait func()) { wait() }
func (caller) Proc() string             { return "" }
func (caller) Logged() time.Time        { return time.Time{} }
func (caller) Kill()                    {}
func (caller) NoteSign(*record.Event)   {}
func (caller) HasRecorded() bool        { return false }
func (caller) Recorded(int64) []Flight  { return nil }
func (caller) lossy() bool              { return false }

func (caller) withContext(e record.Event) record.Event { return e }

// Pipeline decides what becomes of each record of one process: whether it is
// written, kept in the flight recorder, or shown to observers. It is not safe
// for concurrent use.
type Pipeline struct {
	Config  *settings.Config
	Process *record.Process
	// Observed has the kinds of which observers have had records.
	Observed record.KindSet
	// Death, once it is set, is part of all news.
	Death *Death

	options      Options
	rulesVersion uint64
	router       *route.Router // nil while the outputs are closed
	restored     bool          // a router has taken on the store's backlog
	lossesAt     time.Time

	recorder   *journal.Recorder
	unrecorded int
	oddSites   map[record.Place]value.Oddness // those whose first NaN or infinity is stored
	quotes     int
	dumpedCall int64 // the time of the last MPI call in a dump

	workers       []*worker
	observedKinds record.KindSet
	patience      time.Duration
}

// rulesVersions is global, since the sites of a Go program outlive its pipelines.
var rulesVersions atomic.Uint64

// NewPipeline returns a pipeline without a journal, and reports what is wrong with its settings.
func NewPipeline(options Options) *Pipeline {
	options.Host, options.supply, options.Shared = caller{}, caller{}, new(route.Shared)
	options.newRecorder = func(size int) *journal.Recorder {
		return journal.NewRecorder(make([]byte, journal.RecorderBytes(size)), new(record.SiteCache))
	}
	p := new(Pipeline)
	p.start(options)
	return p
}

func (p *Pipeline) start(options Options) {
	p.options, p.Observed = options, options.Observed|options.inherited
	p.startObservers()
	p.compile(!options.Quiet)
}

// Origin returns what the settings were made from.
func (p *Pipeline) Origin() *settings.Origin { return p.options.Origin }

func (p *Pipeline) compile(report bool) {
	var problems []error
	p.Config, problems = settings.Compile(p.options.Origin)
	p.Process, p.rulesVersion = p.options.Origin.Process(), rulesVersions.Add(1)
	if len(p.Config.Record) > 0 && p.recorder == nil {
		p.recorder = p.options.newRecorder(p.Config.RecordBytes)
	}
	if report {
		for _, problem := range problems {
			p.Notice(problem.Error())
		}
	}
	p.Tell(Configured)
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

// Handle is the path of every record. It takes events in time order, and may
// rearrange the slice. It reports whether a stalled output still holds the
// events, in which case their memory must not be used again.
func (p *Pipeline) Handle(events []record.Event) (held bool) {
	first, kept := 0, 0
	deliver := func() {
		if first < kept {
			held = p.outputs().Deliver(events[first:kept]) || held
			first = kept
		}
	}
	for i := 0; i < len(events); i++ {
		e := &events[i]
		if located := p.onlyWritten(e.Site, e.Level); located != nil && kept == i {
			kept += writeRun(events[i:], located)
			i = kept - 1
			continue
		}
		rules := &e.Site.Thresholds
		// Looking a place up takes time, so a record that only goes to the flight recorder does without.
		// So does a communicator, whose place matters only in a hang.
		if e.Site.Caller != nil && (e.Level >= rules.Write || rules.Observed && e.Site.Kind != record.KindGroup) {
			e.Site = p.locate(e.Site)
		}
		if e.Level >= record.Error || e.Site.Kind == record.KindLeaving {
			p.options.Host.NoteSign(e)
		}
		if rules.Observed {
			p.observe(e)
			// By the time the report is ready, other threads may have overwritten what led to the crash.
			if e.Site.Kind.EndsProcess() {
				deliver()
				p.dumpUntil(e.Time, "crash")
			}
		}
		switch {
		case e.Level >= rules.Write:
			if e.Level >= record.Error && p.hasRecorded() && !isHandled(e) {
				deliver()
				p.dumpUntil(e.Time, fmt.Sprintf("%s at %s:%d", e.Level, e.Site.File, e.Site.Line))
			}
			if kept != i {
				events[kept] = *e
			}
			kept++
		case e.Level >= rules.Record && p.isNeededLater(e):
			deliver()
			own := e.Clone()
			own.Site = p.locate(e.Site)
			p.Store([]record.Event{own})
		case e.Level >= rules.Record && p.recorder != nil && !p.recorder.Add(e):
			p.unrecorded++
		}
	}
	p.sendRecords()
	deliver()
	return held
}

// storedKinds go to files and sinks whatever the level of their channel.
var storedKinds = record.SetOf(record.KindLibrary, record.KindHoard, record.KindShadowed)

// isNeededLater reports whether a verdict may need a record long after the flight recorder has overwritten it.
func (p *Pipeline) isNeededLater(e *record.Event) bool {
	const mostOddSites = 16
	if e.Site.Kind != record.KindPlain {
		return storedKinds.Has(e.Site.Kind)
	}
	odd := e.Values.Oddness(e.Site.ValueKinds)
	if odd == 0 || odd&^p.oddSites[e.Site.Place] == 0 || len(p.oddSites) == mostOddSites {
		return false
	}
	if p.oddSites == nil {
		p.oddSites = map[record.Place]value.Oddness{}
	}
	p.oddSites[e.Site.Place] |= odd
	return true
}

// onlyWritten returns the located site if all that becomes of such a record is that
// outputs get it, and otherwise nil. It brings the site's thresholds up to date.
func (p *Pipeline) onlyWritten(site *record.Site, level record.Level) *record.Site {
	rules := &site.Thresholds
	if rules.Version != p.rulesVersion {
		*rules = p.thresholdsOf(site)
	}
	if level < rules.Write || level >= record.Error || rules.Observed {
		return nil
	}
	return p.locate(site)
}

// writeRun gives the first event, and those of the same site and level that follow it, their located site. It returns their number.
func writeRun(events []record.Event, located *record.Site) int {
	site, level := events[0].Site, events[0].Level
	for i := range events {
		if events[i].Site != site || events[i].Level != level {
			return i
		}
		if located != site {
			events[i].Site = located
		}
	}
	return len(events)
}

func (p *Pipeline) thresholdsOf(site *record.Site) record.Thresholds {
	const never = record.Fatal + 1
	rules := record.Thresholds{Version: p.rulesVersion, Write: never, Record: never, Observed: p.observedKinds.Has(site.Kind)}
	if storedKinds.Has(site.Kind) {
		rules.Record = record.Trace
	} else if site.Kind.ForUsers() {
		rules.Write, rules.Record = p.Config.Thresholds(site.Channel)
	}
	return rules
}

// locate returns the site with the file and line of its caller, if it is a layer's.
func (p *Pipeline) locate(site *record.Site) *record.Site {
	if site.Caller == nil {
		return site
	}
	if site.Located == nil {
		s := site.Statement
		s.Place, s.Caller = p.options.Diagnosis.Locate(site, p.Origin().Since), nil
		if site.Timed {
			s.Keys = slices.Clone(s.Keys)
			s.Keys[len(s.Keys)-1].Name = record.DurationKey
		}
		site.Located, _ = record.NewSite(s) // it was valid before
	}
	return site.Located
}

// Complete gives one of hpclog's own events what it lacks of time, process and thread.
func (p *Pipeline) Complete(e record.Event) record.Event {
	e.Time, e.Process, e.Thread = cmp.Or(e.Time, time.Now().UnixNano()), p.Process, cmp.Or(e.Thread, int32(p.Process.PID))
	return e
}
