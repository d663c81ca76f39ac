package hlog

import (
	"encoding/binary"
	"errors"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// ErrEntry means that the rest of a block cannot be read: it is cut, or its
// definitions were in blocks that are lost.
var ErrEntry = errors.New("unreadable entry")

// Index is what a block says of itself.
type Index struct {
	Earliest, Latest int64
	Records          int
	// ValueBytes is the most that the records' raw values take.
	ValueBytes int
	Process    *record.Process
	// Sites has nil for one whose definitions are lost.
	Sites []*Definition

	flags uint8
	first int64
	// The slices are the block's bytes from front up to end.
	front, end int
}

// HasFrom reports whether some record has that level or a higher one.
func (x *Index) HasFrom(level record.Level) bool {
	return x.flags&^(recordsCompressed|sitesCompressed)>>level != 0
}

// Decoder reads the events of one block after another.
type Decoder struct {
	// Shared lets the decoders of a job's files share one copy of each site.
	Shared *record.SiteCache

	header    Header
	sites     map[uint64]*Definition
	siteBytes int
	process   *record.Process

	index  Index
	slices Slices
	events []record.Event
	next   int
	values value.List
	rows   rows
}

func (d *Decoder) enter(header Header) {
	// Forget the sites at a new stream, or when they exceed what any encoder
	// writes, which bounds memory on damaged input.
	if d.sites == nil || header.Stream != d.header.Stream || header.Version != d.header.Version || d.siteBytes > siteTarget+MaxPayload {
		d.sites, d.siteBytes = map[uint64]*Definition{}, 0
	}
	d.header = header
}

// ReadIndex takes the first FrontBytes of a block, and learns the sites that they
// define. The result is valid until the next call, and is nil if it makes no sense.
func (d *Decoder) ReadIndex(front []byte) *Index {
	d.enter(ParseHeader(front))
	outer := input{rest: front[HeaderBytes:]}
	in := input{rest: outer.text()}
	start := in.take(9)
	if in.failed {
		return nil
	}
	x := &d.index
	x.flags, x.first = start[0], int64(binary.LittleEndian.Uint64(start[1:]))
	x.Earliest, x.Latest, x.Records = x.first-int64(in.unsigned()), x.first+int64(in.unsigned()), int(min(in.unsigned(), blockRecords))
	x.ValueBytes = int(min(in.unsigned(), MaxPayload))
	d.readProcess(&in)
	x.Process, x.Sites, x.front, x.end = d.process, x.Sites[:0], len(front), HeaderBytes+d.header.Payload-SealBytes

	count := min(in.unsigned(), blockRecords)
	numbers := in
	for range count {
		in.unsigned()
	}
	if x.flags&sitesCompressed != 0 && !in.failed {
		definitions, err := decompressor().DecodeAll(in.rest, nil)
		in = input{definitions, err != nil}
	}
	for len(in.rest) > 0 && !in.failed {
		d.learnSite(&in)
	}
	if in.failed {
		return nil
	}
	var number uint64
	for range count {
		number += uint64(numbers.signed())
		x.Sites = append(x.Sites, d.sites[number])
	}
	return x
}

func (d *Decoder) learnSite(in *input) {
	number := in.unsigned()
	if definition := d.readDefinition(in); !in.failed {
		d.sites[number] = definition
	}
}

func (d *Decoder) readProcess(in *input) {
	rank, pid, host := int(in.signed()), int(in.signed()), in.text()
	if p := d.process; p == nil || p.Rank != rank || p.PID != pid || p.Host != string(host) {
		d.process = &record.Process{Rank: rank, PID: pid, Host: string(host)}
	}
}

// Begin starts decoding a block, which may be truncated. index is its own, or nil if
// that is not read yet. The caller must not change block until Next has returned an error.
func (d *Decoder) Begin(block []byte, index *Index) {
	header := ParseHeader(block)
	if !header.HasIndex() {
		d.enter(header)
		d.rows = rows{input: input{rest: block[HeaderBytes:]}}
		return
	}
	if index == nil && len(block) >= HeaderBytes+SealBytes {
		if front := FrontBytes(block); front > 0 && front <= len(block) {
			index = d.ReadIndex(block[:front])
		}
	}
	d.enter(header)
	d.events, d.next = d.events[:0], 0
	d.slices.Begin(block, index)
}

// Slices returns those of the block that was begun last.
func (d *Decoder) Slices() *Slices { return &d.slices }

// Next fills e, whose values stay valid until the next call. It returns io.EOF
// at the end of the block.
func (d *Decoder) Next(e *record.Event) (err error) {
	if !d.header.HasIndex() {
		return d.nextRow(e)
	}
	if d.next == len(d.events) {
		d.next = 0
		if d.events, d.values, err = d.slices.Next(d.events[:0], d.values[:0]); err != nil {
			return err
		}
	}
	*e = d.events[d.next]
	d.next++
	return nil
}

// DecodeAll returns the events of the whole blocks that data starts with.
func DecodeAll(data []byte) (events []record.Event) {
	decoder := Decoder{Shared: new(record.SiteCache)}
	for len(data) >= HeaderBytes {
		size := HeaderBytes + ParseHeader(data).Payload
		if size > len(data) || !Intact(data[:size]) {
			break
		}
		decoder.Begin(data[:size], nil)
		for e := (record.Event{}); decoder.Next(&e) == nil; {
			events = append(events, e.Clone())
		}
		data = data[size:]
	}
	return events
}
