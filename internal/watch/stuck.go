package watch

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch/stacks"
)

// stuckAfter is far longer than any thread holds a lock of malloc's.
const stuckAfter = 3 * time.Second

// handlerWatch is how long a thread has slept in the handler for one fault.
type handlerWatch struct {
	fault    int64 // its time
	switches string
	since    time.Time
	judged   bool
}

// stuck returns a fault inside malloc whose handler has long been waiting for a
// lock. With forEver, that lock is the C library's own: the handler has called
// malloc, or printf, and its thread holds the lock already. Call it now and
// then, with the process's folder in /proc.
func (f *faults) stuck(proc string, modules examiner) (fault record.Event, found, forEver bool) {
	for thread, e := range f.suspected {
		task := filepath.Join(proc, "task", strconv.Itoa(int(thread)))
		w, switches := f.watches[thread], sleepInHandler(task, &e)
		if w == nil || w.fault != e.Time || w.switches != switches {
			if f.watches == nil {
				f.watches = map[int32]*handlerWatch{}
			}
			f.watches[thread] = &handlerWatch{fault: e.Time, switches: switches, since: time.Now()}
		} else if switches != "" && !w.judged && time.Since(w.since) > stuckAfter {
			if w.judged = true; slices.ContainsFunc(backtrace(&e, "", modules), isAllocator) {
				return e, true, waitsForArena(task)
			}
		}
	}
	return fault, false, false
}

var threadStatus = regexp.MustCompile(`(?s)\nSigBlk:\s*(\w+).*\nvoluntary_ctxt_switches:\s*(\d+)`)

// sleepInHandler returns how often the thread has gone to sleep, if it now waits
// for a lock with the fault's signal blocked. Otherwise it returns "".
func sleepInHandler(task string, fault *record.Event) string {
	status, _ := os.ReadFile(task + "/status")
	waitsIn, _ := os.ReadFile(task + "/wchan")
	match := threadStatus.FindSubmatch(status)
	if match == nil || !strings.Contains(string(waitsIn), "futex") {
		return ""
	}
	if blocked, _ := strconv.ParseUint(string(match[1]), 16, 64); blocked>>uint(signalOf(fault)-1)&1 == 0 {
		return ""
	}
	return string(match[2])
}

// lockWait is how glibc waits for a plain lock: FUTEX_WAIT_PRIVATE, on the value 2, without a timeout.
var lockWait = regexp.MustCompile(`^\d+ 0x(\w+) 0x80 0x2 0x0 `)

// waitsForArena reports false where ptrace is restricted, since the kernel then does not tell.
func waitsForArena(task string) bool {
	call, _ := os.ReadFile(task + "/syscall")
	match := lockWait.FindSubmatch(call)
	if match == nil {
		return false
	}
	// The main arena is in the library's data, and each other heads a heap of this alignment.
	const heapAlign, heapHeader = 64 << 20, 128
	lock, _ := strconv.ParseUint(string(match[1]), 16, 64)
	maps, _ := os.ReadFile(task + "/maps")
	return lock%heapAlign < heapHeader || stacks.IsLibc(sys.MappingAt(sys.ParseMaps(string(maps)), lock).Path)
}

var allocator = regexp.MustCompile(`(^|_)(malloc|calloc|realloc|c?free|memalign|aligned_alloc)$`)

func isAllocator(frame record.Frame) bool {
	return stacks.IsLibc(frame.Module) && allocator.MatchString(frame.Function)
}
