// Package route hands events to every output that takes them. An output that
// is slow, fails or panics loses only its own records, and they are counted.
package route

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sys"
)

var (
	errBehind  = errors.New("it fell behind")
	errStalled = errors.New("it stopped taking records")
)

// Shared is what the routers of one drain have in common: the files that they
// have open. Its zero value is ready.
type Shared struct{ Files sink.Files }

// Options describes the router of one process.
type Options struct {
	Origin  *settings.Origin
	Process *record.Process
	Streams sys.Streams
	Shared  *Shared
	Outputs []settings.Output
	Sinks   []Sink
	// Continued is set if an earlier router began the process's files, and
	// Interrupted if that router died.
	Continued, Interrupted bool
	// Wait is how long the host waits for a drain that makes no progress.
	Wait time.Duration
	// Beat is called, from any goroutine, when a long write gets further.
	Beat func()
	// Store, if set, holds the backlog of outputs. Restore writes what an earlier router left there.
	Store   Store
	Restore bool
	// Recovery, if set, makes outputs leave what they cannot write in Store.
	Recovery *Recovery
	// Printed is who may read the program's captured output. Flight recorders get
	// its lines, and with WritesPrinted every file does.
	Printed       sys.Access
	WritesPrinted bool
	// Traces reports whether the user has asked for a channel's records.
	Traces func(channel string) bool
}

// Router takes the records of one process. Only Notice is safe for concurrent use.
type Router struct {
	options Options
	lanes   []*lane
	// stderr takes what must not be missed. It is in lanes only if the settings name it as an output.
	stderr         *lane
	stderrIsOutput bool
	// formerOutputs, if set, writes the backlog of outputs that the settings no longer name.
	formerOutputs *lane
	// sameStreams is set if stdout and stderr lead to the same place.
	sameStreams bool
	// latest is the time of the newest event. Notices get it, to keep outputs in order.
	latest atomic.Int64
	// closed keeps the notice of a stalled output that fails at last from opening the files again.
	closed atomic.Bool
}

// New returns a router. Each output is opened when it is first needed.
func New(options Options) *Router {
	r := &Router{options: options, sameStreams: options.Streams.Same()}
	r.addLanes()
	if options.Restore {
		r.restore()
	}
	return r
}

// longPatience ends a little before the host's own patience. The drain then
// moves again before the host begins to drop records.
func (r *Router) longPatience() time.Duration { return r.options.Wait / 10 * 9 }

// Deliver writes events. It reports whether a stalled output still holds them,
// in which case their memory must not be used again.
func (r *Router) Deliver(events []record.Event) (held bool) { return r.deliver(events, r.lanes) }

// Store is Deliver without stdout and stderr, for records that would only repeat or disturb what the program writes there.
func (r *Router) Store(events []record.Event) (held bool) {
	return r.deliver(events, slices.DeleteFunc(slices.Clone(r.lanes), func(l *lane) bool { return l.stream != "" }))
}

// Alert writes a warning that many processes give at once. Unless the user has made
// stderr an output, that gets it only if it is the first.
func (r *Router) Alert(e record.Event, first bool) {
	lanes := r.lanes
	if !r.stderrIsOutput || r.options.Origin.HasDefaultOutput() {
		lanes = slices.DeleteFunc(slices.Clone(lanes), func(l *lane) bool { return l == r.stderr })
		onScreen := r.sameStreams && slices.ContainsFunc(lanes, func(l *lane) bool { return l.stream == settings.Stdout })
		if first && !onScreen {
			lanes = append(lanes, r.stderr)
		}
	}
	r.deliver([]record.Event{e}, lanes)
}

func (r *Router) deliver(events []record.Event, lanes []*lane) (held bool) {
	if len(events) == 0 {
		return false
	}
	r.latest.Store(max(r.latest.Load(), events[len(events)-1].Time))
	var few [8]*lane
	borrowers := few[:0]
	for _, l := range lanes {
		if selected := l.selectFrom(events); len(selected) > 0 && l.offer(job{events: selected}) {
			borrowers = append(borrowers, l)
		}
	}
	for _, l := range lanes {
		if !l.wait(l.patience) && slices.Contains(borrowers, l) {
			held, l.selected = true, nil
		}
	}
	r.stderr.wait(r.stderr.patience)
	return held
}

