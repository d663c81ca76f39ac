package hlog

import (
	"io"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// In versions 1 and 2 a payload is a row of entries, and each starts with a
// tag. From tagRecord on, the tag holds a record's site and level.
const (
	tagSite = iota
	tagProcess
	tagThread
	tagRecord = 8
)

// There a short string is not stored again if it equals the last one that had
// the same position, modulo repeatSlots, in a record of the block.
const repeatSlots = 8

// rows is the state of a decoder in such a block.
type rows struct {
	input
	thread int32
	time   int64
	recent [repeatSlots][]byte
}

func (d *Decoder) nextRow(e *record.Event) error {
	r := &d.rows
	for len(r.rest) > 0 && !r.failed {
		switch tag := r.unsigned(); tag {
		case tagSite:
			d.learnSite(&r.input)
		case tagProcess:
			d.readProcess(&r.input)
		case tagThread:
			r.thread = int32(r.signed())
		default:
			definition, level := d.sites[(tag-tagRecord)>>3], record.Level(tag&7)
			if r.failed = r.failed || definition == nil || level > record.Fatal || d.process == nil; r.failed {
				break
			}
			r.time += r.signed()
			if d.values = r.readValues(d.values[:0], definition.Site.ValueKinds); !r.failed {
				*e = record.Event{Time: r.time, Site: definition.Site, Process: d.process, Values: d.values, Thread: r.thread, Level: level}
				return nil
			}
		}
	}
	if r.failed {
		r.input = input{}
		return ErrEntry
	}
	return io.EOF
}

func (r *rows) readValues(values value.List, kinds []value.Kind) value.List {
	for i := 0; i < len(kinds) && !r.failed; i++ {
		switch kinds[i] {
		case value.Int, value.Duration:
			values = value.AppendNumber(values, uint64(r.signed()))
		case value.Float:
			values = append(values, r.take(8)...)
		case value.Float32:
			values = append(append(values, r.take(4)...), 0, 0, 0, 0)
		case value.String, value.JSON, value.Numbers:
			slot := &r.recent[i%repeatSlots]
			if size := r.unsigned(); size > 0 {
				*slot = r.take(size - 1)
			} else if len(*slot) > maxRepeatBytes {
				r.failed = true
				break
			}
			values = value.AppendText(values, *slot)
		default:
			values = value.AppendNumber(values, r.unsigned())
		}
	}
	return values
}
