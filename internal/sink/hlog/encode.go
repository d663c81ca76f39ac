package hlog

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
)

// Encoder implements format.Encoder.
type Encoder struct {
	stream      uint32
	streamBytes int
	siteBytes   int
	blocks      int
	sites       map[*record.Site]*siteState
}

type siteState struct {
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
	*e = Encoder{stream: rand.Uint32(), sites: map[*record.Site]*siteState{}}
}

// Encode appends whole blocks.
func (e *Encoder) Encode(dst []byte, events []record.Event, limit int) ([]byte, int) {
	done := 0
	for done < len(events) {
		if e.streamBytes > max(streamTarget, recordShare*e.siteBytes) || e.siteBytes > siteTarget {
			e.Reset()
		}
		start := len(dst)
		var n int
		if dst, n = e.appendPayload(append(dst, Magic+"............"...), events[done:], limit); n == 0 {
			return dst[:start], done
		}
		block := dst[start:]
		binary.LittleEndian.PutUint32(block[4:], Version|uint32(len(block)-HeaderBytes)<<8)
		binary.LittleEndian.PutUint32(block[8:], e.stream)
		binary.LittleEndian.PutUint32(block[12:], checksum(block))
		e.streamBytes, done = e.streamBytes+len(block), done+n
	}
	return dst, done
}

func (e *Encoder) appendPayload(dst []byte, events []record.Event, limit int) ([]byte, int) {
	e.blocks++
	var (
		full    = len(dst) + blockTarget
		site    *record.Site
		state   *siteState
		process *record.Process
		thread  int32
		time    int64
		recent  [repeatSlots]text
	)
	for i := range events {
		ev, before, defined := &events[i], len(dst), 0
		if ev.Site != site {
			site, state = ev.Site, e.stateOf(ev.Site)
			if state.copies < 2 && state.lastBlock != e.blocks {
				dst = appendSite(dst, state.number, site)
				defined = len(dst) - before
			}
		}
		if ev.Process != process {
			process = ev.Process
			dst = binary.AppendVarint(binary.AppendVarint(append(dst, tagProcess), int64(process.Rank)), int64(process.PID))
			dst = appendText(dst, process.Host)
		}
		if ev.Thread != thread {
			thread = ev.Thread
			dst = binary.AppendVarint(append(dst, tagThread), int64(thread))
		}
		// Encoding makes no value more than half as large again, so twice the raw size is enough.
		if room := 2*binary.MaxVarintLen64 + 2*len(ev.Values); cap(dst)-len(dst) < room {
			dst = slices.Grow(dst, room)
		}
		out := unsafe.Pointer(unsafe.SliceData(dst))
		at := putUvarint(out, putUvarint(out, len(dst), tagRecord+state.number<<3+uint64(ev.Level)), zigzag(ev.Time-time))
		dst = dst[:putValues(out, at, site.ValueKinds, unsafe.Pointer(unsafe.SliceData(ev.Values)), &recent)]
		if time = ev.Time; len(dst) > limit || len(dst) > full && i > 0 {
			return dst[:before], i
		}
		if defined > 0 {
			state.copies, state.lastBlock, e.siteBytes = state.copies+1, e.blocks, e.siteBytes+defined
		}
	}
	return dst, len(events)
}

func (e *Encoder) stateOf(site *record.Site) *siteState {
	state := e.sites[site]
	if state == nil {
		state = &siteState{number: uint64(len(e.sites))}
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
	var literal byte
	if site.Literal {
		literal = 1
	}
	dst = appendText(append(dst, literal), site.Kind.Name())
	dst = binary.AppendUvarint(dst, uint64(len(site.Keys)))
	for _, key := range site.Keys {
		dst = appendText(append(dst, byte(key.Kind)), key.Name)
	}
	return dst
}
