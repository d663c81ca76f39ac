package job

import (
	"encoding/json"
	"sync"

	"github.com/hpclog/hpclog/internal/record"
)

// Most ranks have the same call sites and backtraces, so each of those is in memory once.
// A summary holds its JSON for every rank, and compression takes out the repeats.

// Site is what the calls of one statement have in common.
type Site struct{ *CallSite }

// CallSite is the content of a Site, which must not be changed.
type CallSite struct {
	Place
	Op, Type string
	Root     int
	json     string
}

// Frames is a backtrace. The zero Frames is none.
type Frames struct{ shared *backtrace }

type backtrace struct {
	frames []record.Frame
	json   string
}

// List returns the frames, innermost first. They must not be changed.
func (f Frames) List() []record.Frame {
	if f.shared == nil {
		return nil
	}
	return f.shared.frames
}

type pool[T any] struct {
	mutex  sync.RWMutex
	byJSON map[string]*T
}

var (
	sites      pool[CallSite]
	backtraces pool[backtrace]
)

// mostShared bounds a pool. A full one starts anew, which only costs memory.
const mostShared = 1 << 14

func (p *pool[T]) get(text []byte, parse func(text string) *T) *T {
	p.mutex.RLock()
	known := p.byJSON[string(text)]
	p.mutex.RUnlock()
	if known != nil {
		return known
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.byJSON == nil || len(p.byJSON) == mostShared {
		p.byJSON = map[string]*T{}
	}
	key := string(text)
	p.byJSON[key] = parse(key)
	return p.byJSON[key]
}

func siteFrom(text []byte) Site {
	return Site{sites.get(text, func(text string) *CallSite {
		site := &CallSite{json: text}
		_ = json.Unmarshal([]byte(text), site) // it is our own
		return site
	})}
}

func framesFrom(text []byte) Frames {
	if len(text) == 0 {
		return Frames{}
	}
	return Frames{backtraces.get(text, func(text string) *backtrace {
		b := &backtrace{json: text}
		_ = json.Unmarshal([]byte(text), &b.frames) // a field that was cut gives none
		return b
	})}
}

func framesOf(e *record.Event) Frames { return framesFrom([]byte(e.Field(record.FramesKey).Text)) }

// GobEncode implements gob.GobEncoder.
func (s Site) GobEncode() ([]byte, error) { return []byte(s.json), nil }

// GobDecode implements gob.GobDecoder.
func (s *Site) GobDecode(text []byte) error { *s = siteFrom(text); return nil }

// GobEncode implements gob.GobEncoder.
func (f Frames) GobEncode() ([]byte, error) {
	if f.shared == nil {
		return nil, nil
	}
	return []byte(f.shared.json), nil
}

// GobDecode implements gob.GobDecoder.
func (f *Frames) GobDecode(text []byte) error { *f = framesFrom(text); return nil }
