package judge

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// This file tells the deaths that are causes from those that follow. It goes by who
// signalled whom and by what a rank was waiting in. Clocks are the last resort.

type origin uint8

const (
	ownFault origin = iota
	// insideMPI is for a rank that MPI or torch.distributed has ended, as it does when a peer or the network fails. It is also for an exit whose reason may be lost.
	insideMPI
	// outside is for a rank that a launcher, a batch system or a person has ended.
	outside
)

func (in *inquiry) settleDeaths() {
	harmed := slices.ContainsFunc(in.ranks, func(k *rank) bool { return k.isInMPI() || k.Caller.Death != nil && k.Caller.Death.Kind == job.Killed })
	for _, k := range in.ranks {
		in.settleEnd(k, harmed)
		if k.death != nil {
			k.death.settleUntimelyCall()
			k.death.origin, in.deaths = k.death.originByItself(), append(in.deaths, k.death)
		}
	}
	slices.SortStableFunc(in.deaths, byTime)
	in.excuseOrphans()
	in.findLoneKills()
}

func (in *inquiry) deathsFrom(o origin) []*failure {
	return only(in.deaths, func(f *failure) bool { return f.origin == o })
}

func (f *failure) originByItself() origin {
	switch {
	case f.followsLauncher() || f.followsRequest() && f.mayBeHandlersDoing():
		return outside
	case f.untimely != "":
		return ownFault
	case f.Signal == "SIGPIPE": // the reader may be a peer that has died
		return insideMPI
	case f.Kind == job.Killed && !f.mayLackExcuse():
		return outside
	case f.followsRequest() || f.isMPIsDoing() || f.isTorchsDoing() || f.mayLackExcuse():
		return insideMPI
	}
	return ownFault
}

// mayLackExcuse reports whether a missing part of the log could have the signal that
// made the rank exit, or the crash report which shows that MPI or PyTorch aborted it.
func (f *failure) mayLackExcuse() bool {
	mayFollow := f.Kind == job.Exited || f.Kind == job.Killed && f.Signal == "SIGABRT"
	return mayFollow && f.process.MayLackErrors && f.Time-f.rank.Correct(f.process.LastGap) < job.LongestGrace
}

// askedToEnd returns the first signal that told the rank to end, or nil. One that it has long outlived does not count.
func (k *rank) askedToEnd() *job.Signal {
	for i, s := range k.Main.Signals {
		if s.AsksToEnd() && k.Main.Last-s.Time < job.LongestGrace {
			return &k.Main.Signals[i]
		}
	}
	return nil
}

// followsRequest reports whether the rank was told to end before it failed. What its handler does then is not its fault.
func (f *failure) followsRequest() bool {
	s := f.rank.askedToEnd()
	// hpclog run may read its signal only after the program has exited, but it tells of none that came later.
	return s != nil && (f.rank.Correct(s.Time) <= f.Time || f.Kind == job.Exited && f.process == f.rank.Main)
}

// mayBeHandlersDoing reports whether a program that was told to end is likely to end in this way.
func (f *failure) mayBeHandlersDoing() bool {
	return f.Kind == job.Killed || f.Kind == job.Exited || f.isTorchsDoing() || (f.Kind != job.Crashed || f.IsException()) && f.Time-f.rank.Correct(f.rank.askedToEnd().Time) < lag
}

// wasSent reports whether the rank's hpclog run got a signal from a process that is none of the rank's.
func (k *rank) wasSent(signal string) bool {
	return slices.ContainsFunc(k.Main.Signals, func(s job.Signal) bool {
		return s.Name == signal && !slices.ContainsFunc(k.Processes, func(p *job.Process) bool { return p.PID == s.SenderPID })
	})
}

func (f *failure) followsLauncher() bool {
	return slices.ContainsFunc(f.rank.Processes, func(p *job.Process) bool { return p.Orphaned != nil && f.rank.Correct(p.Orphaned.Time) <= f.Time })
}

// blamesPeer reports whether an MPI error may tell of another rank's failure or mistake.
func blamesPeer(f *job.Failure) bool {
	switch f.Code {
	case "MPI_ERR_OTHER", "MPI_ERR_INTERN", "MPI_ERR_UNKNOWN", "MPI_ERR_PROC_ABORTED":
		return true
	case "MPI_ERR_TRUNCATE":
		return f.MPICall != nil && f.MPICall.Seq > 0
	}
	return false
}

