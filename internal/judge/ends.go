package judge

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// This file says how each rank has ended, from the ends of its processes.

// failure is a job.Failure whose time is on the job's clock. Change the facts only through amend.
type failure struct {
	*job.Failure
	Time    int64
	rank    *rank
	process *job.Process
	frames  []record.Frame
	// helper is the command of the process that failed, if that was a helper and the rank outlived it.
	helper string
	// untimely is such as "before MPI_Init", if MPI has ended the rank for making its Call then.
	untimely string
	// origin says, for a rank's death, where it came from.
	origin origin
}

func byTime(a, b *failure) int { return cmp.Compare(a.Time, b.Time) }

func (k *rank) failureOf(p *job.Process, facts *job.Failure) *failure {
	return &failure{Failure: facts, Time: k.Correct(facts.Time), rank: k, process: p, frames: facts.Frames.List()}
}

// amend gives the failure its own copy of the facts.
func (f *failure) amend() { f.Failure = new(*f.Failure) }

// lag is the longest that a process is taken to need to end after a fatal record, or a script after its program.
const lag = int64(2 * time.Second)

// deathOf returns nil for a process that ended well, or whose end was not seen. If no rank was harmed, an exit without
// MPI_Finalize whose status is not known counts as none: a later destructor may have called that.
func (in *inquiry) deathOf(k *rank, p *job.Process, harmed bool) *failure {
	ended := func(kind, signal, code, how string) *failure {
		cause := job.Cause{Kind: kind, Signal: signal, Code: code}
		return k.failureOf(p, &job.Failure{Cause: cause, Time: p.End.Time, Times: 1, Alone: p.End.Alone, Message: fmt.Sprintf("process %d %s", p.PID, how)})
	}
	var f *failure
	switch end := p.End; {
	case p.Death != nil:
		f = k.failureOf(p, p.Death)
		if f.Kind == job.Crashed && k.wasSent(f.Signal) {
			f.amend()
			f.Kind, f.Place = job.Killed, job.Place{}
		}
	case end == nil || k.isHelper(p):
	case end.Signal == "SIGPIPE" && in.launch.Size > 1: // it gets no crash report
		f = ended(job.Killed, end.Signal, "", "was killed by SIGPIPE: it wrote to a pipe or a socket that nobody reads")
	case end.Signal != "" && end.Signal != "SIGPIPE" && p == k.Main:
		f = ended(job.Killed, end.Signal, "", "was killed by "+end.Signal)
	case end.Status != 0:
		f = ended(job.Exited, "", strconv.Itoa(end.Status), fmt.Sprint("ended with status ", end.Status))
	case p.UsesMPI() && !p.MPI.Finalized && len(p.MPI.States) > 0 && !p.MPI.States[0].IsOfTorch() && !k.LacksLastCalls() && !p.MayLackErrors && (end.HasStatus || harmed):
		f = ended(job.Exited, "", "", "ended without MPI_Finalize")
	}
	if fatal := fatalRecordOf(p); fatal != nil && (f == nil || f.followsFrom(fatal)) {
		return k.failureOf(p, fatal)
	}
	if f != nil && (f.Kind == job.Aborted || f.Kind == job.Exited) && p.Leaving.List() != nil {
		f.setFrames(p.Leaving.List())
	}
	return f
}

// fatalRecordOf returns the record after which the process gave up, or nil. One that went on, or ended with status 0, has not.
func fatalRecordOf(p *job.Process) *job.Failure {
	var ended int64
	if p.Death != nil {
		ended = p.Death.Time
	} else if p.End != nil && (!p.End.HasStatus || p.End.Status != 0) {
		ended = p.End.Time
	}
	for _, f := range p.Errors {
		if f.Fatal && f.Time <= ended && ended-f.Time < lag {
			return f
		}
	}
	return nil
}

// followsFrom reports whether a death is how a program gives up after a fatal record. A kernel does so with a trap.
func (f *failure) followsFrom(fatal *job.Failure) bool {
	if f.Kind == job.Crashed {
		return f.Signal == "SIGABRT" || f.Signal == "" || fatal.Checked
	}
	return f.Kind != job.Killed
}

// setFrames also gives the failure their place, if it has no line of its own.
func (f *failure) setFrames(frames []record.Frame) {
	if frame, found := record.Blame(frames); found && f.Line == 0 && frame.File != "" {
		f.amend()
		f.File, f.Line = path.Base(frame.File), frame.Line
	}
	f.frames = frames
}

// isHelper reports whether the process was started by the rank's program or script, and makes no MPI calls.
func (k *rank) isHelper(p *job.Process) bool { return p != k.Main && !p.UsesMPI() }

// settleEnd chooses the rank's death among those of its processes. A helper's death counts only if it made the script around it end.
func (in *inquiry) settleEnd(k *rank, harmed bool) {
	var ofHelpers []*failure
	for _, p := range k.Processes {
		f := in.deathOf(k, p, harmed)
		for _, e := range p.Errors {
			if f == nil || e.Cause != f.Cause {
				k.errors = append(k.errors, k.failureOf(p, e))
			}
		}
		switch {
		case f == nil:
		case !k.isHelper(p) && (k.death == nil || f.Time < k.death.Time):
			k.death = f
		case k.isHelper(p) && f.Kind != job.Exited:
			ofHelpers = append(ofHelpers, f)
		}
	}
	slices.SortFunc(ofHelpers, func(a, b *failure) int { return byTime(b, a) })
	for i, f := range ofHelpers {
		if i == 0 && !k.Caller.UsesMPI() && k.endsOf(f) {
			if k.death != nil && k.death.Kind == job.Exited && !k.death.passesOnSignal() {
				k.errors = append(k.errors, k.death)
			}
			f.amend()
			k.death, f.Alone = f, true
		} else if f.Kind != job.Killed || k.wasKilledUnasked(f) {
			f.helper = f.process.Command
			k.errors = append(k.errors, f)
		}
	}
}

// wasKilledUnasked reports whether a helper looks like a victim of the OOM killer: it got SIGKILL, and not together
// with its rank. If a later sibling ended first, the script is taken to have killed a background helper on purpose.
func (k *rank) wasKilledUnasked(f *failure) bool {
	withItsRank := k.death != nil && k.death.Kind == job.Killed && k.death.Time-f.Time < lag
	return f.Signal == "SIGKILL" && !withItsRank && !slices.ContainsFunc(k.Processes, func(other *job.Process) bool {
		return other.Began > f.process.Began && other.Parent == f.process.Parent && other.End != nil && k.Correct(other.End.Time) < f.Time
	})
}

// endsOf reports whether the end of the rank's script may follow from a helper's failure.
func (k *rank) endsOf(f *failure) bool {
	switch own, stall := k.death, k.Main.Waits().Stall; {
	case stall != nil && k.Correct(stall.Since) >= f.Time: // it was seen to wait on
		return false
	case own == nil:
		return k.hasEnded() && k.Correct(k.Main.End.Time)-f.Time <= lag && f.Kind != job.Killed
	case own.Time-f.Time > lag:
		return false
	case f.Kind == job.Killed:
		return own.passesOnSignal()
	default:
		return own.Kind == job.Exited || own.Kind == job.Killed
	}
}

// passesOnSignal reports whether f is an exit with a status above 128, which is how a shell reports that a signal ended its program.
func (f *failure) passesOnSignal() bool {
	status, _ := strconv.Atoi(f.Code)
	return f.Kind == job.Exited && status > 128
}
