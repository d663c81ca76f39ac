package judge

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// This file says what a rank's threads were doing at the end of its log.

// chooseStacks returns the rank's MPI process, or else the one whose stacks include its children's, or else its newest.
func (k *rank) chooseStacks() *job.Process {
	var chosen *job.Process
	for _, p := range k.Processes {
		if len(p.Stacks) > 0 && (chosen == nil || p.UsesMPI() || !chosen.UsesMPI() && (p.End == nil || chosen.End != nil && p.End.Time >= chosen.End.Time)) {
			chosen = p
		}
	}
	if chosen != nil && !chosen.UsesMPI() && slices.ContainsFunc(k.Main.Stacks, func(s job.Stack) bool { return s.Process != "" }) {
		chosen = k.Main
	}
	if c := k.whereabouts(); chosen == nil || c != nil && (c.State == "" || chosen.StacksAt < c.Since()) {
		return nil
	}
	return chosen
}

// stacks leaves out those taken as an exception ended the script. They would show only how hpclog reports that.
func (k *rank) stacks() []record.Stack {
	if k.withStacks == nil || k.death != nil && k.death.IsException() && k.Correct(k.withStacks.StacksAt) >= k.death.Time-lag {
		return nil
	}
	return k.withStacks.ThreadStacks()
}

// stuckThread returns the stack that best shows why a rank makes no MPI call: that of
// the thread which made the last one, unless that only waits for others of the program's.
func (k *rank) stuckThread() (best record.Stack, found bool) {
	c := k.whereabouts()
	listens := func(s record.Stack) bool {
		return slices.ContainsFunc(k.listening, func(c *job.Call) bool { return slices.Contains(s.Threads, c.Thread) })
	}
	return record.BestStack(slices.DeleteFunc(slices.Clone(k.stacks()), listens), func(s record.Stack) []bool {
		inProgram, calledMPI := slices.ContainsFunc(s.Frames, record.Frame.IsOwn), c != nil && slices.Contains(s.Threads, c.Thread)
		waitsForThreads := s.State == record.Locked && !slices.ContainsFunc(s.Frames, isLock)
		// A helper thread that sleeps in a system call most likely always does.
		idleHelper := inProgram && !calledMPI && s.State != record.Running && (s.State != record.Locked || s.Process != "")
		return []bool{inProgram, !waitsForThreads && !idleHelper, calledMPI}
	})
}

var lockFunction = regexp.MustCompile(`(mutex|rwlock)_\w*lock|GOMP_critical|omp_set_\w*lock`)

func isLock(f record.Frame) bool { return lockFunction.MatchString(f.Function) }

// activity says where a rank is that others wait for.
func (k *rank) activity() (string, job.Place) {
	text, place := k.doing()
	if k.hasEnded() && k.death == nil {
		return "has ended; " + text, place
	}
	if wait := k.gpuWait(); wait != nil {
		return describeGPUWait(wait) + "; " + text, wait.Place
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
	for i, c := range k.states {
		if c.Waits() && c.At.Line == 0 {
			stack, _ := record.StackOf(k.stacks(), c.Thread)
			if frame, _ := record.Blame(stack.Frames); frame.File != "" {
				placed, site := *c, *c.At.CallSite
				site.File, site.Line, placed.At = placeOf(frame).File, frame.Line, job.Site{CallSite: &site}
				k.states[i] = &placed
			}
		}
	}
	for _, c := range k.states {
		if c.Waits() && c.Seq == 0 && k.mayBeListener(c) {
			k.listening = append(k.listening, c)
		}
	}
	k.states = slices.DeleteFunc(k.states, func(c *job.Call) bool { return slices.Contains(k.listening, c) })
}

// mayBeListener reports whether another thread of the rank may yet do what the others wait for.
func (k *rank) mayBeListener(c *job.Call) bool {
	others, stacks := slices.Clone(k.states), k.stacks()
	for _, done := range []*job.Call{k.MPI.Last, k.MPI.Other} {
		if done != nil && !slices.ContainsFunc(k.states, func(state *job.Call) bool { return state.Thread == done.Thread }) {
			others = append(others, &job.Call{Time: done.Time, Thread: done.Thread})
		}
	}
	return slices.ContainsFunc(others, func(other *job.Call) bool {
		stack, lives := record.StackOf(stacks, other.Thread)
		switch {
		case other.Thread == c.Thread:
			return false
		case other.Waits() && other.Took >= longWait:
			return takesFromAnyone(c) && !takesFromAnyone(other)
		case other.Since() > c.Since()+c.Took/2 && c.Took >= longWait:
			return true
		case k.withStacks != nil: // a thread that waits for a lock, or for c's thread to end, does nothing more
			return lives && (stack.State != record.Locked || takesFromAnyone(c) && slices.ContainsFunc(stack.Frames, isLock))
		}
		return takesFromAnyone(c)
	})
}
