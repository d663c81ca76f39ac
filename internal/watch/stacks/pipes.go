//go:build linux && (amd64 || arm64)

package stacks

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// pipeEnd is one descriptor of a pipe, with or without a name.
type pipeEnd struct {
	proc   string
	writes bool
}

// pipes has all that the user's processes on the node hold. Finding them takes long, so all threads that are looked at together share one search.
var pipes struct {
	sync.Mutex
	ends    map[string][]pipeEnd
	foundAt time.Time
}

// pipeAt takes a link in a process's folder fd.
func pipeAt(link string) (name string, end pipeEnd) {
	info, err := os.Lstat(link)
	return targetOf(link), pipeEnd{filepath.Dir(filepath.Dir(link)), err == nil && info.Mode()&0o200 != 0}
}

// otherEnds returns the processes that could write to the pipe that this link reads, or the other way round.
func otherEnds(link string) (procs []string) {
	if kind, _ := cachedStat(link); kind != unix.S_IFIFO {
		return nil
	}
	pipes.Lock()
	defer pipes.Unlock()
	if time.Since(pipes.foundAt) > time.Second {
		pipes.ends = map[string][]pipeEnd{}
		// Only links are read. A look at the files themselves could block on a file server.
		links, _ := filepath.Glob("/proc/[0-9]*/fd/*")
		for _, other := range links {
			name, end := pipeAt(other)
			pipes.ends[name] = append(pipes.ends[name], end)
		}
		pipes.foundAt = time.Now()
	}
	name, own := pipeAt(link)
	for _, end := range pipes.ends[name] {
		if end.writes != own.writes && !slices.Contains(procs, end.proc) {
			procs = append(procs, end.proc)
		}
	}
	return procs
}
