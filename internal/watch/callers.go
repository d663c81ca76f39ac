package watch

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/watch/stacks"
)

// locate returns the file and line of a call that a layer has logged.
func (examine examiner) locate(site *record.Site, since time.Time) record.Place {
	caller := site.Caller
	if caller == nil {
		return site.Place
	}
	if caller.Module == "" || len(caller.Addresses) == 0 || stacks.IsPython(caller.Module) || strings.Contains(caller.Module, "-packages/") {
		return record.OwnPlace(site.Channel)
	}
	frame := ownFrame(examine(question{Call: &callQuestion{*caller, since}}).Calls)
	if frame.File == "" {
		frame.File = fmt.Sprintf("%s+%#x", filepath.Base(caller.Module), frame.Offset)
		if name, _, _ := strings.Cut(frame.Function, "("); name != "" {
			frame.File = strings.ReplaceAll(value.Cut(name, value.MaxNameBytes/2), "/", " ") + " in " + frame.File
		}
	}
	return record.Place{Channel: site.Channel, File: frame.File, Line: frame.Line, Function: frame.Function}
}

// glue matches what stands between a program and its library: C++ bindings in
// system headers, CUDA's runtime and launch code, and in Go, cgo and other modules.
var (
	glueFile     = regexp.MustCompile(`^/usr/(include|lib)/|/include/(CL|crt)/|/cuda_runtime\.h$|cudafe1\.stub|cgo-gcc-prolog$|_cgo_gotypes\.go$|@v\d.*\.go$`)
	glueFunction = regexp.MustCompile(`^(__)?(cuda[A-Z]|cudart|libcudart|device_stub|_cgo_|runtime\.)`)
)

// ownFrame prefers a frame with a line, then one with a name.
func ownFrame(frames []symbols.Frame) symbols.Frame {
	var named []symbols.Frame
	for i, f := range frames {
		isLaunch := i > 0 && strings.Contains(frames[i-1].Function, "__device_stub")                              // it has the kernel's own name and line
		isPreamble := strings.HasSuffix(f.File, ".go") && !strings.Contains(f.Function, ".") && i+1 < len(frames) // C in a comment of Go
		switch {
		case isLaunch || isPreamble || glueFile.MatchString(f.File) || glueFunction.MatchString(f.Function):
		case f.File != "":
			return f
		case f.Function != "":
			named = append(named, f)
		}
	}
	return append(named, frames[0])[0]
}
