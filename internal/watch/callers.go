package watch

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
)

// modules keeps debug information open between the lookups of call sites.
type modules struct {
	mutex    sync.Mutex
	resolver symbols.Resolver
	closer   *time.Timer
}

const (
	// keepModules spans the start of a program, when most call sites are new.
	keepModules = 3 * time.Second
	// locateTime limits the loading of debug information, for which a record waits.
	locateTime = time.Second
)

// Locate returns the file and line of a call that a layer has logged.
func (d *Diagnosis) Locate(site *record.Site, since time.Time) record.Place {
	caller := site.Caller
	if caller.Module == "" || len(caller.Addresses) == 0 {
		return record.OwnPlace(site.Channel)
	}
	m := &d.modules
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !since.Equal(m.resolver.Mapped) {
		m.resolver.Close() // another process may have run another build of the same file
	}
	m.resolver.Mapped, m.resolver.Deadline = since, time.Now().Add(locateTime)
	var frames []symbols.Frame
	for _, address := range caller.Addresses {
		frames = append(frames, m.resolver.FramesIn(caller.Module, address)...)
	}
	if m.closer == nil {
		m.closer = time.AfterFunc(keepModules, d.closeModules)
	}
	m.closer.Reset(keepModules)

	frame := ownFrame(frames)
	if frame.File == "" {
		frame.File = fmt.Sprintf("%s+%#x", filepath.Base(caller.Module), frame.Offset)
	}
	return record.Place{Channel: site.Channel, File: frame.File, Line: frame.Line, Function: frame.Function}
}

func (d *Diagnosis) closeModules() {
	d.modules.mutex.Lock()
	d.modules.resolver.Close()
	d.modules.mutex.Unlock()
	if !d.InHost {
		debug.FreeOSMemory()
	}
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
