//go:build linux

// Package standby keeps a second copy of a Go program asleep, for when no hpclog-drain is installed.
// If the program dies, the copy wakes up and finishes its journal.
//
// The copy sleeps in this package's init. Go initialises packages in the order of their paths, once their imports
// are ready. With no import but syscall, this comes before package os, and so before whatever the program does in its own inits.
package standby

import (
	"syscall"
	"unsafe"
)

// Variable has the path of the journal, in the copy's environment.
const Variable = "_HPCLOG_STANDBY"

// The descriptors that the copy gets. Its own streams lead nowhere at first.
const (
	// Lifeline is a pipe that ends when the program does. A byte on it dismisses the copy.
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
	got, err := 0, error(syscall.EINTR)
	for err == syscall.EINTR { //nolint:errorlint // package errors is not to be imported
		got, err = syscall.Read(Lifeline, make([]byte, 1))
	}
	if got != 0 || syscall.Access(path, 0) != nil {
		syscall.Exit(0)
	}
	Journal = path
}
