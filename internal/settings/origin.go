package settings

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// DefaultOutput is what hpclog run sets if it needs a file, and the user names none.
const DefaultOutput = DefaultFolder + "/run.%n.log,stderr?level=warn"

// Variable describes a setting, for flags and help.
type Variable struct {
	Name, Help string
	List       bool
}

// Flag returns the name of the flag that sets the variable.
func (v Variable) Flag() string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(v.Name, "HPCLOG_")), "_", "-")
}

// Variables lists the settings that begin with HPCLOG_.
var Variables = []Variable{
	{TraceVar, "`channels` to write, such as mem,solver=info or all", true},
	{RanksVar, "`ranks` that trace, such as 0,4-7", true},
	{OutputVar, "`outputs`: stdout, stderr or paths such as logs/run.%n.log", true},
	{RecordVar, "`channels` for the flight recorder", true},
	{RecordSizeVar, "`size` of the flight recorder (default 1MiB)", false},
	{SignalsVar, "`signals` that get a crash report: names, numbers, default or none", true},
	{HangVar, "`time` after which a blocked call, or a program without progress, is reported, such as 5m", false},
	{StopAfterVar, "`time` after which a job that is certainly stalled is ended, with status 124 (default never)", false},
	{CaptureVar, "`streams` of the program whose lines become records: all, stdout, stderr or none", false},
	{CausesVar, "`files` with more patterns for the causes in a program's output, or none to look for no cause", true},
	{SyncVar, "`level` from which a record is written before its call returns (default error)", false},
	{BufferVar, "`size` of each thread's ring (default 1MiB)", false},
	{OnFullVar, "`policy` for a full ring: block, block=DURATION or drop", false},
	{JournalDirVar, "`folder` for journals (default /dev/shm)", false},
	{DrainVar, "drain `program` to start", false},
}

// Origin is all that the settings and the start record are made from. The
// journal keeps it, so that any drain can take over with the same outputs.
type Origin struct {
	Env map[string]string

	// The program's own options.
	Trace, Record, Output string
	HasSinks              bool

	// Configured has the values of hpclog_configure, by their variables. The paths
	// of its outputs start from ConfiguredDir.
	Configured    map[string]string
	ConfiguredDir string

	// The rules from hpclog set. Each, if not nil, replaces the trace or record rules from all other sources.
	LiveTrace, LiveRecord *string

	Job    Job
	Host   string
	PID    int
	Parent int
	// Role is a value of record.RoleKey, or empty if no agent has seen the process. Launchers are those above it, nearest first.
	Role      string
	Launchers []Ancestor
	// Command has *** in place of the values of Secrets.
	Command []string
	Secrets Secrets
	// Program is the path of the executable, if that is known, and LibraryPath is LD_LIBRARY_PATH.
	Program, LibraryPath string
	// Setup has the variables that say how the job was set up, without secrets.
	Setup []string
	// Wrapper is the pid of hpclog run, if that is above the process.
	Wrapper string
	// Outer is the pid of a second hpclog run, around the torchrun that has started the first.
	Outer int
	// OfSite is set if the site has put the process under hpclog run, and not the user. SiteLogs is the folder for that, if there is one.
	OfSite   bool
	SiteLogs string
	// Captured is the journal that has what the process writes to stdout and stderr, if any has.
	Captured string
	// Since is when the process began to log.
	Since time.Time
	Dir   string
	Home  string
	// GoHost is set for a Go program, which runs no exit handlers, and
	// Started if it called log.Start.
	GoHost, Started bool
	// AfterDirect is set if a Go program under hpclog run has logged without its journal. Those records have a start record
	// of their own. A drain that goes on in their file must repeat its own, or readers would miss the program's end.
	AfterDirect bool
	// Closed is set from log.Close on, if the log goes on until hpclog run has the exit status. Channels are those that Go has named by then.
	Closed   bool
	Channels []string
	// Worker is set for a child of fork or of Python's multiprocessing, unless it has set a rank of its own.
	Worker bool
	// Unattended is set when another job recovers this process's journal. Records
	// meant for stdout or stderr must then not appear in that job's streams.
	Unattended bool
	// Agent names the launch on this node whose agent serves the process.
	Agent string
	// Alone is set if no agent writes the process's files, so that it cannot share one.
	Alone bool
	// Unguarded is set if no other process would finish the journal. Each call then waits until its record is written.
	Unguarded bool
	// Colour is set if the environment allows colour on a terminal.
	Colour bool
}

// WrapperPID returns 0 without an hpclog run.
func (o *Origin) WrapperPID() int {
	pid, _ := strconv.Atoi(o.Wrapper)
	return pid
}

// Ancestor is a process above another. Start is in clock ticks from boot.
type Ancestor struct {
	Name  string
	PID   int
	Start uint64
}

// Continue takes over what stays the same for the whole life of a process, from an earlier description of it.
func (s *Origin) Continue(earlier *Origin) {
	s.Since, s.Parent = earlier.Since, earlier.Parent
	if earlier.Role != "" {
		s.Role, s.Launchers, s.Outer = earlier.Role, earlier.Launchers, earlier.Outer
	}
	s.AddSecrets(earlier.Secrets)
}

// Close undoes log.Start. The files of its options stay, since they still need their end record.
func (s *Origin) Close(channels []string) {
	s.Trace, s.Record, s.HasSinks, s.Started = "", "", false, false
	s.Closed, s.Channels = true, channels
}

// NewOrigin describes a process from its environment and working directory.
func NewOrigin(environ []string, dir string, pid int, command []string) *Origin {
	env := make(map[string]string, len(environ))
	for _, entry := range environ {
		name, text, _ := strings.Cut(entry, "=")
		env[name] = text
	}
	s := &Origin{Env: map[string]string{}, Dir: dir, Home: env["HOME"], PID: pid, LibraryPath: env["LD_LIBRARY_PATH"], Since: time.Now()}
	s.setCommand(command, environ)
	s.setSetup(environ)
	if pid, folder, found := strings.Cut(env[WrapperVar], " "); found {
		s.Wrapper, s.Dir, s.Captured = pid, folder, env[CapturedVar]
		s.OfSite, s.SiteLogs = env[SiteGaveVar] != "", env[SiteLogsVar]
	}
	s.Job = DetectJob(func(name string) string { return env[name] })
	s.Host, _ = os.Hostname()
	// Open MPI gives each rank a terminal even if the job's output goes to a file, so it gets no colour.
	s.Colour = env["NO_COLOR"] == "" && env["TERM"] != "dumb" && s.Job.Launcher != OpenMPI
	for name, text := range env {
		if strings.HasPrefix(name, "HPCLOG_") || name == ArrayFireVar {
			s.Env[name] = text
		}
	}
	return s
}

// HasDefaultOutput reports whether the outputs are those that hpclog run sets if the user names none.
func (s *Origin) HasDefaultOutput() bool { return s.Env[OutputVar] == DefaultOutput }

// Lookup returns a variable of an environment, or "".
func Lookup(environ []string, name string) string {
	for _, entry := range environ {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// OwnOrigin describes the calling process.
func OwnOrigin() *Origin {
	dir, _ := os.Getwd()
	origin := NewOrigin(os.Environ(), dir, os.Getpid(), os.Args)
	origin.Parent = os.Getppid()
	return origin
}

// SetRank overrides the rank and size that the launcher's variables gave.
func (s *Origin) SetRank(rank, size int) {
	if s.Job.Launcher == "" {
		s.Job.Launcher = "program"
	}
	s.Job.Rank, s.Job.Size, s.Worker = rank, size, false
}
