//go:build linux

package journal

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/record"
)

// FlightRing reads a ring whose writer overwrites it in place. Nobody looks at it between dumps.
type FlightRing struct {
	ring
	Index int
}

// OpenFlightRings adds each flight ring that is not in rings yet.
func (j *Journal) OpenFlightRings(rings []*FlightRing) []*FlightRing {
	isOpen := func(index int) bool {
		return slices.ContainsFunc(rings, func(r *FlightRing) bool { return r.Index == index })
	}
	j.mapRings(flightPrefix, isOpen, func(index int, mapped ring) { rings = append(rings, &FlightRing{mapped, index}) })
	return rings
}

func (r *ring) partBytes() int { return max(len(r.data)/FlightParts, MinFlightPartBytes) }

// Empty reports whether nothing was written since the last dump.
func (r *FlightRing) Empty() bool {
	return atomic.LoadUint64(&r.shared.Head) == atomic.LoadUint64(&r.shared.Tail)
}

// Flight is a copy of the records that no dump has had yet.
type Flight struct {
	// Overwritten is set if there were older ones, and Damaged if some could not be read.
	Overwritten, Damaged bool

	ring   *FlightRing
	data   []byte // ends at head
	head   uint64
	copied [][]byte
}

// Copy does not stop the writer. It checks afterwards what was overwritten meanwhile, and leaves that out.
func (r *FlightRing) Copy() *Flight {
	size, part := len(r.data), r.partBytes()
	f := &Flight{ring: r}
	for range 5 {
		// Pairs with the writer's store of Head: every byte below it is visible.
		f.head = atomic.LoadUint64(&r.shared.Head) &^ 7
		intact := size - part + int(f.head)&(part-1) // the rest of the head's part is being overwritten
		bytes, recent := r.span(atomic.LoadUint64(&r.shared.Tail), f.head)
		if f.Overwritten = !recent || bytes > intact; f.Overwritten {
			bytes = intact
		}
		from := (int(f.head) - bytes) & (size - 1)
		f.data = slices.Concat(r.data[from:min(from+bytes, size)], r.data[:max(from+bytes-size, 0)])

		// Unlike a load, an addition also keeps the reads above from coming later.
		later := atomic.AddUint64(&r.shared.Head, 0) &^ 7
		written, recent := r.span(f.head, later)
		if intact = size - part + int(later)&(part-1) - written; !recent || intact < 0 {
			intact = 0
		}
		if intact < bytes {
			f.data, f.Overwritten = f.data[bytes-intact:], true
		}
		if intact >= bytes/2 {
			break
		}
	}
	f.split()
	return f
}

// split finds the records. Damage costs the rest of one part, since the next begins with a record again.
func (f *Flight) split() {
	part := f.ring.partBytes()
	for rest := f.data; len(rest) > 0; {
		toEnd := min(part-(int(f.head)-len(rest))&(part-1), len(rest))
		header := record.Header(binary.LittleEndian.Uint64(rest))
		bytes := header.Bytes()
		switch {
		case header.Site() == record.SitePadding:
			bytes = toEnd
		case bytes < record.HeaderBytes || bytes > toEnd:
			bytes, f.Damaged = toEnd, true
		default:
			f.copied = append(f.copied, rest[:bytes:len(rest)])
		}
		rest = rest[bytes:]
	}
}

// Records returns each record with its header, oldest first.
func (f *Flight) Records() [][]byte { return f.copied }

// Forget keeps the first count records, and all before them, out of later dumps.
func (f *Flight) Forget(count int) {
	tail := f.head
	if left := f.copied[count:]; len(left) > 0 {
		tail -= uint64(cap(left[0])) + uint64(len(left))*RecordUnit // a record's capacity reaches to the head
	}
	atomic.StoreUint64(&f.ring.shared.Tail, tail)
}
