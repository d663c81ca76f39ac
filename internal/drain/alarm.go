//go:build linux

package drain

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// A batch system may kill a whole step at once, with its agent and its /dev/shm. So at the
// first sign of that, an alarm has every source of the node write what it holds in memory. The
// process that gave the sign is kept waiting meanwhile, since its next step may bring the kill.

type alarm struct {
	reason string
	raised time.Time
	owing  map[*Source]bool
	// answered is closed once no source owes its evidence, or after livePatience.
	answered chan struct{}
	finish   func()
}

const (
	// alarmPause makes one alarm of the signs that all ranks give at the same time.
	alarmPause = 200 * time.Millisecond
	// A job that has outlived so many alarms does not end with a rank. Further failures would only fill the disk.
	mostSurvived = 8
)

// alarms is the part that the sources of a drain share.
type alarms struct {
	mutex   sync.Mutex
	sources map[*Source]bool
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

func (all *alarms) join(s *Source) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.sources == nil {
		all.sources = map[*Source]bool{}
	}
	all.sources[s] = true
}

// leave returns the latest alarm, or nil.
func (all *alarms) leave(s *Source) (latest *alarm) {
	all.mutex.Lock()
	delete(all.sources, s)
	if len(all.open) > 0 {
		latest = all.open[len(all.open)-1]
	}
	all.mutex.Unlock()
	all.answer(latest, s)
	return latest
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
	a := &alarm{reason: reason, raised: time.Now(), owing: map[*Source]bool{}, answered: make(chan struct{})}
	sources := slices.Collect(maps.Keys(all.sources))
	a.finish = sync.OnceFunc(func() {
		close(a.answered)
		for _, s := range sources {
			s.wake() // it may be keeping its process waiting
		}
	})
	for _, s := range sources {
		// A stream may stand still, and a launcher drops it anyway.
		if s.alarmed.hasFiles.Load() {
			a.owing[s] = true
		}
		s.alarmed.owed.Store(a)
		s.wake()
	}
	time.AfterFunc(livePatience, a.finish)
	if len(a.owing) == 0 {
		a.finish()
	}
	all.open = append(slices.DeleteFunc(all.open, func(earlier *alarm) bool { return !earlier.isPending() }), a)
	return a
}

// answer also counts for the alarms before that one.
func (all *alarms) answer(latest *alarm, s *Source) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	for _, a := range all.open[:slices.Index(all.open, latest)+1] {
		delete(a.owing, s)
		if len(a.owing) == 0 {
			a.finish()
		}
	}
}

// alarmed is one source's part.
type alarmed struct {
	owed     atomic.Pointer[alarm]
	hasFiles atomic.Bool // or sinks
	// raised is the last alarm that the source's own process has caused.
	raised *alarm
	terms  uint32
}

// raiseAlarm is for a process that fails. Only a rank of a job takes others with it: a script's helpers fail all the time.
func (s *Source) raiseAlarm(what string) {
	origin, sure := s.pipeline.Origin(), what == record.Abort
	isRank := atomic.LoadUint32(&s.control.Supervisor) != 0 || origin.Wrapper == "" && !origin.Worker
	if origin.Job.Launcher != "" && s.recovery() == nil && (sure || isRank || len(s.readMPI(time.Now()).Calls) > 0) {
		s.alarmed.raised = s.drain.alarms.raise(fmt.Sprintf("%s on rank %d", what, origin.Job.Rank), sure)
	}
}

func (s *Source) noteSign(e *record.Event) {
	switch kind := e.Site.Kind; {
	case kind == record.KindLeaving:
		s.raiseAlarm(e.Field(record.CallKey).Text)
	case kind.EndsProcess():
		s.raiseAlarm("a crash")
	case e.Level == record.Fatal || e.Field(record.FatalKey).Number != 0:
		s.raiseAlarm("a fatal error")
	}
}

// followTerms raises an alarm for each SIGTERM that hpclog run has got. The program may not have got it, or may never end.
func (s *Source) followTerms() {
	if terms := atomic.LoadUint32(&s.control.Terms); terms != s.alarmed.terms && s.journal.GuardsHold() {
		s.alarmed.terms = terms
		s.drain.alarms.raise("SIGTERM", true)
	}
}

// answerAlarm is part of an errand.
func (s *Source) answerAlarm() {
	a := s.alarmed.owed.Swap(nil)
	if a == nil {
		return
	}
	s.awaitRelays()
	s.pass()
	if s.journal.Table.Ended == 0 {
		s.pipeline.Dump(a.reason)
		s.consult(Dump, time.Now())
	}
	if s.pipeline.Buffers() {
		s.pipeline.Flush()
	}
	s.drain.alarms.answer(a, s)
}

// awaitAlarm is part of an errand.
func (s *Source) awaitAlarm(a *alarm) {
	if a.isPending() {
		s.whileWaiting(func() { <-a.answered })
	}
}
