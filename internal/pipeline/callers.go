package pipeline

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
)

// callers finds the file and line of the calls that layers log.
type callers struct {
	resolver symbols.Resolver
	used     time.Time // zero while no module is open
}

// keepModules spans the start of a program, when most places are new.
const keepModules = 3 * time.Second

func (p *Pipeline) locate(site *record.Site) *record.Site {
	if site.Caller == nil {
		return site
	}
	if site.Located == nil {
		s := site.Statement
		s.Place, s.Caller = p.placeOf(s.Channel, s.Caller), nil
		if site.Timed {
			s.Keys = slices.Clone(s.Keys)
			s.Keys[len(s.Keys)-1].Name = record.DurationKey
		}
		site.Located, _ = record.NewSite(s) // it was valid before
	}
	return site.Located
}

func (p *Pipeline) placeOf(channel string, caller *record.Caller) record.Place {
	if caller.Module == "" || len(caller.Addresses) == 0 {
		return record.Place{Channel: channel, File: "hpclog"}
	}
	c := &p.callers
	c.used = time.Now()
	c.resolver.Mapped, c.resolver.Deadline = p.Origin().Since, c.used.Add(time.Second)
	var frames []symbols.Frame
	for _, address := range caller.Addresses {
		frames = append(frames, c.resolver.FramesIn(caller.Module, address)...)
	}
	frame := ownFrame(frames)
	if frame.File == "" {
		frame.File = fmt.Sprintf("%s+%#x", filepath.Base(caller.Module), frame.Offset)
	}
	return record.Place{Channel: channel, File: frame.File, Line: frame.Line, Function: frame.Function}
}

// glue matches what stands between a program and its library: C++ bindings in
// system headers, and CUDA's runtime and launch code.
var (
	glueFile     = regexp.MustCompile(`^/usr/(include|lib)/|/include/(CL|crt)/|/cuda_runtime\.h$|cudafe1\.stub`)
	glueFunction = regexp.MustCompile(`^(__)?(cuda[A-Z]|cudart|libcudart|device_stub)`)
)

// ownFrame prefers a frame with a line, then one with a name.
func ownFrame(frames []symbols.Frame) symbols.Frame {
	var named []symbols.Frame
	for i, f := range frames {
		isLaunch := i > 0 && strings.Contains(frames[i-1].Function, "__device_stub") // it has the kernel's own name and line
		switch {
		case isLaunch || glueFile.MatchString(f.File) || glueFunction.MatchString(f.Function):
		case f.File != "":
			return f
		case f.Function != "":
			named = append(named, f)
		}
	}
	return append(named, frames[0])[0]
}

// Tidy gives back the memory of lookups that are over.
func (p *Pipeline) Tidy() {
	if c := &p.callers; !c.used.IsZero() && time.Since(c.used) > keepModules {
		c.resolver.Close()
		c.used = time.Time{}
		if !p.Origin().Started { // a Go host's heap is its own affair
			debug.FreeOSMemory()
		}
	}
}

// ReportCall writes what a thread is doing in MPI, whatever the channel's level:
// call has its current or last call, to which the fields are added.
func (p *Pipeline) ReportCall(call record.Event, message string, fields ...record.Field) {
	site := p.locate(call.Site)
	var all []record.Field
	for field := range call.Fields {
		if field.Key != record.BeganTickKey {
			all = append(all, field)
		}
	}
	if members := p.members[call.Field("comm").Text]; members != "" {
		all = append(all, record.String("members", members))
	}
	e := record.New(site.Place, call.Level, message, append(all, fields...)...)
	e.Time, e.Process, e.Thread = call.Time, p.Process, call.Thread
	p.outputs().Deliver([]record.Event{e})
}
