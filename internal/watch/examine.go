package watch

import (
	"runtime/debug"
	"sync"
	"time"

	"github.com/ianlancetaylor/demangle"

	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch/stacks"
)

// examiner answers what only the files of a native program can tell. The code that reads them takes megabytes, so the observers
// that a Go program has reach it only through this type. The linker then leaves it out; tests/install/size_test.go checks that.
type examiner func(question) answer

// question has one field set. It may go to another process, as JSON.
type question struct {
	Call    *callQuestion
	Stack   *stackQuestion
	Load    *loadQuestion
	Mangled string
}

// answer has the field set that belongs to the question.
type answer struct {
	Calls     []symbols.Frame
	Stack     []record.Frame
	Load      elfdeps.Diagnosis
	Demangled string
}

// callQuestion asks for the calls at a Caller, in a process that began at Since.
type callQuestion struct {
	record.Caller
	Since time.Time
}

// stackQuestion asks for the frames at Addresses. With Proc, the thread still waits there.
type stackQuestion struct {
	Addresses    []uint64
	Maps, Proc   string
	StackPointer uint64
	Mapped       time.Time
}

// loadQuestion asks what is wrong with a library: given the loader's Refusal, or else at the time Attempted.
type loadQuestion struct {
	Name                                 string
	Executable, Caller, LibraryPath, Dir string
	Loaded                               []string
	Refusal                              string
	Symbols                              bool
	Attempted                            time.Time
}

// These limit the loading of debug information, for which a record or a dying process waits.
const (
	locateTime = time.Second
	symbolTime = 4 * time.Second
)

// Files reads programs and libraries, and keeps what it has learned. Its zero value is ready, and it is safe for concurrent use.
type Files struct {
	// Loads has the diagnoses of libraries.
	Loads elfdeps.Memory

	// inHost is set inside a Go program, whose heap is not hpclog's to tidy.
	inHost  bool
	setUp   sync.Once
	symbols symbols.Cache
}

// modules returns the symbol tables that all of the drain's processes share.
func (f *Files) modules() *symbols.Cache {
	f.setUp.Do(func() {
		if !f.inHost {
			f.symbols.OnClose = debug.FreeOSMemory
		}
	})
	return &f.symbols
}

func (f *Files) examine(q question) (a answer) {
	switch {
	case q.Call != nil:
		resolver := symbols.Resolver{Cache: f.modules(), Mapped: q.Call.Since, Deadline: time.Now().Add(locateTime)}
		for _, address := range q.Call.Addresses {
			a.Calls = append(a.Calls, resolver.FramesIn(q.Call.Module, address)...)
		}
	case q.Stack != nil:
		resolver := symbols.Resolver{Cache: f.modules(), Mappings: sys.ParseMaps(q.Stack.Maps), Mapped: q.Stack.Mapped, Deadline: time.Now().Add(symbolTime)}
		a.Stack = stacks.Resolve(&resolver, q.Stack.Addresses, q.Stack.Proc, q.Stack.StackPointer)
	case q.Load != nil:
		a.Load = f.diagnose(q.Load)
	default:
		a.Demangled = demangle.Filter(q.Mangled)
	}
	return a
}

func (f *Files) diagnose(q *loadQuestion) elfdeps.Diagnosis {
	process := &elfdeps.Process{Executable: q.Executable, Caller: q.Caller, LibraryPath: q.LibraryPath, Dir: q.Dir, Loaded: func() []string { return q.Loaded }}
	if q.Refusal != "" {
		return f.Loads.Explain(process, q.Name, q.Refusal)
	}
	return f.Loads.Diagnose(process, q.Name, q.Symbols, q.Attempted)
}

// withoutFiles is the examiner of last resort. Its frames have a module and an offset, and its causes are the loader's words.
func withoutFiles(q question) (a answer) {
	switch {
	case q.Call != nil:
		a.Calls = []symbols.Frame{{Module: q.Call.Module, Offset: q.Call.Addresses[0]}}
	case q.Stack != nil:
		mappings := sys.ParseMaps(q.Stack.Maps)
		for _, address := range q.Stack.Addresses {
			a.Stack = append(a.Stack, symbols.Unresolved(sys.MappingAt(mappings, address), address).Stored())
		}
		a.Stack = stacks.FoldRecursion(a.Stack)
	case q.Load != nil && q.Load.Refusal != "":
		a.Load.Problems = []string{q.Load.Refusal}
	}
	a.Demangled = q.Mangled
	return a
}
