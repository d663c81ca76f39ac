//go:build !unix

package sys

import (
	"io/fs"
	"os"
)

// NoFollow is no flag on this system.
const NoFollow = 0

// Owner takes every file for the caller's.
func Owner(fs.FileInfo) (user int, group uint32) { return os.Geteuid(), 0 }

// Inode is 0 for every file.
func Inode(fs.FileInfo) uint64 { return 0 }