// diagnosisChannels have what hpclog itself finds out about a process.
var diagnosisChannels = []string{record.OwnChannel, record.CrashChannel, record.StackChannel, record.MPIChannel, record.TorchChannel, record.OpenCLChannel, record.CUDAChannel}

// isForVerdict reports whether a record stays out of the streams of a job under a site's switch. Those get one verdict instead.
func (r *Router) isForVerdict(e record.Event) bool {
	isNotice := e.Site.Channel == record.OwnChannel && (e.Site.Kind == record.KindPlain || e.Site.Kind == record.KindLoss)
	return !isNotice && slices.ContainsFunc(diagnosisChannels, func(name string) bool { return settings.Covers(name, e.Site.Channel) }) && !r.options.Traces(e.Site.Channel)
}

func (l *lane) takesAll() bool { return l.filter.Level == record.Trace && len(l.filter.Channels) == 0 }

func (l *lane) selectFrom(events []record.Event) []record.Event {
	if l.takesAll() {
		return events
	}
	l.selected = appendTaken(l.selected[:0], events, &l.filter)
	return l.selected
}

func appendTaken(dst, events []record.Event, filter *settings.Filter) []record.Event {
	var site *record.Site
	var takesSite bool
	for i := range events {
		if events[i].Site != site {
			site, takesSite = events[i].Site, filter.TakesChannel(events[i].Site.Channel)
		}
		if takesSite && events[i].Level >= filter.Level {
			dst = append(dst, events[i])
		}
	}
	return dst
}

// spill passes to stderr what an output could not take, from level up.
func (r *Router) spill(events []record.Event, level record.Level) {
	var spilled []record.Event
	for i := range events {
		e := &events[i]
		onStderr := r.stderrIsOutput && e.Level >= r.stderr.filter.Level && r.stderr.filter.TakesChannel(e.Site.Channel)
		own := e.Site.Channel == record.OwnChannel || e.Site.Kind == record.KindCrash
		if e.Level >= level && !onStderr && !own {
			spilled = append(spilled, e.Clone())
		}
	}
	if len(spilled) > 0 {
		r.stderr.offer(job{events: spilled})
		r.stderr.wait(r.stderr.patience)
	}
}

// own returns a record of hpclog itself, with the current time.
func (r *Router) own(kind record.Kind, level record.Level, message string, fields ...record.Field) record.Event {
	e := record.NewOfKind(kind, record.OwnPlace(record.OwnChannel), level, r.options.Origin.Secrets.Hide(message), fields...)
	e.Time, e.Process, e.Thread = time.Now().UnixNano(), r.options.Process, int32(r.options.Process.PID)
	return e
}

// Notice warns the user about hpclog itself: on stderr, and in each file and
// sink that takes hpclog's channel. It does not wait.
func (r *Router) Notice(message string) { r.warn(r.own(record.KindPlain, record.Warn, message), false) }

// NoticeLoss is Notice for a count of lost records.
func (r *Router) NoticeLoss(message string, lost int64) {
	r.warn(r.own(record.KindLoss, record.Warn, message, record.Int(record.LostKey, lost)), false)
}

// warn keeps a notice about the site's log within that.
func (r *Router) warn(e record.Event, unasked bool) {
	notice := []record.Event{e}
	if !unasked {
		r.stderr.offer(job{events: notice})
	}
	// Records that are still on their way are older than the clock. To keep files
	// in order, the notice gets the time of the last record instead.
	notice = slices.Clone(notice)
	if latest := r.latest.Load(); latest != 0 {
		notice[0].Time = latest
	}
	for _, l := range r.lanes {
		if l.stream == "" && !l.onDemand && (l.unasked || !unasked) && !r.closed.Load() && len(appendTaken(nil, notice, &l.filter)) > 0 {
			l.offer(job{events: notice})
		}
	}
}

// Broadcast writes e to every output, whatever its filter, and if loud also to stderr.
func (r *Router) Broadcast(e record.Event, loud bool) {
	r.latest.Store(max(r.latest.Load(), e.Time))
	offer := func(l *lane) {
		if l.readByPeople && e.Field(record.FramesKey).Key != "" { // the message shows the same frames
			l.offer(job{events: []record.Event{e.WithFields(e.FieldsExcept(record.FramesKey))}})
		} else {
			l.offer(job{events: []record.Event{e}})
		}
	}
	// Stderr comes first, since a launcher may stop reading it at any moment now.
	toStderr := loud || r.stderrIsOutput
	if toStderr {
		offer(r.stderr)
	}
	for _, l := range r.lanes {
		if twice := l == r.stderr || l.stream == settings.Stdout && r.sameStreams && toStderr; !twice {
			offer(l)
		}
	}
	r.Settle()
}

