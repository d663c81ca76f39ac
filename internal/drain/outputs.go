package drain

import (
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
)

// This file has the life of a pipeline's outputs: opening, flushing and closing.

func (p *Pipeline) outputs() *route.Router {
	if p.router == nil {
		o := &p.options
		p.router = route.New(route.Options{
			Origin: o.Origin, Process: p.Process, Streams: o.Streams, Shared: o.Shared, Outputs: p.Config.Outputs, Sinks: o.Sinks,
			Continued: o.Continued, Interrupted: o.interrupted, Wait: p.Config.Wait, Beat: o.Host.Progress,
			Store: o.store, Restore: o.store != nil && !p.restored, Recovery: o.Recovery,
			Printed: o.PrintedAccess, WritesPrinted: p.Config.WritesCapture(), Traces: p.Config.Traces,
		})
		o.Continued, o.interrupted, p.restored = true, false, true
	}
	return p.router
}

// Notice warns the user about hpclog itself.
func (p *Pipeline) Notice(message string) {
	p.outputs().Notice(message)
	p.router.Settle()
}

// ReportLoss counts records that are gone, and says what became of them.
func (p *Pipeline) ReportLoss(count int64, what string) {
	p.outputs().NoticeLoss(english.Plural(int(count), "record", "")+" "+what, count)
	p.router.Settle()
}

// OpenOutputs shows a bad output now, and begins each file with the start record.
func (p *Pipeline) OpenOutputs() { p.outputs().Open() }

// Store writes events to all outputs but stdout and stderr. It reports whether a stalled output still holds them.
func (p *Pipeline) Store(events []record.Event) (held bool) {
	return p.outputs().Store(events)
}

// Quote writes events that repeat the program's output. If few may read that, its words go only where the
// flight recorder does, which is as private. The log still has the facts, so that it never shows a failed job as well.
func (p *Pipeline) Quote(events []record.Event) {
	var quotes []record.Event
	for i, e := range events {
		if p.options.PrintedAccess.HidesText() && !p.Config.WritesCapture() {
			p.quotes++
			like := func(kind record.Kind, message string, fields ...record.Field) record.Event {
				made := record.NewOfKind(kind, e.Site.Place, e.Level, message, append(fields, record.Int(record.QuoteKey, p.quotes))...)
				made.Time = e.Time
				return p.Complete(made)
			}
			quotes = append(quotes, like(record.KindQuote, e.Message()))
			events[i] = like(e.Site.Kind, "(a line that is only in the flight log)", slices.Collect(e.Fields)...)
		}
	}
	if p.Store(events); quotes != nil {
		p.outputs().Dump(quotes, record.String(record.ReasonKey, "a cause in the output"))
	}
}

// Mark writes a fact about the process to each file, whatever that file's filter.
func (p *Pipeline) Mark(e record.Event) { p.outputs().Mark(p.Complete(e)) }

// Unsaved reports whether a recovery could put records nowhere, so that they must stay where they came from.
func (p *Pipeline) Unsaved() bool { return p.options.Recovery.Unsaved() }

// Hint points out the names in the settings that look like slips for these channels.
func (p *Pipeline) Hint(channels []string) {
	for _, hint := range p.Config.Hints(channels) {
		p.Notice(hint)
	}
}

// Flush waits for the observers, and for every output that still moves.
func (p *Pipeline) Flush() {
	p.Settle()
	if p.router != nil {
		p.router.Flush()
	}
}

// Buffers reports whether an output may hold records back until it is flushed.
func (p *Pipeline) Buffers() bool {
	return len(p.options.Sinks) > 0 || slices.ContainsFunc(p.Config.Outputs, func(o settings.Output) bool { return o.URL != nil })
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

// Suspend closes the outputs for another pipeline of the same process. The next
// event opens them again.
func (p *Pipeline) Suspend() {
	if p.router != nil {
		p.router.Close()
		p.router = nil
	}
}

// Conclude writes the observers' last findings.
func (p *Pipeline) Conclude() {
	p.Consult(Closing, time.Now(), MPI{})
	for _, odd := range p.oddSites {
		if odd&value.NaN != 0 {
			p.Dump("a NaN") // which shows whether that has passed
		}
	}
}

// End concludes, writes the end record, and closes the outputs. With last, it closes the
// program's own sinks as well. Otherwise a late event opens the outputs again.
func (p *Pipeline) End(last bool, fields ...record.Field) {
	p.Conclude()
	if last {
		p.retireSinks()
	}
	p.outputs().End(fields...)
	p.router = nil
}

func (p *Pipeline) retireSinks() {
	for _, sink := range p.options.Sinks {
		sink.Writer.Retire()
	}
}

// CloseSinks closes the program's own sinks after an End that was not the last.
func (p *Pipeline) CloseSinks() {
	if len(p.options.Sinks) == 0 {
		return
	}
	p.retireSinks()
	withoutFiles := *p.Config // observers may still be reading the other
	withoutFiles.Outputs, p.Config = nil, &withoutFiles
	p.outputs().Open()
	p.Suspend()
}
