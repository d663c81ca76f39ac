//go:build linux

package serve

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
)

func (p *Process) askToStop(channels []string) {
	p.stop <- channels
	p.Wake()
}

// reasonToLeave returns the last errand, or nil while the service goes on.
func (p *Process) reasonToLeave() func() {
	switch {
	case len(p.stop) > 0 && p.host == nil && p.outlastsClose():
		return p.handBack
	case len(p.stop) > 0:
		return p.retire
	case p.host == nil:
		return nil
	case p.host.isGone():
		return p.bury
	case wantedByHost(p.journal):
		return p.handOver
	}
	return nil
}

// bury writes out and removes the journal of a process that is gone. A recovery keeps it if an output has refused records.
func (p *Process) bury() {
	status := p.waitStatus()
	p.followSignals()
	p.awaitLaunchers()
	if p.hasFailedAlone() {
		p.raiseAlarm("a failure")
	}
	p.finish(status)
	if p.options.Recovery.Refusal() != nil {
		p.journal.Table.Postponed = p.journal.Table.Ended
		p.detach()
		return
	}
	p.remove()
}

// hasFailedAlone reports whether hpclog run is about to tell the launcher of a failure that is news to it.
func (p *Process) hasFailedAlone() bool {
	return atomic.LoadUint32(&p.control.WaitStatus) > 1 && atomic.LoadUint32(&p.control.Signalled) != journal.Marker
}

// lastPass writes out all that is logged so far, before the service ends.
func (p *Process) lastPass() {
	p.source.CheckGuards(p.changes.image)
	asked := p.readChanges()
	p.source.Pass()
	p.applyChanges(asked)
	p.pipeline.Flush()
}

// retire ends the journal of a process that lives on. Native code that logs
// afterwards moves to a new journal.
func (p *Process) retire() {
	channels := <-p.stop
	atomic.StoreUint32(&p.journal.Table.Retired, 1)
	atomic.StoreUint32(&p.control.Attention, journal.AttentionAlways)
	p.journal.NextEpoch()
	if atomic.LoadUint32(&p.control.Writers) > 0 {
		// A native writer that missed the flag has published its record by the end
		// of this pause. One that saw the flag checks whether its record was taken.
		time.Sleep(time.Millisecond)
	}
	p.source.Final = true
	p.lastPass()
	p.end(channels, true)
	p.remove()
}

// finish empties the journal of a process that is gone. The status is nil if it is not known.
func (p *Process) finish(status *syscall.WaitStatus) {
	p.source.Final = true
	p.source.CheckGuards(p.changes.image)
	p.printed.CatchUp()
	p.source.Pass()
	p.source.ReportDevices()
	if t := p.journal.Table; t.Ended != 0 && (p.exited() || t.Postponed != 0) {
		p.reportHiddenStatus(status)
		p.pipeline.Suspend()
		p.pipeline.CloseSinks()
		return
	}
	c := p.control
	death := &drain.Death{
		Status: status, Exited: p.exited(), Supervised: atomic.LoadUint32(&c.Supervisor) != 0,
		Unloaded: atomic.LoadUint32(&c.FinalizedBy) == journal.FinalizedByUnload && atomic.LoadUint32(&c.Writers) == 0,
		// Without a status from hpclog run, that has died of the signal too.
		Signalled: atomic.LoadUint32(&c.Signalled) == journal.Marker || atomic.LoadUint32(&c.WaitStatus) == 0,
		Memory:    p.lastMemory(), Panic: p.readPanic(), Recovered: p.options.Recovery != nil,
	}
	if status != nil && *status != 0 {
		death.Printed = p.printed.LastText()
	}
	p.printed.ReportFailedWrites()
	p.pipeline.Death = death
	p.consult(drain.Ending, p.host.goneAt)
	p.end(nil, true, death.Fields()...)
}

// reportHiddenStatus is for an MPI program that has failed behind a script. It wrote its end record before it had a status.
func (p *Process) reportHiddenStatus(status *syscall.WaitStatus) {
	code := int(atomic.LoadUint32(&p.control.ExitStatus))
	if status != nil && status.Exited() {
		code = status.ExitStatus()
	}
	if code == 0 || p.journal.Table.Postponed != 0 || !p.journal.GuardsHold() || p.source.MPI(time.Now()).WorldSize == 0 {
		return
	}
	process := p.pipeline.Process
	message := fmt.Sprintf("rank %d on %s: process %d ended with status %d", process.Rank, process.Host, process.PID, code)
	e := record.NewOfKind(record.KindCrash, record.OwnPlace(record.CrashChannel), record.Error, message, record.Int(record.StatusKey, code))
	e.Time = p.host.goneAt.UnixNano()
	p.pipeline.Mark(e)
}

func (p *Process) readPanic() string {
	file, err := p.journal.OpenFile(journal.PanicFile, os.O_RDONLY)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return string(text)
}

// end writes the closing reports and the end record. The channels are those
// that the journal does not know of.
func (p *Process) end(channels []string, last bool, fields ...record.Field) {
	p.source.ReportDamage()
	if !p.summedUp {
		p.summedUp = true
		p.pipeline.Hint(slices.Concat(channels, p.pipeline.Origin().Channels, p.source.ReportHeld()))
	}
	p.pipeline.End(last, fields...)
	p.source.Release()
	if !p.pipeline.Unsaved() {
		p.journal.Table.Ended, p.journal.Table.Writing = 1, 0
	}
}

// reportEnding is part of an errand.
func (p *Process) reportEnding(ending Ending) {
	if p.options.OnEnding != nil {
		p.Progress()
		p.WhileWaiting(func() { p.options.OnEnding(ending) })
		p.Progress()
	}
}

// remove lets hpclog run end. The batch system may then kill the rest, so that waits until the node has written all that it has.
func (p *Process) remove() {
	if p.options.OnGone != nil {
		p.options.OnGone()
	}
	alarm, wasLast := p.node.alarms.leave(p)
	p.awaitAlarm(alarm)
	if wasLast {
		p.node.Keeper.Now()
	}
	p.reportEnding(Ending{Failed: p.hasFailedAlone(), Last: wasLast})
	p.journal.Remove()
	atomic.StoreUint32(&p.journal.Table.Finished, 1)
	p.detach()
}
