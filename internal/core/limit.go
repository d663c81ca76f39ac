package core

import (
	"math"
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
	channel *Channel
	place   *Place
	level   record.Level

	calls, held atomic.Uint64
	next        atomic.Int64 // earliest time, as nanoseconds since began, at which the next call may pass
}

// statement is the key of a limiter. Statements on one line get separate
// limiters if their channel, level or sort of limit differs.
type statement struct {
	record.Place
	level       record.Level
	once, timed bool
}

// An inlined function gives one statement several Places. This map makes them share one limiter.
var (
	limitersMutex sync.Mutex
	limiters      = map[statement]*limiter{}
	began         = time.Now()
)

func (p *Place) limiter(channel *Channel, level record.Level, limit Limit) *limiter {
	if l := p.limit.Load(); l != nil && l.channel == channel {
		return l
	}
	limitersMutex.Lock()
	defer limitersMutex.Unlock()
	key := statement{p.on(channel), level, limit.Calls == math.MaxUint64, limit.Interval > 0}
	key.Function = ""
	if limiters[key] == nil {
		limiters[key] = &limiter{channel: channel, place: p, level: level}
	}
	p.limit.Store(limiters[key])
	return limiters[key]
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

// reportHeld logs, for each limited statement, how many calls it has held back since its last record.
func reportHeld() {
	limitersMutex.Lock()
	all := make([]*limiter, 0, len(limiters))
	for _, l := range limiters {
		all = append(all, l)
	}
	limitersMutex.Unlock()
	for _, l := range all {
		if held := l.held.Swap(0); held > 0 && l.channel.Enabled(l.level) {
			logger := Logger{Channel: l.channel, Kind: record.KindHeldBack}
			logger.LogAt(l.place, l.level, record.HeldMessage, nil, record.Int(record.HeldKey, int64(held)))
		}
	}
}
