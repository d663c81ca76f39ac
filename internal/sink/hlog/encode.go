package hlog

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
)

// Encoder implements format.Encoder.
type Encoder struct {
	stream      uint32
	streamBytes int
	siteBytes   int
	blocks      int
	sites       map[*record.Site]*siteState

	out   []byte
	limit int
	block block
}

// block is the last of the encoder's blocks, while it takes records.
type block struct {
	open           bool
	start, records int

	// What the next record is encoded against.
	process *record.Process
	thread  int32
	time    int64
	recent  [repeatSlots]text
}

// origin is what the records of a row have in common.
type origin struct {
	site    *record.Site
	process *record.Process
	thread  int32
	level   record.Level
}

type siteState struct {
	plan
	number uint64
	// A site's definition is written in the first two blocks that use it, so
	// that losing one block does not make later ones unreadable.
	copies, lastBlock int
}

// NewEncoder returns an encoder at the start of a stream.
func NewEncoder() *Encoder {
	e := new(Encoder)
	e.Reset()
	return e
}

// Reset starts a new stream.
func (e *Encoder) Reset() {
	e.stream, e.streamBytes, e.siteBytes, e.sites = rand.Uint32(), 0, 0, map[*record.Site]*siteState{}
}

// Encode appends whole blocks.
func (e *Encoder) Encode(dst []byte, events []record.Event, limit int) ([]byte, int) {
	e.out, e.limit = dst, limit
	in := input{events: events}
	for in.done < len(events) {
		if ev := &events[in.done]; !e.add(&in, origin{ev.Site, ev.Process, ev.Thread, ev.Level}) {
			break
		}
	}
	dst, e.out = e.finish(), nil
	return dst, in.done
}

// finish ends the last block, and returns all blocks.
func (e *Encoder) finish() []byte {
	switch b := &e.block; {
	case !b.open:
	case b.records == 0:
		e.out = e.out[:b.start]
	default:
		block := e.out[b.start:]
		binary.LittleEndian.PutUint32(block[4:], Version|uint32(len(block)-HeaderBytes)<<8)
		binary.LittleEndian.PutUint32(block[8:], e.stream)
		binary.LittleEndian.PutUint32(block[12:], checksum(block))
		e.streamBytes += len(block)
	}
	e.block = block{}
	return e.out
}

// add takes a row of records with the same origin, as far as one block has room. It reports whether it took any.
func (e *Encoder) add(in *input, o origin) bool {
	b := &e.block
	if !b.open {
		if e.streamBytes > max(streamTarget, recordShare*e.siteBytes) || e.siteBytes > siteTarget {
			e.Reset()
		}
		b.open, b.start, e.out = true, len(e.out), append(e.out, Magic+"............"...)
		e.blocks++
	}
	out, state := e.out, e.stateOf(o.site, in.run != nil && in.run.Timed)
	if state.copies < 2 && state.lastBlock != e.blocks {
		out = appendSite(out, state.number, o.site)
	}
	defined := len(out) - len(e.out)
	if p := o.process; p != b.process {
		out = appendText(binary.AppendVarint(binary.AppendVarint(append(out, tagProcess), int64(p.Rank)), int64(p.PID)), p.Host)
	}
	if o.thread != b.thread {
		out = binary.AppendVarint(append(out, tagThread), int64(o.thread))
	}
	b.process, b.thread = o.process, o.thread

	room := roomFor(in.nextBytes())
	end := b.start + HeaderBytes + blockTarget
	if b.records == 0 {
		end = max(end, len(out)+room) // for a large record
	}
	before, hadRecords := in.done, b.records > 0
	out, whole := b.put(slices.Grow(out, room), min(end, e.limit), in, &o, state)
	if in.done == before {
		e.finish()
		return hadRecords && e.add(in, o)
	}
	if e.out, b.records = out, b.records+in.done-before; defined > 0 {
		state.copies, state.lastBlock, e.siteBytes = state.copies+1, e.blocks, e.siteBytes+defined
	}
	if !whole {
		e.finish()
	}
	return true
}

func (e *Encoder) stateOf(site *record.Site, timed bool) *siteState {
	state := e.sites[site]
	if state == nil {
		state = &siteState{plan: newPlan(site.ValueKinds, timed), number: uint64(len(e.sites))}
		e.sites[site] = state
	}
	return state
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func appendSite(dst []byte, number uint64, site *record.Site) []byte {
	dst = binary.AppendVarint(binary.AppendUvarint(append(dst, tagSite), number), int64(site.Line))
	for _, text := range []string{site.Channel, site.File, site.Function, site.Text} {
		dst = appendText(dst, text)
	}
	if dst = append(dst, byte(site.Syntax)); site.Syntax == record.SyntaxBraces {
		dst = appendText(dst, site.Types)
	}
	dst = appendText(dst, site.Kind.Name())
	dst = binary.AppendUvarint(dst, uint64(len(site.Keys)))
	for _, key := range site.Keys {
		dst = appendText(append(dst, byte(key.Kind)), key.Name)
	}
	return dst
}
