//go:build linux || darwin || freebsd

package sink

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// writeAll avoids File.Write, which ends the program if stdout is a broken
// pipe, and fails if another process has made the pipe non-blocking.
func writeAll(file *os.File, data []byte) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) {
		for len(data) > 0 && err == nil {
			var n int
			switch n, err = unix.Write(int(fd), data); {
			case err == nil:
				data = data[n:]
			case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
				_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, -1)
				err = nil
			}
		}
	})
	return errors.Join(closed, err)
}

// flock reports whether another writer holds the lock, and whether the file system has such locks.
func flock(file *os.File) (taken, works bool) {
	err := unix.Flock(descriptor(file), unix.LOCK_EX|unix.LOCK_NB)
	return errors.Is(err, unix.EWOULDBLOCK), err == nil
}

func unflock(file *os.File) { _ = unix.Flock(descriptor(file), unix.LOCK_UN) }
