package sink

import (
	"slices"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sys"
)

// Files holds the node files that one drain has open. Processes that name the
// same one write it together, and it stays open until the last of them has
// closed it. The zero Files is ready, and safe for concurrent use.
type Files struct {
	mutex  sync.Mutex
	byName map[fileName]*file
}

// fileName is the key of an open file. It includes the format, since one file cannot hold two formats.
type fileName struct {
	path, format, pattern string
}

// member is one process's use of a file.
type member struct {
	file    *file
	options Options
	// From the second time on, again stands in for start. It is made anew for each part.
	start, again record.Event
	// started is set while the current file has this process's start record. parts counts the files that have had it.
	started bool
	parts   int
	// encoder lets the members of a node file encode side by side. It is nil for
	// the binary format, whose blocks depend on those before them. One member's
	// batch is not split: a second core costs more in cache traffic than it saves.
	encoder format.Encoder
}

// turnBytes is what a member writes in one turn at most. With less, the cores
// stand idle while the file's lock passes from one member to the next.
const turnBytes = 2 * fileBytes

// buffers keeps a hundred members that seldom write from having a buffer each.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (all *Files) named(spec *settings.Output) *file {
	if !spec.Shared {
		return new(file)
	}
	all.mutex.Lock()
	defer all.mutex.Unlock()
	name := fileName{spec.Path, spec.Format, spec.Pattern}
	if all.byName == nil {
		all.byName = map[fileName]*file{}
	}
	if all.byName[name] == nil {
		all.byName[name] = new(file)
	}
	return all.byName[name]
}

// NodeLogs returns the path of each node file in a format that can be read, and how many bytes have gone into that and its flight log.
func (all *Files) NodeLogs() map[string]int64 {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	logs := map[string]int64{}
	for name, f := range all.byName {
		if path := f.taken.Load(); path != nil && name.pattern == "" && name.format != settings.ArrayFire {
			log, _ := settings.LogOfFlight(*path)
			logs[log] += f.written.Load()
		}
	}
	return logs
}

func (all *Files) join(spec *settings.Output, options Options) (Writer, error) {
	f := all.named(spec)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	m := &member{file: f, options: options, start: options.Origin.StartEvent()}
	if len(f.members) == 0 {
		f.spec, f.encoder, f.warned, f.access = spec, NewEncoder(spec, false), false, options.Access
		if err := f.open(options); err != nil {
			return nil, err
		}
	} else if err := f.narrow(options.Access); err != nil {
		return nil, err
	}
	if spec.Shared {
		m.start = m.start.WithFields(append(slices.Collect(m.start.Fields), record.Bool(record.NodeKey, true)))
		if spec.Format != settings.Binary {
			m.encoder = NewEncoder(spec, false)
		}
	} else {
		// Allow 10 ms, since a file's modification time lags the clock by up to a timer tick.
		writtenInThisRun := f.identity.ModTime().After(options.Origin.Since.Add(-10 * time.Millisecond))
		m.started = options.Continued && f.size > 0 && writtenInThisRun && !options.Origin.AfterDirect
	}
	m.options.Interrupted = false // open has already mended the last line, so a reopen must not do it again
	f.members = append(f.members, m)
	f.crowded.Store(len(f.members) > 1)
	return m, nil
}

func (f *file) narrow(access sys.Access) error {
	f.access = f.access.And(access)
	if f.locked == nil {
		return nil
	}
	return access.Narrow(f.locked.File)
}

func (m *member) Write(events []record.Event) (done int, err error) {
	if m.encoder == nil || !m.file.crowded.Load() {
		return m.write(events, nil)
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	for done < len(events) && err == nil {
		var n int
		if *buffer, n = m.encoder.Encode((*buffer)[:0], events[done:], turnBytes); n == 0 {
			n, *buffer = 1, (*buffer)[:0]
		}
		n, err = m.write(events[done:done+n], *buffer)
		done += n
	}
	return done, err
}

// write may be given the events in their encoded form as well.
func (m *member) write(events []record.Event, encoded []byte) (int, error) {
	f := m.file
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.writer = m
	if f.displaced() {
		if err := f.open(m.options); err != nil {
			return 0, err
		}
	}
	if len(encoded) == 0 || !f.takesAsItIs(encoded, events[len(events)-1].Time) {
		return f.write(events)
	}
	if err := f.put(encoded); err != nil {
		return 0, err
	}
	return len(events), nil
}

func (m *member) WriteBlocks(blocks []byte, latest int64) bool {
	f := m.file
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.writer = m
	if f.displaced() || !f.takesAsItIs(blocks, latest) {
		return false
	}
	f.encoder.Reset() // a reader forgets the sites of one stream when another begins
	return f.put(blocks) == nil
}

func (m *member) Begin() {
	f := m.file
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if m.started || m.options.Continued || f.displaced() {
		return
	}
	f.writer = m
	// If this fails, so does the first record, and that is reported.
	if starting := f.encodeStarts(m.options.Origin.Since.UnixNano()); f.size+int64(len(f.buffer)) > f.limit {
		f.encoder.Reset()
	} else if f.put(f.buffer) == nil {
		f.noteStarts(starting)
	}
}

func (m *member) Flush() error { return nil }

func (m *member) Close() error {
	f := m.file
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.members = slices.DeleteFunc(f.members, func(other *member) bool { return other == m })
	if f.crowded.Store(len(f.members) > 1); len(f.members) > 0 {
		return nil
	}
	return f.close()
}
