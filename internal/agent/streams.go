//go:build linux

package agent

import (
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// A reader of a process's stream sees its end only when all copies are closed. So
// the agent holds a stream no longer than the process lives and, under hpclog run,
// no longer than it has a use for it.

// stream is the agent's copy of a process's stdout or stderr. Outputs write to
// file at any time, so it is changed by putting another file under its number.
type stream struct {
	file *os.File
	fd   int
	// released is set once the agent has let go of the stream.
	released bool
}

func (s *session) takeDescriptors() error {
	defer s.request.close()
	for i, given := range s.request.descriptors {
		// Go takes a file that it has not seen to be non-blocking for one that it need not wait for at Close.
		fd, err := unix.Open(os.DevNull, unix.O_WRONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			fd, err = unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0) // a system without /dev
		}
		if err != nil {
			s.closeDescriptors()
			return err
		}
		file := os.NewFile(uintptr(fd), "stream")
		if _ = unix.Dup3(given, fd, unix.O_CLOEXEC); i < 2 {
			s.streams[i+1] = &stream{file: file, fd: fd}
		} else {
			s.waiter = file
		}
	}
	return nil
}

func (s *session) closeDescriptors() {
	for _, held := range s.streams {
		if held != nil {
			_ = held.file.Close()
		}
	}
	if s.waiter != nil {
		_ = s.waiter.Close()
	}
}

// borrowStreams gives the agent itself the streams of a process that lives, for
// what a drain program's sinks or the Go runtime print. The caller holds the mutex.
func (a *agent) borrowStreams() {
	for number := unix.Stdout; number <= unix.Stderr; number++ {
		if len(a.sessions) > 0 {
			_ = unix.Dup3(a.sessions[0].streams[number].fd, number, 0)
		} else if len(a.own.Sinks) == 0 {
			silence(number)
		}
	}
}

func silence(fd int) {
	if null, err := unix.Open(os.DevNull, unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
		_ = unix.Dup3(null, fd, unix.O_CLOEXEC)
		_ = unix.Close(null)
	}
}

func (held *stream) hasAReader() bool {
	var info unix.Stat_t
	_ = unix.Fstat(held.fd, &info)
	return info.Mode&unix.S_IFMT == unix.S_IFIFO || info.Mode&unix.S_IFMT == unix.S_IFSOCK || term.IsTerminal(held.fd)
}

// fileID tells open files apart.
type fileID struct{ device, inode uint64 }

func (id fileID) is(path string) bool {
	var other unix.Stat_t
	return unix.Stat(path, &other) == nil && id == fileID{other.Dev, other.Ino}
}

// stderrOfProgram is the agent's own, unless a relay stands between.
func (s *session) stderrOfProgram() fileID {
	if c := s.journal.Control; atomic.LoadUint64(&c.StderrInode) != 0 {
		return fileID{c.StderrDevice, c.StderrInode}
	}
	var info unix.Stat_t
	_ = unix.Fstat(s.streams[unix.Stderr].fd, &info)
	return fileID{info.Dev, info.Ino}
}

// letGo closes the agent's copy of a stream, and tells the waiter to close its own.
func (s *session) letGo(number int) {
	silence(s.streams[number].fd)
	s.streams[number].released = true
	s.streamsChanged()
	_, _ = s.waiter.Write([]byte{byte(number)})
}

// retakeStdout is for a program that has just exec'd or called log.Start, and now names stdout as an output.
func (s *session) retakeStdout() {
	number := unix.Stdout
	fd, err := unix.PidfdOpen(s.journal.ID.PID, 0)
	if pidfd := fd; err == nil {
		fd, err = unix.PidfdGetfd(pidfd, number, 0)
		_ = unix.Close(pidfd)
	}
	if err != nil { // before Linux 5.6, or where ptrace is restricted
		fd, err = unix.Open(s.proc+"/fd/"+strconv.Itoa(number), unix.O_WRONLY|unix.O_APPEND|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	}
	if err == nil {
		_ = unix.Dup3(fd, s.streams[number].fd, unix.O_CLOEXEC)
		_ = unix.Close(fd)
		s.streams[number].released = false
		s.streamsChanged()
	}
}

func (s *session) streamsChanged() {
	s.agent.mutex.Lock()
	defer s.agent.mutex.Unlock()
	s.agent.borrowStreams()
}

func (s *session) holdStreamsFor(config *settings.Config) {
	has := func(is func(settings.Output) bool) bool { return slices.ContainsFunc(config.Outputs, is) }
	traces := slices.ContainsFunc(config.Trace, func(r settings.Rule) bool { return r.Level < record.Warn })
	s.tracesToStderr.Store(traces && has(func(o settings.Output) bool { return o.Stream == settings.Stderr && o.Level < record.Warn }))
	s.hasOnlyStderr.Store(!has(func(o settings.Output) bool { return o.Stream != settings.Stderr }))
	// A sink of the drain program's may print.
	s.holdStdout(len(s.agent.own.Sinks) > 0 || has(func(o settings.Output) bool { return o.Stream == settings.Stdout || o.URL != nil }))
}

func (s *session) holdStdout(needed bool) {
	if held := s.streams[unix.Stdout]; !needed && held.hasAReader() {
		s.letGo(unix.Stdout)
	} else if needed && held.released {
		s.retakeStdout()
	}
}

// followStderr lets go of stderr once the program has. Until then it stays, to say how the
// program ended. What the program has under that number afterwards may be any file of its
// own, and is left alone. No event tells of a close, so this looks now and then.
func (s *session) followStderr() {
	const soon, seldom = 50 * time.Millisecond, time.Second
	held, began := s.streams[unix.Stderr], time.Now()
	// Many programs close their streams just before they end, so it takes two looks in a row.
	for pause, wasClosed := soon, false; held.hasAReader(); {
		select {
		case <-s.ended:
			return
		case <-time.After(pause):
		}
		closed := !s.tracesToStderr.Load() && s.hasClosed(s.stderrOfProgram())
		if closed && wasClosed {
			s.letGo(unix.Stderr)
		}
		if pause, wasClosed = max(time.Since(began), soon), closed; closed {
			pause = soon
		} else if pause > seldom/2 {
			pause = sys.UntilBeat(seldom)
		}
	}
}

func (s *session) hasClosed(held fileID) bool {
	folder := s.proc + "/fd/"
	// A program that only sends its stderr elsewhere must not lose its crash report by that.
	if held.is(folder+"2") || s.hasOnlyStderr.Load() && unix.Access(folder+"2", unix.F_OK) == nil {
		return false
	}
	entries, err := os.ReadDir(folder)
	// A process that is ending has no memory left, and nor has a main thread that has ended alone.
	resident := sys.ReadStat(s.proc).Field(sys.StatResident)
	return err == nil && resident != "" && resident != "0" && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return held.is(folder + e.Name()) })
}
