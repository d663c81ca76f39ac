package core

import (
	"maps"
	"sync/atomic"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// tap gets a copy of each record of one test, whatever its level.
type tap struct {
	take     func(*record.Event)
	process  *record.Process
	limiters limiters
}

// taps has each tap under the profiler labels of its goroutines, or is nil if there is none. Labels
// are the only thing that a goroutine inherits. The map is never changed, but replaced under the lock of channels.
var taps atomic.Pointer[map[unsafe.Pointer]*tap]

//go:linkname goroutineLabels runtime/pprof.runtime_getProfLabel
func goroutineLabels() unsafe.Pointer

// Tap passes the records of the calling goroutine, and of those that it starts from now on, to take. That
// may be called concurrently. The goroutine must just have been given profiler labels of its own.
func Tap(take func(*record.Event)) (remove func()) {
	labels, t := goroutineLabels(), &tap{take: take, process: settings.OwnOrigin().Process()}
	changeTaps(func(all map[unsafe.Pointer]*tap) { all[labels] = t })
	return func() { changeTaps(func(all map[unsafe.Pointer]*tap) { delete(all, labels) }) }
}

func changeTaps(change func(map[unsafe.Pointer]*tap)) {
	channels.Lock()
	defer channels.Unlock()
	all := map[unsafe.Pointer]*tap{}
	if before := taps.Load(); before != nil {
		maps.Copy(all, *before)
	}
	change(all)
	// Channels let every level through only while LogAt knows that it has to sort them out.
	if len(all) > 0 {
		taps.Store(&all)
	} else {
		defer taps.Store(nil)
	}
	channels.tapped = len(all) > 0
	for _, channel := range channels.byName {
		channel.follow(channels.config)
	}
}

// ownTap returns the calling goroutine's tap, or nil.
func ownTap() *tap {
	if all := taps.Load(); all != nil {
		return (*all)[goroutineLabels()]
	}
	return nil
}

// recipients returns the calling goroutine's tap or nil, and whether the settings want a record that has passed Channel.Kept.
func (c *Channel) recipients(level record.Level) (_ *tap, wanted bool) {
	if taps.Load() == nil {
		return nil, true
	}
	return ownTap(), c.Wanted(level) || level == record.Fatal
}
