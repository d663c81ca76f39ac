package stacks

import (
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// PythonVersions are those of CPython whose frames can be read.
const PythonVersions = "3.8 to 3.14"

// pythonLayout has the offsets of what a traceback needs in CPython's structs.
type pythonLayout struct {
	interpreters                           uint64 // in the runtime
	threads                                uint64 // in an interpreter
	next, pthread, frame                   uint64 // in a thread's state
	back, code, position                   uint64 // in a frame
	file, name, firstLine, lines, bytecode uint64 // in a code object
	asciiHeader                            uint64
}

// pythonLayouts are from offsetof, with each version's headers. From 3.13 on, the runtime starts with
// a table of offsets for debuggers, and the numbers here say where in that table each one is.
var pythonLayouts = map[int]pythonLayout{
	8:  {32, 8, 8, 176, 24, 24, 32, 104, 104, 112, 40, 120, 0, 48},
	9:  {32, 8, 8, 176, 24, 24, 32, 104, 104, 112, 40, 120, 0, 48},
	10: {32, 8, 8, 176, 24, 24, 32, 96, 104, 112, 40, 120, 0, 48},
	11: {40, 16, 8, 152, 56, 48, 32, 56, 112, 120, 72, 136, 184, 48},
	12: {40, 72, 8, 136, 56, 8, 0, 56, 112, 120, 68, 136, 192, 40},
	13: {40, 72, 168, 192, 184, 232, 240, 248, 280, 288, 312, 304, 344, 560},
	14: {40, 72, 192, 216, 208, 256, 264, 272, 320, 328, 352, 344, 384, 640},
}

// pythonModule leaves out debug and free-threaded builds, which have a letter after the version.
var pythonModule = regexp.MustCompile(`/(?:lib)?python3\.(\d+)(?:\.so[.\d]*)?$`)

// IsPython reports whether a module is Python's interpreter or mpi4py, whose own lines say nothing of the script.
func IsPython(path string) bool {
	return pythonModule.MatchString(path) || strings.Contains(path, "/mpi4py/")
}

// python is the CPython of a process.
type python struct {
	memory
	pythonLayout
	minor    int
	runtime  uint64
	mappings []sys.Mapping
}

// findPython returns nil if the process has none of PythonVersions.
func findPython(resolver *symbols.Resolver, m memory) *python {
	for _, mapping := range resolver.Mappings {
		match := pythonModule.FindStringSubmatch(mapping.Path)
		if match == nil || !strings.Contains(mapping.Permissions, "x") {
			continue
		}
		minor, _ := strconv.Atoi(match[1])
		layout, known := pythonLayouts[minor]
		p := &python{m, layout, minor, resolver.Symbol(mapping, "_PyRuntime"), resolver.Mappings}
		if !known || p.runtime == 0 {
			continue
		}
		if minor >= 13 {
			for _, offset := range []*uint64{&p.interpreters, &p.threads, &p.next, &p.pthread, &p.frame, &p.back, &p.code, &p.position,
				&p.file, &p.name, &p.firstLine, &p.lines, &p.bytecode, &p.asciiHeader} {
				*offset = m.word(p.runtime + *offset)
			}
		}
		return p
	}
	return nil
}

// threadAt returns the state of the thread with that stack pointer, or 0. The C library keeps a
// thread's pthread_t just above its stack. Only that of the main thread is elsewhere.
func (p *python) threadAt(stackPointer uint64) (found uint64) {
	const mostThreads = 4096
	stack, nearest, last := sys.MappingAt(p.mappings, stackPointer), ^uint64(0), uint64(0)
	state := p.word(p.word(p.runtime+p.interpreters) + p.threads)
	for n := 0; state != 0 && n < mostThreads; state, n = p.word(state+p.next), n+1 {
		if id := p.word(state + p.pthread); id > stackPointer && id < min(stack.End, nearest) {
			found, nearest = state, id
		}
		last = state
	}
	if stack.Path == "[stack]" {
		return last // the oldest
	}
	return found
}

// frames returns the calls of one thread, innermost first.
func (p *python) frames(stackPointer uint64) (frames []record.Frame) {
	if p == nil {
		return nil
	}
	frame := p.word(p.threadAt(stackPointer) + p.frame)
	switch p.minor { // these two reach the frame through a struct on the C stack
	case 11:
		frame = p.word(frame + 8)
	case 12:
		frame = p.word(frame)
	}
	for n := 0; frame != 0 && n < maxFrames; frame, n = p.word(frame+p.back), n+1 {
		const tagBits = 7
		code := p.word(frame+p.code) &^ tagBits
		// Where C has called Python, a frame stands in for C. It has no code, or no file.
		if file := p.text(p.word(code + p.file)); p.isCode(code) && file != "" && file != "<shim>" {
			frames = append(frames, record.Frame{Function: p.text(p.word(code + p.name)), File: file, Line: p.line(code, frame)})
		}
	}
	return frames
}

// Every object has its type at the same place, and strings, bytes and types their length or name.
const typeOffset, lengthOffset, typeNameOffset, bytesHeader = 8, 16, 24, 32

func (p *python) isCode(object uint64) bool {
	return string(p.bytes(p.word(p.word(object+typeOffset)+typeNameOffset), 5)) == "code\x00"
}

func (p *python) text(object uint64) string {
	const longest, stateOffset = 1024, 32
	length, state := int(min(p.word(object+lengthOffset), longest)), p.word(object+stateOffset)>>2
	if p.minor >= 14 && state&7 == 0 { // some builds give the first flag a whole byte
		state >>= 6
	}
	width, isASCII := int(state&7), state>>4&1 != 0
	if isASCII {
		return string(p.bytes(object+p.asciiHeader, length))
	}
	// Other strings have two more words in their header, and before 3.12 a third.
	header := p.asciiHeader + 16
	if p.minor < 12 {
		header += 8
	}
	var text []rune
	for data := p.bytes(object+header, length*width); len(data) > 0; data = data[width:] {
		var character [8]byte
		copy(character[:], data[:width])
		text = append(text, rune(binary.LittleEndian.Uint32(character[:])))
	}
	return string(text)
}

func (p *python) line(code, frame uint64) int {
	const largest = 1 << 20
	object := p.word(code + p.lines)
	table, first := p.bytes(object+bytesHeader, int(min(p.word(object+lengthOffset), largest))), p.int32(code+p.firstLine)
	switch {
	case p.minor <= 9:
		return lineByStarts(table, first, p.int32(frame+p.position))
	case p.minor == 10:
		return lineByRanges(table, first, 2*p.int32(frame+p.position))
	}
	return lineByLocations(table, first, int(int64(p.word(frame+p.position)-code-p.bytecode))/2)
}
