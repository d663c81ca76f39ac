//go:build unix

package sys

import "syscall"

// StatusOf takes the number that wait gives.
func StatusOf(number uint32) syscall.WaitStatus { return syscall.WaitStatus(number) }
