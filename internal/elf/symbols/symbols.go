// Package symbols finds the function, file and line of addresses in another
// process, from that process's executable and libraries on disk.
package symbols

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/ianlancetaylor/demangle"

	"github.com/hpclog/hpclog/internal/sys"
)

// Frame is one call. What is not known is empty.
type Frame struct {
	Address uint64
	Module  string
	// Offset is the address within Module, as addr2line takes it.
	Offset   uint64
	Function string
	File     string
	Line     int
	Inlined  bool // the call was inlined into the next frame
}

// String returns the frame as a backtrace shows it.
func (f Frame) String() string {
	function := f.Function
	if function == "" {
		function = "??"
	}
	switch {
	case f.File != "" && f.Inlined:
		return fmt.Sprintf("%s at %s:%d (inlined)", function, f.File, f.Line)
	case f.File != "":
		return fmt.Sprintf("%s at %s:%d", function, f.File, f.Line)
	case f.Module != "":
		return fmt.Sprintf("%s in %s+%#x", function, f.Module, f.Offset)
	}
	return fmt.Sprintf("%s at address %#x", function, f.Address)
}

// Resolver keeps modules open between lookups. It is not safe for concurrent use.
type Resolver struct {
	Mappings []sys.Mapping
	// Mapped is when the process had these mappings. A file changed later is
	// not the one that was running, and is ignored.
	Mapped time.Time
	// After Deadline no further debug information is loaded: a job is waiting.
	Deadline time.Time

	modules map[string]*module
}

// Close releases the modules.
func (r *Resolver) Close() {
	for _, m := range r.modules {
		for _, file := range m.files {
			_ = file.Close()
		}
		for _, unmap := range m.unmap {
			unmap()
		}
	}
	r.modules = nil
}

// Frames returns the calls at an address of the process, innermost first.
func (r *Resolver) Frames(address uint64) []Frame {
	for _, mapping := range r.Mappings {
		if address >= mapping.Start && address < mapping.End && mapping.Path != "" {
			return r.frames(mapping, Frame{Address: address, Module: mapping.Path, Offset: address - mapping.Start + mapping.Offset}, false)
		}
	}
	return []Frame{{Address: address}}
}

// FramesIn is like Frames, but takes a link-time address in the module at path.
func (r *Resolver) FramesIn(path string, address uint64) []Frame {
	return r.frames(sys.Mapping{Path: path}, Frame{Module: path, Offset: address}, true)
}

func (r *Resolver) frames(mapping sys.Mapping, frame Frame, linked bool) (frames []Frame) {
	// debug/elf and debug/dwarf can panic on a damaged file, and a mapped file that shrinks causes a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			frames = []Frame{frame}
		}
	}()
	m := r.module(mapping)
	if len(m.files) > 0 && !linked {
		frame.Offset = m.linkAddress(frame.Offset)
	}
	if frame.Function = m.symbolAt(frame.Offset); m.debug != nil {
		return sourceFrames(m.debug, frame)
	}
	return []Frame{frame}
}

type module struct {
	files   []*elf.File // the module, then any file of debug information
	symbols []elf.Symbol
	debug   *dwarf.Data
	unmap   []func()
}

func (r *Resolver) module(mapping sys.Mapping) *module {
	if m := r.modules[mapping.Path]; m != nil {
		return m
	}
	if r.modules == nil {
		r.modules = map[string]*module{}
	}
	m := new(module)
	r.modules[mapping.Path] = m
	// Skip a file that has changed since it was mapped. A time in the future
	// only means that the file server's clock is ahead.
	if info, err := os.Stat(mapping.Path); err != nil || mapping.Deleted || !info.Mode().IsRegular() ||
		info.ModTime().After(r.Mapped) && info.ModTime().Before(time.Now()) {
		return m
	}
	file, err := elf.Open(mapping.Path)
	if err != nil {
		return m
	}
	m.files = append(m.files, file)
	paths := []string{mapping.Path}
	if separate, path := openDebugFile(file, mapping.Path); separate != nil {
		m.files, paths = append(m.files, separate), append(paths, path)
	}
	for i, file := range m.files {
		all, _ := file.Symbols()
		dynamic, _ := file.DynamicSymbols()
		m.symbols = append(append(m.symbols, dynamic...), all...)
		if time.Now().Before(r.Deadline) {
			m.loadDebug(file, paths[i])
		}
	}
	return m
}

func (m *module) linkAddress(fileOffset uint64) uint64 {
	for _, segment := range m.files[0].Progs {
		if segment.Type == elf.PT_LOAD && fileOffset >= segment.Off && fileOffset-segment.Off < segment.Filesz {
			return fileOffset - segment.Off + segment.Vaddr
		}
	}
	return fileOffset
}

func (m *module) symbolAt(address uint64) string {
	for _, symbol := range m.symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && address >= symbol.Value && address-symbol.Value < symbol.Size {
			return readable(symbol.Name)
		}
	}
	return ""
}

// readable demangles C++, Rust and gfortran names.
func readable(name string) string {
	if module, procedure, ok := strings.Cut(name, "_MOD_"); ok && strings.HasPrefix(module, "__") {
		return module[2:] + "::" + procedure
	}
	return demangle.Filter(name, demangle.NoClones, demangle.MaxLength(10))
}
