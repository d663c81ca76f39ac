//go:build unix

package read

import "golang.org/x/sys/unix"

// spareDescriptors leaves over half of them to the rest of the program.
func spareDescriptors() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, 1<<20))/2 - 16
}
