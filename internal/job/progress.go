package job

import (
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// Progress is what a process and those below it were seen to wait for, outside MPI.
type Progress struct {
	// Stall is the latest, or nil.
	Stall *Stall
	// GPUWaits has the threads that were last seen in a GPU's call.
	GPUWaits []GPUWait
	// Children has the last that have failed.
	Children []Child
}

// Stall is a record of record.KindStall. Until is when it was found to have ended, or 0.
type Stall struct {
	Place
	State, Doing  string
	Since, Until  int64
	Busy, Calling bool
	LockedThreads int
	Lines         Frames
	Context       string
}

// GPUWait is the state of a thread in a call of OpenCL or CUDA.
type GPUWait struct {
	Place
	Kernels     string
	Thread      int32
	Since, Took int64
	Hang        bool
	Context     string
}

// Child is a record of record.KindChildFailed.
type Child struct {
	Time, PeakBytes int64
	PID, Parent     int
	// Status counts only without a Signal. Known is record.KnownKey.
	Signal string
	Status int
	Known  bool
}

// Waits returns the process's Progress, or an empty one.
func (p *Process) Waits() Progress {
	if p.Progress == nil {
		return Progress{}
	}
	return *p.Progress
}

func (p *Process) seeProgress(e *record.Event, kind record.Kind) {
	const keptChildren, keptThreads = 4, 8
	next, state, waited := p.Waits(), textOf(e, record.StateKey), e.Field(record.WaitedKey).Int()
	place := Place{textOf(e, record.CallKey), e.Site.File, e.Site.Line}
	switch {
	case kind == record.KindChildFailed:
		next.Children = append(next.Children[max(len(next.Children)+1-keptChildren, 0):],
			Child{e.Time, e.Field(record.PeakBytesKey).Int(), numberOf(e, record.ChildKey), numberOf(e, record.ParentKey), textOf(e, record.SignalKey),
				numberOf(e, record.StatusKey), isSet(e, record.KnownKey)})
	case kind == record.KindCallState:
		wait := GPUWait{place, textOf(e, record.KernelsKey), e.Thread, e.Time - waited, waited, isSet(e, record.HangKey) && !isSet(e, record.SuspendedKey), contextOf(e)}
		if at := slices.IndexFunc(next.GPUWaits, func(w GPUWait) bool { return w.Thread == e.Thread }); at >= 0 {
			wait.Hang = wait.Hang || next.GPUWaits[at].Hang // later reports of the same wait do not repeat it
			next.GPUWaits = slices.Delete(next.GPUWaits, at, at+1)
		}
		if state != record.Resumed && len(next.GPUWaits) < keptThreads {
			next.GPUWaits = append(next.GPUWaits, wait)
		}
	case state != record.Resumed && !p.wasStalledWhenAsked(e.Time):
		next.Stall = &Stall{place, state, textOf(e, record.DetailKey), e.Time - waited, 0, isSet(e, record.BusyKey), isSet(e, record.CallingKey),
			numberOf(e, record.LockedKey), framesOf(e), contextOf(e)}
	case next.Stall != nil && next.Stall.Until == 0:
		next.Stall.Until = e.Time
	}
	p.Progress = &next
}

// LongestGrace is the longest that a rank is taken to need to end once it is told to.
const LongestGrace = int64(10 * time.Minute)

// AsksToEnd reports whether the signal is one with which a person or a launcher tells a job to end.
func (s Signal) AsksToEnd() bool { return s.Name == "SIGTERM" || s.Name == "SIGINT" }

// wasStalledWhenAsked keeps what a signal's handler does from replacing the stall that the signal ended.
func (p *Process) wasStalledWhenAsked(now int64) bool {
	stall := p.Waits().Stall
	return stall != nil && slices.ContainsFunc(p.Signals, func(s Signal) bool {
		return s.AsksToEnd() && now-s.Time < LongestGrace && (stall.Until == 0 || stall.Until >= s.Time)
	})
}
