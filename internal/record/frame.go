package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hpclog/hpclog/internal/record/value"
)

// Frame is one call of a backtrace. The field FramesKey lists them
// innermost first. Unknown members are omitted.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Module   string `json:"module,omitempty"`
	// Address is relative to Module, as addr2line takes it. Without a Module it is an address in the process.
	Address string `json:"address,omitempty"`
	Inlined bool   `json:"inlined,omitempty"` // the call was inlined into the next frame
	// Repeats counts the equal frames that follow and are not listed.
	Repeats int `json:"repeats,omitempty"`
}

// FramesField returns frames as a field.
func FramesField(frames []Frame) Field {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // C++ names are full of angle brackets
	_ = encoder.Encode(frames)   // encoding strings and numbers cannot fail
	return Field{Key: FramesKey, Kind: value.JSON, Text: strings.TrimSpace(text.String())}
}

// String returns the frame as a backtrace shows it.
func (f Frame) String() string {
	switch function := cmp.Or(f.Function, "??"); {
	case f.File != "" && f.Inlined:
		return fmt.Sprintf("%s at %s:%d (inlined)", function, f.File, f.Line)
	case f.File != "":
		return fmt.Sprintf("%s at %s:%d", function, f.File, f.Line)
	case f.Module != "":
		return fmt.Sprintf("%s in %s+%s", function, f.Module, f.Address)
	default:
		return fmt.Sprintf("%s at address %s", function, f.Address)
	}
}

// ListFrames returns a numbered line for each frame, each after a newline.
func ListFrames(frames []Frame) string {
	var text strings.Builder
	number := 0
	for _, f := range frames {
		if fmt.Fprintf(&text, "\n#%d %s", number, f); f.Repeats > 0 {
			fmt.Fprintf(&text, "\n   the same %d more times", f.Repeats)
		}
		number += 1 + f.Repeats
	}
	return text.String()
}

// Place has the module for a file if there is no debug information.
func (f Frame) Place() Place {
	return Place{File: cmp.Or(f.File, f.Module), Line: f.Line, Function: f.Function}
}

// These match the code that a user runs but does not write: the languages' runtimes, MPI and what it stands on, PyTorch, drivers of GPUs, and hpclog.
var (
	foreignModule = regexp.MustCompile(`(^|/)(libc|libpthread|libm|libdl|librt|libstdc\+\+|libc\+\+|libc\+\+abi|libgcc_s|libgfortran|libgomp|libi?omp5?|` +
		`libhpclog|ld-linux|\[vdso\]|(lib)?python\d?|libffi|libmpi\w*|libopen-\w+|(lib)?mca_\w+|libpmix|libevent\w*|libuc[mpst]\w*|libfabric|` +
		`libtorch\w*|libc10\w*|libnccl|libcuda|libcudart|libcupti|libpocl|libOpenCL)([.-][^/]*)?$|/(mpi4py|lib-dynload)/|/torch/_C\.`)
	foreignFile     = regexp.MustCompile(`^/usr/include/|/include/c\+\+/|/lib(64)?/python\d|^<frozen |/hpclog-startup/|cgo-gcc-prolog$|_cgo_gotypes\.go$|@v\d.*\.go$`)
	foreignFunction = regexp.MustCompile(`^(hpclog_|_start$|panic$|P?MPI_|_cgo_|crosscall|threadentry|(runtime|syscall|sync|os|time)\.|(internal|os|github\.com/hpclog/hpclog/(internal|log))[/.])`)
)

// IsOwn reports whether the frame is the program's, or that of a library which the user chose.
func (f Frame) IsOwn() bool {
	name := [3]string{f.Module, f.File, f.Function}
	own, known := ownership.Load(name)
	if !known {
		own = (f.Module != "" || f.File != "") && !foreignModule.MatchString(f.Module) && !foreignFile.MatchString(f.File) && !foreignFunction.MatchString(f.Function)
		ownership.Store(name, own)
	}
	return own.(bool)
}

// IsOfProcessGroups reports whether the frame is in the C++ of torch.distributed, or of gloo below it.
func (f Frame) IsOfProcessGroups() bool {
	return strings.Contains(f.Function, "c10d::") || strings.Contains(f.Function, "gloo::")
}

var poolFile = regexp.MustCompile(`/(multiprocessing|concurrent/futures|joblib)/|/dataloader\.py$`)

// IsOfPool reports whether the frame is in one of Python's libraries for workers.
func (f Frame) IsOfPool() bool { return poolFile.MatchString(f.File) }

// Called returns the frames within the innermost of the program's own.
func Called(frames []Frame) []Frame {
	if at := slices.IndexFunc(frames, Frame.IsOwn); at >= 0 {
		return frames[:at]
	}
	return frames
}

// ownership spares thousands of ranks the same matches. It grows with the functions of a program.
var ownership sync.Map

// Blame picks the frame that the user can act on: the innermost of the program's own, and among those one with a source line.
func Blame(frames []Frame) (best Frame, found bool) {
	for _, frame := range frames {
		switch {
		case !frame.IsOwn():
		case frame.File != "":
			return frame, true
		case !found:
			best, found = frame, true
		}
	}
	return best, found
}
