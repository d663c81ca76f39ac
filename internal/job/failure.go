package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// The kinds of Failure.
const (
	Crashed = "crash"
	Aborted = "abort"
	Erred   = "error"
	Exited  = "exit"
	Killed  = "kill"
)

// Failure is an error record or a crash report.
type Failure struct {
	Cause
	Time    int64
	Message string
	Times   int
	// Fatal is set for a record of that level. The process may have gone on all the same.
	Fatal bool
	// Checked is set for a kernel's check that has failed.
	Checked bool
	// Alone is set if the signal hit the program but not its hpclog run; a launcher signals both.
	Alone bool
	// Undated is set if Time is that of a recovery.
	Undated bool

	Context string         // its thread's, in words
	Fields  []record.Field // of an error
	Frames  Frames
	MPICall *Call // that has failed
	Memory  Residence
}

// Cause is equal for the ranks that failed in the same way. Code is the field error, or an exit status.
type Cause struct {
	Place
	Kind, Channel, Signal, Code string
}

// IsException reports whether an exception has ended the process. Code is then its type.
func (c Cause) IsException() bool { return c.Kind == Crashed && c.Code != "" }

// Residence is the memory of a process that was killed. What is not known is 0.
type Residence struct{ Bytes, Growth, Limit, OOMKills int64 }

// endsJobs lists the signals with which launchers, batch systems and terminals end a job.
var endsJobs = []string{"SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGPIPE", "SIGUSR1", "SIGUSR2"}

// keptErrors is how many different errors a process keeps, besides a fatal one.
const keptErrors = 4

func (p *Process) seeCrash(e *record.Event) {
	status := e.Field(record.StatusKey)
	if p.Death != nil || status.Key != "" && status.Int() == 0 {
		return
	}
	number := func(key string) int64 { return e.Field(key).Int() }
	f := &Failure{Time: e.Time, Times: 1, Undated: isSet(e, record.RecoveredKey), Frames: framesOf(e), Context: contextOf(e)}
	f.Cause = Cause{Place: Place{File: e.Site.File, Line: e.Site.Line}, Kind: Crashed, Signal: textOf(e, record.SignalKey), Code: textOf(e, record.ErrorKey)}
	_, f.Message, _ = strings.Cut(e.Message(), ": ") // after the rank and the host
	if len(f.Frames.List()) > 0 {
		f.Message = withoutFrames(f.Message)
	}
	// The last look may be a second old, and the peak is exact.
	f.Memory = Residence{max(number(record.ResidentBytesKey), number(record.PeakBytesKey)), number(record.GrowthKey), number(record.LimitBytesKey), number(record.OOMKillsKey)}
	if status.Key != "" {
		f.Kind, f.Code = Exited, fmt.Sprint(status.Int())
	} else if slices.Contains(endsJobs, f.Signal) || f.Signal == "" && e.Level < record.Fatal {
		f.Kind, f.Alone, f.Place = Killed, isAlone(e), Place{}
	}
	p.Death = f
}

// withoutFrames keeps the first line of a crash report, and the remarks on its signal handler.
func withoutFrames(report string) string {
	lines := strings.Split(report, "\n")
	remarks := slices.DeleteFunc(lines[1:], func(line string) bool { return !strings.HasPrefix(line, "Its ") })
	return strings.Clone(strings.Join(lines[:1+len(remarks)], "\n"))
}

func (p *Process) seeError(e *record.Event, kind record.Kind, calls *CallReader) {
	cause := Cause{Place{e.Field(record.CallKey).Text, e.Site.File, e.Site.Line}, Erred, e.Site.Channel, e.Field(record.SignalKey).Text, e.Field(record.ErrorKey).Text}
	times := numberOf(e, record.HeldKey)
	if kind != record.KindHeldBack {
		times++
	}
	fatal, ends := e.Level == record.Fatal, cause.Channel == record.MPIChannel && (cause.Call == "MPI_Abort" || isSet(e, record.FatalKey))
	switch at := slices.IndexFunc(p.Errors, func(other *Failure) bool { return other.Cause == cause }); {
	case ends && p.Death == nil:
		p.Death = readError(e, kind, times, calls)
	case ends:
	case at >= 0:
		p.Errors[at].Times += times
	case len(p.Errors) < keptErrors || fatal && len(p.Errors) < 2*keptErrors:
		p.Errors = append(p.Errors, readError(e, kind, times, calls))
	}
}

func readError(e *record.Event, kind record.Kind, times int, calls *CallReader) *Failure {
	f := &Failure{Time: e.Time, Message: e.Message(), Times: times, Fatal: e.Level == record.Fatal || isSet(e, record.FatalKey), Context: contextOf(e)}
	f.Cause = Cause{Place{textOf(e, record.CallKey), e.Site.File, e.Site.Line}, Erred, e.Site.Channel, textOf(e, record.SignalKey), textOf(e, record.ErrorKey)}
	if failed := e.Field(record.FailedKey).Text; failed != "" {
		headline, rest, _ := strings.Cut(f.Message, "\n")
		f.Message, f.Checked = fmt.Sprintf("%s (failed: %s)\n%s", headline, failed, rest), true
	}
	if kind == record.KindCall && f.Call == "MPI_Abort" {
		f.Kind, f.Message = Aborted, fmt.Sprintf("with code %d", numberOf(e, record.CodeKey))
		return f
	}
	left := []string{record.HeldKey, record.FailedKey}
	if f.Context != "" {
		left = slices.Concat(left, e.ContextKeys(), []string{record.ContextKey})
	}
	f.Fields = new(e.Clone()).FieldsExcept(left...)
	if kind == record.KindCall {
		f.MPICall = new(calls.Read(e))
	}
	return f
}
