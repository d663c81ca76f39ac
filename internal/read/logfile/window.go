package logfile

import (
	"errors"
	"io"
)

// window is a read buffer that, unlike bufio's, goes on after ErrPending and
// grows only while a long line or block needs it to.
type window struct {
	source io.Reader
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
