package core

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// Limit lets a statement through every so many calls, or after so long. The
// zero Limit lets all through.
type Limit struct {
	Calls    uint64
	Interval time.Duration
}

// limiter is the state of one limited statement.
type limiter struct {
	owner   *limiters
	channel *Channel
	place   *Place
	sort

	calls, held atomic.Uint64
	next        atomic.Int64 // earliest time, as nanoseconds since began, at which the next call may pass
}

// sort tells apart the limited statements of one line and channel.
type sort struct {
	level       record.Level
	once, timed bool
}

// statement is the key of a limiter. An inlined function gives one statement several Places, which so share one limiter.
type statement struct {
	record.Place
	sort
}

// limiters has the counts of the program, or of one test.
type limiters struct {
	mutex       sync.Mutex
	byStatement map[statement]*limiter
}

var (
	programLimiters limiters
	began           = time.Now()
)

func (all *limiters) of(p *Place, channel *Channel, level record.Level, limit Limit) *limiter {
	wanted := sort{level, limit.Calls == math.MaxUint64, limit.Interval > 0}
	if l := p.limit.Load(); l != nil && l.owner == all && l.channel == channel && l.sort == wanted {
		return l
	}
	all.mutex.Lock()
	defer all.mutex.Unlock()
	key := statement{p.on(channel), wanted}
	key.Function = ""
	if all.byStatement == nil {
		all.byStatement = map[statement]*limiter{}
	}
	if all.byStatement[key] == nil {
		all.byStatement[key] = &limiter{owner: all, channel: channel, place: p, sort: wanted}
	}
	p.limit.Store(all.byStatement[key])
	return all.byStatement[key]
}

// admit reports whether this call may log and, if so, how many calls were held back since the last that did.
func (l *limiter) admit(limit Limit) (held uint64, pass bool) {
	pass = limit.Calls == 0 || (l.calls.Add(1)-1)%limit.Calls == 0
	if pass && limit.Interval > 0 {
		now, next := time.Since(began), l.next.Load()
		pass = int64(now) >= next && l.next.CompareAndSwap(next, int64(now+min(limit.Interval, 1<<62)))
	}
	if !pass {
		l.held.Add(1)
		return 0, false
	}
	return l.held.Swap(0), true
}

// finish logs, for each limited statement, how many calls it has held back since its last record. Each then starts afresh.
func (all *limiters) finish() {
	all.mutex.Lock()
	list := slices.Collect(maps.Values(all.byStatement))
	all.mutex.Unlock()
	for _, l := range list {
		l.calls.Store(0)
		l.next.Store(0)
		if held := l.held.Swap(0); held > 0 && l.channel.Enabled(l.level) {
			logger := Logger{Channel: l.channel, Kind: record.KindHeldBack}
			logger.LogAt(l.place, l.level, record.HeldMessage, nil, record.Int(record.HeldKey, int64(held)))
		}
	}
}
