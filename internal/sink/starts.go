package sink

import (
	"math"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// This file decides which start records a write begins with.

// needsStart reports whether the writer's start record must come before its next record.
func (f *file) needsStart() bool {
	m := f.writer
	// A line of text has no pid. The reader gives it to the process of its rank whose start it saw last.
	hasPIDs := f.spec.Format == settings.JSON || f.spec.Format == settings.Binary
	return !m.started || f.spec.Shared && !hasPIDs && f.newest[m.start.Process.Rank] != m
}

// encodeStarts begins the buffer, and returns whose start records it holds. A
// rotated file names every process that has logged and still lives, as long as that
// takes less than half of it. The others follow with their next record.
func (f *file) encodeStarts(time int64) (starting []*member) {
	f.buffer = f.buffer[:0]
	add := func(m *member) {
		start := m.nextStart()
		start.Time, starting = time, append(starting, m)
		f.buffer, _ = f.encoder.Encode(f.buffer, []record.Event{start}, math.MaxInt)
	}
	if !f.hasBody {
		for _, m := range f.members {
			if m != f.writer && m.parts > 0 && !m.started && int64(len(f.buffer)) < f.spec.MaxBytes/2 {
				add(m)
			}
		}
	}
	if len(starting) > 0 || f.needsStart() {
		add(f.writer)
	}
	return starting
}

// nextStart numbers the files that the process has written, so that a reader can tell if one was deleted.
func (m *member) nextStart() record.Event {
	if m.parts == 0 {
		return m.start
	}
	part := m.parts
	if !m.started {
		part++
	}
	if m.again.Site == nil || int(m.again.Field(record.PartKey).Int()) != part {
		fields := append(slices.Collect(m.start.Fields), record.Int(record.PartKey, part))
		if m.file.spec.Shared {
			fields = append(fields, record.Bool(record.AgainKey, true))
		}
		m.again = m.start.WithFields(fields)
	}
	return m.again
}

func (f *file) noteStarts(written []*member) {
	for _, m := range written {
		if !m.started {
			m.parts++
		}
		m.started, f.newest[m.start.Process.Rank] = true, m
	}
}

func (f *file) forgetStarts() {
	f.newest = map[int]*member{}
	for _, m := range f.members {
		m.started = false
	}
}
