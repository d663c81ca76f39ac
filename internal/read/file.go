package read

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"

	"github.com/hpclog/hpclog/internal/sys"
)

// errMoved means that a file's path no longer leads to it.
var errMoved = errors.New("it was moved or deleted while it was being read")

// file reads a regular file. It keeps a descriptor only while the process has
// some to spare, so that any number of files can be read side by side.
type file struct {
	set    *Set
	path   string
	info   fs.FileInfo
	handle *os.File
	offset int64
	// head is the file's first bytes. It tells the file from a later one that reuses the inode.
	head []byte
}

const headBytes = 160

func (f *file) open() (*os.File, error) {
	handle, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMoved
	} else if err != nil {
		return nil, errors.Unwrap(err)
	}
	info, err := handle.Stat()
	head := make([]byte, headBytes)
	n, _ := handle.ReadAt(head, 0)
	if err != nil || f.info != nil && !os.SameFile(info, f.info) || !bytes.HasPrefix(head[:n], f.head) {
		_ = handle.Close()
		return nil, errMoved
	}
	f.info, f.head = info, head[:n]
	f.set.access = f.set.access.And(sys.AccessTo(info))
	if f.set.spareDescriptors > 0 {
		f.set.spareDescriptors--
		f.handle = handle
	}
	return handle, nil
}

// check finds out whether the file still exists, and reads its head.
func (f *file) check() error {
	_, err := f.Read(nil)
	return err
}

func (f *file) Read(p []byte) (n int, err error) {
	handle := f.handle
	if handle == nil {
		if handle, err = f.open(); err != nil {
			return 0, err
		}
		if f.handle == nil {
			defer handle.Close()
		}
	}
	if n, err = handle.ReadAt(p, f.offset); n > 0 {
		err = nil
	}
	if known := int64(len(f.head)); f.offset <= known && known < min(headBytes, f.offset+int64(n)) {
		f.head = append(f.head, p[known-f.offset:min(int64(n), headBytes-f.offset)]...)
	}
	f.offset += int64(n)
	f.set.bytesRead += int64(n)
	return n, err
}

func (f *file) close() {
	if f.handle != nil {
		_ = f.handle.Close()
		f.handle = nil
		f.set.spareDescriptors++
	}
}

// decoded wraps source in a gzip or UTF-16 decoder if head shows that it needs one.
func decoded(source io.Reader, head []byte) (io.Reader, error) {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzip.NewReader(bufio.NewReaderSize(source, 2<<10))
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(source), nil
	}
	return source, nil
}
