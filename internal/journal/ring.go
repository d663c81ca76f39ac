//go:build linux

package journal

import (
	"encoding/binary"
	"math/bits"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

const ringHeaderBytes = int(unsafe.Sizeof(Ring{}))

// ring is a mapped ring file, whose size says how many bytes it holds.
type ring struct {
	shared *Ring
	data   []byte
}

func (j *Journal) mapRing(file *os.File) (ring, bool) {
	bytes := size(file) - int64(ringHeaderBytes)
	if bytes < settings.MinRingBytes || bytes > 1<<30 || bits.OnesCount64(uint64(bytes)) != 1 {
		return ring{}, false // it is being made
	}
	memory, err := j.mapFile(file, bytes+int64(ringHeaderBytes))
	if err != nil {
		return ring{}, false
	}
	return ring{(*Ring)(unsafe.Pointer(&memory[0])), memory[ringHeaderBytes:]}, true
}

// span reports whether head could follow tail, and how many bytes lie between.
func (r *ring) span(tail, head uint64) (bytes int, valid bool) {
	bytes, records := int(uint32(head-tail)), int((head-tail)/RecordUnit)
	return bytes, bytes <= len(r.data) && (bytes|int(tail))%8 == 0 && records <= bytes/record.HeaderBytes
}

// Reader takes records from one ring. The host can write anything anywhere in
// it, so the reader keeps its own tail and checks every number.
type Reader struct {
	ring
	Index int
	// The header and Tick belong to the record that Peek found.
	record.Header
	Tick uint64

	tail, head uint64
	// Lost counts the records that damage has cost.
	Lost int
	// trusted is set if the tail is known to be right, and stuck while the head makes no sense.
	trusted, stuck, skipped bool
}

// Damaged reports whether records were lost that could not be counted.
func (r *Reader) Damaged() bool { return r.stuck || r.skipped }

// OpenRings adds a reader for each ring that has none in readers yet.
// Unless an earlier drain has read from them, the readers start at 0.
func (j *Journal) OpenRings(readers []*Reader, continued bool) []*Reader {
	var open [MaxRings]bool
	for _, r := range readers {
		open[r.Index] = true
	}
	j.mapRings(ringPrefix, func(index int) bool { return open[index] }, func(index int, mapped ring) {
		var tail uint64
		if continued {
			tail = atomic.LoadUint64(&mapped.shared.Tail)
		}
		open[index], readers = true, append(readers, &Reader{ring: mapped, Index: index, tail: tail, head: tail, trusted: !continued})
	})
	return readers
}

// ringName is a ring's file name, in its two parts.
type ringName struct {
	prefix string
	index  int
}

// mapRings calls add for each ring of one kind that is not open yet.
func (j *Journal) mapRings(prefix string, isOpen func(index int) bool, add func(index int, mapped ring)) {
	j.mappingsMutex.Lock()
	for name, mapped := range j.ownRings {
		if name.prefix == prefix && !isOpen(name.index) {
			add(name.index, mapped)
		}
	}
	j.mappingsMutex.Unlock()
	for _, name := range j.names() {
		number, isRing := strings.CutPrefix(name, prefix)
		index, err := strconv.ParseUint(number, 10, 8)
		if !isRing || err != nil || isOpen(int(index)) {
			continue
		}
		file, err := j.OpenFile(name, os.O_RDWR)
		if err != nil {
			continue
		}
		if mapped, ok := j.mapRing(file); ok {
			add(int(index), mapped)
		}
		_ = file.Close()
	}
}

// HasUnseenRings reports whether threads have made more rings than there are readers for.
func (j *Journal) HasUnseenRings(readers []*Reader) bool {
	kib := int(atomic.LoadUint32(&j.Control.RingKiB))
	for _, r := range readers {
		if r.Index < FirstCommonRing {
			kib -= len(r.data) >> 10
		}
	}
	return kib > 0
}

// Refresh looks at how far the writer has come, and returns the share of the
// ring that is in use.
func (r *Reader) Refresh() float64 {
	// Pairs with the writer's store of Head: every byte below it is visible.
	head := atomic.LoadUint64(&r.shared.Head)
	bytes, valid := r.span(r.tail, head)
	if r.stuck = !valid; !valid && !r.trusted {
		// The tail came from the ring too, and may be what was overwritten.
		r.tail, r.head, r.skipped = head&^7, head&^7, true
	}
	if !valid {
		return 0
	}
	r.head = head
	return float64(bytes) / float64(len(r.data))
}

// Waiting returns how many records Refresh saw that are not taken yet.
func (r *Reader) Waiting() int { return int((r.head - r.tail) / RecordUnit) }

// Peek finds the next record and sets Tick.
func (r *Reader) Peek() bool {
	for r.tail != r.head {
		left := r.head - r.tail
		rest := r.data[int(r.tail)&(len(r.data)-1):]
		r.Header = record.Header(binary.LittleEndian.Uint64(rest))
		bytes := r.Bytes()
		if r.Site() == record.SitePadding && len(rest) <= int(uint32(left)) {
			r.tail += uint64(len(rest))
			continue
		}
		if bytes < record.HeaderBytes || bytes > min(len(rest), int(uint32(left))) || left < RecordUnit {
			r.Lost += r.Waiting()
			r.tail = r.head
			break
		}
		r.Tick, r.trusted = binary.LittleEndian.Uint64(rest[8:]), true
		return true
	}
	return false
}

// Take passes the record that Peek found. Its values, padding included, stay
// in place until Release.
func (r *Reader) Take() []byte {
	at, bytes := int(r.tail)&(len(r.data)-1), r.Bytes()
	r.tail += uint64(bytes) + RecordUnit
	return r.data[at+record.HeaderBytes : at+bytes]
}

// Run returns the bytes from the record that Peek found to the head or the ring's end.
func (r *Reader) Run() []byte {
	rest := r.data[int(r.tail)&(len(r.data)-1):]
	return rest[:min(len(rest), int(uint32(r.head-r.tail)))]
}

// Skip passes whole records at the start of Run, at most Waiting of them.
func (r *Reader) Skip(bytes, records int) {
	r.tail += uint64(bytes) + uint64(records)*RecordUnit
}

// Release gives the writer the room of the records taken. Until then, a drain
// that takes over finds them still there. It reports whether there were any.
func (r *Reader) Release() (released bool) {
	// Pairs with the writer's load of Tail: it overwrites only what was read.
	if released = atomic.LoadUint64(&r.shared.Tail) != r.tail; released {
		atomic.StoreUint64(&r.shared.Tail, r.tail)
	}
	return released
}
