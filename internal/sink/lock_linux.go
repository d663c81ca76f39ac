package sink

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/sys"
)

const zfsMagic = 0x2fc12fc1

var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfsMagic,
	unix.TMPFS_MAGIC, unix.RAMFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
}

func isRemote(file *os.File) bool {
	var info unix.Statfs_t
	return unix.Fstatfs(descriptor(file), &info) != nil || !slices.Contains(localFileSystems, uint32(info.Type))
}

// hereName says among which processes a pid has its meaning.
func hereName() string {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return host + " " + namespace + " "
}

// holderName tells the calling process from all others in a cluster.
func holderName() string {
	return fmt.Sprint(hereName(), os.Getpid(), " ", sys.ReadStat("/proc/self").Field(sys.StatStart))
}

func isDeadHolder(name string) bool {
	var pid int
	var start uint64
	rest, isHere := strings.CutPrefix(name, hereName())
	_, err := fmt.Sscan(rest, &pid, &start)
	return isHere && err == nil && !sys.IsAlive(pid, start, sys.ProcPath(pid))
}
