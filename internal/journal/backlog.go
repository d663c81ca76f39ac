//go:build linux

package journal

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// BacklogPrefix starts the names of the files that Backlog keeps.
const BacklogPrefix = "backlog."

// Backlog holds records that have left the rings and not yet reached an output.
// Any goroutine may use it, also after the journal is closed.
type Backlog struct {
	root *os.Root
	// reserve is the room that it leaves for rings.
	reserve int64
}

// Backlog needs the table.
func (j *Journal) Backlog() Backlog { return Backlog{j.root, 2 * int64(j.Table.CommonBytes)} }

// Names returns the names of its files, sorted.
func (b Backlog) Names() (names []string) {
	entries, _ := fs.ReadDir(b.root.FS(), ".")
	for _, entry := range entries {
		if name, found := strings.CutPrefix(entry.Name(), BacklogPrefix); found {
			names = append(names, name)
		}
	}
	return names
}

// Append adds all of data to a file, or nothing.
func (b Backlog) Append(name string, data []byte) error {
	if room, _ := Room(b.root.Name()); room < int64(len(data))+b.reserve {
		return unix.ENOSPC
	}
	file, err := b.root.OpenFile(BacklogPrefix+name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	before := size(file)
	if _, err = file.Write(data); err != nil {
		_ = file.Truncate(before)
	}
	return errors.Join(err, file.Close())
}

// Read returns what a file holds.
func (b Backlog) Read(name string) ([]byte, error) { return b.root.ReadFile(BacklogPrefix + name) }

// Remove deletes a file.
func (b Backlog) Remove(name string) { _ = b.root.Remove(BacklogPrefix + name) }
