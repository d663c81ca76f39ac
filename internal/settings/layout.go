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
	StopAfterVar  = "HPCLOG_STOP_AFTER"
	CaptureVar    = "HPCLOG_CAPTURE"
	CausesVar     = "HPCLOG_CAUSES"
	SyncVar       = "HPCLOG_SYNC"
	BufferVar     = "HPCLOG_BUFFER"
	OnFullVar     = "HPCLOG_ON_FULL"
	JournalDirVar = "HPCLOG_JOURNAL_DIR"
	DrainVar      = "HPCLOG_DRAIN"
)

// A site's switch: see docs/site.md.
const (
	// SiteVar is how a user opts out.
	SiteVar = "HPCLOG_SITE"
	// SiteFileVar names the site's settings, if they are not in SiteFile of the installation.
	SiteFileVar   = "HPCLOG_SITE_FILE"
	SiteFile      = "etc/hpclog.conf"
	SiteLineBytes = 4096
	LeaveAloneKey = "leave-alone"
	// SiteRecord and SiteHang apply unless the file or the user says otherwise.
	SiteRecord = "all"
	SiteHang   = "5m"
	// Below SwitchFolder of the installation, SwitchLibrary lies under each name that a loader may have for $LIB.
	SwitchFolder  = "lib/hpclog"
	SwitchLibrary = "hpclog-site.so"
)

// The waiter takes these in place of run: for a rank from the site's switch, and for one of a torchrun below hpclog run.
const (
	SiteRankCommand  = "site-rank"
	InnerRankCommand = "inner-rank"
)

// The drain program is looked for in this order, unless DrainVar names it: in
// DrainSiblingFolder and then in the folder of the caller's own file, on PATH,
// and in DrainLastFolder. A static C library also knows where it was installed.
const (
	DrainProgram       = "hpclog-drain"
	DrainSiblingFolder = "../bin"
	DrainLastFolder    = "/usr/local/bin"
)

// StartTries is how often a drain is started that ends before it has taken its journal, as when it is killed.
const StartTries = 3

// The variables by which hpclog's own processes speak to each other.
const (
	// WrapperVar is how hpclog run passes its pid and working directory to all
	// processes below it, so that they resolve relative output paths in the same way.
	WrapperVar = "_HPCLOG_WRAPPER"
	// WaiterVar gives a drain the descriptor on which hpclog run waits for its program's environment.
	WaiterVar = "_HPCLOG_WAITER"
	// StderrVar gives a drain the descriptor of its stderr. Until it takes that up, a Go
	// runtime that fails to start cannot fill the job's output with a traceback.
	StderrVar = "_HPCLOG_STDERR"
	// QuietStderrVar is StderrVar for a drain that is not the journal's first. It takes that up only once it has accepted the journal.
	QuietStderrVar = "_HPCLOG_QUIET_STDERR"
	// PidfdVar gives a drain that starts only after its process has died a pidfd for that.
	PidfdVar = "_HPCLOG_PIDFD"
	// CapturedVar names the journal that has the program's output, for the processes below the program.
	CapturedVar = "_HPCLOG_CAPTURED"
	// AgentVar gives the processes below hpclog run the pid of the agent, which they allow to read their stacks.
	AgentVar = "_HPCLOG_AGENT"
	// LaunchVar lets the ranks of a torchrun below hpclog run find the agent of that.
	LaunchVar = "_HPCLOG_LAUNCH"
	// TorchVar gives the hook in Python the launcher's rank and size.
	TorchVar = "_HPCLOG_TORCH"
	// SiteGaveVar is set below the site's hpclog run, and lists the variables that the site has given.
	SiteGaveVar = "_HPCLOG_SITE_GAVE"
	// SiteLogsVar is the folder that the site has for the logs of this launch.
	SiteLogsVar = "_HPCLOG_SITE_LOGS"
	// LeftAloneVar has the pid of a rank that the switch must not send to the waiter again.
	LeftAloneVar = "_HPCLOG_LEFT_ALONE"
	// NoDrainVar tells the library that hpclog run has said already why there is no drain.
	NoDrainVar = "_HPCLOG_NO_DRAIN"
)

// TorchrunVar is set in the ranks of torchrun, and not in torchrun itself.
const TorchrunVar = "TORCHELASTIC_RUN_ID"

// The agent ends a stalled job with a SIGTERM that carries StopValue. At that, hpclog run exits with StopStatus, as timeout(1) does.
const (
	StopValue  = 0x53544f50
	StopStatus = 124
)

// CaptureChoices are the values that the flag of CaptureVar takes from the next word. Any other word begins the command.
const CaptureChoices = " all stdout stderr stdout,stderr stderr,stdout none off "

// WaiterProgram is the installed hpclog.
const WaiterProgram = "hpclog"

// CommandsProgram is the Go program behind the installed hpclog, and lies beside it.
const CommandsProgram = "hpclog-commands"

// DefaultFolder is where hpclog run writes if the flight recorder or capture is on, and no output is named.
const DefaultFolder = "hpclog-logs"

// Where journals are made, unless JournalDirVar names a folder that has room.
const (
	FirstJournalFolder  = "/dev/shm"
	SecondJournalFolder = "/tmp"
)

// MaxSettingBytes is Linux's limit on one environment variable.
const MaxSettingBytes = 128 << 10

// The limits that shared memory puts on settings.
const (
	MaxRules      = 127
	RuleNameBytes = 127
	MinRingBytes  = 4 << 10
)
