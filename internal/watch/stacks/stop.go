//go:build linux && (amd64 || arm64)

package stacks

import (
	"errors"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// stopPatience is how long a thread may take to stop, as when it has just begun to wait for a file server.
const stopPatience = 2 * time.Second

// whileStopped stops one thread for as long as look takes.
func whileStopped(thread int, look func(registers) sample) (sample, error) {
	type outcome struct {
		sample
		err error
	}
	done := make(chan outcome, 1)
	// If the caller gives up, this goes on, since only a thread that has stopped can be let go.
	go func() {
		runtime.LockOSThread() // the tracer is a thread, not a process
		defer runtime.UnlockOSThread()
		s, err := trace(thread, look)
		done <- outcome{s, err}
	}()
	select {
	case result := <-done:
		return result.sample, result.err
	case <-time.After(stopPatience):
		return sample{}, errors.New("the thread is busy in the kernel")
	}
}

func trace(thread int, look func(registers) sample) (sample, error) {
	if err := unix.PtraceSeize(thread); err != nil {
		return sample{}, err
	}
	_ = unix.PtraceInterrupt(thread) // if the thread has just ended, the wait says so
	var status unix.WaitStatus
	_, err := unix.Wait4(thread, &status, unix.WALL, nil)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Wait4(thread, &status, unix.WALL, nil)
	}
	if err != nil || !status.Stopped() {
		return sample{}, errors.New("the thread has ended")
	}
	var due unix.Signal // a signal that came first has stopped the thread, and is still the program's
	if status>>16 != unix.PTRACE_EVENT_STOP {
		due = status.StopSignal()
	}
	defer letGo(thread, due)
	r, err := readRegisters(thread)
	if err != nil {
		return sample{}, err
	}
	return look(r), nil
}

func letGo(thread int, due unix.Signal) {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(thread), 0, uintptr(due), 0, 0); errno == unix.ESRCH {
		// It was killed meanwhile. Its parent learns of that only after its tracer has.
		_, _ = unix.Wait4(thread, nil, unix.WALL, nil)
	}
}
