package sink

import (
	"slices"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// Files holds the log files that one drain has open. Processes that name the
// same file write it together, and the file stays open until the last of them
// has closed it. The zero Files is ready, and safe for concurrent use.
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
	start   record.Event
	// started is set once the file has this process's start record. Rotation clears it.
	started bool
}

func (all *Files) named(spec *settings.Output) *file {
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

func (all *Files) join(spec *settings.Output, options Options) (Writer, error) {
	f := all.named(spec)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	m := &member{file: f, options: options, start: options.Origin.StartEvent()}
	if len(f.members) == 0 {
		f.spec, f.encoder, f.ahead.encoder, f.warned = spec, NewEncoder(spec, false), nil, false
		if err := f.open(options); err != nil {
			return nil, err
		}
	}
	// Allow 10 ms, since a file's modification time lags the clock by up to a timer tick.
	writtenInThisRun := f.identity.ModTime().After(options.Origin.Since.Add(-10 * time.Millisecond))
	m.started = options.Continued && f.size > 0 && writtenInThisRun
	m.options.Interrupted = false // open has already mended the last line, so a reopen must not do it again
	f.members = append(f.members, m)
	return m, nil
}

func (m *member) Write(events []record.Event) (int, error) {
	m.file.mutex.Lock()
	defer m.file.mutex.Unlock()
	m.file.writer = m
	return m.file.writeBatch(events)
}

func (m *member) Flush() error { return nil }

func (m *member) Close() error {
	f := m.file
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.members = slices.DeleteFunc(f.members, func(other *member) bool { return other == m }); len(f.members) > 0 {
		return nil
	}
	return f.close()
}
