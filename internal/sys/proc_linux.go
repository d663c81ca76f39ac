package sys

import (
	"bytes"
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

// Stat is the line of /proc/PID/stat from its third field on.
type Stat []string

// Fields of Stat, numbered as proc(5) does.
const (
	StatState      = 3
	StatParent     = 4
	StatUserTime   = 14
	StatSystemTime = 15
	StatThreads    = 20
	StatStart      = 22
	StatResident   = 24
	StatExitCode   = 52
)

// ReadStat returns nil if the process is gone.
func ReadStat(procPath string) Stat {
	line, _ := os.ReadFile(procPath + "/stat")
	return strings.Fields(string(line[bytes.LastIndexByte(line, ')')+1:]))
}

// Field returns a field, or "".
func (s Stat) Field(number int) string {
	if number-StatState >= len(s) {
		return ""
	}
	return s[number-StatState]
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
	// A main thread that has ended alone shows as a zombie too.
	ended := strings.ContainsAny(stat.Field(StatState), "ZX") && stat.Field(StatThreads) == "1"
	return !ended && stat.Field(StatStart) == strconv.FormatUint(start, 10)
}

// ReadList returns the words of a file such as /proc/PID/environ, or nil.
func ReadList(path string) []string {
	data, _ := os.ReadFile(path)
	return SplitList(data)
}

// SplitList returns the words in data, each of which ends with a zero.
func SplitList(data []byte) []string {
	if len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}
