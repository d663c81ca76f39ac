//go:build linux

package agent

import (
	"os"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// widen lets the agent run wherever one of its processes may, and nowhere else.
// It starts with the mask of the first rank, which is often a single core. The
// caller holds the mutex.
func (a *agent) widen(pid int) {
	var theirs unix.CPUSet
	before := a.cores
	if unix.SchedGetaffinity(pid, &theirs) == nil {
		for i := range theirs {
			a.cores[i] |= theirs[i]
		}
	}
	// A new thread has the mask of its maker, so go on until a round finds none.
	for again := a.cores != before; again; {
		again = false
		threads, _ := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			var old, now unix.CPUSet
			if id, _ := strconv.Atoi(thread.Name()); unix.SchedGetaffinity(id, &old) == nil && unix.SchedSetaffinity(id, &a.cores) == nil {
				again = again || unix.SchedGetaffinity(id, &now) == nil && now != old
			}
		}
	}
	// Each change stops all goroutines for a moment, so the number doubles.
	if procs := runtime.GOMAXPROCS(0); procs < min(a.cores.Count(), len(a.sessions)) {
		runtime.GOMAXPROCS(min(2*procs, a.cores.Count()))
	}
}

// keepSpareThreads leaves some threads idle. A Go program dies if it cannot start one, and the job may be about to use up its limit on them.
func keepSpareThreads() {
	const spare = 5
	var all sync.WaitGroup
	all.Add(spare)
	for range spare {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			all.Done()
			all.Wait()
		}()
	}
	all.Wait()
}
