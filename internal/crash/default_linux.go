package crash

import (
	"syscall"
	"unsafe"
)

// RestoreDefault takes a signal away from the Go runtime, which would turn it
// into its own stack dump and status 2.
func RestoreDefault(signal syscall.Signal) {
	var defaultAction [4]uint64
	const maskBytes = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0, maskBytes, 0, 0)
}
