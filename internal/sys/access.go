package sys

import (
	"io/fs"
	"os"
)

// Access is who may read some text. A file that gets the text must be no more open. The zero Access allows everybody.
type Access struct {
	// Denied has the permissions that the group and others must not have.
	Denied fs.FileMode
	// Group is the only group that may have more than others.
	Group uint32
}

const groupBits, otherBits, readBits fs.FileMode = 0o060, 0o006, 0o044

// AccessTo returns who may read and write a file. What is no regular file says nothing of its readers.
func AccessTo(info fs.FileInfo) Access {
	if !info.Mode().IsRegular() {
		return Access{}
	}
	_, group := Owner(info)
	return Access{^info.Mode() & (groupBits | otherBits), group}
}

// deniedIn returns what a file of that group must deny.
func (a Access) deniedIn(group uint32) fs.FileMode {
	if group == a.Group {
		return a.Denied
	}
	return a.Denied | a.Denied&otherBits<<3
}

// And returns the access that both allow.
func (a Access) And(b Access) Access {
	if a.Denied&otherBits < b.Denied&otherBits { // keep the group that is set further apart
		a, b = b, a
	}
	return Access{a.Denied | b.deniedIn(a.Group), a.Group}
}

// Mode returns the permissions with which to create a file. Call Narrow then, for the file's group.
func (a Access) Mode() fs.FileMode { return 0o666 &^ a.Denied }

// HidesText reports whether anybody is kept from reading.
func (a Access) HidesText() bool { return a.Denied&readBits != 0 }

// Narrow takes from a regular file the permissions that a denies, if too many can read it.
func (a Access) Narrow(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	_, group := Owner(info)
	if denied := a.deniedIn(group); info.Mode().IsRegular() && info.Mode()&denied&readBits != 0 {
		return file.Chmod(info.Mode() &^ denied)
	}
	return nil
}
