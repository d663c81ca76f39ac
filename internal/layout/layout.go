// Package layout is the one source of the journal's layout. The C library
// reads it through cgoexport/journal_layout.h, which gen writes from this
// file: keep it to integer constants and structs of integers and arrays.
//
// docs/architecture.md explains the files and who writes what.
package layout

//go:generate go run ./gen layout.go ../../cgoexport/journal_layout.h

// Version changes with any change to what a program's own copy of the library
// reads or writes. A drain leaves a journal of another version alone. Calls is
// not part of that: only the MPI layer writes it, which comes with its drain.
const Version = 1

// Levels.
const (
	LevelTrace = iota
	LevelDebug
	LevelInfo
	LevelWarn
	LevelError
	LevelFatal
)

// Kinds of value. A string kind is a 32-bit length and its bytes; any other
// is 8 bytes. Values are not aligned. The numbers are also part of the C ABI
// and of the binary log format: only append.
const (
	KindInt = iota + 1
	KindUint
	KindFloat
	KindBool
	KindPointer
	KindString
	KindDuration
	KindFloat32
	KindJSON
)

// Roles tell the drain that a site's records mean more than their text.
const (
	RolePlain          = iota
	RoleChannel        // no records: only says that the channel exists
	RoleFault          // a signal arrived; an earlier handler may yet recover
	RoleFaultFatal     // the thread's last fault ends the process
	RoleFaultRecovered // the thread's last fault was handled
	RolePanic          // a finished report of a Go panic
	RoleAllocated
	RoleFreed
	RoleAllocationFailed
	RoleLedgerGap  // some allocations or frees are not logged; the text may say why
	RoleLoadBegun  // the loader looks for a library
	RoleLoadDone   // it has found all that the library needs
	RoleLoadUndone // it has let go of the library again
	RoleLoadFailed // hpclog_dlopen has the loader's error
	RoleGroup      // the members of an MPI communicator
	RoleGroupFreed
)

// A record is a header word, a tick and its values, padded to 8 bytes. The
// header word holds, from bit 0: size in words, level, site, thread id.
const (
	HeaderBytes = 16
	LevelShift  = 17
	SiteShift   = 20
	ThreadShift = 42

	// SiteInline marks a record whose values follow its own definition.
	SiteInline = 0
	// SitePadding fills the end of a ring that the next record does not fit.
	SitePadding = 1<<(ThreadShift-SiteShift) - 1

	// RecordUnit is what a record adds to a ring's head besides its size, so
	// that head minus tail counts both bytes and records.
	RecordUnit = 1 << 32
)

// Limits of one record. With all of them reached it fits half a common ring.
const (
	MaxStringBytes = 256 << 10 // all its string values together
	MaxTextBytes   = 32 << 10  // a format or constant message
	MaxNameBytes   = 128       // a channel, file, function or key
	MaxFields      = 1024
)

