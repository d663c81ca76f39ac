package judge

import (
	"slices"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// rank is a rank's facts, with what they come to.
type rank struct {
	*job.Rank
	// states has the latest state of each thread, less the waits in listening, which may be a listener's.
	states, listening []*job.Call
	// withStacks is the process whose stacks count. It is nil if the rank has moved on since they were taken.
	withStacks *job.Process
	// death is the first sign of a bad end, or nil. errors are the failures that the rank outlived.
	death  *failure
	errors []*failure
	// hasTimedOut is set if PyTorch has ended it for waiting too long.
	hasTimedOut bool
}

func newRank(facts *job.Rank) *rank {
	k := &rank{Rank: facts}
	if !k.MPI.Finalized || k.Caller.End == nil {
		k.states = slices.Clone(k.MPI.States)
	}
	k.withStacks = k.chooseStacks()
	k.settleStates()
	return k
}

// hasEnded reports whether the end of the process that was launched was seen.
func (k *rank) hasEnded() bool { return k.Main.End != nil }

func (k *rank) isLive() bool { return k.Main.Live || k.Caller.Live }

// endedWell needs a status of 0, and from the rank's own process: the log of that may be missing.
func (k *rank) endedWell() bool {
	end, role := k.Main.End, k.Main.Role
	return end != nil && end.HasStatus && end.Status == 0 && k.death == nil && role != record.RoleHelper && k.Caller.End != nil
}

// whereabouts returns the call that a rank is in, or else its last, or nil.
func (k *rank) whereabouts() *job.Call {
	if at := slices.IndexFunc(k.states, (*job.Call).Waits); at >= 0 {
		return k.states[at]
	}
	if len(k.states) > 0 {
		return k.states[0]
	}
	return k.MPI.Last
}

func (k *rank) isInMPI() bool { return slices.ContainsFunc(k.states, (*job.Call).Waits) }

func (k *rank) isSuspended() bool {
	return slices.ContainsFunc(k.MPI.States, func(c *job.Call) bool { return c.Suspended })
}

const noCall = "no MPI call is logged"

// doing says where the rank is in MPI.
func (k *rank) doing() (string, job.Place) {
	switch c := k.whereabouts(); {
	case c == nil:
		return noCall, job.Place{}
	case c.Waits():
		return "in " + callAt(c), c.At.Place
	case c.Rare:
		return "polling now and then with " + callAt(c), c.At.Place
	case c.State == record.Outside && c.IsOfTorch():
		return "outside torch.distributed since " + callAt(c), c.At.Place
	case c.State == record.Outside:
		return "outside MPI since " + callAt(c), c.At.Place
	default:
		return "last seen to finish " + callAt(c), c.At.Place
	}
}
