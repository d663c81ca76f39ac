package hlog

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/hpclog/hpclog/internal/record"
)

// Encoder implements format.Encoder.
type Encoder struct {
	compress    bool
	stream      uint32
	streamBytes int
	siteBytes   int
	sites       map[*record.Site]*siteState

	block block
	slice slice
	index []byte
}

// block is the one that takes records. All are of one process.
type block struct {
	process                 *record.Process
	records, rawBytes       int
	levels                  uint8
	first, earliest, latest int64
	sites                   []*siteState
	definitions, slices     []byte
}

type siteState struct {
	Definition
	number uint64
	// A site's definition is written in the first two blocks that use it, so
	// that losing one block does not make later ones unreadable.
	copies int
	// place is where the block's index has the site, from 1 on, or 0.
	place int
	// rows says where the slice has the values of each of its records.
	rows []uint32
}

// NewEncoder returns an encoder at the start of a stream.
func NewEncoder(compress bool) *Encoder {
	e := &Encoder{compress: compress}
	e.Reset()
	return e
}

// Reset starts a new stream.
func (e *Encoder) Reset() {
	e.stream, e.streamBytes, e.siteBytes, e.sites = rand.Uint32(), 0, 0, map[*record.Site]*siteState{}
}

// Encode appends whole blocks.
func (e *Encoder) Encode(dst []byte, events []record.Event, limit int) ([]byte, int) {
	done := 0
	for done < len(events) {
		start, n := len(dst), e.fill(events[done:])
		dst = e.appendBlock(dst)
		size := len(dst) - start
		if len(dst) <= limit {
			e.endBlock(size)
			if done += n; size > limit-len(dst) {
				break // another would hardly fit
			}
			continue
		}
		// Only a finished block shows its size.
		e.endBlock(0)
		if dst, events = dst[:start], events[:done+n/2]; done > 0 {
			break
		}
	}
	return dst, done
}

// fill gives the block as many events as it takes, and at least one.
func (e *Encoder) fill(events []record.Event) (done int) {
	for done < len(events) && e.takes(events[done].Process) {
		first := &events[done]
		site := e.siteFor(first.Site, first.Process, first.Time, first.Values)
		n, bytes := e.slice.addEvents(events[done:min(len(events), done+e.room())], site, blockBytes-e.block.rawBytes)
		e.added(site, first.Thread, first.Level, n, bytes)
		done += n
	}
	return done
}

func (e *Encoder) takes(process *record.Process) bool {
	b := &e.block
	return b.records == 0 || b.records < blockRecords && b.rawBytes < blockBytes && (process == b.process || *process == *b.process)
}

// room returns how many more records the slice takes. Without compression a block's first
// slices are short, so that a file which ends in the block loses less than it keeps of it.
func (e *Encoder) room() int {
	const shortest = 4
	if e.compress {
		return sliceRecords - e.slice.count
	}
	return min(max(e.block.records-e.slice.count, shortest), sliceRecords) - e.slice.count
}

// siteFor takes the first record of a row, which is sure to be added.
func (e *Encoder) siteFor(site *record.Site, process *record.Process, time int64, values []byte) *siteState {
	b := &e.block
	if b.records == 0 {
		if e.streamBytes > max(streamTarget, recordShare*e.siteBytes) || e.siteBytes > siteTarget {
			e.Reset()
		}
		b.process, b.first, b.earliest, b.latest = process, time, time, time
	}
	state := e.sites[site]
	if state == nil {
		state = &siteState{Definition: define(site, values), number: uint64(len(e.sites))}
		e.sites[site] = state
	}
	if state.place == 0 {
		b.sites = append(b.sites, state)
		if state.place = len(b.sites); state.copies < 2 {
			before := len(b.definitions)
			b.definitions = state.appendTo(binary.AppendUvarint(b.definitions, state.number))
			b.rawBytes += len(b.definitions) - before
		}
	}
	return state
}

// added follows each row of records that the slice has taken.
func (e *Encoder) added(site *siteState, thread int32, level record.Level, records, bytes int) {
	b := &e.block
	e.slice.endRow(site, originOf(thread, level)-originOf(int32(b.process.PID), 0), records)
	b.records, b.rawBytes, b.levels = b.records+records, b.rawBytes+bytes, b.levels|1<<level
	if e.room() == 0 {
		e.endSlice()
	}
}

func (e *Encoder) endSlice() {
	b := &e.block
	earliest, latest := b.earliest, b.latest
	for _, time := range e.slice.times[:e.slice.count] {
		earliest, latest = min(earliest, int64(time)), max(latest, int64(time))
	}
	b.earliest, b.latest, b.slices = earliest, latest, e.slice.finish(b.slices, b.first)
}

func (e *Encoder) appendBlock(dst []byte) []byte {
	b, le, start := &e.block, binary.LittleEndian, len(dst)
	if e.slice.count > 0 {
		e.endSlice()
	}
	index := le.AppendUint64(append(e.index[:0], b.levels), uint64(b.first))
	index = binary.AppendUvarint(binary.AppendUvarint(index, uint64(b.first-b.earliest)), uint64(b.latest-b.first))
	index = binary.AppendUvarint(binary.AppendUvarint(index, uint64(b.records)), uint64(b.rawBytes))
	index = appendText(binary.AppendVarint(binary.AppendVarint(index, int64(b.process.Rank)), int64(b.process.PID)), b.process.Host)
	index = binary.AppendUvarint(index, uint64(len(b.sites)))
	var number uint64
	for _, site := range b.sites {
		index, number = binary.AppendVarint(index, int64(site.number-number)), site.number
	}
	index, compressed := e.appendPart(index, b.definitions)
	if e.index = index; compressed {
		index[0] |= sitesCompressed
	}

	dst = append(binary.AppendUvarint(append(dst, Magic+"............"...), uint64(len(index))), index...)
	front := len(dst)
	if dst, compressed = e.appendPart(dst, b.slices); compressed {
		dst[front-len(index)] |= recordsCompressed
	}
	le.PutUint32(dst[start+4:], Version|uint32(len(dst)+SealBytes-start-HeaderBytes)<<8)
	le.PutUint32(dst[start+8:], e.stream)
	dst = le.AppendUint32(dst, checksum(dst[start:front]))
	le.PutUint32(dst[start+12:], checksum(dst[start:]))
	return dst
}

func (e *Encoder) appendPart(dst, part []byte) (_ []byte, compressed bool) {
	if e.compress {
		return appendCompressed(dst, part)
	}
	return append(dst, part...), false
}

// endBlock takes the size of the block, or 0 if that is not going to be written.
func (e *Encoder) endBlock(size int) {
	b := &e.block
	for _, site := range b.sites {
		if site.place = 0; size > 0 {
			site.copies++
		}
	}
	if size > 0 {
		e.streamBytes, e.siteBytes = e.streamBytes+size, e.siteBytes+len(b.definitions)
	}
	*b = block{sites: b.sites[:0], definitions: b.definitions[:0], slices: b.slices[:0]}
}
