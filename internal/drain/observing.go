package drain

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// This file has the pipeline's side of its observers: news out, findings in.

// How long one call of Observe is waited for. A live process waits a little less
// than it would for a drain that stands still. For a dead one there is no hurry.
const (
	LivePatience = 9 * time.Second
	deadPatience = time.Minute
)

func (p *Pipeline) startObservers() {
	p.patience = cmp.Or(p.options.Patience, LivePatience)
	for _, observer := range p.options.Diagnosis.Observers() {
		p.workers = append(p.workers, &worker{observer: observer, kinds: observer.Kinds(), wake: p.options.Host.Wake})
		p.observedKinds |= observer.Kinds()
	}
}

func (p *Pipeline) subject() Subject {
	o := &p.options
	return Subject{Origin: o.Origin, Config: p.Config, Proc: o.Host.Proc(), Logged: o.Host.Logged(), Inherited: o.inherited, Lossy: o.supply.lossy(), Death: p.Death}
}

// observe copies an event for the observers that want it. sendRecords hands the copies over.
func (p *Pipeline) observe(e *record.Event) {
	urgent := e.Site.Kind.IsAwaited() || e.Level >= min(p.Config.SyncLevel, record.Error)
	for _, w := range p.workers {
		if w.kinds.Has(e.Site.Kind) {
			w.collect(e, urgent)
			p.Observed |= record.SetOf(e.Site.Kind)
		}
	}
}

func (p *Pipeline) sendRecords() {
	for _, w := range p.workers {
		if len(w.next.Events) > 0 {
			w.sendRecords(p.subject())
		}
	}
}

// Tell gives every observer the news, and does not wait.
func (p *Pipeline) Tell(occasion Occasion) {
	for _, w := range p.workers {
		w.send(&task{News: News{Occasion: occasion, Time: time.Now(), Subject: p.subject()}})
	}
}

// Tick calls readMPI only if an observer wants a tick.
func (p *Pipeline) Tick(now time.Time, readMPI func(time.Time) MPI) {
	state := sync.OnceValue(func() MPI { return readMPI(now) })
	for _, w := range p.workers {
		if w.isReadyForTick() {
			w.send(&task{News: News{Occasion: Tick, Time: now, MPI: state(), Subject: p.subject()}})
		}
	}
}

// Consult asks one observer after the other, so that their findings are always
// written in the same order.
func (p *Pipeline) Consult(occasion Occasion, at time.Time, state MPI) {
	p.Settle()
	for _, w := range p.workers {
		w.send(&task{News: News{Occasion: occasion, Time: at, MPI: state, Subject: p.subject()}})
		if !p.await(w) && occasion == Closing {
			p.Notice(fmt.Sprintf("the %s has not finished, so its findings are missing", w.observer.Name()))
		}
	}
}

// Settle waits until the observers have seen all news so far, and writes their findings.
func (p *Pipeline) Settle() {
	for _, w := range p.workers {
		p.await(w)
	}
}

// await reports false if the observer is stuck.
func (p *Pipeline) await(w *worker) (finished bool) {
	patience := p.patience
	if p.Death != nil {
		patience = cmp.Or(p.options.Patience, deadPatience)
	}
	done, began := w.backlog()
	finished = done == nil
	if !finished {
		p.options.Host.WhileWaiting(func() {
			timer := time.NewTimer(time.Until(began.Add(patience)))
			defer timer.Stop()
			select {
			case <-done:
				finished = true
			case <-timer.C:
			}
		})
	}
	p.WriteFindings()
	return finished
}

// AwaitsFindings reports whether the observers have yet to finish with a record whose caller waits.
func (p *Pipeline) AwaitsFindings() bool {
	return slices.ContainsFunc(p.workers, func(w *worker) bool { return w.owesUrgentFindings(p.patience) })
}

// isCrowded reports whether an observer needs a moment to catch up.
func (p *Pipeline) isCrowded() bool { return slices.ContainsFunc(p.workers, (*worker).isCrowded) }

// WriteFindings reports whether there were any.
func (p *Pipeline) WriteFindings() (wrote bool) {
	for _, w := range p.workers {
		findings, failure := w.take()
		for i := range findings {
			p.writeFinding(&findings[i])
		}
		if failure != nil {
			p.Notice(failure.Error())
		}
		wrote = wrote || len(findings) > 0 || failure != nil
	}
	return wrote
}

// writeFinding keeps the time of a finding's cause, even if later records are
// written already. A verdict goes by that time to tell cause from effect.
func (p *Pipeline) writeFinding(f *Finding) {
	if f.Dump != "" {
		p.Dump(f.Dump)
	}
	if e := p.Complete(f.Event); e.Site != nil {
		if e.Site.Kind == record.KindCallState && p.dumpedCall != 0 {
			e = e.WithFields(append(slices.Collect(e.Fields), record.Int(record.DumpedKey, p.dumpedCall)))
		}
		if e.Site.Kind.TellsOfTrouble() {
			e = p.options.supply.withContext(e)
		}
		switch kind := e.Site.Kind; {
		case kind == record.KindCrash:
			p.outputs().Broadcast(e, e.Level >= record.Error)
			p.observe(&e)
			p.sendRecords()
		// The next three are written whatever the level of their channel.
		case (kind == record.KindCallState || kind == record.KindStall) && e.Level >= record.Warn:
			p.outputs().Alert(e, f.First)
		case f.Unobtrusive:
			p.outputs().Store([]record.Event{e}) // a job that is well has these too
		case kind == record.KindCallState, kind == record.KindStack:
			p.outputs().Deliver([]record.Event{e})
		default:
			p.Handle([]record.Event{e})
		}
	}
	if f.Kill {
		p.options.Host.Kill()
	}
}
