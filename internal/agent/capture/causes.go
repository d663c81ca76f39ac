//go:build linux

package capture

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
)

// This file feeds each stream to a cause.Scanner, and writes down what that finds.

// scan is the state of that for one stream.
type scan struct {
	scanner  cause.Scanner
	searchAt time.Time
	// A file is read on a goroutine, since its file system may stand still. That has the scanner until reading is closed.
	reading chan struct{}
	readAt  time.Time
	offset  int64
	flooded bool
}

const (
	searchEvery = 900 * time.Millisecond // a little less than an idle drain sleeps
	// Nothing gets lost in a file, and on NFS each look first flushes what the program has written.
	readEvery    = 10 * time.Second
	filePatience = 3 * time.Second
)

// tables has a *loadedTable for each value of HPCLOG_CAUSES, so that a node reads it once, and complains once.
var tables sync.Map

type loadedTable struct {
	once  sync.Once
	table *cause.Table
}

func (o *Output) loadTable() *cause.Table {
	paths := o.source.Pipeline.Origin().CauseFiles()
	if paths == nil {
		return cause.BuiltIn()
	}
	known, _ := tables.LoadOrStore(strings.Join(paths, "\x00"), new(loadedTable))
	loaded := known.(*loadedTable)
	loaded.once.Do(func() {
		var problems []error
		loaded.table, problems = cause.Load(paths)
		for _, problem := range problems {
			o.source.Pipeline.Notice(fmt.Sprintf("%s: %v", settings.CausesVar, problem))
		}
	})
	return loaded.table
}

// Conclude writes all that the output has shown so far, since the process has ended or may be killed.
func (o *Output) Conclude() { o.scanAll(true) }

func (o *Output) scanAll(urgent bool) {
	if !o.seeksCauses {
		return
	}
	if o.table == nil && (len(o.streams) > 0 || o.source.Pipeline.Origin().CauseFiles() != nil) { // a bad file gets its message in any case
		o.table = o.loadTable()
	}
	for _, stream := range o.streams {
		if stream.scanner.Table == nil {
			stream.scanner = cause.Scanner{Reader: cause.Reader{Table: o.table}, Skips: ownLine.Match, Hides: o.source.Pipeline.Origin().Secrets.Hide}
			stream.searchAt, stream.offset = time.Now().Add(searchEvery), int64(atomic.LoadUint64(&stream.Scanned))
		}
		due := urgent || time.Now().After(stream.searchAt)
		if stream.InFile == 0 {
			o.scanRelayed(stream, due)
		} else if !o.scanFile(stream, due, urgent) {
			continue
		}
		o.write(stream, stream.scanner.Take(urgent))
	}
}

func (o *Output) scanRelayed(stream *relayed, due bool) {
	if hasSuspect := atomic.LoadUint64(&stream.Suspect) > atomic.LoadUint64(&stream.Scanned); !due && (!hasSuspect || !stream.scanner.WantsAll()) {
		return
	}
	if stream.HasUnscanned() {
		copied := stream.CopyUnscanned(o.room())
		o.progress() // the relay may be waiting
		headless := copied.Overwritten
		if headless {
			stream.scanner.Break(true)
		}
		for time, piece := range copied.Chunks {
			if headless { // so that the end of a word is not taken for a word
				piece, headless = append([]byte{'_'}, piece...), false
			}
			stream.scanner.Add(time, piece)
		}
	}
	if due {
		stream.search(o.isLast())
		stream.searchAt = time.Now().Add(searchEvery)
	}
	var watched uint32
	if stream.scanner.WantsAll() {
		watched = 1
	}
	atomic.StoreUint32(&stream.Watched, watched)
}

func (s *scan) search(final bool) {
	if final {
		s.scanner.Break(false)
	}
	s.scanner.Search()
}

// scanFile reports whether the scanner is free.
func (o *Output) scanFile(stream *relayed, due, urgent bool) bool {
	if !stream.awaitReading(urgent) {
		return false
	}
	atomic.StoreUint64(&stream.Scanned, uint64(stream.offset))
	// A flood is read more often, or the job's end would have to wait for it.
	if !due || !urgent && !stream.flooded && time.Since(stream.readAt) < readEvery {
		return true
	}
	stream.readAt, stream.searchAt = time.Now(), time.Now().Add(searchEvery)
	s, path, all, final := &stream.scan, stream.Path(), atomic.LoadUint32(&stream.Watched) != 0, o.isLast()
	s.reading = make(chan struct{})
	go func() {
		defer close(s.reading)
		s.readFile(path, all)
		s.search(final)
	}()
	return s.awaitReading(urgent)
}

func (s *scan) awaitReading(patiently bool) (over bool) {
	if s.reading != nil && patiently {
		select {
		case <-s.reading:
		case <-time.After(filePatience):
		}
	}
	select {
	case <-s.reading:
		s.reading = nil
	default:
	}
	return s.reading == nil
}

// readFile takes only the end of what is new, unless it is to watch all.
func (s *scan) readFile(path string, all bool) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return
	}
	size, changed := info.Size(), info.ModTime().UnixNano()
	if size < s.offset { // it was cut short
		s.offset = 0
	}
	s.flooded = size-s.offset > 8*cause.SearchedBytes
	block := make([]byte, min(size-s.offset, 2*cause.SearchedBytes))
	for s.offset < size {
		if tail := size - cause.SearchedBytes; s.offset < tail && (!all || !s.scanner.WantsAll()) {
			s.scanner.Break(true)
			s.scanner.Add(changed, []byte{'_'})
			s.offset = tail
		}
		n, _ := file.ReadAt(block[:min(int64(len(block)), size-s.offset)], s.offset)
		if n == 0 {
			return
		}
		s.scanner.Add(changed, block[:n])
		s.offset += int64(n)
	}
}

func (o *Output) write(stream *relayed, found []cause.Match) {
	const mostBytes = 400
	if len(found) == 0 {
		return
	}
	pipeline, events := &o.source.Pipeline, make([]record.Event, len(found))
	for i, m := range found {
		kind, fields := record.KindCause, []record.Field{record.String(record.SectionKey, string(m.Section)), record.Int(record.PatternKey, m.Pattern)}
		if m.Section == "" {
			kind, fields = record.KindOddNumber, []record.Field{record.String(record.StateKey, m.State), record.Bool(record.ComputedKey, m.Computed)}
		}
		fields = append(fields, record.String(record.StreamKey, stream.channel), record.Bool(record.SharedKey, atomic.LoadUint32(&stream.Shared) != 0))
		e := record.NewOfKind(kind, record.OwnPlace(record.OwnChannel), record.Info, value.Cut(m.Text, mostBytes), fields...)
		e.Time = max(m.Time, pipeline.Origin().Since.UnixNano())
		events[i] = pipeline.Complete(e)
	}
	o.source.Reopen()
	pipeline.Quote(events)
}

func (o *Output) room() []byte {
	if o.buffer == nil {
		o.buffer = make([]byte, 0, journal.CaptureBytes)
	}
	return o.buffer
}