// isMPIsDoing reports whether the rank gave up inside an MPI call or after such an error. A bad pointer that it passed to MPI is its own fault.
func (f *failure) isMPIsDoing() bool {
	if blamesPeer(f.Failure) || slices.ContainsFunc(f.rank.errors, func(e *failure) bool { return blamesPeer(e.Failure) && f.Time-e.Time < lag }) {
		return true
	}
	if f.Kind != job.Exited && (f.Kind != job.Crashed || f.Signal != "SIGABRT") {
		return false
	}
	return strings.HasPrefix(entryInto(f.frames), "MPI") || f.rank.isInMPI() && !slices.ContainsFunc(f.frames, record.Frame.IsOwn)
}

// excuseOrphans is for a launcher whose death nobody has seen. MPI then makes all ranks exit with the same status, even
// inside a long wait. They do so at once, unless the wait was a hang already. An exit that the program's own code has called is never one of them.
func (in *inquiry) excuseOrphans() {
	byMPI := only(in.deaths, func(f *failure) bool {
		return f.Kind == job.Exited && !slices.ContainsFunc(f.frames, record.Frame.IsOwn)
	})
	waited := func(f *failure) bool { return f.rank.isInMPI() && f.rank.whereabouts().Took >= longWait }
	hung := func(f *failure) bool { return waited(f) && f.rank.whereabouts().Hang }
	at := slices.IndexFunc(byMPI, waited)
	if at < 0 {
		return
	}
	alike := only(byMPI, func(f *failure) bool { return f.Code == byMPI[at].Code || hung(f) })
	if slices.ContainsFunc(alike, hung) || len(alike) > 1 && alike[len(alike)-1].Time-alike[0].Time < longWait {
		for _, f := range alike {
			f.origin = outside
		}
	}
}

// clearLead is longer than a launcher takes to signal all ranks, so a death that much earlier than the rest is a separate event.
const clearLead = int64(300 * time.Millisecond)

// findLoneKills picks out the signals that were meant for some ranks only, as the OOM killer's is.
func (in *inquiry) findLoneKills() {
	unprompted := func(f *failure) bool {
		return f.Kind == job.Killed && !f.Undated && f.rank.askedToEnd() == nil && !f.followsLauncher() && !f.mayLackExcuse()
	}
	// A launcher may signal a program just before its hpclog run, so after another rank's death Alone proves little.
	var first *failure
	for _, f := range in.deaths {
		mayFollow := first != nil && (first.Kind != job.Killed || f.Signal != first.Signal) || f.Signal != "SIGKILL" && !in.sawEveryEnd()
		if f.Alone && unprompted(f) && !mayFollow {
			f.origin = ownFault
		}
		if f.origin == ownFault {
			first = cmp.Or(first, f)
		}
	}
	if first != nil || !in.sawEveryEnd() {
		return
	}
	// A signal that hit both a program and its hpclog run is a cause too, if it came well before the other
	// deaths. SIGTERM and SIGINT are exceptions: the other ranks may just have held out until SIGKILL.
	for next := 1; next < len(in.deaths); next++ {
		early, late := in.deaths[next-1], in.deaths[next]
		if !unprompted(early) || early.Signal == "SIGTERM" || early.Signal == "SIGINT" || late.Undated || !in.canOrder(early.rank, late.rank) {
			return
		}
		if late.Time-early.Time >= clearLead {
			for _, f := range in.deaths[:next] {
				f.origin = ownFault
			}
			return
		}
	}
}

// canOrder reports whether the clocks of two ranks are known to agree.
func (in *inquiry) canOrder(a, b *rank) bool {
	_, _, knowsA := in.launch.Ahead(a.Host)
	_, _, knowsB := in.launch.Ahead(b.Host)
	return a.Host == b.Host || knowsA && knowsB
}

// hasEveryLog reports whether no rank is known to lack one.
func (in *inquiry) hasEveryLog() bool { return len(in.ranks) >= in.launch.Size }

// sawEveryEnd reports whether no rank's end can hide a cause.
func (in *inquiry) sawEveryEnd() bool {
	if in.unaccounted == nil {
		in.unaccounted = new(in.ranksThat(func(k *rank) bool {
			return !k.hasEnded() && k.death == nil && k.askedToEnd() == nil && !k.isLive()
		}))
	}
	return in.hasEveryLog() && in.unaccounted.Len() == 0
}
