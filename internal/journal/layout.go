package journal

import (
	"github.com/hpclog/hpclog/internal/journal/device"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file is the one source of the journal's layout. The C library gets it
// through cgoexport/journal_layout.h, so keep it to constants, and to structs of
// integers and arrays. docs/architecture.md says who writes which file.

// Version changes with any change to this file, or to the numbers of record.Kind. A drain and a library
// each leave a journal of another version alone. So that they can tell, Control always begins with Version and Guard.
const Version = 5

// RecordUnit is what a record adds to a ring's head besides its size, so
// that head minus tail counts both bytes and records.
const RecordUnit = 1 << 32

// Definitions follow Control in its file. A site's id is its definition's
// offset in that file divided by DefinitionAlign.
const (
	DefinitionsStart = 512
	ControlGrowth    = 16 << 10
	ControlLimit     = 8 << 20
)

// Rings below FirstCommonRing belong to one thread or P. The others are
// written under a lock, by whoever has no ring or cannot use their own.
const (
	FirstCommonRing = 224
	MaxRings        = 256
)

// A file flight.N is a ring for records that only the flight recorder wants. Its
// writer never looks at the tail, and overwrites the oldest of FlightParts equal
// parts, each of which begins with a record. The tail is where the last dump ended.
const (
	MaxFlightRings     = 16
	FlightBudgetBytes  = 16 << 20 // no further ring is made once they have this much
	FlightParts        = 16
	MinFlightPartBytes = 512
)

// A file device.N is memory that kernels log through. hpclog_device.h fixes its contents.
const (
	DeviceLayout = device.Layout
	DeviceBytes  = device.Bytes
	MaxDevices   = 16
)

// SettingPrefix begins the name of a file that has a call of hpclog_configure.
const SettingPrefix = "setting."

// The files capture.1 and capture.2 have what the program wrote to stdout and stderr.
const (
	CapturePrefix = "capture."
	CaptureBytes  = 128 << 10
)

// The rings of a process share a budget of memory (Table.BudgetKiB). Once half of it is
// taken, each new ring is small, and from three quarters on tiny, so that a process with
// two hundred threads still has a ring for each. These divide Table.RingBytes.
const (
	SmallRingDivisor = 8
	TinyRingDivisor  = 32
)

// Space in the journal's file system. A journal leaves the last quarter free,
// but on a disk no more than DiskReserveBytes.
const (
	MinJournalBytes  = 256 << 10
	DiskReserveBytes = 1 << 30
)

// Values of Control.Attention.
const (
	AttentionOnce   = 1 // the drain sleeps; whoever wakes it clears the flag
	AttentionAlways = 2 // the journal is ending; each record must see itself written
)

// Values of Control.FinalizedBy, which says how a copy of the C library came to run its destructor.
const (
	FinalizedByUnload = 1 // the copy is in a plugin, so it may have been dlclose or exit
	FinalizedByExit   = 2 // the copy cannot be unloaded
)

// Marker is a value that stray writes are unlikely to produce or keep.
const Marker = 0x4c435048

// Rule gives the lowest level that writers keep on a channel and below it.
type Rule struct {
	Name  [settings.RuleNameBytes]uint8 // lower case, ends with a zero
	Level uint8
}

// Table is the file that the drain writes. Native writers map it read-only,
// so a wild pointer cannot change the settings.
type Table struct {
	// Epoch is even, and 0 until the settings are ready. It grows after each
	// change, which makes every site look at the rules again.
	Epoch       uint32
	SyncLevel   uint32
	Clock       uint32
	Block       uint32
	WaitMillis  uint32
	RingBytes   uint32
	CommonBytes uint32
	BudgetKiB   uint32 // for all thread rings together
	Retired     uint32 // writers must move to a new journal
	Finished    uint32 // nobody will read the rings again
	RuleCount   uint32
	Serial      uint32 // odd; tells this journal from the process's earlier ones
	Writing     uint32 // a drain has the outputs open
	Postponed   uint32 // the end record is written, and only a backlog that an output refused is left

	// What a drain leaves to the one that takes over.
	Birth           sys.Anchor
	Anchors         [2]sys.Anchor
	CurrentAnchor   uint32
	Ended           uint32 // the end record is written
	ResidentBytes   uint64
	DropsReported   uint64
	SignalsReported uint32
	_               uint32
	Observed        uint64 // record.KindSet of what observers have had; what they knew dies with their drain

	Rules [settings.MaxRules]Rule
	// WriteLevels has, for each rule, the lowest level that goes to outputs.
	WriteLevels [settings.MaxRules]uint8
	// FlightShift is log2 of a flight ring's size, or 0 if there are to be none.
	FlightShift uint8
}

// KeptSignals is how many of the supervisor's signals may wait for the drain.
const KeptSignals = 8

// Received is a signal. Sender and User are 0 if it came from the kernel, or from outside the PID namespace.
type Received struct {
	Time                 int64 // nanoseconds since 1970
	Number, Sender, User uint32
	_                    uint32
}

// Control is what writers and the drain both write.
type Control struct {
	Version uint32
	Guard   uint32 // Marker
	// Attention makes a writer ring the doorbell after its record. Every
	// record reads it, so its cache line holds nothing that changes often.
	Attention uint32
	Agent     uint32 // pid of the drain, which the process allows to read its stacks
	PeakKiB   uint32 // the most resident memory that the host had, from the supervisor
	Joined    uint32 // counts the drains that have accepted the journal
	// These tell the program's stderr, if the supervisor relays it.
	StderrDevice, StderrInode uint64
	// ContextDropped is set by a thread that had no room for a change of its context.
	ContextDropped uint32
	_              [5]uint32

	Doorbell    uint32 // futex on which the drain sleeps
	Progress    uint32 // futex on which writers wait for the drain
	SyncAsked   uint32
	SyncDone    uint32
	FlushAsked  uint32 // as sync, but also waits for sinks that fell behind
	FlushDone   uint32
	RingsAdded  uint32
	Commands    uint32 // grows when a command file is left in the folder
	Dropped     uint64
	Stalled     uint64 // 1<<32 | Progress as it was when a wait for the drain ran out
	Image       uint32 // tells the program before an exec from the one after
	Writers     uint32 // copies of the C library in this image that are not unloaded
	Exited      uint32 // Marker once the last of them was finalized, at exit
	FinalizedBy uint32
	Signals     uint32 // counts those that the supervisor has got, and grows once Received has the next
	DrainInHost uint32 // Marker while a Go host wants to drain by itself
	RingKiB     uint32 // taken from the budget
	Supervisor  uint32 // pid of hpclog run
	WaitStatus  uint32 // 1 + the host's wait status, from the supervisor
	ExitStatus  uint32 // what the host has passed to exit, if hpclog run has loaded it
	RankSet     uint32 // Marker once the program set Rank and Size
	Rank        int32
	Size        int32
	Signalled   uint32 // Marker if the supervisor got the signal that ended the host
	EndGuard    uint32 // Marker
	Received    [KeptSignals]Received
}

// Call is a call of MPI or PyTorch, or a wait for a GPU, in the values of its record.
type Call struct {
	Began  uint64 // tick; 0 once it has returned
	Site   uint32
	Bytes  uint32
	Values [320]uint8
}

// Calls holds a thread's current or last Call. The thread fills one copy
// while the drain may read the other, so a whole one is there even if the
// thread never pauses, or is killed as it writes.
type Calls struct {
	Started   uint64 // tick at which MPI_Init returned, if this thread called it
	WorldSize uint64
	Polled    uint64 // ticks in rows of polls, with whatever came between them
	// Changes is odd while a copy is being filled. Copy Changes/2%2 is the newest whole one.
	Changes      uint32
	Finalized    uint32 // Marker after MPI_Finalize
	Ended        uint64 // tick at which the last call returned
	PollingSince uint64 // tick of the first in a row of unsuccessful polls, or 0
	Waited       uint64 // ticks in calls since Started
	Copies       [2]Call
}

// Capture is one stream of the program. A relay of hpclog run appends a Chunk and its bytes for
// each piece that it passes on. The three positions count bytes from the start, and wrap around Data.
type Capture struct {
	Head    uint64
	Oldest  uint64 // the first chunk that is not overwritten
	Tail    uint64 // the first chunk that no drain has had
	Lost    uint64 // lines that were overwritten although Written was set
	Relay   uint32 // its pid while it runs
	Written uint32 // outputs want every line, so the relay waits for room
	// Whoever counts up Asked wakes the relay with SIGURG. That answers in Done, a
	// futex, once it has passed on all that the program had written by then.
	Asked, Done uint32
	// Error is the errno of the relay's first write that has failed.
	Error uint32
	// Shared is set if other ranks may write to the same file.
	Shared uint32
	// Denied and Group are the sys.Access of the stream, if that is a file.
	Denied, Group uint32
	// InFile is the length of a path in Data if there is no relay, since the stream is
	// that file. Oldest and Tail are then offsets in that file.
	InFile uint64
	// Scanned is how far the drain has searched the stream. Suspect lies just beyond the last chunk that may have a NaN or an infinity.
	Scanned, Suspect uint64
	// Watched is set while the drain must see every such chunk. Of a file that ranks share, only one rank's is.
	Watched uint32
	_       uint32
	Data    [CaptureBytes]uint8
}

// Chunk heads a piece of a Capture.
type Chunk struct {
	Time  int64 // nanoseconds since 1970
	Bytes uint64
}

// Ring heads a ring's file; the records follow it. Each cursor has a pair of
// cache lines to itself, since processors fetch lines in pairs.
type Ring struct {
	Head  uint64
	_     [15]uint64
	Tail  uint64
	_     [15]uint64
	Owner uint64 // image << 32 | thread id, or 0
	_     [4]uint64
	Calls Calls
}
