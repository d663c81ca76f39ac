//go:build unix

package read

import "golang.org/x/sys/unix"

// spareDescriptors returns how many files may stay open: a little under half of the process's limit.
func spareDescriptors() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, 1<<20))/2 - 16
}
