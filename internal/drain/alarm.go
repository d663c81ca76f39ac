//go:build linux

package drain

import (
	"fmt"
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

// alarmPause makes one alarm of the signs that all ranks give at the same time.
const alarmPause = 200 * time.Millisecond

// alarms is the part that the sources of a drain share.
type alarms struct {
	mutex   sync.Mutex
	sources map[*Source]bool
	latest  *alarm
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
func (all *alarms) leave(s *Source) *alarm {
	all.mutex.Lock()
	delete(all.sources, s)
	latest := all.latest
	all.mutex.Unlock()
	all.answer(latest, s)
	return latest
}

func (all *alarms) raise(reason string) *alarm {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if a := all.latest; a.isPending() || a != nil && time.Since(a.raised) < alarmPause {
		return a
	}
	a := &alarm{reason: reason, raised: time.Now(), owing: map[*Source]bool{}, answered: make(chan struct{})}
	a.finish = sync.OnceFunc(func() { close(a.answered) })
	time.AfterFunc(livePatience, a.finish)
	for s := range all.sources {
		a.owing[s] = true
		s.alarmed.owed.Store(a)
		s.wake()
	}
	all.latest = a
	return a
}

func (all *alarms) answer(a *alarm, s *Source) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if a == nil {
		return
	}
	if delete(a.owing, s); len(a.owing) == 0 {
		a.finish()
	}
}

// alarmed is one source's part.
type alarmed struct {
	owed atomic.Pointer[alarm]
	// raised is the last alarm that the source's own process has caused.
	raised *alarm
	terms  uint32
}

// raiseAlarm is for a process that fails. Only in a job does that bring an end to others.
func (s *Source) raiseAlarm(what string) {
	if job := s.pipeline.Origin().Job; job.Launcher != "" && s.recovery() == nil {
		s.alarmed.raised = s.drain.alarms.raise(fmt.Sprintf("%s on rank %d", what, job.Rank))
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
		s.drain.alarms.raise("SIGTERM")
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
