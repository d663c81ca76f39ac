package crash

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/symbols"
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

// Deadlocked returns a fault inside malloc whose handler will never return: it
// has called malloc, or printf, and waits for the lock that its own thread holds.
// Call it now and then, with the process's folder in /proc.
func (f *Faults) Deadlocked(proc string) (fault event.Event, found bool) {
	for thread, e := range f.suspected {
		w, switches := f.watches[thread], sleepInHandler(filepath.Join(proc, "task", strconv.Itoa(int(thread))), &e)
		if w == nil || w.fault != e.Time || w.switches != switches {
			if f.watches == nil {
				f.watches = map[int32]*handlerWatch{}
			}
			f.watches[thread] = &handlerWatch{fault: e.Time, switches: switches, since: time.Now()}
		} else if switches != "" && !w.judged && time.Since(w.since) > stuckAfter {
			if w.judged = true; slices.ContainsFunc(backtrace(&e), isAllocator) {
				return e, !f.Reported
			}
		}
	}
	return fault, false
}

var threadStatus = regexp.MustCompile(`(?s)\nSigBlk:\s*(\w+).*\nvoluntary_ctxt_switches:\s*(\d+)`)

// sleepInHandler returns how often the thread has gone to sleep, if it now waits
// for a lock with the fault's signal blocked. Otherwise it returns "".
func sleepInHandler(task string, fault *event.Event) string {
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

var allocator = regexp.MustCompile(`(^|_)(malloc|calloc|realloc|c?free|memalign|aligned_alloc)$`)

func isAllocator(frame symbols.Frame) bool {
	return strings.HasPrefix(filepath.Base(frame.Module), "libc.so") && allocator.MatchString(frame.Function)
}
