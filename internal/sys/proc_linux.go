package sys

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ProcPath returns a process's folder in /proc. It allows for a /proc that is
// mounted from an outer PID namespace, where the process has another number.
func ProcPath(pid int) string {
	if pid == os.Getpid() {
		return "/proc/self"
	}
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		fd, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			return "/proc/none"
		}
		defer unix.Close(fd)
		info, _ := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(fd))
		_, rest, _ := strings.Cut(string(info), "\nPid:\t")
		outer, _, _ := strings.Cut(rest, "\n")
		return "/proc/" + outer
	}
	return "/proc/" + strconv.Itoa(pid)
}

// ParentOf returns 0 for a process that is gone, or is the first of its PID namespace.
func ParentOf(pid int) int {
	parent, _ := strconv.Atoi(ReadStat(ProcPath(pid)).Field(StatParent))
	return parent
}

// IsAlive reports whether the process that has started at that tick still runs. It takes its folder in /proc.
func IsAlive(pid int, start uint64, procPath string) bool {
	if start == 0 { // the process could not read /proc
		return !errors.Is(unix.Kill(pid, 0), unix.ESRCH)
	}
	stat := ReadStat(procPath)
	return !stat.HasEnded() && stat.Number(StatStart) == start
}
