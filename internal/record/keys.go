package record

// The channel names and field keys of hpclog's own records. Log files hold them, so none may change.
// C gets them through cgoexport/journal_layout.h.

// The channels that hpclog itself writes.
const (
	OwnChannel    = "hpclog"
	CrashChannel  = "crash"
	MPIChannel    = "mpi"
	TorchChannel  = "torch"
	OpenCLChannel = "opencl"
	CUDAChannel   = "cuda"
	MemoryChannel = "mem"
	LoadChannel   = "unified"
	StdoutChannel = "stdout"
	StderrChannel = "stderr"
	StackChannel  = "stack"
)

// JoinsRanks reports whether a channel has the calls by which ranks meet and send each other messages.
func JoinsRanks(channel string) bool { return channel == MPIChannel || channel == TorchChannel }

// OwnFile is the file of a record that has no place in the program.
const OwnFile = "hpclog"

// KindKey is the last field of a text line whose record has a kind.
const KindKey = "_kind"

// The keys of KindStart, besides UserKey.
const (
	VersionKey   = "version"
	JobKey       = "job"
	RankKey      = "rank"
	SizeKey      = "size" // ranks in the job; in a call's record, ranks in its communicator
	HostKey      = "host"
	PIDKey       = "pid"
	CommandKey   = "command"
	LaunchKey    = "launch"
	RestartKey   = "restart" // how often the job has been requeued
	ArraySizeKey = "array_size"
	ArrayTaskKey = "array_task" // as Slurm writes it: 123_4
	BeganKey     = "began"
	ParentKey    = "parent"
	WrapperKey   = "wrapper" // the pid of hpclog run
	BatchKey     = "batch"   // set if JobKey is a batch system's id, which several launches may have
	StepKey      = "step"    // Slurm's
	RoleKey      = "role"
	AttemptKey   = "attempt"  // counts from 1 how often torchrun has started its ranks
	OuterKey     = "outer"    // the pid of a second hpclog run, which is around torchrun
	LauncherKey  = "launcher" // the pid of the nearest ancestor that is a launcher; in KindOrphaned, its name
	PartKey      = "part"     // counts the files that the process has written to this output, from 2 on
	NodeKey      = "node"     // set in a file that all processes of a node write
	AgainKey     = "again"    // set with NodeKey if this is not the process's first start record
)

// The values of RoleKey.
const (
	RoleLauncher = "launcher" // mpirun or the like, under hpclog run
	RoleRank     = "rank"
	RoleWorker   = "worker" // a child of fork, or of Python's multiprocessing
	RoleHelper   = "helper" // any other process below a rank
)

// The keys of KindEnd and KindCrash. KindSignal has SignalKey, the two of the sender, and its name as SenderKey.
const (
	StatusKey      = "status"
	SignalKey      = "signal"
	WholeTaskKey   = "whole_task" // hpclog run got the signal too, as when a launcher sends it
	SignalCodeKey  = "si_code"
	SignalErrnoKey = "si_errno"
	SenderPIDKey   = "sender_pid"
	SenderUIDKey   = "sender_uid"
	FunctionKey    = "function"
	FramesKey      = "frames"    // a JSON array of Frame; in a KindFault record, raw addresses
	UnseenKey      = "unseen"    // hpclog run was killed, so nobody has seen how its program ended
	RecoveredKey   = "recovered" // the record has the time of hpclog recover, not of the death
)

// The keys with which the report of a kill tells of memory, besides PeakBytesKey.
const (
	ResidentBytesKey = "resident_bytes"
	GrowthKey        = "growth_bytes_per_s" // over the last seconds
	LimitBytesKey    = "limit_bytes"        // of its control group, or else the node's memory
	OOMKillsKey      = "oom_kills"          // under that limit, while the process lived
)

// The keys that KindStack has besides FramesKey, ReasonKey, StateKey and ThreadNameKey.
const (
	ThreadsKey = "threads" // the ids of the threads that have this stack
	UnreadKey  = "unread"  // why there are no frames
	ProcessKey = "process" // the pid and name of the process, if that is one below the record's own
	AwaitsKey  = "awaits"  // the child, the lock's holder or the other end of the pipe
)

// The keys of KindStall, besides StateKey and WaitedKey. DetailKey says what its most telling thread
// is doing, and FramesKey has the lines at which it was seen to run.
const (
	BusyKey    = "busy"           // it has used a core meanwhile
	CallingKey = "calling"        // it has gone on with calls of MPI or PyTorch
	LockedKey  = "locked_threads" // all of the program's, if they wait for each other
)

