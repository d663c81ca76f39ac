// Package tape sorts records into many sequences in one temporary file. A log has its ranks' records mixed,
// and two runs mix them differently. From tapes, they can be compared rank by rank in little memory.
package tape

import (
	"encoding/binary"
	"fmt"
	"sync/atomic"

	"github.com/klauspost/compress/s2"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// Record is what is kept of one.
type Record struct {
	Time      int64
	Statement uint64
	// Held is how many calls of a limited statement were left out before it.
	Held   int64
	Thread int32
	Level  record.Level
	// Text is what is compared of the message and the fields. Shown is all of those, or empty if that is the same.
	Channel, Place, Text, Shown string
}

// File holds tapes. It is safe for concurrent use.
type File struct {
	file *sys.Scratch
	end  atomic.Int64
	// failure is the first error. After one, tapes are cut short.
	failure atomic.Pointer[error]
}

// Create makes the file in the folder for temporary files.
func Create() (*File, error) {
	file, err := sys.NewScratch("diff")
	if err != nil {
		return nil, explain(err)
	}
	f := &File{file: file}
	f.end.Store(1) // the offset 0 means none
	return f, nil
}

func explain(err error) error {
	return fmt.Errorf("cannot keep the records in a temporary file (TMPDIR names its folder): %w", err)
}

// Close removes the file.
func (f *File) Close() { f.file.Discard() }

// Err returns the first failure to write or read a tape.
func (f *File) Err() error {
	if err := f.failure.Load(); err != nil {
		return explain(*err)
	}
	return nil
}

func (f *File) failed(err error) bool {
	if err != nil {
		f.failure.CompareAndSwap(nil, &err)
	}
	return err != nil
}

// Tape is a list of compressed chunks. Each begins with the offset of the next and its own length, so no index grows in memory.
type Tape struct {
	file        *File
	first, last int64
	pending     []byte
	lastTime    int64
}

const (
	headBytes  = 8 + 4
	chunkBytes = 64 << 10
	// writerBytes is how much all tapes of a Writer may hold back.
	writerBytes = 4 << 20
)

// Writer adds to the tapes of one goroutine.
type Writer struct {
	File *File

	tapes   []*Tape
	pending int
	chunk   []byte
}

// NewTape returns an empty tape.
func (w *Writer) NewTape() *Tape {
	w.tapes = append(w.tapes, &Tape{file: w.File})
	return w.tapes[len(w.tapes)-1]
}

// Add copies r to the end of a tape.
func (w *Writer) Add(t *Tape, r *Record) {
	out := binary.AppendVarint(t.pending, r.Time-t.lastTime)
	out = binary.LittleEndian.AppendUint64(out, r.Statement)
	out = append(binary.LittleEndian.AppendUint32(out, uint32(r.Thread)), byte(r.Level))
	out = binary.AppendVarint(out, r.Held)
	for _, text := range [...]string{r.Channel, r.Place, r.Text, r.Shown} {
		out = append(binary.AppendUvarint(out, uint64(len(text))), text...)
	}
	w.pending += len(out) - len(t.pending)
	t.pending, t.lastTime = out, r.Time
	if len(t.pending) >= chunkBytes {
		w.write(t)
	} else if w.pending >= writerBytes {
		w.Flush()
	}
}

// Flush makes all that was added readable.
func (w *Writer) Flush() {
	for _, t := range w.tapes {
		if len(t.pending) > 0 {
			w.write(t)
		}
	}
}

func (w *Writer) write(t *Tape) {
	if room := headBytes + s2.MaxEncodedLen(len(t.pending)); len(w.chunk) < room {
		w.chunk = make([]byte, room)
	}
	length := len(s2.Encode(w.chunk[headBytes:], t.pending))
	binary.LittleEndian.PutUint32(w.chunk[8:], uint32(length))
	at := w.File.end.Add(int64(headBytes+length)) - int64(headBytes+length)
	_, err := w.File.file.WriteAt(w.chunk[:headBytes+length], at)
	if t.first == 0 {
		t.first = at
	} else if err == nil {
		_, err = w.File.file.WriteAt(binary.LittleEndian.AppendUint64(nil, uint64(at)), t.last)
	}
	w.File.failed(err)
	w.pending -= len(t.pending)
	t.last, t.pending = at, nil
}

// read returns a chunk's records and the offset of the next. It returns no records after a failure.
func (f *File) read(at int64) (records []byte, next int64) {
	var head [headBytes]byte
	if _, err := f.file.ReadAt(head[:], at); f.failed(err) {
		return nil, 0
	}
	packed := make([]byte, binary.LittleEndian.Uint32(head[8:]))
	if _, err := f.file.ReadAt(packed, at+headBytes); f.failed(err) {
		return nil, 0
	}
	records, err := s2.Decode(nil, packed)
	if f.failed(err) {
		return nil, 0
	}
	return records, int64(binary.LittleEndian.Uint64(head[:]))
}
