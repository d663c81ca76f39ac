package store

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/read"
)

// copiedPipe is a temporary file, the path that opens it, and the name of the pipe that it has come from.
type copiedPipe struct {
	*os.File
	path, pipe string
}

// spoolPipes copies stdin and other pipes to temporary files, since they may have to be read twice.
func (l *Logs) spoolPipes() error {
	l.in.Paths = slices.Clone(l.in.Paths)
	for i, path := range l.in.Paths {
		from := l.in.Stdin
		if !read.IsPipe(path) {
			continue
		} else if path != read.Stdin {
			pipe, err := os.Open(path)
			if err != nil {
				return err
			}
			defer pipe.Close()
			from = pipe
		}
		spool, err := os.CreateTemp("", "hpclog-input")
		if err != nil {
			return err
		}
		l.in.Paths[i] = spool.Name()
		// A file without a name goes away however the process ends. Only Linux can open it again.
		byNumber := fmt.Sprint("/proc/self/fd/", spool.Fd())
		if _, err := os.Stat(byNumber); err == nil && os.Remove(spool.Name()) == nil {
			l.in.Paths[i] = byNumber
		}
		if path == read.Stdin {
			path = "stdin"
		}
		l.spools = append(l.spools, copiedPipe{spool, l.in.Paths[i], path})
		if _, err := io.Copy(spool, from); err != nil {
			return fmt.Errorf("cannot keep a copy of %s: %w", path, err)
		}
	}
	return nil
}

// withPipeNames has the names that the user gave in the place of the temporary files'.
func (l *Logs) withPipeNames(err error) error {
	var pairs []string
	// In one pass, since a pipe may be named like a copy, and the highest number first, since 1 begins 10.
	for _, spool := range slices.Backward(l.spools) {
		pairs = append(pairs, spool.path, spool.pipe)
	}
	return reworded{err, strings.NewReplacer(pairs...).Replace(err.Error())}
}

type reworded struct {
	cause error
	text  string
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }

// Close removes the temporary files that Open made.
func (l *Logs) Close() {
	for _, spool := range l.spools {
		_ = spool.Close()
		_ = os.Remove(spool.Name())
	}
}
