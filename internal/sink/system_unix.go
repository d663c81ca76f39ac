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

// takenByAnother tries to lock file, and reports whether another writer holds
// the lock. On a file system without locks it reports false.
func takenByAnother(file *os.File) bool {
	return errors.Is(unix.Flock(descriptor(file), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}

func isAnotherUsers(path string) bool {
	var info unix.Stat_t
	return unix.Stat(path, &info) == nil && int(info.Uid) != os.Geteuid()
}

// release closes a locked file. A fork child may hold a copy of the
// descriptor, so closing alone would not unlock it.
func release(file *os.File) error {
	_ = unix.Flock(descriptor(file), unix.LOCK_UN)
	return file.Close()
}
