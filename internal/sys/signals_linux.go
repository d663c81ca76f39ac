package sys

import (
	"syscall"
	"unsafe"
)

// RestoreDefaultSignal gives a signal its default action. The Go runtime's
// handler would otherwise print its own stack dump and exit with status 2.
func RestoreDefaultSignal(signal syscall.Signal) { setAction(signal, 0) }

// IgnoreSignal ignores any signal, also one that the Go runtime would keep.
func IgnoreSignal(signal syscall.Signal) { setAction(signal, 1) }

func setAction(signal syscall.Signal, handler uint64) {
	action := [4]uint64{handler}
	const maskBytes = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, maskBytes, 0, 0)
}
