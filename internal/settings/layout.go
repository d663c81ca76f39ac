package settings

// The C library gets this file's constants through cgoexport/journal_layout.h.

// The environment variables.
const (
	TraceVar      = "HPCLOG_TRACE"
	ArrayFireVar  = "AF_TRACE"
	RanksVar      = "HPCLOG_RANKS"
	OutputVar     = "HPCLOG_OUTPUT"
	RecordVar     = "HPCLOG_RECORD"
	RecordSizeVar = "HPCLOG_RECORD_SIZE"
	SignalsVar    = "HPCLOG_SIGNALS"
	HangVar       = "HPCLOG_HANG"
	SyncVar       = "HPCLOG_SYNC"
	BufferVar     = "HPCLOG_BUFFER"
	OnFullVar     = "HPCLOG_ON_FULL"
	JournalDirVar = "HPCLOG_JOURNAL_DIR"
	DrainVar      = "HPCLOG_DRAIN"
)

// The drain program is looked for in this order, unless DrainVar names it: in
// DrainSiblingFolder and then in the folder of the caller's own file, on PATH,
// and in DrainLastFolder. A static C library also knows where it was installed.
const (
	DrainProgram       = "hpclog-drain"
	DrainSiblingFolder = "../bin"
	DrainLastFolder    = "/usr/local/bin"
)

// Where journals are made, unless JournalDirVar names a folder that has room.
const (
	FirstJournalFolder  = "/dev/shm"
	SecondJournalFolder = "/tmp"
)

// The limits that shared memory puts on settings.
const (
	MaxRules      = 128
	RuleNameBytes = 127
	MinRingBytes  = 4 << 10
)
