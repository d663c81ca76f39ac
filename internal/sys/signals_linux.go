package sys

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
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

// QueueSignal sends a signal with a value, as sigqueue(3) does.
func QueueSignal(pid int, signal unix.Signal, value int32) error {
	const fromQueue = -1
	info := unix.Siginfo{Signo: int32(signal), Code: fromQueue}
	// The rest of siginfo_t is aligned for a pointer.
	rest := (*[3]int32)(unsafe.Add(unsafe.Pointer(&info), 8+unsafe.Sizeof(uintptr(0))))
	*rest = [3]int32{int32(unix.Getpid()), int32(unix.Getuid()), value}
	if _, _, errno := unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(pid), uintptr(signal), uintptr(unsafe.Pointer(&info))); errno != 0 {
		return errno
	}
	return nil
}
