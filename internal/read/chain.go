package read

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// chain reads the files of one output in turn: its backups, then the current file.
type chain struct {
	set    *Set
	folder *folder
	name   string
	// named is set if the user gave the file itself, and not its folder.
	named        bool
	wantsCurrent bool
	queue        []string // backups still to read
	newest       string   // the newest backup seen in the folder so far
	finished     fs.FileInfo

	content *content
	scanner *logfile.Scanner
	// entries counts those of the open file.
	entries int
	// If isEnding is set, older records are left out: the chain's first file is read from the offset from on.
	isEnding bool
	from     int64
	// start is the text of the last start record, or empty after an end record.
	start      string
	nodeStarts nodeStarts
	// last holds the time and rank of the open file's last record, and the
	// field began of its last start record.
	last struct {
		time  int64
		rank  int
		began string
	}
}

func (c *chain) files() *outputFiles { return c.folder.outputs[c.name] }

// update queues the new backups that the last listing of the folder found.
func (c *chain) update() {
	for _, backup := range c.files().backups {
		if backup > c.newest && c.wantsCurrent {
			c.queue, c.newest, c.finished = append(c.queue, backup), backup, nil
		}
	}
	if c.content != nil {
		c.content.compare(c.files().current)
	}
}

func (c *chain) next(e *logfile.Entry) error {
	for {
		if c.scanner == nil {
			if err := c.openNext(); err != nil {
				return err
			}
			continue
		}
		err := c.scanner.Next(e)
		if err == nil {
			c.noteJoin(e)
			records, _ := e.Records()
			if c.entries += records; c.isEnding {
				c.keepToEnding(e)
			}
		}
		switch {
		case err == nil && e.OnNode && c.nodeStarts.repeats(e):
		case err == nil && !c.set.options.AllStarts && c.repeatsStart(e):
		case err == nil || errors.Is(err, logfile.ErrPending):
			return err
		default:
			c.close()
		}
	}
}

// noteJoin detects a file that is several logs concatenated. The sign is a start
// record that goes back in time, and is of another rank or repeats the same process.
func (c *chain) noteJoin(e *logfile.Entry) {
	if e.Is(record.KindStart) && !e.OnNode {
		began := e.Event().Field(record.BeganKey).Text
		c.set.joined = c.set.joined || e.Time < c.last.time && (e.Rank != c.last.rank || began == c.last.began)
		c.last.began = strings.Clone(began)
	}
	c.last.time, c.last.rank = e.Time, e.Rank
}

// repeatsStart reports whether e is a start record that only heads a rotated file or a flight
// recorder's file. With those skipped, a run reads the same however it was split into files.
func (c *chain) repeatsStart(e *logfile.Entry) bool {
	if e.Is(record.KindEnd) {
		c.start = ""
	}
	if !e.Is(record.KindStart) {
		return false
	}
	earlier := c.start
	c.start = string(format.AppendBody(nil, e.Event()))
	return c.start == earlier || !c.named && strings.Contains(c.name, ".flight")
}

// pathsAhead returns the file that is being read, and those that follow it.
func (c *chain) pathsAhead() (paths []string) {
	if c.content != nil {
		paths = append(paths, c.content.file.path)
	}
	for _, backup := range c.queue {
		path := filepath.Join(c.folder.path, backup)
		if _, err := os.Stat(path); err != nil {
			path += ".gz"
		}
		paths = append(paths, path)
	}
	if c.wantsCurrent {
		paths = append(paths, filepath.Join(c.folder.path, c.name))
	}
	return paths
}

// openNext opens the chain's next file. It also returns nil if it only
// skipped a file or listed the folder again, so the caller must loop.
func (c *chain) openNext() error {
	var k *content
	var err error
	name, files := c.name, c.files()
	switch {
	case len(c.queue) > 0:
		name, c.queue = c.queue[0], c.queue[1:]
		k, err = c.openBackup(name, nil)
	case files.current != nil && os.SameFile(files.current, c.set.options.Except):
		return io.EOF
	case c.wantsCurrent && files.current != nil && (c.finished == nil || !os.SameFile(c.finished, files.current)):
		k = &content{chain: c, file: &file{set: c.set, path: filepath.Join(c.folder.path, name), info: files.current}}
		switch err = k.start(); {
		case errors.Is(err, errMoved):
			return c.await()
		case err != nil:
			k.file.close()
			c.finished = files.current
		case c.set.follow && len(k.file.head) == 0:
			k.file.close() // without a head, it could not be told from a later file with its inode
			return logfile.ErrPending
		case c.isRotatedSinceListing(files.current, k.file.info):
			k.file.close()
			return nil
		}
	case c.wantsCurrent && (c.set.follow || files.unsettled):
		return c.await()
	default:
		return io.EOF
	}
	path := filepath.Join(c.folder.path, name)
	if err != nil {
		c.set.problem(fmt.Errorf("%s: %w", path, err), c.named)
		return nil
	}
	c.content, c.scanner = k, logfile.NewScanner(&c.set.reading, k.file.path, k, c.set.bufferBytes())
	return nil
}

// isRotatedSinceListing reports whether the file that was opened may be a later one than
// that listed. The inode does not tell: a new file often gets that of a deleted backup.
func (c *chain) isRotatedSinceListing(listed, opened fs.FileInfo) bool {
	if opened.Size() == listed.Size() && opened.ModTime().Equal(listed.ModTime()) && opened.Size() > 0 || !c.folder.hasChanged() {
		return false
	}
	c.set.lookAgain(c.folder)
	return len(c.queue) > 0 || c.files().current == nil
}

// await lists the folder again. When following, it returns ErrPending
// instead, and Merge lists it at its next poll.
func (c *chain) await() error {
	if c.set.follow {
		return logfile.ErrPending
	}
	c.set.lookAgain(c.folder)
	return nil
}

func (c *chain) close() {
	if c.scanner == nil {
		return
	}
	c.set.problem(c.scanner.Close(), c.named)
	if c.content.backup == "" {
		c.finished = c.content.file.info
	}
	c.content.file.close()
	c.content, c.scanner, c.last.time, c.entries, c.from = nil, nil, 0, 0, 0
}
