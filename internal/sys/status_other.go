//go:build !unix

package sys

import "syscall"

// StatusOf has no use where there is no wait.
func StatusOf(uint32) (status syscall.WaitStatus) { return status }
