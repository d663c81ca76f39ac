package mpi

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/sinks"
)

// Buffer is a sink for machines without a shared file system. It keeps a rank's
// newest records until [Buffer.Gather] brings them to rank 0. It is safe for
// concurrent use.
type Buffer struct {
	mutex        sync.Mutex
	limit, bytes int
	lines        []line
	lost         int
	newest       sinks.Record // the warning about lost records copies this record's origin and time

	sites record.SiteCache
	json  format.Line
}

// line is a record as JSON.
type line struct {
	time int64
	text []byte
}

// NewBuffer returns a sink that holds up to maxBytes of records, measured as
// JSON. When it is full it drops the oldest, and a warning counts them.
func NewBuffer(maxBytes int) *Buffer { return &Buffer{limit: maxBytes, json: format.JSON()} }

func (b *Buffer) encode(r *sinks.Record) line {
	e := record.Event{Time: r.Time.UnixNano(), Process: &record.Process{Rank: r.Rank, Host: r.Host, PID: r.PID}, Thread: int32(r.Thread)}
	e.Level = min(record.Level(r.Level), record.Fatal)
	e.Site, e.Values = b.sites.Capture(record.Place{Channel: r.Channel, File: r.File, Line: r.Line}, record.KindNamed(r.Kind), r.Message, r.Fields)
	return line{e.Time, b.json(nil, &e)}
}

// Write implements [sinks.Sink]. It is not collective.
func (b *Buffer) Write(records []sinks.Record) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for i := range records {
		l := b.encode(&records[i])
		if b.newest = records[i]; len(l.text) > b.limit {
			b.lost++
			continue
		}
		for b.lines, b.bytes = append(b.lines, l), b.bytes+len(l.text); b.bytes > b.limit; b.lost++ {
			b.bytes -= len(b.lines[0].text)
			b.lines[0], b.lines = line{}, b.lines[1:]
		}
	}
	return nil
}

// take empties the buffer, and returns its lines in time order.
func (b *Buffer) take() []line {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if r := b.newest; b.lost > 0 {
		r.Channel, r.Level, r.File, r.Line, r.Fields = record.OwnChannel, sinks.Warn, record.OwnFile, 0, []zap.Field{zap.Int(record.LostKey, b.lost)}
		r.Kind = record.KindLoss.Name()
		r.Message = fmt.Sprintf("%s lost: the buffer for rank 0 holds %d bytes", english.Plural(b.lost, "record", ""), b.limit)
		b.lines = append(b.lines, b.encode(&r))
	}
	lines := b.lines
	b.lines, b.bytes, b.lost = nil, 0, 0
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.time, b.time) })
	return lines
}

func (b *Buffer) putBack(lines []line) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, l := range lines {
		b.bytes += len(l.text)
	}
	b.lines = slices.Concat(lines, b.lines)
}

// Flush implements [sinks.Sink]. It does nothing, since it is not collective.
func (b *Buffer) Flush() error { return nil }

// Close implements [sinks.Sink]. What was not gathered goes to stderr, as JSON.
func (b *Buffer) Close() error {
	for _, l := range b.take() {
		if _, err := os.Stderr.Write(l.text); err != nil {
			return err
		}
	}
	return nil
}