// The values of StateKey in KindStall, besides Resumed. In each, no byte was read or written for HPCLOG_HANG.
const (
	Stalled  = "stalled" // every thread sleeps, and nothing is in sight that would wake one
	Waiting  = "waiting" // the same, but for threads that wait for other ranks
	Quiet    = "quiet"   // it may be working
	AtPrompt = "input"   // it waits for input at a terminal
)

// The keys of KindChildFailed, besides ParentKey, PeakBytesKey, and SignalKey or StatusKey.
const (
	ChildKey = "child"
	KnownKey = "known" // the parent's main thread has asked how the child ended
)

// TimeoutKey is set in a wait of PyTorch's for which the program has given a time-out of its own.
const TimeoutKey = "timeout"

// KernelsKey names, in the state of a GPU's call, the kernels that are not known to have finished.
const KernelsKey = "kernels"

// PeerFailed is the ErrorKey of a wait in PyTorch that has ended with an exception, as at a time-out.
const PeerFailed = "wait failed"

// SharedKey is set in KindOutput if the line is from a file that other ranks may write too.
const SharedKey = "shared"

// The keys of KindCause and KindOddNumber, besides SharedKey. The latter also has StateKey, which may be Resumed.
const (
	StreamKey  = "stream"
	SectionKey = "section" // of the table of patterns
	PatternKey = "pattern" // its place in that table; the lower says more
	// QuoteKey numbers a record whose line is private. The flight log then has that line, in a KindQuote with the same time and number.
	QuoteKey    = "quote"
	ComputedKey = "computed" // the number looks like a result
)

// The values of StateKey in KindOddNumber.
const (
	NaN      = "nan"
	Infinity = "infinity"
	Repeated = "repeated" // the same line has had one again and again
)

// The keys of KindSetup. LimitBytesKey has the memory, and DirKey the working folder.
const (
	ModelKey     = "cpu_model"
	CPUsKey      = "cpus"      // how many the job may use on the node
	HeldCPUsKey  = "held_cpus" // how many the batch system has given it there
	SiblingsKey  = "cpus_per_core"
	QuotaKey     = "millicores" // the control group's share of the CPUs
	OfGroupKey   = "of_group"   // LimitBytesKey is a control group's
	DeadlineKey  = "deadline"   // the end of the job's time, in seconds since 1970
	LimitsKey    = "limits"
	VariablesKey = "variables" // one on each line
)

// The keys of KindUse, besides DurationKey and PeakBytesKey.
const (
	CPUKey       = "cpu_ns"
	ReadKey      = "read_bytes"
	WrittenKey   = "written_bytes"
	BoundKey     = "bound"        // the CPUs on which its busy threads may run
	DemandKey    = "millithreads" // how many of its threads ran or waited for a core, on average
	ThrottledKey = "throttled_ns"
	FaultsKey    = "major_faults"
	SwapKey      = "swap_bytes"
	GPUKey       = "gpu" // it has had a GPU open
)

// The keys with which one KindUse of a node tells of all the launch's ranks there, over time.
// The last four are lists with commas, and have a number for each step.
const (
	NodeBeganKey    = "node_began"
	NodeDurationKey = "node_duration_ns"
	NodeStepKey     = "node_step_ns"
	NodeCPUKey      = "node_millicores"
	NodeResidentKey = "node_resident_bytes"
	NodeReadKey     = "node_read_bytes_per_s"
	NodeWrittenKey  = "node_written_bytes_per_s"
)

// The keys of KindExhausted, besides PathKey and BytesKey.
const (
	ResourceKey = "resource"
	// LastErrorKey is the errno of a thread that faults or exits. Only observers get it.
	LastErrorKey = "last_error"
)

// The resources. Those with a limit are also the keys of KindLimits, where Hard follows the name of a hard limit.
const (
	StackLimit     = "stack"
	OpenFiles      = "open_files"
	FileSize       = "file_size"
	LockedMemory   = "locked_memory"
	Processes      = "processes"
	AddressSpace   = "address_space"
	DataSize       = "data"
	CPUTime        = "cpu_time"
	GroupProcesses = "group_processes"
	GroupMemory    = "group_memory"
	SharedMemory   = "shared_memory"
	NodeMemory     = "node_memory"
	ThreadStack    = "thread_stack"
	Disk           = "disk"
	DiskQuota      = "quota"

	Hard = "_hard"
)

// HandlesKey has one of the three values below in KindHoard, beside CountKey and OfKey.
const (
	HandlesKey    = "handles"
	Communicators = "communicators"
	Datatypes     = "datatypes"
	OpenRequests  = "requests"
)

// The ReasonKey of the stack of a thread that ends its process.
const (
	Exit  = "exit"
	Abort = "MPI_Abort"
)

