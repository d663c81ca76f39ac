package judge

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// This file puts PyTorch's ranks into the terms of the rules for MPI. Unlike
// MPI's, their waits end with an exception when a peer dies or takes too long.

var (
	timedOut = regexp.MustCompile(`Timed out (waiting|after)|Watchdog caught collective operation timeout`)
	lostPeer = regexp.MustCompile(timedOut.String() + `|Connection (closed|reset) by peer|timeout caused pair closure|gloo/transport|Dist(Backend|Network|Store)Error`)
)

// failedWait returns the rank's last call, if that was a wait which failed shortly before its death. Otherwise it returns nil.
func (k *rank) failedWait() *job.Call {
	if c := k.MPI.Last; c != nil && c.Failed && c.IsOfTorch() && k.death != nil && k.death.Time-k.Correct(c.Time) < int64(time.Minute) {
		return c
	}
	return nil
}

// says reports whether the rank's last words match: its exception or, where that was not seen, what it printed.
func (f *failure) says(words *regexp.Regexp) bool {
	if f.IsException() {
		return words.MatchString(f.Message)
	}
	return f.process.Attempt > 0 && f.Kind == job.Exited && slices.ContainsFunc(outputOf(f.rank.Rank), func(line job.Line) bool { return words.MatchString(line.Text) })
}

// isTorchsDoing reports whether torch.distributed has ended the rank, as it does when a peer fails.
func (f *failure) isTorchsDoing() bool {
	aborted := f.Signal == "SIGABRT" && slices.ContainsFunc(f.frames, record.Frame.IsOfProcessGroups) && !slices.ContainsFunc(f.frames, record.Frame.IsOwn)
	return aborted || f.rank.failedWait() != nil || f.says(lostPeer)
}

// settleTorchWaits turns into states the waits that no record shows as such.
func (in *inquiry) settleTorchWaits() {
	victims := in.deathsFrom(insideMPI)
	in.gaveUp = len(in.deathsFrom(ownFault)) == 0 && len(victims) > 0 && !slices.ContainsFunc(victims, func(f *failure) bool { return !f.isTorchsDoing() })
	for _, f := range victims {
		f.rank.hasTimedOut = f.rank.hasTimedOut || f.says(timedOut)
	}
	behind := map[string]int64{}
	for _, k := range in.ranks {
		if failed := k.failedWait(); failed != nil {
			wait := *failed
			if len(k.states) > 0 {
				wait.Members = k.whereabouts().Members
			}
			wait.State, wait.Hang = record.Blocked, in.gaveUp
			k.states = []*job.Call{&wait}
		}
		for i, c := range k.states {
			if c.IsOfTorch() && c.State == record.Outside && c.Seq > 0 && !c.Leaves() && in.waitsUnseen(k, c, behind) {
				wait := *c
				wait.State, wait.Hang, k.states[i] = record.Blocked, c.Hang || in.gaveUp && k.hasTimedOut, &wait
			}
		}
	}
}

// waitsUnseen is for a wait in PyTorch's own C++. A stack may show it. Or the rank has timed out, or waits
// for its GPU, behind a collective that another rank has not begun.
func (in *inquiry) waitsUnseen(k *rank, c *job.Call, behind map[string]int64) bool {
	if stack, _ := record.StackOf(k.stacks(), c.Thread); isInProcessGroups(stack.Frames) {
		return true
	}
	if !k.hasTimedOut && len(k.Caller.Waits().GPUWaits) == 0 {
		return false
	}
	if behind[c.Comm] == 0 {
		behind[c.Comm] = 1 << 62
		for _, other := range in.ranks {
			if reached := other.MPI.Groups.Find(c.Comm).Reached(); reached > 0 {
				behind[c.Comm] = min(behind[c.Comm], reached)
			}
		}
	}
	return behind[c.Comm] < c.Seq
}

func isInProcessGroups(frames []record.Frame) bool {
	return slices.ContainsFunc(record.Called(frames), record.Frame.IsOfProcessGroups)
}

// longestFailedWait returns 0 if no rank has died of one.
func (in *inquiry) longestFailedWait() (longest int64) {
	for _, f := range in.deaths {
		if c := f.rank.failedWait(); c != nil {
			longest = max(longest, c.Took)
		} else if c := f.rank.whereabouts(); f.rank.hasTimedOut && c != nil && c.State == record.Blocked {
			longest = max(longest, c.Took)
		}
	}
	return longest
}

// diedOfMismatch reports whether the ranks' deaths are only how gloo reacts to collectives that differ.
func (in *inquiry) diedOfMismatch() bool { return in.gaveUp && len(in.launch.Differing) > 0 }

// buildPath is where gloo's errors begin.
var buildPath = regexp.MustCompile(`\[/\S+:\d+\] `)

var rankTag = regexp.MustCompile(`^\[rank(\d+)\]:`)

// isAnothers reports whether PyTorch has marked a line of a shared file as another rank's.
func isAnothers(line job.Line, k *job.Rank) bool {
	tag := rankTag.FindStringSubmatch(line.Text)
	return tag != nil && tag[1] != strconv.Itoa(k.Number)
}

// hasLeft reports whether the rank has closed its connections of its own accord.
func (k *rank) hasLeft() bool {
	last, asked := k.whereabouts(), k.askedToEnd()
	if last != nil && last.Leaves() {
		return asked == nil || last.Since() < asked.Time
	}
	return k.endedWell() && asked == nil
}
