package watch

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/watch/stacks"
)

// This file says, from a rank's threads, whether it could still go on by itself.

// waits comes before the stacks, which wake the threads for a moment.
func (s *stalls) waits() map[string]stacks.Wait {
	waits := map[string]stacks.Wait{}
	for task := range s.progress.sleepers {
		for try := 0; try < 20 && s.diagnosis.board.hasDisturbed(ownerOf(task), time.Now()); try++ {
			time.Sleep(settleTime)
		}
		waits[task] = stacks.WaitOf(task)
	}
	return waits
}

var (
	// runtimeModule matches libraries whose own threads only serve the program's. Some of those wake up all the time.
	runtimeModule = regexp.MustCompile(`/(libmpi|libopen-|(lib)?mca_|libpmix|libuc[mpst]|libfabric|libnccl|libcuda\.|libcupti|libpocl)[^/]*$`)
	openMP        = regexp.MustCompile(`/lib(gomp|i?omp)[^/]*$`)
)

// isRuntimes reports whether a thread is one that a runtime has started for itself, or one of OpenMP's that has no work.
func isRuntimes(stack record.Stack) bool {
	has := func(holds func(record.Frame) bool) bool { return slices.ContainsFunc(stack.Frames, holds) }
	if len(stack.Frames) == 0 || has(func(f record.Frame) bool { return f.IsOwn() || f.Module == "" }) { // a script's frames have no module
		return false
	}
	return has(record.Frame.IsOfProcessGroups) || has(func(f record.Frame) bool { return runtimeModule.MatchString(f.Module) }) || openMP.MatchString(stack.Frames[0].Module)
}

// awaitsPeers is for a call that no layer shows.
func awaitsPeers(stack record.Stack) bool {
	return slices.ContainsFunc(record.Called(stack.Frames), func(f record.Frame) bool { return f.IsOfProcessGroups() || strings.Contains(f.Module, "/libmpi") })
}

// stateOf also sets aside.
func (s *stalls) stateOf(taken []record.Stack, waits map[string]stacks.Wait) string {
	p, state := &s.progress, record.Stalled
	isOutside := func(proc string) bool {
		return !slices.ContainsFunc(p.tree, func(m member) bool { return m.proc == proc })
	}
	s.aside = map[string]bool{}
	for task, wait := range waits {
		id := threadID(task)
		inCall := func(c drain.Call) bool { return c.Thread == id && c.State == record.Blocked }
		stack, _ := record.StackOf(taken, id)
		switch call := slices.IndexFunc(p.calls, inCall); {
		case wait.ForUser && !s.seen.busy:
			return record.AtPrompt
		case call < 0 && filepath.Base(task) != filepath.Base(ownerOf(task)) && isRuntimes(stack):
			s.aside[task] = true
		case call >= 0 && p.calls[call].JoinsRanks() && p.calls[call].Field(record.TimeoutKey).Key == "",
			call < 0 && wait.Endless && awaitsPeers(stack):
			if s.aside[task] = true; state == record.Stalled {
				state = record.Waiting
			}
		case call >= 0 || !wait.Endless || slices.ContainsFunc(wait.Processes, isOutside):
			state = record.Quiet
		}
	}
	if s.isRecent(s.lastSign()) || len(waits) == 0 || state == record.Stalled && s.seen.busy {
		return record.Quiet
	}
	return state
}

// mostTelling picks the thread to show. Of equals it takes the first, so the main thread of the eldest process.
func mostTelling(taken []record.Stack) record.Stack {
	best, _ := record.BestStack(taken, func(s record.Stack) []bool {
		frame, inProgram := record.Blame(s.Frames)
		namesCause := strings.HasPrefix(s.Awaits, "a lock") || s.NamesFile()
		waitsForChild := s.State == record.Reaping || slices.ContainsFunc(record.Called(s.Frames), record.Frame.IsOfPool)
		return []bool{inProgram, !waitsForChild, namesCause, s.State == record.Running, frame.Line > 0}
	})
	return best
}

// lockedThreads returns 0 unless all of the program's threads are in one process, and wait for locks or for each other.
func lockedThreads(taken []record.Stack) (count int) {
	for _, s := range slices.DeleteFunc(slices.Clone(taken), isRuntimes) {
		if s.State != record.Locked || s.Process != taken[0].Process {
			return 0
		}
		count += len(s.Threads)
	}
	return count
}
