//go:build linux

package drain

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// A thread logs its whole context at each change, as a record of KindContext, and the drain adds that
// to the thread's other records. So those cost their caller nothing more, whichever library writes them.

// contexts knows each thread's context. Its events have a tick in place of their time,
// since a change and the next record may be closer together than times are exact.
type contexts struct {
	current map[int32]*record.Event
	last    *record.Event // spares most records the map
	// history outlives the drain, and reaches back for the records in flight rings. past is its content by thread, or nil.
	history *journal.Recorder
	past    map[int32][]record.Event
	// Changes before this tick count as empty.
	trustedFrom uint64
}

var noContext, _ = record.NewSite(record.Statement{Syntax: record.SyntaxLiteral, Kind: record.KindContext})

func isEmpty(context *record.Event) bool { return len(context.Site.Keys) == 0 }

func (s *Source) openContexts() {
	if s.contexts != nil {
		return
	}
	c := &contexts{current: map[int32]*record.Event{}, history: journal.NewRecorder(s.journal.ContextMemory(), s.sites)}
	for thread, changes := range c.changes() {
		c.current[thread] = new(changes[len(changes)-1].Clone())
	}
	s.contexts = c
}

func (c *contexts) changes() map[int32][]record.Event {
	if c.past == nil {
		c.past = map[int32][]record.Event{}
		events := c.history.AllEvents()
		slices.SortStableFunc(events, func(a, b record.Event) int { return cmp.Compare(a.Time, b.Time) })
		for _, e := range events {
			c.past[e.Thread] = append(c.past[e.Thread], e)
		}
	}
	return c.past
}

func (c *contexts) of(thread int32) *record.Event {
	if c.last == nil || c.last.Thread != thread {
		c.last = c.current[thread]
	}
	return c.last
}

// set ignores a change that it has had before: from a drain that died, or in a look ahead.
func (c *contexts) set(thread int32, tick uint64, site *record.Site, values value.List) {
	now := c.of(thread)
	if now == nil {
		now = &record.Event{Thread: thread}
		c.current[thread] = now
	} else if int64(tick) < now.Time {
		return
	}
	if tick < c.trustedFrom {
		site, values = noContext, nil
	}
	now.Time, now.Site, now.Values, c.past = int64(tick), site, append(now.Values[:0], values...), nil
	half := c.history.Half()
	c.history.Add(now)
	if c.history.Half() != half {
		c.repeatCurrent()
	}
}

// repeatCurrent keeps a context that seldom changes from being overwritten in the history.
func (c *contexts) repeatCurrent() {
	for _, now := range c.current {
		if !isEmpty(now) && !c.history.IsHalfSpent() {
			c.history.Add(now)
		}
	}
}

// recall returns nil if the thread had no context at that tick, or if that is no longer known.
func (c *contexts) recall(thread int32, tick uint64) *record.Event {
	if c == nil {
		return nil
	}
	found := c.of(thread)
	if found == nil || found.Time > int64(tick) {
		changes := c.changes()[thread]
		later := sort.Search(len(changes), func(i int) bool { return changes[i].Time > int64(tick) })
		if later == 0 {
			return nil
		}
		found = &changes[later-1]
	}
	if isEmpty(found) {
		return nil
	}
	return found
}

// at is recall for a record that is passing through. A thread without a context then needs no history.
func (c *contexts) at(thread int32, tick uint64) *record.Event {
	if c == nil || c.of(thread) == nil {
		return nil
	}
	return c.recall(thread, tick)
}

// tidy forgets the threads whose context is empty, as it is once they have ended.
func (c *contexts) tidy() {
	maps.DeleteFunc(c.current, func(_ int32, now *record.Event) bool { return isEmpty(now) })
	c.last, c.past = nil, nil
}

// ForgetContexts empties each thread's context until its next change. It is for an exec.
func (s *Source) ForgetContexts() {
	if s.contexts != nil {
		s.contexts.forget(s.mergedTick)
	}
}

func (c *contexts) forget(from uint64) {
	for thread, now := range c.current {
		c.set(thread, max(from, uint64(now.Time)), noContext, nil)
	}
}

// followDroppedContexts prefers no context to an old one, if some thread had no room for its change.
func (s *Source) followDroppedContexts() {
	if atomic.LoadUint32(&s.control.ContextDropped) == 0 {
		return
	}
	atomic.StoreUint32(&s.control.ContextDropped, 0)
	s.openContexts()
	s.contexts.forget(0) // from each one's start, since the ticks of two cores may be too far apart to tell when
	s.contexts.trustedFrom = sys.Tick(s.clock)
}

// lookAhead learns the changes that still wait in the rings, for flight records that are newer than the last pass.
func (s *Source) lookAhead() {
	s.followDroppedContexts()
	for _, ring := range s.rings {
		ahead := *ring
		for ahead.Refresh(); ahead.Peek(); {
			e, site := record.Event{Values: ahead.Take()}, s.sites.Known(ahead.Site())
			if site != nil && site.Kind != record.KindContext {
				continue
			}
			e.Values = slices.Clone(e.Values) // the host could change it after it is checked
			if s.decode(&e, ahead.Header) && e.Site.Kind == record.KindContext && ahead.Tick <= sys.Tick(s.clock) {
				s.follow(&e, ahead.Tick)
			}
		}
	}
}

// follow adds its thread's context to an event from a ring. If the event is a change of the context, it notes that and reports false.
func (s *Source) follow(e *record.Event, tick uint64) (isRecord bool) {
	if e.Site.Kind != record.KindContext {
		s.joined = s.join(s.joined, e, s.contexts.at(e.Thread, tick))
		return true
	}
	s.openContexts()
	s.contexts.set(e.Thread, tick, e.Site, e.Values)
	s.changes++
	return false
}

// withContext returns one of hpclog's findings with the context that its thread has now.
func (s *Source) withContext(e record.Event) record.Event {
	s.join(nil, &e, s.contexts.at(e.Thread, sys.Tick(s.clock)))
	return e
}

// join gives an event the fields of a context, which may be nil, and leaves out its repeated keys. New values go to the end of memory.
func (s *Source) join(memory value.List, e, context *record.Event) value.List {
	var change record.Event
	if context != nil && e.Site.Kind.ForUsers() {
		change = *context
	} else if !e.Site.Repeats {
		return memory
	}
	joined, start := s.joinedSite(e.Site, change.Site), len(memory)
	memory = joined.Append(memory, e.Values, change.Values)
	e.Site, e.Values = joined.Site, memory[start:]
	return memory
}

func (s *Source) joinedSite(site, context *record.Site) *record.Joined {
	const mostJoined = 4096
	if site.Joined != nil && site.Joined.Context == context {
		return site.Joined
	}
	pair := [2]*record.Site{site, context}
	site.Joined = s.joinedSites[pair]
	if site.Joined == nil {
		if s.joinedSites == nil || len(s.joinedSites) == mostJoined {
			s.joinedSites = map[[2]*record.Site]*record.Joined{}
		}
		site.Joined = record.Join(site, context)
		s.joinedSites[pair] = site.Joined
	}
	return site.Joined
}
