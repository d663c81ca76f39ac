package logfile

import (
	"encoding/binary"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record"
)

// Packer turns entries into bytes and back, so that they can wait on disk. The
// bytes mean something only to the packer that made them. Its zero value is ready.
type Packer struct {
	sites     numbering[record.Site]
	processes numbering[record.Process]
	reading   *Reading
}

type numbering[T any] struct {
	numbers map[*T]uint32
	all     []*T
	last    uint32
}

func (n *numbering[T]) of(item *T) uint32 {
	if len(n.all) > 0 && n.all[n.last] == item {
		return n.last
	}
	number, known := n.numbers[item]
	if !known {
		if n.numbers == nil {
			n.numbers = map[*T]uint32{}
		}
		number, n.all = uint32(len(n.all)), append(n.all, item)
		n.numbers[item] = number
	}
	n.last = number
	return number
}

// packed heads an entry. Its text follows if it has no site yet, and else its values.
type packed struct {
	time int64
	// Of a record with a Line, only these two and the line are kept. lineBytes is 0 for any other.
	lineBytes                                   uint32
	bytes, site, process, channelBytes, placeAt uint32
	thread                                      int32
	level                                       record.Level
	typed, unwanted                             bool
}

const lineHeadBytes = 12

func (h *packed) memory() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(h)), unsafe.Sizeof(*h)) }

// Process returns who logged the entry, without parsing it.
func (e *Entry) Process() *record.Process { return e.event.Process }

// Pack appends e to dst.
func (p *Packer) Pack(dst []byte, e *Entry) []byte {
	if lines := e.Line; lines != nil && !e.marks[0].isOwn {
		for _, m := range e.marks {
			dst = binary.NativeEndian.AppendUint32(binary.NativeEndian.AppendUint64(dst, uint64(m.time)), uint32(m.lineBytes))
			dst, lines = append(dst, lines[:m.lineBytes]...), lines[m.lineBytes:]
		}
		return dst
	}
	body, site := []byte(e.event.Values), e.event.Site
	if e.Text != nil {
		body, site, p.reading = e.Text, nil, e.reading
	}
	head := packed{
		e.Time, 0, uint32(len(body)), p.sites.of(site), p.processes.of(e.event.Process), uint32(len(e.Channel)), uint32(e.placeAt),
		e.Thread, e.Level, e.typed, e.Unwanted,
	}
	return append(append(dst, head.memory()...), body...)
}

// PackedTime returns the time of the entry that data starts with.
func PackedTime(data []byte) int64 { return int64(binary.NativeEndian.Uint64(data)) }

// PackedLine returns nil unless data starts with a record of which only the line is kept.
func PackedLine(data []byte) (line, rest []byte) {
	if end := lineHeadBytes + binary.NativeEndian.Uint32(data[8:]); end > lineHeadBytes {
		return data[lineHeadBytes:end], data[end:]
	}
	return nil, data
}

// Unpack takes any other. It fills e from the start of data, which e then refers to, and returns the rest.
func (p *Packer) Unpack(data []byte, e *Entry) (rest []byte) {
	var head packed
	data = data[copy(head.memory(), data):]
	body := data[:head.bytes]
	// Parsing writes over the values, so they get memory of their own.
	e.event = record.Event{
		Time: head.time, Site: p.sites.all[head.site], Process: p.processes.all[head.process],
		Values: e.event.Values[:0], Thread: head.thread, Level: head.level,
	}
	if e.typed = head.typed; e.event.Site != nil {
		e.event.Values = append(e.event.Values, body...)
		e.fromEvent()
	} else {
		e.Time, e.Channel, e.Rank, e.Thread, e.Level = head.time, view(body[1:1+head.channelBytes]), e.event.Process.Rank, head.thread, head.level
		e.Text, e.placeAt, e.reading = body, int(head.placeAt), p.reading
	}
	e.Line, e.Unwanted = nil, head.unwanted
	return data[head.bytes:]
}
