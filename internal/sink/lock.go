package sink

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// lockedFile is a file that no other writer of hpclog's has.
//
// On a node's own disk, flock sees to that. A shared file system may lack flock, or keep it to one node, as Lustre does by
// its mount options. There the lock is also a hidden link beside the file, which says who holds it. Only one can make that.
type lockedFile struct {
	*os.File
	// remote is set unless the file is known to be on the node itself.
	remote bool
	link   string // "" if there is none
}

// HiddenBeside returns the path of a file that belongs to a log, and that readers of logs pass over.
func HiddenBeside(log, what string) string {
	folder, name := filepath.Split(log)
	return filepath.Join(folder, "."+name+"."+what)
}

// IsHiddenBeside reports whether a path is one of those.
func IsHiddenBeside(path string) bool {
	name := filepath.Base(path)
	return name[0] == '.' && slices.Contains([]string{".lock", ".refused", ".summary", ".summary-new"}, filepath.Ext(name))
}

// IsOnSharedFileSystem reports whether other nodes may write the file.
func IsOnSharedFileSystem(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return isRemote(file)
}

// tryLock returns nil if another writer has the file.
func tryLock(file *os.File) *lockedFile {
	taken, works := flock(file)
	if taken {
		return nil
	}
	l := &lockedFile{File: file, remote: isRemote(file)}
	if works && !l.remote {
		return l
	}
	own := holderName()
	if own == "" {
		return l
	}
	link := HiddenBeside(file.Name(), "lock")
	// A holder on another node may have died too, but nothing here can tell.
	if holder, err := os.Readlink(link); err == nil && isDeadHolder(holder) {
		_ = os.Remove(link)
	}
	switch err := os.Symlink(own, link); {
	case errors.Is(err, fs.ErrExist):
		unflock(file)
		return nil
	case err == nil: // any other error means that nobody can make a link there
		l.link = link
	}
	return l
}

// release closes the file. A fork child may hold a copy of the descriptor, so closing alone would not unlock it.
func (l *lockedFile) release() error {
	unflock(l.File)
	err := l.Close() // on NFS, this is what sends the last writes
	if l.link != "" {
		_ = os.Remove(l.link)
	}
	return err
}
