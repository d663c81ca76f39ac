package hlog

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// ErrEntry means that the rest of a block cannot be read: it is cut, or its
// definitions were in blocks that are lost.
var ErrEntry = errors.New("unreadable entry")

// Decoder reads the events of one block after another.
type Decoder struct {
	// Shared lets the decoders of a job's files share one copy of each site.
	Shared *record.SiteCache

	version   int
	stream    uint32
	sites     map[uint64]*record.Site
	siteBytes int

	rest    []byte
	failed  bool
	process *record.Process
	thread  int32
	time    int64
	recent  [repeatSlots][]byte
	values  value.List
}

// Begin starts decoding a block, which may be truncated. The caller must not
// change block until Next has returned an error.
func (d *Decoder) Begin(block []byte) {
	// Forget the sites at a new stream, or when they exceed what any encoder
	// writes, which bounds memory on damaged input.
	if stream := ParseHeader(block).Stream; d.sites == nil || stream != d.stream || d.siteBytes > siteTarget+MaxPayload {
		d.stream, d.sites, d.siteBytes = stream, map[uint64]*record.Site{}, 0
	}
	d.version = ParseHeader(block).Version
	d.rest, d.failed, d.thread, d.time, d.recent = block[HeaderBytes:], false, 0, 0, [repeatSlots][]byte{}
}

// Next fills e, whose values stay valid until the next call. It returns io.EOF
// at the end of the block.
func (d *Decoder) Next(e *record.Event) error {
	for len(d.rest) > 0 && !d.failed {
		switch tag := d.unsigned(); tag {
		case tagSite:
			d.readSite()
		case tagProcess:
			process := record.Process{Rank: int(d.signed()), PID: int(d.signed()), Host: string(d.text())}
			if d.process == nil || process != *d.process {
				d.process = new(process)
			}
		case tagThread:
			d.thread = int32(d.signed())
		default:
			site, level := d.sites[(tag-tagRecord)>>3], record.Level(tag&7)
			if d.failed = d.failed || site == nil || level > record.Fatal || d.process == nil; d.failed {
				break
			}
			d.time += d.signed()
			if d.readValues(site.ValueKinds); !d.failed {
				*e = record.Event{Time: d.time, Site: site, Process: d.process, Values: d.values, Thread: d.thread, Level: level}
				return nil
			}
		}
	}
	if d.rest = nil; d.failed {
		d.failed = false
		return ErrEntry
	}
	return io.EOF
}

func (d *Decoder) unsigned() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.failed = true
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *Decoder) signed() int64 {
	n := d.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (d *Decoder) take(size uint64) []byte {
	if size > uint64(len(d.rest)) {
		d.failed = true
		return nil
	}
	taken := d.rest[:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *Decoder) text() []byte { return d.take(d.unsigned()) }

func (d *Decoder) readSite() {
	number := d.unsigned()
	definition := d.rest
	s := record.Statement{Place: record.Place{Line: int(d.signed())}}
	for _, text := range []*string{&s.Channel, &s.File, &s.Function, &s.Text} {
		*text = string(d.text())
	}
	if s.Syntax = record.Syntax(d.unsigned()); s.Syntax == record.SyntaxBraces {
		s.Types = string(d.text())
	}
	if d.version >= kindsSince {
		s.Kind = record.KindNamed(string(d.text()))
	}
	keys := d.unsigned()
	if keys > value.MaxFields || len(s.Text) > value.MaxTextBytes {
		d.failed = true
	}
	for ; keys > 0 && !d.failed; keys-- {
		s.Keys = append(s.Keys, record.Key{Kind: value.Kind(d.unsigned()), Name: string(d.text())})
	}
	if d.failed {
		return
	}
	definition = definition[:len(definition)-len(d.rest)]
	site, err := d.Shared.Get(definition, func() (*record.Site, error) { return record.NewSite(s) })
	d.sites[number], d.siteBytes, d.failed = site, d.siteBytes+len(definition), err != nil
}

func (d *Decoder) readValues(kinds []value.Kind) {
	values := d.values[:0]
	for i := 0; i < len(kinds) && !d.failed; i++ {
		switch kinds[i] {
		case value.Int, value.Duration:
			values = value.AppendNumber(values, uint64(d.signed()))
		case value.Float:
			values = append(values, d.take(8)...)
		case value.Float32:
			values = append(append(values, d.take(4)...), 0, 0, 0, 0)
		case value.String, value.JSON, value.Numbers:
			slot := &d.recent[i%repeatSlots]
			if size := d.unsigned(); size > 0 {
				*slot = d.take(size - 1)
			} else if len(*slot) > maxRepeatBytes {
				d.failed = true
				break
			}
			values = value.AppendText(values, *slot)
		default:
			values = value.AppendNumber(values, d.unsigned())
		}
	}
	d.values = values
}

// DecodeAll returns the events of the whole blocks that data starts with.
func DecodeAll(data []byte) (events []record.Event) {
	decoder := Decoder{Shared: new(record.SiteCache)}
	for len(data) >= HeaderBytes {
		size := HeaderBytes + ParseHeader(data).Payload
		if size > len(data) || !Intact(data[:size]) {
			break
		}
		decoder.Begin(data[:size])
		for e := (record.Event{}); decoder.Next(&e) == nil; {
			events = append(events, e.Clone())
		}
		data = data[size:]
	}
	return events
}
