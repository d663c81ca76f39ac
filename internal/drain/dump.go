package drain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// The flight recorder has two parts. Threads keep most records in flight rings
// of their own, and the pipeline's recorder has those that came through the drain.

// Flight is the records of one flight ring, or of one captured stream.
type Flight struct {
	Events               []record.Event
	overwritten, damaged bool
	// Done keeps the events out of later dumps, if they are written. Until then, a drain that takes over would find them again.
	Done func(written bool)
}

// recorder keeps records for a dump.
type recorder interface {
	HasRecorded() bool
	Recorded(until int64) []Flight
}

func (p *Pipeline) hasRecorded() bool {
	return p.recorder != nil && !p.recorder.Empty() || p.options.supply.HasRecorded()
}

// isHandled reports whether an error is one that MPI has left to the program. If the job fails after all, that brings a dump.
func isHandled(e *record.Event) bool {
	fatal := e.Field(record.FatalKey)
	return record.JoinsRanks(e.Site.Channel) && fatal.Key != "" && fatal.Number == 0
}

// Dump writes and empties the flight recorder.
func (p *Pipeline) Dump(reason string) { p.dumpUntil(math.MaxInt64, reason) }

func (p *Pipeline) dumpUntil(time int64, reason string) {
	var events []record.Event
	var lacksOlder bool
	if p.recorder != nil {
		events, lacksOlder = p.recorder.Events(p.Process), p.recorder.Overwritten()
	}
	flights := p.options.supply.Recorded(time)
	for _, f := range flights {
		if f.overwritten && len(f.Events) > 0 {
			// What the thread sent through the drain before that would stand before a gap that nothing shows.
			oldest := &f.Events[0]
			events = slices.DeleteFunc(events, func(e record.Event) bool { return e.Thread == oldest.Thread && e.Time < oldest.Time })
		}
		events, lacksOlder = append(events, f.Events...), lacksOlder || f.overwritten || f.damaged
	}
	slices.SortStableFunc(events, func(a, b record.Event) int { return cmp.Compare(a.Time, b.Time) })
	for i := range events {
		events[i].Site = p.locate(events[i].Site)
		if events[i].Site.Kind == record.KindCall && events[i].Level < record.Error {
			p.dumpedCall = events[i].Time
		}
	}
	if len(events) > 0 {
		fields := []record.Field{record.String(record.ReasonKey, reason)}
		if lacksOlder {
			fields = append(fields, record.Bool(record.OverwrittenKey, true))
		}
		p.outputs().Dump(events, fields...)
	}
	p.options.Recovery.Count(len(events))
	written := !p.Unsaved()
	if written && p.recorder != nil {
		p.recorder.Clear()
	}
	for _, f := range flights {
		f.Done(written)
	}
	if slices.ContainsFunc(flights, func(f Flight) bool { return f.damaged }) {
		p.Notice("the program wrote over its flight recorder: an unknown number of records are lost")
	}
	if p.unrecorded > 0 {
		p.ReportLoss(int64(p.unrecorded), fmt.Sprintf("dropped: larger than the flight recorder (raise %s)", settings.RecordSizeVar))
		p.unrecorded = 0
	}
}
