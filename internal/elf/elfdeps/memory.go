package elfdeps

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// Memory lets the ranks of a node share a diagnosis, since they all load the same
// libraries at about the same time. Its zero value is ready, and safe for concurrent use.
type Memory struct {
	mutex sync.Mutex
	made  map[string]*remembered
}

type remembered struct {
	began     time.Time
	diagnosis func() Diagnosis
}

// rememberFor spans the start of a node's ranks. Files seldom change within it.
const rememberFor = 5 * time.Second

// Diagnose is Process.Diagnose for a load that was attempted at that time.
func (m *Memory) Diagnose(p *Process, name string, symbols bool, attempted time.Time) Diagnosis {
	key := fmt.Sprint(p.key(name), symbols)
	diagnose := func() Diagnosis { return p.Diagnose(name, symbols) }
	// A fault that was seen before this attempt may be mended by now, as when
	// one rank builds the library for all. Blaming a load that worked would be worse than the time.
	d, began := m.recall(key, time.Time{}, diagnose)
	if len(d.Problems) > 0 && began.Before(attempted) {
		d, _ = m.recall(key, attempted, diagnose)
	}
	return d
}

// Explain is Process.Explain. The same error of the loader's has the same cause.
func (m *Memory) Explain(p *Process, name, text string) Diagnosis {
	d, _ := m.recall(p.key(name)+text, time.Time{}, func() Diagnosis { return p.Explain(name, text) })
	return d
}

func (p *Process) key(name string) string {
	parts := []string{name, p.Executable, p.Caller, p.LibraryPath, p.Dir}
	if p.Loaded != nil {
		parts = append(parts, p.Loaded()...)
	}
	return strings.Join(parts, "\x00") + "\x00\x00"
}

// recall returns a diagnosis that began no earlier than notBefore.
func (m *Memory) recall(key string, notBefore time.Time, diagnose func() Diagnosis) (Diagnosis, time.Time) {
	m.mutex.Lock()
	r := m.made[key]
	if r == nil || r.began.Before(notBefore) {
		if m.made == nil {
			m.made = map[string]*remembered{}
		}
		r = &remembered{time.Now(), sync.OnceValue(diagnose)}
		m.made[key] = r
		time.AfterFunc(rememberFor, func() { m.forget(key, r) })
	}
	m.mutex.Unlock()
	return r.diagnosis(), r.began
}

func (m *Memory) forget(key string, r *remembered) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.made[key] == r {
		delete(m.made, key)
	}
}
