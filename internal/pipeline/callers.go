package pipeline

import (
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/symbols"
)

// callers finds the file and line of the calls that layers log.
type callers struct {
	resolver symbols.Resolver
	used     time.Time // zero while no module is open
}

// keepModules spans the start of a program, when most places are new.
const keepModules = 3 * time.Second

func (p *Pipeline) locate(site *event.Site) *event.Site {
	if site.Caller == nil {
		return site
	}
	if site.Located == nil {
		s := site.Statement
		s.Place, s.Caller = p.placeOf(s.Channel, s.Caller), nil
		if site.Timed {
			s.Keys = slices.Clone(s.Keys)
			s.Keys[len(s.Keys)-1].Name = event.DurationKey
		}
		site.Located, _ = event.NewSite(s) // it was valid before
	}
	return site.Located
}

func (p *Pipeline) placeOf(channel string, caller *event.Caller) event.Place {
	if caller.Module == "" {
		return event.Place{Channel: channel, File: "hpclog"}
	}
	c := &p.callers
	c.used = time.Now()
	c.resolver.Mapped, c.resolver.Deadline = p.Source().Since, c.used.Add(time.Second)
	frames := c.resolver.FramesIn(caller.Module, caller.Address)
	// The C++ bindings of MPI and OpenCL are inlined from system headers.
	frame := frames[max(slices.IndexFunc(frames, func(f symbols.Frame) bool { return !strings.HasPrefix(f.File, "/usr/") }), 0)]
	if frame.File == "" {
		frame.File = fmt.Sprintf("%s+%#x", filepath.Base(caller.Module), caller.Address)
	}
	return event.Place{Channel: channel, File: frame.File, Line: frame.Line, Function: frame.Function}
}

// Tidy gives back the memory of lookups that are over.
func (p *Pipeline) Tidy() {
	if c := &p.callers; !c.used.IsZero() && time.Since(c.used) > keepModules {
		c.resolver.Close()
		c.used = time.Time{}
		if !p.Source().Started { // a Go host's heap is its own affair
			debug.FreeOSMemory()
		}
	}
}

// ReportCall writes what a thread is doing in MPI, whatever the channel's level:
// call has its current or last call, to which the fields are added.
func (p *Pipeline) ReportCall(call event.Event, message string, fields ...event.Field) {
	site := p.locate(call.Site)
	var all []event.Field
	for field := range call.Fields {
		if field.Key != event.BeganKey {
			all = append(all, field)
		}
	}
	if members := p.members[call.Field("comm").Text]; members != "" {
		all = append(all, event.String("members", members))
	}
	e := event.New(site.Place, call.Level, message, append(all, fields...)...)
	e.Time, e.Process, e.Thread = call.Time, p.Process, call.Thread
	p.outputs().Deliver([]event.Event{e})
}
