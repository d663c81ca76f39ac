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

// flight is the records of one flight ring.
type flight struct {
	events               []record.Event
	overwritten, damaged bool
	// done keeps the events out of later dumps, if they are written. Until then, a drain that takes over would find them again.
	done func(written bool)
}

func (p *Pipeline) hasRecorded() bool {
	return p.recorder != nil && !p.recorder.Empty() || p.options.process.hasFlown()
}

// Dump writes and empties the flight recorder.
func (p *Pipeline) Dump(reason string) { p.dumpUntil(math.MaxInt64, reason) }

func (p *Pipeline) dumpUntil(time int64, reason string) {
	var events []record.Event
	if p.recorder != nil {
		events = p.recorder.Events(p.Process)
	}
	flights := p.options.process.flown(time)
	for _, f := range flights {
		if f.overwritten && len(f.events) > 0 {
			// What the thread sent through the drain before that would stand before a gap that nothing shows.
			oldest := &f.events[0]
			events = slices.DeleteFunc(events, func(e record.Event) bool { return e.Thread == oldest.Thread && e.Time < oldest.Time })
		}
		events = append(events, f.events...)
	}
	slices.SortStableFunc(events, func(a, b record.Event) int { return cmp.Compare(a.Time, b.Time) })
	for i := range events {
		events[i].Site = p.locate(events[i].Site)
	}
	if len(events) > 0 {
		fields := []record.Field{record.String(record.ReasonKey, reason)}
		if slices.ContainsFunc(flights, func(f flight) bool { return f.overwritten || f.damaged }) {
			fields = append(fields, record.Bool(record.OverwrittenKey, true))
		}
		p.outputs().Dump(events, fields...)
	}
	p.options.Recovery.Count(len(events))
	written := !p.options.Recovery.Unsaved()
	if written && p.recorder != nil {
		p.recorder.Clear()
	}
	for _, f := range flights {
		f.done(written)
	}
	if slices.ContainsFunc(flights, func(f flight) bool { return f.damaged }) {
		p.Notice("the program wrote over its flight recorder: an unknown number of records are lost")
	}
	if p.unrecorded > 0 {
		p.noticeLoss(fmt.Sprintf("%d records were larger than the flight recorder (raise %s)", p.unrecorded, settings.RecordSizeVar), int64(p.unrecorded))
		p.unrecorded = 0
	}
}
