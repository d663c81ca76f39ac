package sink

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sys"
)

// file is a log that rotates. Each of its files ends at a whole record, and
// the next begins with a start record for each process that writes it.
type file struct {
	mutex   sync.Mutex // held by the member that joins, writes or leaves
	members []*member
	crowded atomic.Bool     // there are several
	writer  *member         // whose records are being written
	newest  map[int]*member // whose start record came last, by rank

	// These two can be read without the mutex: the name that the output has taken, and how many bytes it has written.
	taken   atomic.Pointer[string]
	written atomic.Int64

	spec    *settings.Output
	encoder format.Encoder
	buffer  []byte

	locked   *lockedFile
	access   sys.Access // what all members allow
	looked   time.Time  // when the path last led to the file
	identity os.FileInfo
	size     int64
	hasBody  bool  // the file has more than start records, so rotating it frees room
	periodOf int64 // time of the first event in the file
	rotated  time.Time
	// limit is the size at which to rotate. A failed rotation raises it.
	limit  int64
	warned bool
	// takesWrites is set if the last write has gone well. marked is when the last refusal was marked.
	takesWrites bool
	marked      time.Time

	// Old files are compressed and deleted in the background, by one goroutine at a time.
	tidiers sync.WaitGroup
	tidying sync.Mutex
}

func (f *file) open(options Options) error {
	if f.locked != nil {
		_ = f.locked.release()
		f.locked = nil
	}
	if err := os.MkdirAll(filepath.Dir(f.spec.Path), 0o777); err != nil {
		return err
	}
	options.Access = f.access
	locked, err := claim(f.spec, options)
	if err != nil {
		return err
	}
	if f.spec.Format != settings.Binary {
		mendLastLine(locked.File, options.Interrupted, f.spec.Shared)
	}
	if f.identity, err = locked.Stat(); err != nil {
		return errors.Join(err, locked.release())
	}
	f.locked, f.looked = locked, time.Now()
	f.taken.Store(new(locked.Name()))
	f.tidySoon(options.Warn)
	f.size, f.periodOf = f.identity.Size(), f.identity.ModTime().UnixNano()
	f.hasBody, f.limit = f.size > 0, f.spec.MaxBytes
	f.forgetStarts()
	f.encoder.Reset()
	return nil
}

func (f *file) tidySoon(warn func(string)) {
	if path, spec := f.locked.Name(), f.spec; spec.GzipsBackups() || spec.MaxFiles > 0 || spec.MaxAgeDays > 0 {
		f.tidiers.Go(func() {
			f.tidying.Lock()
			defer f.tidying.Unlock()
			if err := tidyBackups(path, spec); err != nil {
				warn(fmt.Sprintf("a rotated file stays uncompressed: %v", err))
			}
		})
	}
}

// remoteLookEvery spares a shared file system. On NFS, each look first sends all that was written.
const remoteLookEvery = 2 * time.Second

// displaced reports whether the path no longer leads to the open file.
func (f *file) displaced() bool {
	if f.locked == nil {
		return true
	}
	if f.locked.remote && time.Since(f.looked) < remoteLookEvery {
		return false
	}
	f.looked = time.Now()
	info, err := os.Stat(f.locked.Name())
	return err != nil || !os.SameFile(info, f.identity) || info.Size() < f.size
}

// takesAsItIs reports whether records up to that time need no start record and no rotation.
func (f *file) takesAsItIs(encoded []byte, time int64) bool {
	every := int64(f.spec.Every)
	return f.hasBody && !f.needsStart() && f.size+int64(len(encoded)) <= f.limit && (every == 0 || time/every <= f.periodOf/every)
}

func (f *file) put(records []byte) error {
	if _, err := f.locked.Write(records); err != nil {
		// Remove any partial write, so that the file ends at a whole record.
		_ = f.locked.Truncate(f.size)
		f.encoder.Reset()
		f.markRefusal()
		return err
	}
	if !f.takesWrites {
		f.takesWrites = true
		_ = os.Remove(RefusalMark(f.locked.Name()))
	}
	f.size += int64(len(records))
	f.written.Add(int64(len(records)))
	return nil
}

// RefusalMark returns the path of an empty file, which exists while the last write to a log has failed. A full disk still
// takes such a file. Without it, a job that could write nothing would leave its log looking like that of the job before.
func RefusalMark(log string) string { return HiddenBeside(log, "refused") }

func (f *file) markRefusal() {
	path := RefusalMark(f.locked.Name())
	if !f.takesWrites && time.Since(f.marked) < time.Second {
		return
	}
	f.takesWrites, f.marked = false, time.Now()
	if mark, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|sys.NoFollow, 0o600); err == nil {
		_ = mark.Close()
	}
}

func (f *file) write(events []record.Event) (int, error) {
	for done := 0; done < len(events); {
		n, starting := f.encode(events[done:])
		if n == 0 {
			if err := f.rotate(); err != nil {
				return done, err
			}
			continue
		}
		if err := f.put(f.buffer); err != nil {
			return done, err
		}
		if !f.hasBody {
			f.periodOf = events[done].Time
		}
		f.hasBody = true
		f.noteStarts(starting)
		done += n
	}
	return len(events), nil
}

// encode fills the buffer for one write, and returns 0 if it is time to rotate.
func (f *file) encode(events []record.Event) (n int, starting []*member) {
	if every := int64(f.spec.Every); every > 0 {
		first := events[0].Time
		if f.hasBody {
			first = f.periodOf
		}
		for i := range events {
			if events[i].Time/every > first/every {
				events = events[:i]
				break
			}
		}
		if len(events) == 0 {
			return 0, nil
		}
	}

	starting = f.encodeStarts(events[0].Time)
	room := f.limit - f.size
	if f.buffer, n = f.encoder.Encode(f.buffer, events, int(min(room, fileBytes))); n > 0 {
		return n, starting
	}
	if !f.hasBody {
		room = math.MaxInt32 // a record above max_size gets a file to itself
	}
	f.buffer, n = f.encoder.Encode(f.buffer, events[:1], int(min(room, math.MaxInt32)))
	return n, starting
}

func (f *file) rotate() error {
	// A backup is named by the millisecond, and would replace one of the same name.
	time.Sleep(time.Until(f.rotated.Add(time.Millisecond)))
	f.rotated, f.looked = time.Now(), time.Time{}
	path := f.locked.Name()
	info, err := f.locked.Stat() // the user may have changed its mode
	if err == nil {
		err = os.Rename(path, backupPath(path, f.rotated))
	}
	if err != nil && !f.displaced() {
		f.postponeRotation(err)
		return nil
	}
	if err == nil {
		if next, err := createLike(path, info); err == nil {
			_ = next.Close()
		}
	}
	return f.open(f.writer.options)
}

// postponeRotation keeps writing to the same file after a failed rotation, until the next one is due.
func (f *file) postponeRotation(cause error) {
	f.encoder.Reset()
	f.limit, f.hasBody = f.size+f.spec.MaxBytes, false
	if f.warned {
		return
	}
	f.warned = true
	f.writer.options.Warn(fmt.Sprintf("cannot rotate %s, so it grows on: %v", f.spec.Path, cause))
}

func (f *file) close() error {
	if f.locked == nil {
		return nil
	}
	f.tidiers.Wait()
	err := f.locked.release()
	f.locked, f.buffer = nil, nil
	return err
}
