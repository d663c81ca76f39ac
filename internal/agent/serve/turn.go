//go:build linux

package serve

import (
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
)

// A drain that watched the rings closely would take their cache lines from the
// writers. So it looks now and then, and writers wake it when a ring fills.
const (
	busyPoll = time.Millisecond
	calmPoll = 10 * time.Millisecond
	// After idleAfter without a record, the drain asks the next writer to wake it.
	idleAfter = 50 * time.Millisecond
	idlePoll  = time.Second
)

// serve is one turn of the loop. It returns how long the loop may rest.
func (p *Process) serve() (pause time.Duration) {
	if !p.busy.TryLock() {
		return idlePoll // the errand wakes the loop when it lets go
	}
	defer p.busy.Unlock()
	if !p.done.Load() && p.breakdown.Load() == nil {
		p.guarded(func() { pause = p.turn() }) // a breakdown is noted before an errand gets the lock
	}
	return pause
}

func (p *Process) turn() (pause time.Duration) {
	if leave := p.reasonToLeave(); leave != nil && !p.onErrand {
		p.startErrand(func() {
			leave()
			p.done.Store(true)
		})
		return idlePoll
	}

	p.source.CheckGuards(p.changes.image)
	// The tickets are read before the pass, which so writes all that the askers have logged.
	syncTicket, flushTicket := atomic.LoadUint32(&p.control.SyncAsked), atomic.LoadUint32(&p.control.FlushAsked)
	asked := p.readChanges()
	if syncTicket != atomic.LoadUint32(&p.control.SyncDone) {
		p.printed.CatchUp() // so that the record does not overtake what the program printed before it
	}
	fullest := p.source.Pass()
	p.applyChanges(asked)
	if p.pipeline.WriteFindings() {
		p.source.Reopen()
		p.source.Release()
		p.node.Keeper.Soon()
	}
	p.doChores()
	p.followSignals()
	p.followLaunchers()
	if !p.pipeline.AwaitsFindings() && !p.alarmed.raised.isPending() && !p.alarmed.aborts {
		p.answer(&p.control.SyncDone, syncTicket)
	}
	if !p.onErrand {
		p.startAskedErrand(asked, flushTicket)
	}
	return p.pause(fullest)
}

// startAskedErrand does what the process or the user asked for before the last pass, if anything.
func (p *Process) startAskedErrand(asked askedChanges, flushTicket uint32) {
	obey, flush := p.hasCommands(asked), atomic.LoadUint32(&p.control.FlushDone) != flushTicket
	// The files must be complete and unlocked by the time the shell sees the exit.
	// Under hpclog run that can wait, so that the end record has the exit status.
	end := asked.exited && !p.endedAtExit && p.host != nil && atomic.LoadUint32(&p.control.Supervisor) == 0
	p.endedAtExit = asked.exited
	if !obey && !flush && !end && p.alarmed.owed.Load() == nil && !p.alarmed.aborts {
		return
	}
	p.startErrand(func() {
		p.answerAlarm()
		p.awaitAlarm(p.alarmed.raised)
		if p.alarmed.aborts {
			p.pipeline.Flush()
			p.reportEnding(Ending{Failed: true})
			p.alarmed.aborts = false
		}
		if obey {
			p.obey()
		}
		if flush {
			p.source.ReportDevices()
			p.pipeline.Flush()
			p.source.ReportLosses()
		}
		if end {
			p.consult(drain.Ending, time.Now())
			p.end(nil, false)
		}
		p.source.Release() // the job may be killed as soon as it has its answer
		p.answer(&p.control.FlushDone, flushTicket)
	})
}

func (p *Process) answer(done *uint32, ticket uint32) {
	if atomic.LoadUint32(done) != ticket {
		atomic.StoreUint32(done, ticket)
		p.Progress()
	}
}

func (p *Process) startErrand(errand func()) {
	p.onErrand = true
	p.errands.Go(func() {
		defer p.Wake()
		p.busy.Lock()
		defer p.busy.Unlock()
		p.guarded(errand)
		p.onErrand = false
	})
}

// WhileWaiting implements drain.Host. It is part of an errand.
func (p *Process) WhileWaiting(wait func()) {
	p.busy.Unlock()
	p.Wake()
	wait()
	// If the loop has broken down meanwhile, findings may be lost. Serve then does the errand anew.
	p.busy.Lock()
	if p.breakdown.Load() != nil {
		panic(*p.breakdown.Load())
	}
}

// pause returns how long to rest, and tells writers whether to ring the doorbell.
func (p *Process) pause(fullest float64) time.Duration {
	if fullest > 0 {
		p.lastRecord = time.Now()
	}
	var attention uint32
	if p.exited() || atomic.LoadUint32(&p.journal.Table.Retired) != 0 {
		attention = journal.AttentionAlways
	} else if time.Since(p.lastRecord) > idleAfter {
		attention = journal.AttentionOnce
	}
	// A writer may have read the flag just before it changed, and so not ring. One
	// more short pause finds that record, which spares every writer a fence.
	unchanged := atomic.LoadUint32(&p.control.Attention) == attention
	if !unchanged {
		atomic.StoreUint32(&p.control.Attention, attention)
	}
	switch {
	case fullest > 1./8:
		return 0
	case fullest > 1./16:
		return busyPoll
	case attention == 0 || !unchanged || fullest > 0 || p.source.Withholds():
		return calmPoll
	case p.source.HasDevices():
		return tickEvery
	case p.pipeline.Config.Hang > 0:
		return min(max(p.pipeline.Config.Hang/4, tickEvery), idlePoll)
	}
	return idlePoll
}