// Running is the StateKey of a thread that waits for nothing. That of a thread which waits for a lock is Locked.
const (
	Running = "running"
	Locked  = "blocked in futex"
	// Reaping is that of a thread which waits for a child to end.
	Reaping = "blocked in wait"
)

// The keys that a fault has besides SignalKey, CodeKey, AddressKey and FramesKey.
const (
	ThreadNameKey = "thread_name"
	ErrnoKey      = "errno"
	SenderKey     = "sender"
	UserKey       = "user"
	StackKey      = "stack"
	InHandlerKey  = "in_handler"
	MapsKey       = "maps"
)

// The keys of KindLoss, KindHeldBack and KindFlightBegin.
const (
	LostKey    = "lost"
	OutputKey  = "output"
	HeldKey    = "held_back" // also on a rate-limited statement's next record
	ReasonKey  = "reason"
	RecordsKey = "records"
	// OverwrittenKey is set if the flight recorder had to drop records since its last dump.
	OverwrittenKey = "overwritten"
)

// The keys of MPI's calls. Calls of a GPU have CallKey, DurationKey, ErrorKey and CodeKey too.
const (
	CallKey      = "call"
	CommKey      = "comm"
	MembersKey   = "members"
	SeqKey       = "seq" // counts the collectives on a communicator
	RootKey      = "root"
	OpKey        = "op"
	CountKey     = "count"
	TypeKey      = "type"
	PeerKey      = "peer"
	PeersKey     = "peers"
	TagKey       = "tag"
	SourceKey    = "source"
	SourceTagKey = "source_tag"
	// NthKey counts the messages with one communicator, sender, receiver and tag, so a send and
	// its receive have the same number. It is 0 if the layer could not keep count.
	NthKey       = "nth"
	SourceNthKey = "source_nth"
	NameKey      = "name"  // what the user knows a communicator, window or file by
	OfKey        = "of"    // the call that made the request
	MixedKey     = "mixed" // the open requests may be from other call sites too
	RequestsKey  = "requests"
	DoneKey      = "done"
	PollsKey     = "polls"
	OffsetKey    = "offset"
	PathKey      = "path"
	CodeKey      = "code"
	ErrorKey     = "error"
	FatalKey     = "fatal"
	DetailKey    = "detail"
	// BeganTickKey is the last field of a call that a layer logs: the clock
	// tick at which the call began. The drain turns it into DurationKey.
	BeganTickKey = "began_tick"
	DurationKey  = "duration_ns"
)

// The special values that a call's record has in place of a rank or a tag.
const (
	AnyPeer     = -1
	NoPeer      = -2
	UnknownPeer = -3
)

// The keys that KindCallState has besides those of its call.
const (
	StateKey  = "state"
	WaitedKey = "waited_ns"
	HangKey   = "hang" // the state has lasted longer than HPCLOG_HANG
	// CommNameKey says in words which communicator, window or file the call's is.
	CommNameKey = "comm_name"
	LimitKey    = "limit_ns" // HPCLOG_HANG
	// SuspendedKey is set while a signal or a debugger keeps the process from running.
	SuspendedKey = "suspended"
	// DumpedKey is the time of the last call that the flight recorder has written. By that, a reader knows if it lacks any.
	DumpedKey = "dumped_ns"
)

// The keys that KindTimeInMPI has besides SizeKey, DurationKey and WaitedKey.
const (
	PolledKey = "polled_ns" // from the first to the last of unsuccessful polls in a row, with any work between them
)

// The values of StateKey.
const (
	Blocked = "blocked"
	Polling = "polling"
	Outside = "outside" // the thread is in no MPI call, and the record describes its last one
	Resumed = "resumed" // the thread's last state record no longer holds
)

// The keys of the records on MemoryChannel.
const (
	SpaceKey     = "space"
	AddressKey   = "address"
	BytesKey     = "bytes"
	BlocksKey    = "blocks"
	PeakBytesKey = "peak_bytes"
	PartialKey   = "partial"
)

// The keys of the records on LoadChannel.
const (
	LibraryKey     = "library"
	CauseKey       = "cause"
	SearchedKey    = "searched"
	ExecutableKey  = "executable"
	CallerKey      = "caller"
	LibraryPathKey = "library_path"
	DirKey         = "dir"
	LoadedKey      = "loaded"
)

// ContextKey lists, in a record of hpclog's about trouble, the keys that are its thread's context.
const ContextKey = "context"

// ContextPrefix goes before a key of the context that hpclog's own records use too.
const ContextPrefix = "context."

// The keys that any statement may have.
const (
	SpanKey   = "span"   // "begin" or "end"
	FailedKey = "failed" // the condition of a kernel's check
)
