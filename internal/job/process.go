// Package job has the facts about jobs. A [Fold] turns records into the facts of each [Process], and [Assemble]
// puts processes together into launches and jobs. It draws no conclusion, and does no I/O.
//
// The facts of a process are bounded, and depend on no other process. So each node can fold its own log
// while the job runs. What was not seen is nil or empty, and never a zero that could pass for a status.
package job

import (
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// Process is what the logs say of one process. Its times are nanoseconds on the clock of its host.
type Process struct {
	Start
	// First and Last are the times of its records. Named is that of the start record which Start is from.
	First, Last, Named int64
	End                *End
	// Death is its crash report, or its call of MPI_Abort or of MPI's fatal handler. Errors are its other error records.
	Death  *Failure
	Errors []*Failure
	// Signals are the last that its hpclog run has got.
	Signals  []Signal
	Orphaned *Orphaned
	MPI      MPI
	// Progress is nil until one of its facts is seen, which spares a large job the memory.
	Progress *Progress
	// Stacks are the newest of its threads, and Leaving is the one in which it called exit or MPI_Abort.
	Stacks   []Stack
	StacksAt int64
	Leaving  Frames
	Blocks   []Blocks
	// Use, Setup and Extra are nil until they are seen.
	Use    *Use
	Setup  *Setup
	Extra  *Extra
	Limits Limits
	// FiniteLines has those of some statements that have logged nothing but finite numbers at least once.
	FiniteLines []int32
	Evidence
	Gaps

	// Live is set if a drain still writes the process's log. No record says so.
	Live bool
	// pending has the records that may become Evidence, while a file is being folded.
	pending *pending
}

// Start is what a start record says.
type Start struct {
	record.Process
	IDs
	Command, Step string
	// Role is empty in logs from before 0.3.0.
	Role                            string
	Size, Parent, Wrapper, Launcher int
	Outer, Attempt                  int
	Began                           int64
	// Streamed is set if there was no start record, as in a job's stdout.
	Streamed bool
}

// IDs is what tells one launch from another, as far as the launcher does. A requeued job has the same ids again.
type IDs struct {
	Job, Launch, ArrayTask string
	Restart, User          int
	// ArraySize is 0 if it is not known.
	ArraySize int32
	Batch     bool
}

// End is an end record.
type End struct {
	Time int64
	// Status counts only with HasStatus. Signal is empty unless one has ended the process.
	Status    int
	HasStatus bool
	Signal    string
	// Alone is as in Failure. Unseen is set if hpclog run was killed before its program.
	Alone, Unseen bool
}

// Signal is one that hpclog run has got. Sender is the name of the process SenderPID, if that is known.
type Signal struct {
	Time         int64
	Name, Sender string
	SenderPID    int
}

// Orphaned says when a launcher above the process was found to have ended.
type Orphaned struct {
	Time     int64
	Launcher string
}

// Stack is a record.Stack whose frames are shared.
type Stack struct {
	record.Stack
	Shared Frames
}

// Blocks is a leak or a bad free.
type Blocks struct {
	Place
	Leaked       bool
	Time         int64
	Message      string
	Count, Bytes int64
}

// Gaps is what the logs are known to lack.
type Gaps struct {
	Lost int
	// LastGap is the time before which some records are missing, or 0.
	LastGap int64
	// MayLackErrors is set if part of its log was deleted, damaged or never written.
	MayLackErrors bool
	// Cut is set if its log breaks off, and Unwritten if not even its start could be written.
	Cut, Unwritten bool
	// Slim is set if a summary has left out its calls, stacks and evidence.
	Slim bool
	// Dumped is the time of the last call in its flight log.
	Dumped int64
	// Parts is the highest record.PartKey in its log, and in its flight log.
	Parts [2]int
}

// Place is a call in the program, as far as it is known.
type Place struct {
	Call string `json:"call,omitempty"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Life tells a process from all others.
type Life struct {
	host  string
	pid   int
	began int64
}

// Life stays the same if the program sets another rank.
func (s *Start) Life() Life { return Life{s.Host, s.PID, s.Began} }

// UsesMPI reports whether any record shows that the process has called MPI, or torch.distributed.
func (p *Process) UsesMPI() bool { return p.MPI.Used || p.MPI.WorldSize > 0 }

// ThreadStacks returns Stacks with their frames.
func (p *Process) ThreadStacks() []record.Stack {
	stacks := make([]record.Stack, len(p.Stacks))
	for i, s := range p.Stacks {
		stacks[i] = s.Stack
		stacks[i].Frames = s.Shared.List()
	}
	return stacks
}

// MakeSlim leaves only what it takes to list the process's job.
func (p *Process) MakeSlim() {
	*p = Process{Start: p.Start, First: p.First, Last: p.Last, Named: p.Named, End: p.End, Gaps: p.Gaps}
	p.Slim = true
}

func textOf(e *record.Event, key string) string { return strings.Clone(e.Field(key).Text) }
func numberOf(e *record.Event, key string) int  { return int(e.Field(key).Int()) }
func isSet(e *record.Event, key string) bool    { return e.Field(key).Number != 0 }

// readStart takes the owner of the file for a log that names no user.
func readStart(e *record.Event, owner int) Start {
	s := Start{
		Process: *e.Process, Command: textOf(e, record.CommandKey), Step: textOf(e, record.StepKey), Role: textOf(e, record.RoleKey),
		Size: numberOf(e, record.SizeKey), Parent: numberOf(e, record.ParentKey), Wrapper: numberOf(e, record.WrapperKey),
		Launcher: numberOf(e, record.LauncherKey), Outer: numberOf(e, record.OuterKey), Attempt: numberOf(e, record.AttemptKey), Began: e.Time,
		IDs: IDs{Job: textOf(e, record.JobKey), Launch: textOf(e, record.LaunchKey), ArrayTask: textOf(e, record.ArrayTaskKey), Restart: numberOf(e, record.RestartKey), User: owner},
	}
	// A launch has an id of its own only within a batch job.
	s.Batch = isSet(e, record.BatchKey) || s.Launch != "" || s.ArrayTask != ""
	s.ArraySize = int32(numberOf(e, record.ArraySizeKey))
	if user := e.Field(record.UserKey); user.Key != "" {
		s.User = int(user.Int())
	}
	if began, err := time.Parse(time.RFC3339Nano, e.Field(record.BeganKey).Text); err == nil {
		s.Began = began.UnixNano()
	}
	return s
}

func isAlone(e *record.Event) bool {
	whole := e.Field(record.WholeTaskKey)
	return whole.Key != "" && whole.Number == 0
}

func readEnd(e *record.Event) *End {
	status := e.Field(record.StatusKey)
	return &End{e.Time, int(status.Int()), status.Key != "", textOf(e, record.SignalKey), isAlone(e), isSet(e, record.UnseenKey)}
}
