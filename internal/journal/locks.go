//go:build linux

package journal

import (
	"errors"
	"math"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Three locks say who is alive. The kernel drops each when its holder dies, in
// whatever PID namespace:
//
//   - Writers share a flock on the control file.
//   - Drains, active or standing by, share a flock on the folder.
//   - The active drain holds a record lock on the lock file.

func flock(file *os.File, how int) error {
	for {
		if err := unix.Flock(int(file.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (j *Journal) lockedByOthers(name string) bool {
	file, err := j.root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return flock(file, unix.LOCK_EX|unix.LOCK_NB) != nil
}

func (j *Journal) joinAsWriter() error { return flock(j.control, unix.LOCK_SH) }

// HasWriter reports whether a live process has the journal mapped to write.
func (j *Journal) HasWriter() bool { return j.lockedByOthers(controlFile) }

// JoinAsDrain tells writers, until Close, that they need not start a drain.
func (j *Journal) JoinAsDrain() error {
	defer atomic.AddUint32(&j.Control.Joined, 1)
	return flock(j.folder, unix.LOCK_SH)
}

// LeaveAsDrain undoes JoinAsDrain and Lock, for a host that keeps the journal open.
func (j *Journal) LeaveAsDrain() {
	_ = flock(j.folder, unix.LOCK_UN)
	j.Unlock()
}

// HasDrain reports whether a drain is alive. Call it before JoinAsDrain.
func (j *Journal) HasDrain() bool { return j.lockedByOthers(".") }

// Locking is a way to take the active drain's lock.
type Locking int

// The first two keep out others in the same process too, as an agent needs.
const (
	Tried       Locking = unix.F_OFD_SETLK
	Awaited     Locking = unix.F_OFD_SETLKW
	TriedInHost Locking = unix.F_SETLK // no fork child inherits this one
)

// Lock makes the caller the active drain. It reports false if another one is.
func (j *Journal) Lock(how Locking) (bool, error) {
	if j.lock == nil {
		var err error
		if j.lock, err = j.OpenFile(lockFile, os.O_RDWR|os.O_CREATE); err != nil {
			return false, err
		}
	}
	for {
		switch err := unix.FcntlFlock(j.lock.Fd(), int(how), &unix.Flock_t{Type: unix.F_WRLCK}); {
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EACCES):
			return false, nil
		case !errors.Is(err, unix.EINTR):
			return err == nil, err
		}
	}
}

// Unlock lets another drain become the active one.
func (j *Journal) Unlock() {
	_ = j.lock.Close()
	j.lock = nil
}

const futexWait, futexWake = 0, 1

// Await sleeps while word holds seen, for at most timeout.
func Await(word *uint32, seen uint32, timeout time.Duration) {
	spec := unix.NsecToTimespec(int64(timeout))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(seen), uintptr(unsafe.Pointer(&spec)), 0, 0)
}

// Signal changes word and wakes all who await it, in any process.
func Signal(word *uint32) {
	atomic.AddUint32(word, 1)
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32)
}
