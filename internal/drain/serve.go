//go:build linux

package drain

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// Own is what a drain program adds to the settings of the programs it serves.
type Own struct {
	Trace, Record, Output string
	Sinks                 []route.Sink
}

// Serve is the life of a drain process: it stands by while another drain is
// active, drains until the host is gone, and removes the journal.
func Serve(path string, own Own, diagnosis Diagnosis) error {
	// Launchers signal every process of a job. The drain ends when its host does.
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGPIPE, unix.SIGTSTP, unix.SIGTTOU)
	// A node runs a drain per rank, so each stays small.
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))

	j, err := journal.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the host was done before this drain had started
	}
	if err != nil {
		return err
	}
	if err := j.JoinAsDrain(); err != nil {
		return err
	}
	closeInherited()
	h := watchHost(j.ID, func() { journal.Signal(&j.Control.Doorbell) })
	for {
		if err := becomeActive(j, h); err != nil || finished(j) {
			return ignoreGone(err)
		}
		// The host has started this process, which so has the host's streams.
		d := New()
		s, err := d.open(j, h, Options{Origin: ownOrigin(j, h, own, diagnosis), Streams: sys.OwnStreams(), Sinks: own.Sinks, Diagnosis: diagnosis})
		if err != nil {
			return err
		}
		go Sweep(s.pipeline.Origin().Env[settings.JournalDirVar], diagnosis)
		d.Add(s)
		if d.Run(); s.hostGone {
			return nil
		}
		j.Unlock()
	}
}

func ignoreGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func finished(j *journal.Journal) bool {
	return j.Removed() || j.OpenTable() == nil && atomic.LoadUint32(&j.Table.Finished) != 0
}

func wantedByHost(j *journal.Journal) bool {
	return atomic.LoadUint32(&j.Control.DrainInHost) == journal.Marker
}

func becomeActive(j *journal.Journal, h *host) error {
	for {
		for wantedByHost(j) && !h.isGone() {
			time.Sleep(2 * time.Millisecond)
		}
		if _, err := j.Lock(true); err != nil || !wantedByHost(j) || h.isGone() {
			return err
		}
		j.Unlock()
	}
}

// ownOrigin returns nil if the journal has settings. Otherwise the host has
// just started this process, which so has its environment and folder.
func ownOrigin(j *journal.Journal, h *host, own Own, diagnosis Diagnosis) *settings.Origin {
	origin, err := j.Origin()
	if err != nil {
		dir, _ := os.Getwd()
		origin = h.originFrom(os.Environ(), dir, diagnosis)
	} else if origin.Started || j.OpenTable() == nil {
		return nil
	}
	origin.Trace, origin.Record, origin.Output, origin.HasSinks = own.Trace, own.Record, own.Output, len(own.Sinks) > 0
	return origin
}

// waitStatus prefers the status that hpclog run reports, since only new kernels tell others.
func (s *Source) waitStatus() *syscall.WaitStatus {
	supervisor := int(atomic.LoadUint32(&s.control.Supervisor))
	for deadline := time.Now().Add(time.Second); supervisor != 0 && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if status := atomic.LoadUint32(&s.control.WaitStatus); status != 0 {
			return new(syscall.WaitStatus(status - 1))
		}
		if os.Getppid() != supervisor && !alive(journal.Identify(supervisor), sys.ProcPath(supervisor)) {
			break
		}
	}
	return s.host.status
}

// closeInherited closes the host's descriptors, whose readers would otherwise
// wait for the drain. The drain's own are all marked close-on-exec.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}
