package watch

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sys"
)

// CrashReport is a crash record but for its time and origin.
type CrashReport struct {
	Place   record.Place
	Message string
	Fields  []record.Field
}

// symbolTime limits the loading of debug information, for which the dying process waits.
const symbolTime = 4 * time.Second

// describeFault describes the record that the C library's signal handler wrote.
func describeFault(e *record.Event, modules *symbols.Cache) CrashReport {
	number := func(key string) int { return int(int32(e.Field(key).Number)) }
	signal, code, address := syscall.Signal(number(record.SignalKey)), number(record.CodeKey), e.Field(record.AddressKey).Number
	codeName, meaning := describeCode(signal, code)

	var text strings.Builder
	fmt.Fprintf(&text, "thread %d", e.Thread)
	if name := e.Field(record.ThreadNameKey).Text; name != "" {
		fmt.Fprintf(&text, " (%s)", name)
	}
	fmt.Fprintf(&text, " got %s (%s), %s (%s)", sys.SignalName(signal), signal, codeName, meaning)
	fields := []record.Field{record.String(record.SignalKey, sys.SignalName(signal)), record.String(record.SignalCodeKey, codeName), record.Int(record.SignalErrnoKey, number(record.ErrnoKey))}
	switch sender := number(record.SenderKey); {
	case hasAddress(signal, code):
		fmt.Fprintf(&text, ", at address %#x", address)
		if distance := int64(address - e.Field(record.StackKey).Number); signal == syscall.SIGSEGV && distance > -4096 && distance < 1<<20 {
			text.WriteString(", next to the stack pointer: a stack overflow, it seems")
		}
		fields = append(fields, record.Field{Key: record.AddressKey, Kind: value.Pointer, Number: address})
	case code <= 0 && sender == e.Process.PID:
		text.WriteString(", sent by the process itself")
		fields = append(fields, record.Int(record.SenderPIDKey, sender))
	case code <= 0:
		fmt.Fprintf(&text, ", sent by process %d of user %d", sender, number(record.UserKey))
		fields = append(fields, record.Int(record.SenderPIDKey, sender), record.Int(record.SenderUIDKey, number(record.UserKey)))
	}
	if errno := number(record.ErrnoKey); errno != 0 {
		fmt.Fprintf(&text, ", si_errno %d (%s)", errno, syscall.Errno(errno))
	}

	frames := backtrace(e, modules)
	listed := writeFrames(&text, frames)
	report := CrashReport{Message: text.String(), Fields: fields}
	if frame, found := blame(frames); found {
		report.Place = record.Place{File: frame.File, Line: frame.Line, Function: frame.Function}
		if frame.File == "" {
			report.Place.File = frame.Module
		}
		if frame.Function != "" {
			report.Fields = append(report.Fields, record.String(record.FunctionKey, frame.Function))
		}
	}
	report.Fields = append(report.Fields, record.FramesField(listed))
	return report
}

func backtrace(e *record.Event, modules *symbols.Cache) (frames []symbols.Frame) {
	resolver := symbols.Resolver{
		Cache: modules, Mappings: sys.ParseMaps(e.Field(record.MapsKey).Text), Mapped: time.Unix(0, e.Time), Deadline: time.Now().Add(symbolTime),
	}
	known := map[uint64][]symbols.Frame{} // a recursion has one address many times
	for rest := []byte(e.Field(record.FramesKey).Text); len(rest) >= 8; rest = rest[8:] {
		address := binary.LittleEndian.Uint64(rest)
		if known[address] == nil {
			known[address] = resolver.Frames(address)
		}
		frames = append(frames, known[address]...)
	}
	return frames
}

// writeFrames lists a recursion once. It returns the frames that it has listed.
func writeFrames(text *strings.Builder, frames []symbols.Frame) (listed []record.Frame) {
	for i := 0; i < len(frames); i++ {
		fmt.Fprintf(text, "\n#%d %s", i, frames[i])
		listed = append(listed, storedFrame(frames[i]))
		repeats := 0
		for i+repeats+1 < len(frames) && frames[i+repeats+1] == frames[i] {
			repeats++
		}
		if repeats > 2 {
			fmt.Fprintf(text, "\n   the same %d more times", repeats)
			i, listed[len(listed)-1].Repeats = i+repeats, repeats
		}
	}
	return listed
}

func storedFrame(f symbols.Frame) record.Frame {
	address := f.Address
	if f.Module != "" {
		address = f.Offset
	}
	return record.Frame{Function: f.Function, File: f.File, Line: f.Line, Module: f.Module, Address: fmt.Sprintf("%#x", address), Inlined: f.Inlined}
}

var runtimeLibrary = regexp.MustCompile(`^(libc|libpthread|libm|libstdc\+\+|libc\+\+|libc\+\+abi|libgcc_s|libgfortran|libhpclog|ld-linux|\[vdso\])([.-]|$)`)

// blame picks the frame that the user can act on: the innermost that is not in
// the C or C++ runtime, and among those one with a source line.
func blame(frames []symbols.Frame) (best symbols.Frame, found bool) {
	for _, frame := range frames {
		switch {
		case frame.Module == "" || runtimeLibrary.MatchString(filepath.Base(frame.Module)):
		case strings.HasPrefix(frame.Function, "hpclog_") || strings.HasPrefix(frame.File, "/usr/include/"):
		case frame.File != "":
			return frame, true
		case !found:
			best, found = frame, true
		}
	}
	return best, found
}
