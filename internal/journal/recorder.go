package journal

import (
	"encoding/binary"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// The memory holds two halves that are filled in turn, so that a drain which
// dies at any moment leaves whole entries. Its header is three 32-bit numbers:
// the half being filled, and the bytes used of each.
const (
	headerBytes = 16
	// An entry is its size, site, thread and level, time, and values.
	entryHeaderBytes = 20
)

// RecorderBytes returns how much memory a recorder of the given size needs.
func RecorderBytes(size int) int { return headerBytes + 2*size }

// Recorder is not safe for concurrent use.
type Recorder struct {
	memory []byte
	size   int
	sites  SiteFinder
}

// SiteFinder finds the sites of stored events.
type SiteFinder interface {
	// ByID returns nil for a site that it does not know.
	ByID(id uint32) *record.Site
	// Inline takes a definition from the start of values, or returns nil.
	Inline(values *value.List) *record.Site
}

// NewRecorder returns a recorder in memory, which is zero or was left by another recorder.
func NewRecorder(memory []byte, sites SiteFinder) *Recorder {
	return &Recorder{memory, (len(memory) - headerBytes) / 2, sites}
}

func (r *Recorder) number(i int) int { return int(binary.LittleEndian.Uint32(r.memory[4*i:])) }
func (r *Recorder) set(i, n int)     { binary.LittleEndian.PutUint32(r.memory[4*i:], uint32(n)) }

// Half says which half is being filled. When that changes, the oldest events are overwritten.
func (r *Recorder) Half() int { return r.number(0) & 1 }

// IsHalfSpent reports whether that half has less room left than it has used.
func (r *Recorder) IsHalfSpent() bool { return len(r.half(r.Half())) > r.size/2 }

func (r *Recorder) half(i int) []byte {
	start := headerBytes + i*r.size
	return r.memory[start : start+min(r.number(1+i), r.size) : start+r.size]
}

// Empty reports whether nothing is kept.
func (r *Recorder) Empty() bool { return r.number(1) == 0 && r.number(2) == 0 }

// Add keeps e, unless it is larger than the whole recorder.
func (r *Recorder) Add(e *record.Event) (kept bool) {
	var definition []byte
	if e.Site.ID == record.SiteInline {
		definition = e.Site.Definition
	}
	size := entryHeaderBytes + len(definition) + len(e.Values)
	if size > r.size {
		return false
	}
	current := r.Half()
	if len(r.half(current))+size > r.size {
		current = 1 - current
		r.set(1+current, 0)
		r.set(0, current)
	}
	out := binary.LittleEndian.AppendUint32(r.half(current), uint32(size))
	out = binary.LittleEndian.AppendUint32(out, e.Site.ID)
	out = binary.LittleEndian.AppendUint32(out, uint32(e.Thread)<<3|uint32(e.Level))
	out = binary.LittleEndian.AppendUint64(out, uint64(e.Time))
	r.set(1+current, len(append(append(out, definition...), e.Values...)))
	return true
}

// Events returns the newest events that fit the recorder's size, oldest first.
func (r *Recorder) Events(process *record.Process) []record.Event { return r.newest(r.size, process) }

// Overwritten reports whether there were older events than Events returns.
func (r *Recorder) Overwritten() bool { return len(r.half(0))+len(r.half(1)) > r.size }

// AllEvents also has the older ones that are not overwritten yet, and so all of both halves.
func (r *Recorder) AllEvents() []record.Event { return r.newest(2*r.size, nil) }

func (r *Recorder) newest(bytes int, process *record.Process) []record.Event {
	var events []record.Event
	for rest := slices.Concat(r.half(1-r.Half()), r.half(r.Half())); len(rest) >= entryHeaderBytes; {
		size := int(binary.LittleEndian.Uint32(rest))
		if size < entryHeaderBytes || size > len(rest) {
			break
		}
		if len(rest) <= bytes {
			if e, ok := r.decode(rest[:size]); ok {
				e.Process = process
				events = append(events, e)
			}
		}
		rest = rest[size:]
	}
	return events
}

func (r *Recorder) decode(entry []byte) (record.Event, bool) {
	origin := binary.LittleEndian.Uint32(entry[8:])
	e := record.Event{
		Time: int64(binary.LittleEndian.Uint64(entry[12:])), Thread: int32(origin >> 3),
		Level: min(record.Level(origin&7), record.Fatal), Values: entry[entryHeaderBytes:],
	}
	if id := binary.LittleEndian.Uint32(entry[4:]); id == record.SiteInline {
		e.Site = r.sites.Inline(&e.Values)
	} else {
		e.Site = r.sites.ByID(id)
	}
	return e, e.Site != nil && e.Values.Measure(e.Site.ValueKinds) >= 0
}

// Clear forgets all events, so that none is written twice.
func (r *Recorder) Clear() {
	r.set(1, 0)
	r.set(2, 0)
}
