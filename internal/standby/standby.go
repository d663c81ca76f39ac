//go:build linux

// Package standby keeps a second copy of a Go program asleep, for when no hpclog-drain is installed.
// If the program dies, the copy wakes up and finishes its journal.
//
// The copy must do nothing of what the program does. It sleeps in this package's init: Go initialises packages in the order of their
// paths, once their imports are ready, so with no import but syscall this comes before package os. There
// it marks the program's own packages as initialised, and the runtime passes over them.
package standby

import (
	"syscall"
	"unsafe"
)

// Variable has the path of the journal, in the copy's environment.
const Variable = "_HPCLOG_STANDBY"

// Anchor lies in the same memory as the runtime's note of each package's init. The copy is told where those
// are by their distances from it, since it may be loaded at another address.
var Anchor uint32 = 1

// InitDone is what such a note begins with once the init has run.
const InitDone uint32 = 2

// The descriptors that the copy gets. Its own streams lead nowhere at first.
const (
	// Lifeline is a pipe that ends when the program does. It has an int32 for each init to pass over, and a 0 dismisses the copy.
	Lifeline = 3 + iota
	Stdout
	Stderr
	Pidfd
)

// Journal is set in a copy whose program has died.
var Journal string

func init() {
	path, isCopy := syscall.Getenv(Variable)
	if !isCopy || syscall.Getuid() != syscall.Geteuid() || syscall.Getgid() != syscall.Getegid() {
		return
	}
	_ = syscall.Unsetenv(Variable)
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} { // launchers signal every process
		ignore := [4]uint64{1}
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&ignore)), 0, 8, 0, 0)
	}
	for alive := true; alive; {
		var distance int32
		switch got, err := syscall.Read(Lifeline, unsafe.Slice((*byte)(unsafe.Pointer(&distance)), unsafe.Sizeof(distance))); {
		case got == 0:
			alive = false
		case distance != 0:
			markDone(distance)
		case err != syscall.EINTR:
			syscall.Exit(0)
		}
	}
	if syscall.Access(path, 0) != nil {
		syscall.Exit(0)
	}
	Journal = path
}

//go:nocheckptr
func markDone(distance int32) { *(*uint32)(unsafe.Add(unsafe.Pointer(&Anchor), distance)) = InitDone }
