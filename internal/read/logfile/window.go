package logfile

import (
	"errors"
	"io"
)

// File is a source that never blocks.
type File interface {
	io.Reader
	// Direct returns nil unless the source can be read out of turn, from any goroutine. Only then may MoveTo be called.
	Direct() io.ReaderAt
	MoveTo(offset int64)
}

// window is a read buffer that, unlike bufio's, goes on after ErrPending and
// grows only while a long line or block needs it to.
type window struct {
	source io.Reader
	file   File // the source, if it is one
	far    []byte
	size   int
	memory []byte
	// data is what has been read and not yet taken. The method more moves it, which invalidates slices of it.
	data   []byte
	offset int64 // of data in the source
	ended  error
}

func (w *window) take(n int) []byte {
	taken := w.data[:n]
	w.data, w.offset = w.data[n:], w.offset+int64(n)
	return taken
}

// more reads once, with room for wanted bytes in all. It returns nil, ErrPending or io.EOF.
func (w *window) more(wanted int) error {
	if w.ended != nil {
		return io.EOF
	}
	if size := max(w.size, wanted); size > len(w.memory) || len(w.memory) > 8*size {
		w.memory = make([]byte, size)
	}
	held := copy(w.memory, w.data)
	n, err := w.source.Read(w.memory[held:])
	w.data = w.memory[:held+n]
	if errors.Is(err, ErrPending) {
		return ErrPending
	}
	if w.ended = err; n == 0 && err != nil {
		return io.EOF
	}
	return nil
}

// need reads until data holds n bytes.
func (w *window) need(n int) error {
	for len(w.data) < n {
		if err := w.more(n); err != nil {
			return err
		}
	}
	return nil
}

func (w *window) direct() io.ReaderAt {
	if w.file == nil || w.ended != nil {
		return nil
	}
	return w.file.Direct()
}

// peekFar returns a few bytes from a place far beyond data, if that is worth it and can be done.
func (w *window) peekFar(at int, wanted bool) []byte {
	const peekBytes, worthSkipping = 1 << 10, 2 << 10
	file := w.direct()
	if !wanted || file == nil || at < len(w.data)+worthSkipping {
		return nil
	}
	if w.far == nil {
		w.far = make([]byte, peekBytes)
	}
	n, _ := file.ReadAt(w.far, w.offset+int64(at))
	return w.far[:n]
}

// skip passes over n bytes. If data has fewer, next is what peekFar has found after them.
func (w *window) skip(n int, next []byte) {
	if n <= len(w.data) {
		w.take(n)
	} else {
		w.moveTo(w.offset+int64(n), next)
	}
}

// moveTo needs a direct source. known is some of the bytes at offset.
func (w *window) moveTo(offset int64, known []byte) {
	w.data, w.offset = w.memory[:0], offset
	w.data = append(w.data, known...)
	w.file.MoveTo(offset + int64(len(known)))
}
