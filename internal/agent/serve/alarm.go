//go:build linux

package serve

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
)

// A batch system may kill a whole step at once, with its agent and its /dev/shm. So at the
// first sign of that, an alarm has every process of the node write what it holds in memory. The
// process that gave the sign is kept waiting meanwhile, since its next step may bring the kill.

type alarm struct {
	reason string
	raised time.Time
	owing  map[*Process]bool
	// answered is closed once no process owes its evidence, or after drain.LivePatience.
	answered chan struct{}
	finish   func()
}

const (
	// alarmPause makes one alarm of the signs that all ranks give at the same time.
	alarmPause = 200 * time.Millisecond
	// A job that has outlived so many alarms does not end with a rank. Further failures would only fill the disk.
	mostSurvived = 8
)

// alarms is the part that the processes of a node share.
type alarms struct {
	mutex     sync.Mutex
	processes map[*Process]bool
	// open has the latest alarm, and before it those that were pending when it was raised.
	open   []*alarm
	raised int
}

func (a *alarm) isPending() bool {
	if a == nil {
		return false
	}
	select {
	case <-a.answered:
		return false
	default:
		return true
	}
}

func (all *alarms) join(p *Process) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.processes == nil {
		all.processes = map[*Process]bool{}
	}
	all.processes[p] = true
}

// leave returns the latest alarm, or nil, and whether the process was the node's last.
func (all *alarms) leave(p *Process) (latest *alarm, wasLast bool) {
	all.mutex.Lock()
	delete(all.processes, p)
	if len(all.open) > 0 {
		latest = all.open[len(all.open)-1]
	}
	wasLast = len(all.processes) == 0
	all.mutex.Unlock()
	all.answer(latest, p)
	return latest, wasLast
}

// raise may return nil, unless the sign is sure to end the job.
func (all *alarms) raise(reason string, sure bool) *alarm {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if n := len(all.open); n > 0 && time.Since(all.open[n-1].raised) < alarmPause {
		return all.open[n-1]
	}
	all.raised++
	if all.raised > mostSurvived && !sure {
		return nil
	}
	a := &alarm{reason: reason, raised: time.Now(), owing: map[*Process]bool{}, answered: make(chan struct{})}
	processes := slices.Collect(maps.Keys(all.processes))
	a.finish = sync.OnceFunc(func() {
		close(a.answered)
		for _, p := range processes {
			p.Wake() // it may be keeping its process waiting
		}
	})
	for _, p := range processes {
		// A stream may stand still, and a launcher drops it anyway.
		if p.alarmed.hasFiles.Load() {
			a.owing[p] = true
		}
		p.alarmed.owed.Store(a)
		p.Wake()
	}
	time.AfterFunc(drain.LivePatience, a.finish)
	if len(a.owing) == 0 {
		a.finish()
	}
	all.open = append(slices.DeleteFunc(all.open, func(earlier *alarm) bool { return !earlier.isPending() }), a)
	return a
}

// answer also counts for the alarms before that one.
func (all *alarms) answer(latest *alarm, p *Process) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	for _, a := range all.open[:slices.Index(all.open, latest)+1] {
		owed := a.owing[p]
		delete(a.owing, p)
		if owed && len(a.owing) == 0 {
			go func() {
				p.node.Keeper.Now()
				a.finish()
			}()
		}
	}
}

// alarmed is one process's part.
type alarmed struct {
	owed     atomic.Pointer[alarm]
	hasFiles atomic.Bool // or sinks
	// raised is the last alarm that the process itself has caused.
	raised *alarm
	// aborts is set from a call that ends the job until OnEnding has been told.
	aborts bool
}

// raiseAlarm is for a process that fails. Only a rank of a job takes others with it: a script's helpers fail all the time.
func (p *Process) raiseAlarm(what string) {
	origin, sure := p.pipeline.Origin(), what == record.Abort
	isRank := atomic.LoadUint32(&p.control.Supervisor) != 0 || origin.Wrapper == "" && !origin.Worker
	if origin.Job.Launcher != "" && p.options.Recovery == nil && (sure || isRank || len(p.source.MPI(time.Now()).Calls) > 0) {
		p.alarmed.raised = p.node.alarms.raise(fmt.Sprintf("%s on rank %d", what, origin.Job.Rank), sure)
	}
}

// NoteSign implements drain.Host.
func (p *Process) NoteSign(e *record.Event) {
	if p.options.OnEnding != nil && e.Site.Channel == record.MPIChannel && (e.Field(record.CallKey).Text == record.Abort || e.Field(record.FatalKey).Number != 0) {
		p.alarmed.aborts = e.Site.Kind == record.KindCall || p.alarmed.aborts
	}
	switch kind := e.Site.Kind; {
	case kind == record.KindLeaving:
		p.raiseAlarm(e.Field(record.CallKey).Text)
	case kind.EndsProcess():
		p.raiseAlarm("a crash")
	case e.Level == record.Fatal || e.Field(record.FatalKey).Number != 0:
		p.raiseAlarm("a fatal error")
	}
}

// answerAlarm is part of an errand.
func (p *Process) answerAlarm() {
	a := p.alarmed.owed.Swap(nil)
	if a == nil {
		return
	}
	p.printed.CatchUp()
	p.source.Pass()
	if p.journal.Table.Ended == 0 {
		p.printed.Conclude()
		p.pipeline.Dump(a.reason)
		p.consult(drain.Dump, time.Now())
	}
	if p.pipeline.Buffers() {
		p.pipeline.Flush()
	}
	p.node.alarms.answer(a, p)
}

// awaitAlarm is part of an errand.
func (p *Process) awaitAlarm(a *alarm) {
	if a.isPending() {
		p.WhileWaiting(func() { <-a.answered })
	}
}
