package store

import (
	"errors"
	"hash/crc32"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// log is the files of one output and of its flight recorder, and what has come of reading them.
type log struct {
	path    string
	outputs [2]read.Output
	summary
	// shortened is set if the log was longer when its summary was written.
	shortened, endsShort bool
	// shared is set if the log may also have records of another log's Processes.
	shared   bool
	access   sys.Access
	reading  logfile.Reading
	problems []problem
}

// The two outputs of a log.
const written, flight = 0, 1

type problem struct {
	path string
	err  error
}

// logsOf puts each flight log with the log beside which it stands.
func logsOf(outputs []read.Output) (logs []*log) {
	byPath := map[string]*log{}
	for _, o := range outputs {
		which := written
		path, isFlight := settings.LogOfFlight(strings.TrimSuffix(o.Path, ".gz"))
		if isFlight {
			which = flight
		}
		if byPath[path] == nil || byPath[path].outputs[which].Files != nil {
			byPath[path] = &log{path: path}
			logs = append(logs, byPath[path])
		}
		byPath[path].outputs[which] = o
	}
	return logs
}

// coverage says how much of an output is folded.
type coverage struct {
	// Rotated names the files that are folded whole. The Bookmark is in the next.
	Rotated []string
	logfile.Bookmark
	// Head and Tail are checksums of that file's first bytes, and of those before the bookmark.
	Head, Tail uint32
}

func checksums(file io.ReaderAt, end int64) (head, tail uint32) {
	data := make([]byte, min(end, 512))
	n, _ := file.ReadAt(data, 0)
	head = crc32.ChecksumIEEE(data[:n])
	n, _ = file.ReadAt(data, end-int64(len(data)))
	return head, crc32.ChecksumIEEE(data[:n])
}

// continues reports whether the files begin with just what the summary covers.
func (l *log) continues(s *summary) bool {
	for which, c := range s.Covered {
		files := l.outputs[which].Files
		if len(files) < len(c.Rotated) || !slices.EqualFunc(files[:len(c.Rotated)], c.Rotated, func(path, name string) bool { return filepath.Base(path) == name }) {
			return false
		}
		if c.End == 0 {
			continue
		} else if len(files) == len(c.Rotated) {
			return false
		}
		part, err := read.OpenPart(files[len(c.Rotated)])
		if err != nil {
			return false
		}
		head, tail := checksums(part, c.End)
		_ = part.Close()
		if head != c.Head || tail != c.Tail {
			l.shortened = which == written && head == c.Head && part.Info.Size() < c.End
			return false
		}
	}
	return true
}

// catchUp folds all that Covered does not.
func (l *log) catchUp(into *job.Fold) {
	for which, o := range l.outputs {
		c := &l.Covered[which]
		for _, path := range o.Files[len(c.Rotated):] {
			if err := l.foldFile(into, path, which, c); err != nil && (o.Named || !errors.Is(err, logfile.ErrNoLog)) {
				l.problems = append(l.problems, problem{path, err})
			}
			if path != o.Path {
				*c = coverage{Rotated: append(c.Rotated, filepath.Base(path))}
			}
		}
	}
	l.Processes = into.Processes
}

// aheadFromBytes is the size from which parsing on other cores pays for its buffers.
const aheadFromBytes = 4 << 20

func (l *log) foldFile(into *job.Fold, path string, which int, c *coverage) error {
	part, err := read.OpenPart(path)
	if err != nil {
		return err
	}
	defer part.Close()
	l.access = l.access.And(sys.AccessTo(part.Info))
	if part.Info.Size() == c.End {
		return nil
	}
	entries, err := part.Entries(&l.reading, c.Bookmark)
	if err != nil {
		return err
	}
	file := job.File{Flight: which == flight}
	file.Owner, _ = sys.Owner(part.Info)
	into.Begin(file)
	if part.Info.Size()-c.End >= aheadFromBytes {
		read.ParsedAhead(entries, func(e *logfile.Entry) bool { return !file.IsTracedCall(e) }, into.See)
	} else {
		entries(func(e *logfile.Entry) bool { into.See(e); return true })
	}
	end, cut, err := part.Finish()
	into.Finish(cut)
	c.Bookmark, l.endsShort = end, l.endsShort || cut
	c.Head, c.Tail = checksums(part, c.End)
	return err
}
