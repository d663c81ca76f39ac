//go:build linux

package agent

import (
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// readFile is a file that a program writes by itself, and whose end stands in for a relay's copy.
type readFile struct {
	path    string
	rank    int
	capture *journal.Capture
}

// makeCaptures gives the journal a file for each stream that is captured, and reports whether there is any.
func (s *session) makeCaptures(config *settings.Config, job settings.Job) (made bool) {
	var lastPath string
	for number, how := range config.Capture {
		if how == settings.NotCaptured {
			continue
		}
		held := s.streams[number]
		info, err := held.file.Stat()
		if err != nil {
			continue
		}
		var path string
		if how == settings.Recorded && !held.hidesARelay(info, job) {
			path = held.pathOfFile(info)
			if path == "" || path == lastPath {
				continue
			}
			lastPath = path
		}
		capture, err := s.journal.MakeCapture(number, path, sys.AccessTo(info))
		if err != nil && how == settings.Written {
			s.say("hpclog run", fmt.Sprintf("%s is not captured: %v", settings.CaptureChannels[number], err))
		}
		if err == nil && path != "" {
			// Ranks on other nodes can share a file only by appending to it.
			flags, _ := unix.FcntlInt(uintptr(held.fd), unix.F_GETFL, 0)
			s.noteReadFile(readFile{path, job.Rank, capture}, job.Size > 1 && flags&unix.O_APPEND != 0)
		}
		made = made || err == nil
	}
	return made
}

// hidesARelay reports whether the program would not notice a relay. That holds for
// a pipe, and for the terminal or socket through which a launcher reads its ranks.
func (held *stream) hidesARelay(info fs.FileInfo, job settings.Job) bool {
	kind := info.Mode().Type()
	return kind == fs.ModeNamedPipe || job.Launcher != "" && (kind == fs.ModeSocket || term.IsTerminal(held.fd))
}

// pathOfFile returns "" unless the stream is a regular file that has a name.
func (held *stream) pathOfFile(info fs.FileInfo) string {
	path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", held.fd))
	if named, err := os.Stat(path); err != nil || !named.Mode().IsRegular() || !os.SameFile(info, named) {
		return ""
	}
	return path
}

// noteReadFile marks a file that several ranks write, so that a verdict does not take one rank's words for another's.
func (s *session) noteReadFile(own readFile, shared bool) {
	s.agent.mutex.Lock()
	defer s.agent.mutex.Unlock()
	for _, other := range s.agent.sessions {
		for _, file := range other.readFiles {
			if file.path == own.path && file.rank != own.rank {
				shared = true
				atomic.StoreUint32(&file.capture.Shared, 1)
				atomic.StoreUint32(&own.capture.Watched, 0)
			}
		}
	}
	if shared {
		atomic.StoreUint32(&own.capture.Shared, 1)
	}
	s.readFiles = append(s.readFiles, own)
}
