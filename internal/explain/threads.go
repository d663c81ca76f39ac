package explain

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/hpclog/hpclog/internal/record"
)

// This file says what a rank's threads were doing at the end of its log.

// stacks returns those of the rank's MPI process, or else of its newest. They are nil if the rank has moved on since.
func (k *rank) stacks() []record.Stack {
	var chosen *process
	for _, p := range k.processes {
		if len(p.stacks) > 0 && (chosen == nil || p.usesMPI || !chosen.usesMPI && (p.ended == 0 || p.ended >= chosen.ended)) {
			chosen = p
		}
	}
	if c := k.whereabouts(); chosen == nil || c != nil && (c.state == "" || chosen.stacksAt < c.since()) {
		return nil
	}
	return chosen.stacks
}

func stackOf(stacks []record.Stack, thread int32) (record.Stack, bool) {
	if at := slices.IndexFunc(stacks, func(s record.Stack) bool { return slices.Contains(s.Threads, thread) }); at >= 0 {
		return stacks[at], true
	}
	return record.Stack{}, false
}

// stuckThread returns the stack that best shows why a rank makes no MPI call: that of
// the thread which made the last one, unless that only waits for others of the program's.
func (k *rank) stuckThread() (best record.Stack, found bool) {
	c, bestScore := k.whereabouts(), -1
	for _, s := range k.stacks() {
		if slices.ContainsFunc(k.unjudged, func(c *call) bool { return slices.Contains(s.Threads, c.thread) }) {
			continue
		}
		inProgram, calledMPI := slices.ContainsFunc(s.Frames, record.Frame.IsOwn), c != nil && slices.Contains(s.Threads, c.thread)
		waitsForThreads := s.State == record.Locked && !slices.ContainsFunc(s.Frames, isLock)
		// A helper thread that sleeps in a system call most likely always does.
		idleHelper := inProgram && !calledMPI && s.State != record.Running && s.State != record.Locked
		score := 0
		for _, merit := range []bool{inProgram, !waitsForThreads && !idleHelper, calledMPI} { // the weightiest first
			if score *= 2; merit {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = s, score
		}
	}
	return best, bestScore >= 0
}

var lockFunction = regexp.MustCompile(`(mutex|rwlock)_\w*lock|GOMP_critical|omp_set_\w*lock`)

func isLock(f record.Frame) bool { return lockFunction.MatchString(f.Function) }

// activity says where a rank is that others wait for.
func (k *rank) activity() (text string, place Place) {
	if text = k.doing(); k.whereabouts() != nil {
		place = k.whereabouts().place()
	}
	if k.open == 0 && k.death == nil {
		return "has ended; " + text, place
	}
	if stack, found := k.stuckThread(); found {
		if frame, found := record.Blame(stack.Frames); found {
			place = placeOf(frame)
		}
		text = fmt.Sprintf("%s; %s", describeThread(stack), text)
	}
	return text, place
}

// settleStates sets aside the waits that may be a listener's, and gives a line to those that have none, as from Python.
func (k *rank) settleStates() {
	stacks := k.stacks()
	for _, c := range k.states {
		stack, _ := stackOf(stacks, c.thread)
		if frame, _ := record.Blame(stack.Frames); c.waits() && c.line == 0 && frame.File != "" {
			c.file, c.line = placeOf(frame).File, frame.Line
		}
		if c.waits() && c.seq == 0 && k.mayBeListener(c, stacks) {
			k.unjudged = append(k.unjudged, c)
		}
	}
	k.states = slices.DeleteFunc(k.states, func(c *call) bool { return slices.Contains(k.unjudged, c) })
}

// mayBeListener reports whether another thread of the rank may yet do what the others wait for.
func (k *rank) mayBeListener(c *call, stacks []record.Stack) bool {
	others := slices.Clone(k.states)
	for _, done := range []*call{k.lastCall, k.earlierCall} {
		if done != nil && !slices.ContainsFunc(k.states, func(state *call) bool { return state.thread == done.thread }) {
			others = append(others, &call{time: done.time, thread: done.thread})
		}
	}
	return slices.ContainsFunc(others, func(other *call) bool {
		stack, lives := stackOf(stacks, other.thread)
		switch {
		case other.thread == c.thread:
			return false
		case other.waits() && other.took >= int64(longWait):
			return c.takesFromAnyone() && !other.takesFromAnyone()
		case other.since() > c.since()+c.took/2 && c.took >= int64(longWait):
			return true
		case len(stacks) > 0: // a thread that waits for a lock, or for c's thread to end, does nothing more
			return lives && (stack.State != record.Locked || c.takesFromAnyone() && slices.ContainsFunc(stack.Frames, isLock))
		}
		return c.takesFromAnyone()
	})
}

func unjudgedWaits(ranks []*rank) (notes []string) {
	var all table
	for _, k := range ranks {
		for _, c := range k.unjudged {
			if c.took >= int64(longWait) {
				all.add(k.number, c.String(), Place{})
			}
		}
	}
	for _, d := range all.details {
		notes = append(notes, fmt.Sprintf("a thread of %s was waiting in %s. It may be a listener, so it is not judged", Named(d.Ranks), d.Text))
	}
	return notes
}
