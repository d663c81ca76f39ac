// Package stacks finds where the threads of another process are, from outside.
// The process gets no signal, and a thread is stopped only if it cannot notice.
package stacks

import (
	"encoding/binary"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// memory is that of another process. What cannot be read is zero.
type memory struct{ io.ReaderAt }

func (m memory) bytes(address uint64, count int) []byte {
	data := make([]byte, count)
	_, _ = m.ReadAt(data, int64(address))
	return data
}

func (m memory) word(address uint64) uint64 { return binary.LittleEndian.Uint64(m.bytes(address, 8)) }

func (m memory) int32(address uint64) int { return int(int32(m.word(address))) }

func readMappings(proc string) []sys.Mapping {
	text, _ := os.ReadFile(proc + "/maps")
	return sys.ParseMaps(string(text))
}

// Resolve returns the frames at the addresses of a stack. If the process's folder
// in /proc is given, the thread with that stack pointer also gets its frames of Python.
func Resolve(resolver *symbols.Resolver, addresses []uint64, proc string, stackPointer uint64) []record.Frame {
	var script []record.Frame
	if file, err := os.Open(proc + "/mem"); proc != "" && err == nil {
		defer file.Close()
		if slices.ContainsFunc(resolver.Mappings, func(m sys.Mapping) bool { return IsPython(m.Path) }) {
			live := *resolver
			live.Mappings = readMappings(proc)
			script = findPython(&live, memory{file}).frames(stackPointer)
		}
	}
	return resolve(resolver, addresses, script)
}

// resolve puts script, if there is one, in place of the interpreter that runs it.
func resolve(resolver *symbols.Resolver, addresses []uint64, script []record.Frame) (frames []record.Frame) {
	known := map[uint64][]symbols.Frame{} // a recursion has one address many times
	for _, address := range addresses {
		if known[address] == nil {
			lookup := *resolver
			if module := sys.MappingAt(resolver.Mappings, address).Path; IsPython(module) || IsLibc(module) {
				lookup.Deadline = time.Time{} // their lines take long to load while the program waits, and are of no use
			}
			known[address] = lookup.Frames(address)
		}
		for _, frame := range known[address] {
			frames = append(frames, frame.Stored())
		}
	}
	if len(script) > 0 {
		at := slices.IndexFunc(frames, func(f record.Frame) bool { return strings.HasPrefix(f.Function, "_PyEval_EvalFrame") })
		if at >= 0 {
			frames = frames[:at]
		}
		frames = append(frames, script...)
	}
	return FoldRecursion(frames)
}

// FoldRecursion turns a frame that comes many times in a row into one with a count.
func FoldRecursion(frames []record.Frame) (folded []record.Frame) {
	for i := 0; i < len(frames); i++ {
		repeats := 0
		for i+repeats+1 < len(frames) && frames[i+repeats+1] == frames[i] {
			repeats++
		}
		if folded = append(folded, frames[i]); repeats > 2 {
			i, folded[len(folded)-1].Repeats = i+repeats, repeats
		}
	}
	return folded
}

var libc = regexp.MustCompile(`(^|/)libc(\.so|-2\.)[^/]*$`)

// IsLibc reports whether a module is the C library.
func IsLibc(path string) bool { return libc.MatchString(path) }

// Forbidden is the record.Stack.Unread of a thread that the caller may not look into.
const Forbidden = "ptrace is forbidden (see hpclog doctor)"

// Wait is what a thread waits for. It is the zero Wait for one that runs, or may not be looked into.
type Wait struct {
	// Endless is set if nothing but another thread, one of Processes or a file's server can end it.
	Endless bool
	// Processes has the folders of those that hold its lock, or the other end of its pipe.
	Processes []string
	// ForUser is set if it waits for a terminal.
	ForUser bool
}
