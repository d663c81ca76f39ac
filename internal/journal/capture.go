//go:build linux

package journal

import (
	"encoding/binary"
	"os"
	"strconv"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/sys"
)

const (
	captureFileBytes = int64(unsafe.Sizeof(Capture{}))
	chunkBytes       = uint64(unsafe.Sizeof(Chunk{}))
)

// MakeCapture makes the file into which hpclog run copies the stream of that number.
// With a path, nothing is copied: the stream is what that file gains from now on.
func (j *Journal) MakeCapture(stream int, path string, access sys.Access) (*Capture, error) {
	if room, _ := Room(j.Path); room < captureFileBytes+MinJournalBytes {
		return nil, unix.ENOSPC
	}
	memory, err := j.mapNew(captureName(stream), captureFileBytes)
	if err != nil {
		_ = j.root.Remove(captureName(stream))
		return nil, err
	}
	c := (*Capture)(unsafe.Pointer(&memory[0]))
	c.Denied, c.Group, c.InFile = uint32(access.Denied), access.Group, uint64(copy(c.Data[:], path))
	c.Oldest = c.head()
	c.Tail, c.Scanned, c.Watched = c.Oldest, c.Oldest, 1
	return c, nil
}

func captureName(stream int) string { return CapturePrefix + strconv.Itoa(stream) }

// Access returns who may read the stream where the program has written it.
func (c *Capture) Access() sys.Access {
	return sys.Access{Denied: os.FileMode(c.Denied), Group: c.Group}
}

// LockCaptures keeps the drains of a rank's processes from writing the same lines. It goes on without
// the lock after patience, since lines had better be written twice than never.
func (j *Journal) LockCaptures(patience time.Duration) (unlock func()) {
	file, err := j.root.Open(tableFile)
	if err != nil {
		return func() {}
	}
	for deadline := time.Now().Add(patience); flock(file, unix.LOCK_EX|unix.LOCK_NB) != nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	return func() { _ = file.Close() }
}

// MapCapture returns nil unless the stream of that number is captured.
func (j *Journal) MapCapture(stream int) *Capture {
	file, err := j.OpenFile(captureName(stream), os.O_RDWR)
	if err != nil {
		return nil
	}
	defer file.Close()
	if size(file) != captureFileBytes {
		return nil
	}
	memory, err := j.mapFile(file, captureFileBytes)
	if err != nil {
		return nil
	}
	return (*Capture)(unsafe.Pointer(&memory[0]))
}

// Waiting returns how many bytes no drain has had.
func (c *Capture) Waiting() uint64 { return c.head() - atomic.LoadUint64(&c.Tail) }

// Path is empty unless the stream is a file.
func (c *Capture) Path() string { return string(c.Data[:min(c.InFile, CaptureBytes)]) }

func (c *Capture) head() uint64 {
	if c.InFile == 0 {
		return atomic.LoadUint64(&c.Head)
	}
	if info, err := os.Stat(c.Path()); err == nil {
		return uint64(info.Size())
	}
	return atomic.LoadUint64(&c.Tail)
}

// copyFromFile makes one chunk of the file's end, with the time of its last change.
func (c *Capture) copyFromFile(from uint64) Captured {
	copied := Captured{From: from}
	copied.To = copied.From
	file, err := os.OpenFile(c.Path(), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return copied
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		copied.To = uint64(info.Size())
		text := make([]byte, min(copied.To-copied.From, copied.To, CaptureBytes)) // all of a file that was cut short
		n, _ := file.ReadAt(text, int64(copied.To)-int64(len(text)))
		copied.Overwritten = len(text) == CaptureBytes
		copied.data, _ = binary.Append(nil, binary.LittleEndian, Chunk{info.ModTime().UnixNano(), uint64(n)})
		copied.data = append(copied.data, text[:n]...)
	}
	return copied
}

// Captured is a copy of the chunks between two positions of a Capture.
type Captured struct {
	From, To uint64
	// Overwritten is set if the first of them are missing.
	Overwritten bool
	data        []byte
}

// Copy returns what no drain has had.
func (c *Capture) Copy(buffer []byte) Captured { return c.copyFrom(&c.Tail, buffer) }

// HasUnscanned is for a stream with a relay, as CopyUnscanned is.
func (c *Capture) HasUnscanned() bool {
	return atomic.LoadUint64(&c.Head) != atomic.LoadUint64(&c.Scanned)
}

// CopyUnscanned returns what has come since its last call.
func (c *Capture) CopyUnscanned(buffer []byte) Captured {
	copied := c.copyFrom(&c.Scanned, buffer)
	atomic.StoreUint64(&c.Scanned, copied.To)
	return copied
}

// LastText returns the stream's last bytes, whether or not a drain has had them.
func (c *Capture) LastText(bytes int) string {
	var text []byte
	for _, piece := range c.copyFrom(&c.Oldest, nil).Chunks {
		text = append(text, piece...)
	}
	return string(text[max(len(text)-bytes, 0):])
}

// copyFrom does not stop the relay. It checks afterwards what was overwritten meanwhile, and leaves that out.
func (c *Capture) copyFrom(position *uint64, buffer []byte) Captured {
	if c.InFile != 0 {
		return c.copyFromFile(atomic.LoadUint64(position))
	}
	for tries := 1; ; tries++ {
		// Pairs with the relay's store of Head: every byte below it is visible.
		copied := Captured{From: atomic.LoadUint64(position), To: atomic.LoadUint64(&c.Head)}
		bytes := min(copied.To-copied.From, CaptureBytes)
		start := copied.To - bytes
		at := start % CaptureBytes
		copied.data = append(append(buffer[:0], c.Data[at:min(at+bytes, CaptureBytes)]...), c.Data[:max(at+bytes, CaptureBytes)-CaptureBytes]...)
		// The relay moves Oldest before it overwrites. Unlike a load, an addition also keeps the reads above from coming later.
		if oldest := atomic.AddUint64(&c.Oldest, 0); oldest > copied.From {
			copied.data, copied.Overwritten = copied.data[min(max(oldest, start)-start, bytes):], true
		}
		if uint64(len(copied.data)) >= bytes/2 || tries == 5 {
			return copied
		}
	}
}

// Chunks yields the time and the bytes of each chunk.
func (c Captured) Chunks(yield func(int64, []byte) bool) {
	for rest := c.data; uint64(len(rest)) >= chunkBytes; {
		time, bytes := binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[8:])
		if rest = rest[chunkBytes:]; bytes > uint64(len(rest)) || !yield(int64(time), rest[:bytes]) {
			return
		}
		rest = rest[bytes:]
	}
}

// Release keeps the chunks out of later copies, unless another drain has done so meanwhile.
func (c *Capture) Release(copied Captured) {
	atomic.CompareAndSwapUint64(&c.Tail, copied.From, copied.To)
}

// AwaitRelay waits until the relay has passed on all that the program has written. It
// reports false if that takes longer than patience, as when nobody reads the stream.
func (c *Capture) AwaitRelay(patience time.Duration) bool {
	ticket := atomic.AddUint32(&c.Asked, 1)
	for deadline := time.Now().Add(patience); ; {
		done, relay := atomic.LoadUint32(&c.Done), int32(atomic.LoadUint32(&c.Relay))
		if int32(done-ticket) >= 0 || relay <= 0 || unix.Kill(int(relay), unix.SIGURG) != nil {
			return true
		}
		if !time.Now().Before(deadline) {
			return false
		}
		Await(&c.Done, done, min(patience, 20*time.Millisecond))
	}
}
