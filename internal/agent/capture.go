//go:build linux

package agent

import (
	"fmt"
	"os"
	"slices"

	"github.com/hpclog/hpclog/internal/settings"
)

// makeCaptures gives the journal a file for each stream that is captured, and reports whether there is any.
func (s *session) makeCaptures(config *settings.Config, job settings.Job) (made bool) {
	var paths []string
	for stream, capture := range config.Capture {
		if capture == settings.NotCaptured {
			continue
		}
		// A relay would turn a file into a pipe. That is only worth it if the user has asked, or if ranks may share the file.
		var path string
		if capture == settings.Recorded && job.Rank == 0 && job.Size <= 1 {
			path = s.streams[stream].readablePath()
		}
		if path != "" && slices.Contains(paths, path) {
			continue
		}
		paths = append(paths, path)
		if err := s.journal.MakeCapture(stream, path); err == nil {
			made = true
		} else if capture == settings.Written {
			s.say("hpclog run", fmt.Sprintf("%s is not captured: %v", settings.CaptureChannels[stream], err))
		}
	}
	return made
}

// readablePath returns "" unless the stream is a regular file that has a name.
func (held *stream) readablePath() string {
	path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", held.fd))
	named, err := os.Stat(path)
	if info, _ := held.file.Stat(); err != nil || !named.Mode().IsRegular() || !os.SameFile(info, named) {
		return ""
	}
	return path
}
