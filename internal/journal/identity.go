//go:build linux

package journal

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Identity names a process for as long as its node is up. The C library
// builds the same name.
type Identity struct {
	UID       int
	Namespace uint64 // inode of the PID namespace
	PID       int
	Start     uint64 // clock ticks from boot
}

const nameFormat = "hpclog-%d-%d-%d-%d"

func (id Identity) String() string {
	return fmt.Sprintf(nameFormat, id.UID, id.Namespace, id.PID, id.Start)
}

func parseIdentity(name string) (id Identity, ok bool) {
	_, err := fmt.Sscanf(name, nameFormat, &id.UID, &id.Namespace, &id.PID, &id.Start)
	return id, err == nil && id.String() == name
}

// Identify returns the identity of this process or of a child.
func Identify(pid int) Identity {
	id := Identity{UID: os.Geteuid(), Namespace: ownNamespace(), PID: pid}
	id.Start, _ = strconv.ParseUint(ReadStat(ProcPath(pid)).Field(StatStart), 10, 64)
	return id
}

func ownNamespace() uint64 {
	var info unix.Stat_t
	_ = unix.Stat("/proc/self/ns/pid", &info) // without /proc it stays 0, as in C
	return info.Ino
}

// Visible reports whether the process id means the same to the caller.
func (id Identity) Visible() bool { return id.Namespace == ownNamespace() }

// ProcPath returns a process's folder in /proc. That may be mounted from an
// outer PID namespace, where the process has another number.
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
	StatState    = 3
	StatParent   = 4
	StatThreads  = 20
	StatStart    = 22
	StatResident = 24
	StatExitCode = 52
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

// Image tells this program from others that the process ran before an exec.
// The C library computes the same from two addresses that exec chooses anew.
func Image() uint32 {
	const atEntry, atRandom = 9, 25
	var mixed uint64
	vector, _ := unix.Auxv()
	for _, entry := range vector {
		if entry[0] == atEntry || entry[0] == atRandom {
			mixed ^= uint64(entry[1])
		}
	}
	return uint32(mixed^mixed>>32) | 1
}
