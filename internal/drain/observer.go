package drain

import (
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// Observer analyses one process beside the path of its records. Observe runs on
// a goroutine of its own, one call at a time. It may be slow, and it may panic,
// without delaying a record.
type Observer interface {
	// Name says what the observer does, as in "crash analysis".
	Name() string
	// Kinds returns the records that it wants, whatever the channels' levels.
	Kinds() record.KindSet
	// Observe may keep all that news holds. It gets a Tick only while its last
	// answer asked for one.
	Observe(news *News) (findings []Finding, wantsTicks bool)
}

// Diagnosis is all that a drain needs and may not import, since it reads
// programs and their debug information. Package watch implements it.
type Diagnosis interface {
	// Observers returns new observers for one process. Each is also told the
	// findings of those before it.
	Observers() []Observer
	// Locate returns the file and line of a site that has a Caller, in a process that began at since.
	Locate(site *record.Site, since time.Time) record.Place
	// Stacks returns where the threads of another process and of those below it are, given its folder in /proc.
	Stacks(proc string) []record.Stack
	// IsGoProgram reports whether Go has built the executable at path.
	IsGoProgram(path string) bool
}

// Occasion is why an observer is called.
type Occasion uint8

// The occasions.
const (
	Configured Occasion = iota // the first news, and that after each change of settings
	Records                    // News.Events has records of the observer's kinds
	Tick                       // comes between once and ten times a second
	Exec                       // the process has become another program
	Dump                       // the user ran hpclog dump, or the job may be about to be killed
	Inquiry                    // the user ran hpclog why; a Dump came before
	Ending                     // the process is in exit or, if News.Death is set, is gone
	Closing                    // the end record is next
)

// News is what an observer is told.
type News struct {
	Occasion Occasion
	Time     time.Time
	Events   []record.Event
	MPI      // set at Tick, Dump and Ending
	Subject
}

// MPI is what the layers keep in the journal. PyTorch's calls count as MPI's.
type MPI struct {
	// Calls has the threads that are in a call or wait for a GPU, and of the others
	// the one that left MPI last. After MPI_Finalize it has none of MPI's.
	Calls []Call
	// WorldSize is 0 until MPI_Init has returned. The times are those of the thread that called it, from then to its last call.
	WorldSize              int
	Lasted, Waited, Polled time.Duration
}

// Subject is the process that the news is about.
type Subject struct {
	Origin *settings.Origin
	Config *settings.Config
	// Proc is its folder in /proc. It is empty if the process is gone, or is the drain's own.
	Proc string
	// Logged is when the drain last found a record of its.
	Logged time.Time
	// Inherited has the kinds of which an earlier drain's observers have had records.
	Inherited record.KindSet
	// Lossy is set once the observer may have missed a record.
	Lossy bool
	// Death is nil until the process is gone.
	Death *Death
}

// Call is a thread's current call or, if the thread is in none, its last.
type Call struct {
	record.Event
	State string // record.Blocked, Polling or Outside
	Since uint64 // the tick at which that state began
	Age   time.Duration
	// Earlier is the site of the thread's call before, or nil.
	Earlier *record.Site
}

// JoinsRanks reports false for a GPU's call.
func (c Call) JoinsRanks() bool { return record.JoinsRanks(c.Site.Channel) }

// Finding is what an observer wants done, in the order of the fields.
type Finding struct {
	// Dump, if set, is a reason to write out the flight recorder.
	Dump string
	// Event is written if it has a site. Without a time it gets the current one,
	// and without a thread it gets the main thread.
	Event record.Event
	// First is set for the node's first warning of a hang. Only that goes to stderr.
	First bool
	// Unobtrusive keeps the event out of stdout and stderr.
	Unobtrusive bool
	// Kill ends a process that can never end by itself.
	Kill bool
}

// Death is what is known of a process that is gone.
type Death struct {
	Status *syscall.WaitStatus // nil if it is not known
	// Exited is set if the C library's exit handler ran.
	Exited bool
	// Unloaded is set if the library was part of a plugin that has been closed, and so saw no exit.
	Unloaded bool
	// Supervised is set under hpclog run, whose programs need not know of hpclog.
	Supervised bool
	// Signalled is set if hpclog run got the same signal, as from a launcher.
	Signalled bool
	// Recovered is set if no drain saw the process end.
	Recovered bool
	Memory    Memory
	// Panic is what the Go runtime printed, if anything.
	Panic string
	// Printed is the end of its captured output, if it has failed.
	Printed string
}

// Memory is what was last known of a process's memory. What is not known is 0.
type Memory struct {
	ResidentBytes, PeakBytes uint64
	BytesPerSecond           int64
	sys.MemoryLimit          // OOMKills counts only those while the process lived
}

// Fields returns how the process ended, for its end record and its crash report.
func (d *Death) Fields() []record.Field {
	switch {
	case d.Status == nil && d.Supervised:
		return []record.Field{record.Bool(record.UnseenKey, true)}
	case d.Status == nil:
		return nil
	case !d.Status.Signaled():
		return []record.Field{record.Int(record.StatusKey, d.Status.ExitStatus())}
	}
	fields := []record.Field{record.String(record.SignalKey, sys.SignalName(d.Status.Signal()))}
	if d.Supervised {
		fields = append(fields, record.Bool(record.WholeTaskKey, d.Signalled))
	}
	return fields
}
