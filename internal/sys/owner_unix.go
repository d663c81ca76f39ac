//go:build unix

package sys

import (
	"io/fs"
	"syscall"
)

// NoFollow is the flag with which opening a symbolic link fails.
const NoFollow = syscall.O_NOFOLLOW

// Owner returns a file's user and group.
func Owner(info fs.FileInfo) (user int, group uint32) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), stat.Gid
}

// Inode returns a file's number in its file system.
func Inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
