package read

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// content reads one log file to its end, even if the file is rotated and compressed meanwhile.
type content struct {
	chain *chain
	// backup is the file's rotated name without ".gz", or empty while it is the current file.
	backup string
	file   *file
	reader io.Reader
	given  int64 // bytes that Read has returned
	// missed is set if the last read did not find the file, and replaced if its path now has other content.
	missed, replaced bool
}

// openBackup opens the named backup, provided that it begins with head. It
// tries the plain file first: while that exists, the .gz is not complete.
func (c *chain) openBackup(name string, head []byte) (_ *content, err error) {
	for _, suffix := range []string{"", ".gz"} {
		k := &content{chain: c, backup: name, file: &file{set: c.set, path: filepath.Join(c.folder.path, name+suffix)}}
		if err = k.start(); err == nil && len(head) > 0 {
			own := make([]byte, len(head))
			if _, _ = io.ReadFull(k.reader, own); !bytes.Equal(own, head) {
				err = errMoved
			}
		}
		if err == nil {
			return k, nil
		}
		if k.file.close(); !errors.Is(err, errMoved) {
			break
		}
	}
	return nil, err
}

func (k *content) start() (err error) {
	if err = k.file.check(); err == nil {
		k.reader, err = decoded(k.file, k.file.head)
	}
	return err
}

func (k *content) Read(p []byte) (int, error) {
	for {
		n, err := k.reader.Read(p)
		k.given += int64(n)
		moved := errors.Is(err, errMoved)
		growing := errors.Is(err, io.EOF) && k.backup == "" && (k.chain.set.follow || len(k.chain.queue) > 0)
		if !moved && !growing || k.reader != io.Reader(k.file) {
			return n, err
		}
		if err := k.pursue(moved); err != nil {
			return 0, err
		}
	}
}

// Direct implements logfile.File.
func (k *content) Direct() io.ReaderAt {
	if k.reader != io.Reader(k.file) || k.file.handle == nil {
		return nil
	}
	return k.file.handle
}

// MoveTo implements logfile.File.
func (k *content) MoveTo(offset int64) {
	k.chain.set.bytesRead += offset - k.given
	k.given, k.file.offset = offset, offset
}

// pursue follows the file to its new name after a rotation. It returns nil if there may be more to read.
func (k *content) pursue(moved bool) error {
	c := k.chain
	name := k.backup
	if name == "" {
		for moved && !c.set.follow && len(c.queue) == 0 {
			if c.set.lookAgain(c.folder); !c.files().unsettled {
				break
			}
		}
		if len(c.queue) == 0 {
			return k.whileCurrent(moved)
		}
		name = c.queue[0]
	}
	head := k.file.head[:min(int64(len(k.file.head)), k.given)]
	next, err := c.openBackup(name, head)
	if err == nil && k.backup == "" {
		c.queue = c.queue[1:]
	}
	if k.backup = name; !moved {
		// The open descriptor still reads all that was written before the rotation, so keep using it.
		if err == nil {
			next.file.close()
		}
		return nil
	}
	if err != nil {
		return err
	}
	k.file, k.reader = next.file, next.reader
	_, err = io.CopyN(io.Discard, k.reader, k.given-int64(len(head)))
	if errors.Is(err, errMoved) && k.reader == io.Reader(k.file) {
		return k.pursue(true) // the backup has been compressed meanwhile
	}
	return err
}

// whileCurrent is pursue for a file of which no backup has been seen.
func (k *content) whileCurrent(moved bool) error {
	switch k.missed = moved; {
	case !k.chain.set.follow:
		return errMoved
	case !k.replaced:
		return logfile.ErrPending
	}
	if k.backup = k.chain.name; moved {
		return io.EOF
	}
	return nil
}

// compare checks, right after a listing of the folder, whether the file was replaced or truncated.
func (k *content) compare(current fs.FileInfo) {
	k.replaced = current != nil && (k.missed || !os.SameFile(current, k.file.info) || current.Size() < k.file.offset)
}
