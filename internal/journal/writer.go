//go:build linux

package journal

import (
	"encoding/binary"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/settings"
)

// Writer adds records to one ring. Goroutines take turns at it by being pinned
// to one P, which the race detector cannot see: hence go:norace.
type Writer struct {
	ring
	head uint64
	room int // bytes at head that are known to be free and contiguous
	_    [72]byte
}

// NewWriter makes a ring and owns it for the life of the journal. It returns
// nil if the budget or the file system has no room.
func (j *Journal) NewWriter(common bool) (w *Writer) {
	first, end, bytes := FirstCommonRing, MaxRings, atomic.LoadUint32(&j.Table.CommonBytes)
	needed := int64(bytes)
	if !common {
		first, end, bytes = 0, FirstCommonRing, atomic.LoadUint32(&j.Table.RingBytes)
		budget := atomic.LoadUint32(&j.Table.BudgetKiB)
		if atomic.LoadUint32(&j.Control.RingKiB) >= budget/2 {
			bytes = max(bytes/LateRingDivisor, settings.MinRingBytes)
		}
		defer func() {
			if w == nil {
				atomic.AddUint32(&j.Control.RingKiB, -(bytes >> 10))
			}
		}()
		if needed += int64(bytes); atomic.AddUint32(&j.Control.RingKiB, bytes>>10) > budget {
			return nil
		}
	}
	if room, _ := Room(j.Path); room < needed {
		return nil
	}
	for index := first; index < end; index++ {
		name := ringPrefix + strconv.Itoa(index)
		file, err := j.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
		if err != nil {
			continue
		}
		err = allocate(file, int64(bytes)+int64(ringHeaderBytes))
		mapped, ok := j.mapRing(file, unix.MAP_POPULATE)
		_ = file.Close()
		if err != nil {
			_ = j.root.Remove(name)
		}
		if !ok {
			return nil
		}
		// The main thread's id stands for "as long as the process lives".
		if atomic.CompareAndSwapUint64(&mapped.shared.Owner, 0, uint64(Image())<<32|uint64(j.ID.PID)) {
			j.mappingsMutex.Lock()
			j.ownRings[index] = mapped
			j.mappingsMutex.Unlock()
			atomic.AddUint32(&j.Control.RingsAdded, 1)
			return &Writer{ring: mapped}
		}
	}
	return nil
}

// Fits reports whether a record of this size can ever be written.
func (w *Writer) Fits(bytes int) bool { return bytes <= len(w.data)/2 }

// Reserve returns where a record of this size, a multiple of 8, may be
// written. If it returns nil, call MakeRoom.
//
//go:norace
func (w *Writer) Reserve(bytes int) unsafe.Pointer {
	if bytes > w.room {
		return nil
	}
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(w.data)), int(w.head)&(len(w.data)-1))
}

// Commit publishes the record that was written at Reserve's place.
//
//go:norace
func (w *Writer) Commit(bytes int) {
	w.room -= bytes
	w.head += uint64(bytes) + RecordUnit
	// Pairs with the load in Reader.Refresh. On amd64 every store is a release,
	// and Go's atomic store would add a full fence.
	if runtime.GOARCH == "amd64" {
		w.shared.Head = w.head
	} else {
		atomic.StoreUint64(&w.shared.Head, w.head)
	}
}

// MakeRoom looks at the drain's progress. It reports whether Reserve will now
// succeed, and whether the ring is so full that the drain should be woken.
//
//go:norace
func (w *Writer) MakeRoom(bytes int) (ok, crowded bool) {
	used, valid := w.span(atomic.LoadUint64(&w.shared.Tail), w.head)
	if !valid {
		// A stray write. The drain restores its cursor, and this restores ours.
		atomic.StoreUint64(&w.shared.Head, w.head)
		return false, true
	}
	size := len(w.data)
	toEnd := size - int(w.head)&(size-1)
	if toEnd < bytes && used+toEnd+bytes <= size {
		binary.LittleEndian.PutUint64(w.data[size-toEnd:], SitePadding<<SiteShift)
		w.head += uint64(toEnd)
		used, toEnd = used+toEnd, size
	}
	// Coming back after a quarter of the ring wakes the drain before it is full.
	w.room = min(toEnd, size-used, max(size/4, bytes))
	return w.room >= bytes, used > size/4
}

// Header returns a record's first word.
func Header(bytes int, level uint8, site uint32, thread int32) uint64 {
	return uint64(bytes/8) | uint64(level)<<LevelShift | uint64(site)<<SiteShift | uint64(thread)<<ThreadShift
}
