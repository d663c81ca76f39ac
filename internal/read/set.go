// Package read reads many logs as one stream in time order. Its memory use
// depends on the number of logs, not on their length.
package read

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sys"
)

// Stdin is the path that stands for Options.Stdin.
const Stdin = "-"

// Options says how to read.
type Options struct {
	// Follow waits for more records, and for files that do not exist yet.
	Follow bool
	// Nanoseconds orders records by their full time. Otherwise the order is by microseconds,
	// which is all that text logs have, so that it is the same in every format.
	Nanoseconds bool
	// AllStarts also yields the start records that only repeat another.
	AllStarts bool
	// Query, if set, leaves out the records that it does not take, or marks them as Unwanted.
	Query *logfile.Query
	Stdin io.Reader
	// Except, if set, is a file to leave out: the one that the records go to.
	Except os.FileInfo
	// Only, if set, says which outputs to read, by the path of their current file.
	Only func(path string) bool
	// Problem is called for each input that cannot be read. failed is false
	// for a file in a folder that is simply not a log.
	Problem func(err error, failed bool)
	// Idle, if set, is called before each wait for more.
	Idle func()
}

// Set is the logs of one read. It is not safe for concurrent use.
type Set struct {
	options Options
	follow  bool
	reading logfile.Reading
	inputs  []*input
	folders []*folder
	byPath  map[string]*folder
	// absent lists the paths that do not exist yet, when following.
	absent []string

	spareDescriptors int
	bytesRead        int64
	live             bool // some input has had to wait for data, so the job is taken to be running
	joined           bool // some input is several logs concatenated
	wantsEndings     bool
	lookTime         time.Duration
	latest, late     int64

	access sys.Access
	spool  spool
	// cutoff is the time of the newest record that the current round may yield, and
	// heldBack is set if a sorter has newer ones.
	cutoff   int64
	heldBack bool
}

// Open finds the logs in files and folders.
func Open(paths []string, options Options) *Set {
	s := &Set{options: options, follow: options.Follow, byPath: map[string]*folder{}, spareDescriptors: spareDescriptors()}
	s.reading.Query = options.Query
	s.add(paths)
	for _, path := range s.absent {
		s.options.Problem(fmt.Errorf("%s: waiting for it to appear", path), false)
	}
	return s
}

// Access returns who may read all of the files that were opened.
func (s *Set) Access() sys.Access { return s.access }

func (s *Set) add(paths []string) {
	var fresh []*chain
	for i, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == Stdin && slices.Contains(paths[:i], Stdin):
		case sink.IsHiddenBeside(path): // find lists these too
		case path == Stdin:
			s.addInput(newPipe(s, "stdin", func() (io.ReadCloser, error) { return io.NopCloser(s.options.Stdin), nil }))
		case errors.Is(err, os.ErrNotExist) && s.follow:
			s.absent = append(s.absent, path)
		case err != nil:
			s.problem(fmt.Errorf("%s: %w", path, errors.Unwrap(err)), true)
		case info.IsDir():
			s.folder(path).whole = true
		case !info.Mode().IsRegular():
			s.addInput(newPipe(s, path, func() (io.ReadCloser, error) { return os.Open(path) }))
		default:
			fresh = append(fresh, s.addFile(path)...)
		}
	}
	for _, c := range fresh {
		slices.Sort(c.queue)
		c.queue = slices.Compact(c.queue)
	}
	s.look(fresh)
	const mostJobs, mostJobsEach = 128, 32
	s.reading.JobsAhead = min(2*runtime.GOMAXPROCS(0), mostJobsEach, mostJobs/max(len(s.inputs), 1))
}

func (s *Set) addInput(from source) {
	s.inputs = append(s.inputs, &input{sorter: sorter{source: from, set: s}})
}

func (s *Set) folder(path string) *folder {
	key, _ := filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(key); err == nil {
		key = resolved
	}
	if s.byPath[key] == nil {
		s.byPath[key] = &folder{path: path, chains: map[string]*chain{}}
		s.folders = append(s.folders, s.byPath[key])
	}
	return s.byPath[key]
}

// addFile adds a file that the user named. It returns the file's chain if it had to create one.
func (s *Set) addFile(path string) (fresh []*chain) {
	f := s.folder(filepath.Dir(path))
	name, backup := splitName(filepath.Base(path))
	if f.chains[name] == nil {
		fresh = append(fresh, s.addChain(f, name))
	}
	c := f.chains[name]
	if c.named = true; backup == "" {
		c.wantsCurrent = true
	} else {
		c.queue = append(c.queue, backup)
	}
	return fresh
}

