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

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// Writer adds records to one ring. Goroutines take turns at it by being pinned
// to one P, which the race detector cannot see: hence go:norace.
type Writer struct {
	ring
	head uint64
	room int // bytes at head that are known to be free and contiguous
	// control is set for a flight ring.
	control *Control
	_       [64]byte
}

// NewWriter makes a ring and owns it for the life of the journal. It returns
// nil if the budget or the file system has no room.
func (j *Journal) NewWriter(common bool) *Writer {
	t, taken := j.Table, &j.Control.RingKiB
	commonBytes := atomic.LoadUint32(&t.CommonBytes)
	if common {
		return j.newRing(ringPrefix, FirstCommonRing, MaxRings, int64(commonBytes), 0)
	}
	bytes, budget := atomic.LoadUint32(&t.RingBytes), atomic.LoadUint32(&t.BudgetKiB)
	if before := atomic.LoadUint32(taken); before >= budget/4*3 {
		bytes /= TinyRingDivisor
	} else if before >= budget/2 {
		bytes /= SmallRingDivisor
	}
	bytes = max(bytes, settings.MinRingBytes)
	var w *Writer
	if atomic.AddUint32(taken, bytes>>10) <= budget {
		w = j.newRing(ringPrefix, 0, FirstCommonRing, int64(bytes), int64(commonBytes))
	}
	if w == nil {
		atomic.AddUint32(taken, -(bytes >> 10))
	}
	return w
}

// NewFlightWriter is NewWriter for a flight ring. A writer can do without one, so the other rings come first.
func (j *Journal) NewFlightWriter() *Writer {
	shift := j.Table.FlightShift
	if shift == 0 {
		return nil
	}
	w := j.newRing(flightPrefix, 0, min(MaxFlightRings, max(FlightBudgetBytes>>shift, 1)), 1<<shift, int64(atomic.LoadUint32(&j.Table.BudgetKiB))<<10)
	if w != nil {
		w.control = j.Control
	}
	return w
}

// newRing takes the first free number from first on, if the file system has spare bytes left after that.
func (j *Journal) newRing(prefix string, first, end int, bytes, spare int64) *Writer {
	if room, _ := Room(j.Path); room < bytes+spare {
		return nil
	}
	for index := first; index < end; index++ {
		name := prefix + strconv.Itoa(index)
		file, err := j.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
		if err != nil {
			continue
		}
		err = allocate(file, bytes+int64(ringHeaderBytes))
		mapped, ok := j.mapRing(file)
		_ = file.Close()
		if err != nil {
			_ = j.root.Remove(name)
		}
		if !ok {
			return nil
		}
		// The main thread's id stands for "as long as the process lives".
		if atomic.CompareAndSwapUint64(&mapped.shared.Owner, 0, uint64(Image())<<32|uint64(j.ID.PID)) {
			// Or each page's first record would take microseconds. A flight ring may never be used to its end.
			if prefix == ringPrefix {
				_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(mapped.shared)), ringHeaderBytes+len(mapped.data)), unix.MADV_POPULATE_WRITE)
			}
			j.mappingsMutex.Lock()
			j.ownRings[ringName{prefix, index}] = mapped
			j.mappingsMutex.Unlock()
			atomic.AddUint32(&j.Control.RingsAdded, 1)
			return &Writer{ring: mapped}
		}
	}
	return nil
}

// Overwrites reports whether this is a flight ring.
//
//go:norace
func (w *Writer) Overwrites() bool { return w.control != nil }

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

// Room returns where the next record goes, and how many bytes are known to be free there.
//
//go:norace
func (w *Writer) Room() (at unsafe.Pointer, bytes int) {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(w.data)), int(w.head)&(len(w.data)-1)), w.room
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
	if w.Overwrites() {
		return w.overwrite(bytes), false
	}
	used, valid := w.span(atomic.LoadUint64(&w.shared.Tail), w.head)
	if !valid {
		// A stray write. The drain restores its cursor, and this restores ours.
		atomic.StoreUint64(&w.shared.Head, w.head)
		return false, true
	}
	size := len(w.data)
	toEnd := size - int(w.head)&(size-1)
	if toEnd < bytes && used+toEnd+bytes <= size {
		w.pad(toEnd)
		used, toEnd = used+toEnd, size
	}
	// Coming back after a quarter of the ring wakes the drain before it is full.
	w.room = min(toEnd, size-used, max(size/4, bytes))
	return w.room >= bytes, used > size/4
}

//go:norace
func (w *Writer) pad(bytes int) {
	binary.LittleEndian.PutUint64(w.data[int(w.head)&(len(w.data)-1):], record.SitePadding<<record.SiteShift)
	w.head += uint64(bytes)
}

// overwrite is MakeRoom for a flight ring. That stands still while the drain owes an
// answer, since that may be to an error, which needs the records that led to it.
//
//go:norace
func (w *Writer) overwrite(bytes int) (ok bool) {
	part := w.partBytes()
	toEnd := part - int(w.head)&(part-1)
	if toEnd < bytes || toEnd == part {
		if bytes > part || atomic.LoadUint32(&w.control.SyncAsked) != atomic.LoadUint32(&w.control.SyncDone) {
			return false
		}
		if toEnd < bytes {
			w.pad(toEnd)
		}
		// Pairs with the second look at Head in FlightRing.Copy. A swap keeps later writes from coming first.
		atomic.SwapUint64(&w.shared.Head, w.head)
		toEnd = part
	}
	w.room = toEnd
	return true
}
