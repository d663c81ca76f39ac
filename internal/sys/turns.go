package sys

import (
	"errors"
	"io"
	"os"
	"time"
)

// WriteAnew makes a private file in place of what has that name, which may be another user's link.
func WriteAnew(path, text string) error {
	_ = os.Remove(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, text)
	return errors.Join(err, file.Close())
}

// TakeTurn reports whether nobody has had a turn for that long. The time of a file on a shared file system keeps
// thousands of nodes from all doing the same work. Now and then two of them get a turn at once.
func TakeTurn(path string, pause time.Duration) bool {
	if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()).Abs() < pause {
		return false
	}
	_ = WriteAnew(path, "") // if this fails, everybody has a turn
	return true
}
