package drain

import (
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
)

// This file has the life of a pipeline's outputs: opening, flushing and closing.

func (p *Pipeline) outputs() *route.Router {
	if p.router == nil {
		o := &p.options
		p.router = route.New(route.Options{
			Origin: o.Origin, Process: p.Process, Streams: o.Streams, Shared: o.shared, Outputs: p.Config.Outputs, Sinks: o.Sinks,
			Continued: o.Continued, Interrupted: o.interrupted, Wait: p.Config.Wait, Beat: o.process.progress,
			Store: o.store, Restore: o.store != nil && !p.restored, Recovery: o.Recovery,
			Printed: o.printed, WritesPrinted: p.Config.WritesCapture(),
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

func (p *Pipeline) noticeLoss(message string, lost int64) {
	p.outputs().NoticeLoss(message, lost)
	p.router.Settle()
}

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

// End writes the observers' last findings and the end record, and closes the
// outputs. With last, it closes the program's own sinks as well. Otherwise a
// late event opens the outputs again.
func (p *Pipeline) End(last bool, fields ...record.Field) {
	p.consult(Closing, time.Now(), MPI{})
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

// closeSinks closes the program's own sinks after an End that was not the last.
func (p *Pipeline) closeSinks() {
	if len(p.options.Sinks) == 0 {
		return
	}
	p.retireSinks()
	withoutFiles := *p.Config // observers may still be reading the other
	withoutFiles.Outputs, p.Config = nil, &withoutFiles
	p.outputs().Open()
	p.Suspend()
}
