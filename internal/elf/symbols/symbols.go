// Package symbols finds the function, file and line of addresses in another
// process, from that process's executable and libraries on disk.
package symbols

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ianlancetaylor/demangle"

	"github.com/hpclog/hpclog/internal/record"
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

// Stored returns the frame as a record has it.
func (f Frame) Stored() record.Frame {
	address := f.Address
	if f.Module != "" {
		address = f.Offset
	}
	return record.Frame{Function: f.Function, File: f.File, Line: f.Line, Module: f.Module, Address: fmt.Sprintf("%#x", address), Inlined: f.Inlined}
}

// Resolver looks up the addresses of one process.
type Resolver struct {
	Cache    *Cache
	Mappings []sys.Mapping
	// Mapped is when the process had these mappings. A file changed later is
	// not the one that was running, and is ignored.
	Mapped time.Time
	// After Deadline no further debug information is loaded: a job is waiting.
	Deadline time.Time
}

// Frames returns the calls at an address of the process, innermost first.
func (r *Resolver) Frames(address uint64) []Frame {
	mapping := sys.MappingAt(r.Mappings, address)
	if mapping.Path == "" {
		return []Frame{Unresolved(mapping, address)}
	}
	return r.frames(mapping, Unresolved(mapping, address), false)
}

// Unresolved returns what a mapping alone says of an address in it.
func Unresolved(mapping sys.Mapping, address uint64) Frame {
	if mapping.Path == "" {
		return Frame{Address: address}
	}
	return Frame{Address: address, Module: mapping.Path, Offset: address - mapping.Start + mapping.Offset}
}

// FramesIn is like Frames, but takes a link-time address in the module at path.
func (r *Resolver) FramesIn(path string, address uint64) []Frame {
	return r.frames(sys.Mapping{Path: path}, Frame{Module: path, Offset: address}, true)
}

// module returns nil for a file that has changed since it was mapped. A time
// in the future only means that the file server's clock is ahead.
func (r *Resolver) module(mapping sys.Mapping) *module {
	info, err := os.Stat(mapping.Path)
	if err != nil || mapping.Deleted || !info.Mode().IsRegular() || info.ModTime().After(r.Mapped) && info.ModTime().Before(time.Now()) {
		return nil
	}
	return r.Cache.module(mapping.Path, info)
}

func (r *Resolver) frames(mapping sys.Mapping, frame Frame, linked bool) []Frame {
	m := r.module(mapping)
	if m == nil {
		return []Frame{frame}
	}
	frames := slices.Clone(m.frames(lookup{frame.Offset, linked}, r.Deadline))
	for i := range frames {
		frames[i].Address = frame.Address
	}
	return frames
}

// Symbol returns the address in the process of a symbol of the module that mapping is from, or 0.
func (r *Resolver) Symbol(mapping sys.Mapping, name string) (address uint64) {
	r.inspect(mapping, func(m *module, shift uint64) {
		if at := slices.IndexFunc(m.symbols, func(s elf.Symbol) bool { return s.Name == name && s.Section != elf.SHN_UNDEF }); at >= 0 {
			address = m.symbols[at].Value + shift
		}
	})
	return address
}

// inspect gives look the open module behind a mapping of code, and what the loader has added to its addresses.
func (r *Resolver) inspect(mapping sys.Mapping, look func(m *module, shift uint64)) {
	m := r.module(mapping)
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	defer func() { _ = recover() }() // the file is damaged
	if m.open(time.Time{}); len(m.files) == 0 {
		return
	}
	for _, segment := range m.files[0].Progs {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 && segment.Off < mapping.Offset+mapping.End-mapping.Start && mapping.Offset < segment.Off+segment.Filesz {
			look(m, mapping.Start-mapping.Offset+segment.Off-segment.Vaddr)
			return
		}
	}
}

// module is one build of an executable or library.
type module struct {
	path string
	info os.FileInfo

	mutex sync.Mutex
	known map[lookup][]Frame

	opened, hasDebug bool
	files            []*elf.File // the module, then any file of debug information
	paths            []string
	symbols          []elf.Symbol
	debug            *dwarf.Data
	unmap            []func()
	unwinding        unwindTable // nil until it is needed
}

// lookup is an offset in a module's file or, if linked, an address as the linker gave it.
type lookup struct {
	offset uint64
	linked bool
}

func (m *module) frames(l lookup, deadline time.Time) (frames []Frame) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if frames = m.known[l]; frames != nil {
		return frames
	}
	frame := Frame{Module: m.path, Offset: l.offset}
	// debug/elf and debug/dwarf can panic on a damaged file, and a mapped file that shrinks causes a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			frames = []Frame{frame}
		}
	}()
	if m.open(deadline); len(m.files) > 0 && !l.linked {
		frame.Offset = m.linkAddress(frame.Offset)
	}
	frame.Function = m.symbolAt(frame.Offset)
	if frames = []Frame{frame}; m.debug != nil {
		frames = sourceFrames(m.debug, frame)
	}
	if m.hasDebug { // otherwise a lookup with more time may do better
		m.known[l] = frames
	}
	return frames
}

func (m *module) open(deadline time.Time) {
	if !m.opened {
		m.opened = true
		m.readSymbols()
	}
	if !m.hasDebug && time.Now().Before(deadline) {
		m.hasDebug = true
		for i, file := range m.files {
			m.loadDebug(file, m.paths[i])
		}
	}
}

func (m *module) readSymbols() {
	file, err := elf.Open(m.path)
	if err != nil {
		return
	}
	m.files, m.paths = []*elf.File{file}, []string{m.path}
	if separate, path := openDebugFile(file, m.path); separate != nil {
		m.files, m.paths = append(m.files, separate), append(m.paths, path)
	}
	for _, file := range m.files {
		all, _ := file.Symbols()
		dynamic, _ := file.DynamicSymbols()
		m.symbols = append(append(m.symbols, dynamic...), all...)
	}
}

func (m *module) close() {
	for _, file := range m.files {
		_ = file.Close()
	}
	for _, unmap := range m.unmap {
		unmap()
	}
	m.opened, m.hasDebug, m.files, m.paths, m.symbols, m.debug, m.unmap = false, false, nil, nil, nil, nil, nil
	m.unwinding = nil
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
