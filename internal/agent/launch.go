//go:build linux

package agent

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// launchName returns the name of the agent for the journal's process. It is the same
// for all processes of a launch on a node, and differs for any other launch or user.
func launchName(j *journal.Journal, environ []string) string {
	if saved, err := j.Origin(); err == nil && saved.Agent != "" {
		return saved.Agent // the process may be dead by now, or an orphan
	}
	getenv := func(name string) string { return settings.Lookup(environ, name) }
	launch, head := settings.DetectLaunch(getenv), 0
	wrapper, _, _ := strings.Cut(getenv(settings.WrapperVar), " ")
	waiter, _ := strconv.Atoi(wrapper)
	switch {
	case launch.Unique:
	case launch.Rank != "":
		head = launcherOf(j.ID.PID, waiter, launch.Rank)
	case waiter != 0:
		head = waiter
	default:
		head = eldestThatLogs(j)
	}
	// The name's first half tells the launch. A torchrun under hpclog run shares that with its ranks.
	const half = 16
	name := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, launch.IDs, journal.Identify(head))))
	if outer := getenv(settings.LaunchVar); len(outer) == 2*half && getenv(settings.TorchrunVar) != "" {
		name = outer
	}
	return fmt.Sprintf("%s%.8x", name[:half], sha256.Sum256([]byte(surroundings())))
}

// surroundings is what must be alike for one process to write the files of another.
func surroundings() string {
	var parts []string
	for _, kind := range []string{"user", "mnt", "pid"} {
		namespace, _ := os.Readlink("/proc/self/ns/" + kind)
		parts = append(parts, namespace)
	}
	host, _ := os.Hostname()
	program, _ := os.Executable()
	umask := unix.Umask(0o077)
	unix.Umask(umask)
	var fileSize unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_FSIZE, &fileSize)
	return fmt.Sprintln(parts, host, program, settings.Release, os.Geteuid(), os.Getegid(), umask, fileSize.Cur, os.Getenv(settings.JournalDirVar))
}

// launcherOf is for launchers that give a launch no id, such as MPICH's. The ranks
// of a node then share the nearest ancestor that has no rank itself.
func launcherOf(pid, waiter int, rank string) int {
	hasRank := func(pid int) bool { return slices.Contains(sys.ReadList(sys.ProcPath(pid)+"/environ"), rank) }
	if waiter != 0 && hasRank(waiter) {
		pid = waiter // it stays the launcher's child, whatever becomes of those below it
	}
	parent := sys.ParentOf(pid)
	for parent > 1 && hasRank(parent) {
		pid, parent = parent, sys.ParentOf(parent)
	}
	// Process 1 adopts the orphans of all launches. Only torchrun is itself the first in a container.
	if parent == 0 || parent == 1 && !strings.HasPrefix(rank, "RANK=") {
		return pid
	}
	return parent
}

// eldestThatLogs is for programs without a launcher, whose children belong with them.
func eldestThatLogs(j *journal.Journal) int {
	eldest := j.ID.PID
	for pid := sys.ParentOf(eldest); pid > 1; pid = sys.ParentOf(pid) {
		if _, err := os.Lstat(filepath.Join(filepath.Dir(j.Path), journal.Identify(pid).String())); err == nil {
			eldest = pid
		}
	}
	return eldest
}