// Dump writes what a flight recorder kept: beside each file, and between two
// marks on every other output. The first mark gets the fields.
func (r *Router) Dump(events []record.Event, fields ...record.Field) {
	for _, l := range r.lanes {
		if l.stream != "" && r.options.Origin.OfSite {
			continue
		}
		target := l
		if l.flight != nil && !l.unopenable.Load() {
			target = l.flight
		}
		block := appendTaken(make([]record.Event, 1, len(events)+2), events, &target.filter)
		if l.stream != "" { // as in Store
			block = slices.DeleteFunc(block, func(e record.Event) bool { return e.Site != nil && e.Site.Kind.IsPrinted() })
		}
		if count := len(block) - 1; count > 0 {
			block[0] = r.own(record.KindFlightBegin, record.Info, "flight recorder begins", append(slices.Clip(fields), record.Int(record.RecordsKey, count))...)
			block = append(block, r.own(record.KindFlightEnd, record.Info, "flight recorder ends"))
			block[0].Time, block[count+1].Time = block[1].Time, block[count].Time
			target.offer(job{events: block})
			target.wait(target.patience)
		}
	}
}

// Settle waits for the outputs that keep up.
func (r *Router) Settle() {
	for _, l := range r.lanes {
		l.wait(l.patience)
	}
	r.stderr.wait(r.stderr.patience)
}

// Open opens the outputs that are not open yet, and begins each file with the start record.
func (r *Router) Open() {
	for _, l := range r.lanes {
		l.offer(job{action: begin})
	}
	r.Settle()
}

// Flush also waits for outputs that fell behind, as long as they move.
func (r *Router) Flush() {
	r.complete(flush)
	r.stderr.wait(r.stderr.patience)
}

// complete gives every lane a last action and waits for it. It returns the lanes that stand still.
func (r *Router) complete(last action) (stalled []*lane) {
	for _, l := range r.withFlights() {
		l.offer(job{action: last})
	}
	for _, l := range r.withFlights() {
		if !l.wait(r.longPatience()) {
			stalled = append(stalled, l)
		}
	}
	return stalled
}

func (r *Router) withFlights() []*lane {
	lanes := slices.Clone(r.lanes)
	if r.formerOutputs != nil {
		lanes = append(lanes, r.formerOutputs)
	}
	for _, l := range r.lanes {
		if l.flight != nil {
			lanes = append(lanes, l.flight)
		}
	}
	return lanes
}

// ReportLosses says what each output has lost since the last report.
func (r *Router) ReportLosses() {
	for _, l := range r.withFlights() {
		if lost, cause := l.takeLoss(); lost > 0 {
			e := r.own(record.KindLoss, record.Warn, fmt.Sprintf("%s lost for %s: %v", english.Plural(lost, "record", ""), l.name, cause),
				record.Int(record.LostKey, lost), record.String(record.OutputKey, l.name))
			r.warn(e, l.unasked)
		}
	}
}

// End writes the process's end record to each file, and closes every output.
func (r *Router) End(fields ...record.Field) {
	r.close([]record.Event{r.own(record.KindEnd, record.Info, "end", fields...)})
}

// Mark writes e to each file, whatever its filter.
func (r *Router) Mark(e record.Event) {
	r.toFiles([]record.Event{e})
	r.Settle()
}

func (r *Router) toFiles(events []record.Event) {
	for _, l := range r.lanes {
		if l.file != nil && !l.onDemand && len(events) > 0 {
			l.offer(job{events: events})
		}
	}
}

// Close closes every output, for another router to continue.
func (r *Router) Close() { r.close(nil) }

func (r *Router) close(last []record.Event) {
	for _, l := range r.complete(flush) {
		l.abandon()
	}
	r.ReportLosses()
	// Sinks close one at a time, so that the outputs still open can say what a sink gave up on.
	for _, l := range r.lanes {
		if l.isSink() {
			l.offer(job{action: finish})
			l.wait(r.longPatience())
			r.ReportLosses()
		}
	}
	r.toFiles(last)
	for _, l := range r.complete(finish) {
		l.abandon() // all that can be left is notices and the end record
	}
	r.closed.Store(true)
	r.stderr.wait(r.longPatience())
}