// Definitions follow Control in its file. A site's id is its definition's
// offset in that file divided by DefinitionAlign.
const (
	DefinitionAlign  = 32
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

// A file device.N is memory that kernels log through. hpclog_device.h fixes its contents.
const (
	DeviceLayout = 1
	DeviceBytes  = 1318912
	MaxDevices   = 16
)

// Once half the budget is taken, new rings are smaller by this factor, so that
// a process with a hundred threads still has a ring for each.
const LateRingDivisor = 8

// Space in the journal's file system. A journal leaves the last quarter free,
// but on a disk no more than DiskReserveBytes.
const (
	MinRingBytes     = 4 << 10
	MinJournalBytes  = 256 << 10
	DiskReserveBytes = 1 << 30
)

// Values of Control.Attention.
const (
	AttentionOnce   = 1 // the drain sleeps; whoever wakes it clears the flag
	AttentionAlways = 2 // the journal is ending; each record must see itself written
)

// Values of Control.Farewell.
const (
	FarewellUnload = 1 // a copy in a plugin was finalized, by dlclose or by exit
	FarewellExit   = 2 // one that cannot be unloaded was
)

// Clocks.
const (
	ClockMonotonic = iota
	ClockCounter
)

// Sizes of the rule table.
const (
	MaxRules      = 128
	RuleNameBytes = 127
)

// Marker is a value that stray writes are unlikely to produce or keep.
const Marker = 0x4c435048

// Definition heads the description of a call site. Four strings follow
// (channel, file, function, text), then a kind byte and a key per field.
type Definition struct {
	Bytes   uint32 // claimed by compare-and-swap from 0
	Line    uint32
	Held    uint64 // records that a limited statement held back
	Fields  uint16
	Role    uint8
	Literal uint8 // the text is a message, not a printf format
	Level   uint8 // of the statement, for the report of Held
	Caller  uint8 // two more lines of the text give addresses and their module, in place of file and line
	_       [2]uint8
}

// Rule gives the lowest level that writers keep on a channel and below it.
type Rule struct {
	Name  [RuleNameBytes]uint8 // lower case, ends with a zero
	Level uint8
}

// Anchor ties a tick to the wall clock.
type Anchor struct {
	Tick      uint64
	Wall      int64
	Monotonic int64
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
	Serial      uint32 // never 0; tells this journal from the process's earlier ones
	Writing     uint32 // a drain has the outputs open
	Allocations uint32 // a drain has had some in its ledger
	Postponed   uint32 // all is done but for the backlog, which an output did not take
	_           uint32

	// What a drain leaves to the one that takes over.
	Birth         Anchor
	Anchors       [2]Anchor
	CurrentAnchor uint32
	Ended         uint32 // the end record is written
	ResidentBytes uint64
	DropsReported uint64

	Rules [MaxRules]Rule
}

// Control is what writers and the drain both write.
type Control struct {
	Version uint32
	Guard   uint32 // Marker
	// Attention makes a writer ring the doorbell after its record. Every
	// record reads it, so its cache line holds nothing that changes often.
	Attention uint32
	_         [13]uint32

	Doorbell    uint32 // futex on which the drain sleeps
	Progress    uint32 // futex on which writers wait for the drain
	SyncAsked   uint32
	SyncDone    uint32
	FlushAsked  uint32 // as sync, but also waits for sinks that fell behind
	FlushDone   uint32
	RingsAdded  uint32
	Commands    uint32 // grows when a command file is left in the folder
	Dropped     uint64
	Image       uint32 // tells the program before an exec from the one after
	Writers     uint32 // copies of the C library in this image that are not unloaded
	Exited      uint32 // Marker once the last of them was finalized, at exit
	Farewell    uint32
	_           uint32
	DrainInHost uint32 // Marker while a Go host wants to drain by itself
	RingKiB     uint32 // taken from the budget
	Supervisor  uint32 // pid of hpclog run
	WaitStatus  uint32 // 1 + the host's wait status, from the supervisor
	RankSet     uint32 // Marker once the program set Rank and Size
	Rank        int32
	Size        int32
	Signalled   uint32 // Marker if the supervisor got the signal that ended the host
	EndGuard    uint32 // Marker
}

// Call is an MPI call, in the values of its record.
type Call struct {
	Began  uint64 // tick; 0 once it has returned
	Site   uint32
	Bytes  uint32
	Values [320]uint8
}

// Calls holds a thread's current or last MPI call. The thread fills one copy
// while the drain may read the other, so a whole one is there even if the
// thread never pauses, or is killed as it writes.
type Calls struct {
	// Changes is odd while a copy is being filled. Copy Changes/2%2 is the newest whole one.
	Changes      uint32
	Finalized    uint32 // Marker after MPI_Finalize
	Ended        uint64 // tick at which the last call returned
	PollingSince uint64 // tick of the first in a row of unsuccessful polls, or 0
	_            uint64
	Copies       [2]Call
}

// Ring heads a ring's file; the records follow it. Each cursor has a pair of
// cache lines to itself, since processors fetch lines in pairs.
type Ring struct {
	Head  uint64
	_     [15]uint64
	Tail  uint64
	_     [15]uint64
	Owner uint64 // image << 32 | thread id, or 0
	_     [7]uint64
	Calls Calls
}
