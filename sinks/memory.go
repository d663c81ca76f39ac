package sinks

import (
	"slices"
	"sync"
)

// Memory is a sink that keeps every record, for tests. Its zero value is ready,
// and it is safe for concurrent use.
type Memory struct {
	mutex   sync.Mutex
	records []Record
}

// Records returns what has arrived. If m was given to log.WithSink, call log.Flush first.
func (m *Memory) Records() []Record {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.records)
}

// Write implements [Sink].
func (m *Memory) Write(records []Record) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.records = append(m.records, records...)
	return nil
}

// Flush implements [Sink].
func (m *Memory) Flush() error { return nil }

// Close implements [Sink]. The records stay.
func (m *Memory) Close() error { return nil }