func (s *Set) addChain(f *folder, name string) *chain {
	f.chains[name] = &chain{set: s, folder: f, name: name}
	if s.options.Only == nil || s.options.Only(filepath.Join(f.path, name)) {
		s.addInput(f.chains[name])
	}
	return f.chains[name]
}

// look lists every folder again, and updates the chains. The chains in fresh were just
// made for named files: of the existing backups, they read only those that were named too.
func (s *Set) look(fresh []*chain) {
	isFresh := make(map[*chain]bool, len(fresh))
	for _, c := range fresh {
		isFresh[c] = true
	}
	for i := 0; i < len(s.folders); i++ { // no range loop: subfolders are appended as they are found
		f := s.folders[i]
		if err := f.look(); err != nil && f.whole && !f.unlisted {
			f.unlisted = true
			s.problem(fmt.Errorf("%s: %w", f.path, errors.Unwrap(err)), true)
		}
		for _, path := range f.subfolders {
			s.folder(path).whole = true
		}
		for _, name := range f.newNames() {
			s.addChain(f, name).wantsCurrent = !s.isDuplicate(f, name)
		}
		for _, c := range f.chains {
			if backups := c.files().backups; isFresh[c] && f.whole {
				c.queue, c.wantsCurrent = nil, true
			} else if isFresh[c] && len(backups) > 0 {
				c.newest = backups[len(backups)-1]
			}
			c.update()
		}
	}
}

// isDuplicate reports whether a file would only repeat other records: a .gz
// beside its plain file, or a link into a folder that is read anyway.
func (s *Set) isDuplicate(f *folder, name string) bool {
	if plain, packed := strings.CutSuffix(name, ".gz"); packed && f.outputs[plain] != nil && f.outputs[plain].current != nil {
		return true
	}
	path := filepath.Join(f.path, name)
	if _, err := os.Readlink(path); err != nil {
		return false
	}
	path, _ = filepath.Abs(path)
	target, _ := filepath.EvalSymlinks(path)
	return s.byPath[filepath.Dir(target)] != nil && s.byPath[filepath.Dir(target)].whole
}

func (s *Set) lookAround() {
	absent := s.absent
	s.absent = nil
	s.add(absent)
}

// lookAgain lists one folder again, when a file may have been rotated since the last listing.
func (s *Set) lookAgain(f *folder) {
	_ = f.look() // if the listing fails, the folder's files count as gone
	for _, c := range f.chains {
		c.update()
	}
}

// bufferBytes divides 32 MiB among the inputs, but gives each at least 4 KiB and at most 256 KiB.
func (s *Set) bufferBytes() int { return min(max(32<<20/len(s.inputs), 4<<10), 256<<10) }

func (s *Set) problem(err error, named bool) {
	if err != nil {
		s.options.Problem(err, named || !errors.Is(err, logfile.ErrNoLog))
	}
}

func (s *Set) close() {
	for _, in := range s.inputs {
		in.close()
	}
	s.spool.close()
}

// Skipped says what was passed over, or is empty. It is complete after Merge.
func (s *Set) Skipped() string {
	text := s.reading.Skipped.String()
	if s.late > 0 {
		text = strings.TrimPrefix(fmt.Sprintf("%s; %d records are out of time order in their input (give files one by one, not joined)", text, s.late), "; ")
	}
	return text
}

// CaughtUp is for Idle, when following. It reports whether all records are yielded that had been read at its first call.
func (s *Set) CaughtUp() bool {
	caughtUp := true
	for _, in := range s.inputs {
		if in.backlogEnd == nil {
			in.backlogEnd = new(in.grace.newest)
		}
		caughtUp = caughtUp && (!in.captured || len(in.slots) == 0 || in.slots[0].key > *in.backlogEnd)
	}
	return caughtUp
}

// Skimmed reports whether some records were passed over without a look at their channel.
func (s *Set) Skimmed() bool { return s.reading.Skimmed }

// BytesRead returns how far the reading has come.
func (s *Set) BytesRead() int64 { return s.bytesRead }

// Bytes returns the size of the files that were found. Call it before Merge.
func (s *Set) Bytes() (total int64) {
	for _, f := range s.folders {
		for _, c := range f.chains {
			if current := c.files().current; current != nil && c.wantsCurrent {
				total += current.Size()
			}
			for _, backup := range c.queue {
				for _, suffix := range []string{"", ".gz"} {
					if info, err := os.Stat(filepath.Join(f.path, backup+suffix)); err == nil {
						total += info.Size()
						break
					}
				}
			}
		}
	}
	return total
}

// IsLog reports whether a file holds a record.
func IsLog(path string) (found bool) {
	Open([]string{path}, Options{Problem: func(error, bool) {}}).Merge(context.Background(), func(*logfile.Entry) bool {
		found = true
		return false
	})
	return found
}
