//go:build linux

package journal

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/sys"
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
	id.Start, _ = strconv.ParseUint(sys.ReadStat(sys.ProcPath(pid)).Field(sys.StatStart), 10, 64)
	return id
}

func ownNamespace() uint64 {
	var info unix.Stat_t
	_ = unix.Stat("/proc/self/ns/pid", &info) // without /proc it stays 0, as in C
	return info.Ino
}

// Visible reports whether the process id means the same to the caller.
func (id Identity) Visible() bool { return id.Namespace == ownNamespace() }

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
