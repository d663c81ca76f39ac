//go:build linux

package serve

import (
	"context"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// host is another process, whose end is awaited.
type host struct {
	id           journal.Identity
	proc         string
	gone         chan struct{}
	stopWatching func()
	// Both are set before gone is closed. The status is nil if the kernel does not tell it.
	goneAt time.Time
	status *syscall.WaitStatus
}

// watchHost closes gone once the process has ended.
func watchHost(id journal.Identity, pidfd int) *host {
	h := &host{id: id, proc: sys.ProcPath(id.PID), gone: make(chan struct{})}
	var err error
	if pidfd == 0 {
		pidfd, err = unix.PidfdOpen(id.PID, 0)
	}
	if err == nil {
		_ = unix.SetNonblock(pidfd, true) // so that Go waits for it without a thread
	}
	stopping, stop := context.WithCancel(context.Background())
	h.stopWatching = stop
	go func() {
		ended := false
		if err == nil {
			file := os.NewFile(uintptr(pidfd), "pidfd")
			context.AfterFunc(stopping, func() { _ = file.Close() })
			raw, _ := file.SyscallConn()
			_ = raw.Read(func(fd uintptr) bool {
				n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
				ended = n > 0 || !alive(id, h.proc) // the pid may have been another process's already
				return ended
			})
		}
		for !ended && stopping.Err() == nil && alive(id, h.proc) {
			time.Sleep(50 * time.Millisecond) // kernels before 5.3
		}
		if stopping.Err() == nil {
			h.goneAt, h.status = time.Now(), h.exitStatus(pidfd)
			close(h.gone)
		}
	}()
	return h
}

// goneHost stands for a process whose end nobody saw.
func goneHost(id journal.Identity) *host {
	h := &host{id: id, gone: make(chan struct{}), goneAt: time.Now()}
	close(h.gone)
	return h
}

// Alive reports whether a journal's process still runs.
func Alive(j *journal.Journal) bool {
	// The lock is the only sign from another PID namespace. It is not held
	// between an exec and the new program's first statement.
	return j.ID.Visible() && alive(j.ID, sys.ProcPath(j.ID.PID)) || j.HasWriter()
}

func alive(id journal.Identity, proc string) bool { return sys.IsAlive(id.PID, id.Start, proc) }

func (h *host) isGone() bool {
	select {
	case <-h.gone:
		return true
	default:
		return false
	}
}

func (h *host) kill() {
	if !h.isGone() && alive(h.id, h.proc) {
		_ = unix.Kill(h.id.PID, unix.SIGKILL)
	}
}

// exitStatus asks /proc while the process is a zombie, and afterwards the
// pidfd, which knows from Linux 6.15 on.
func (h *host) exitStatus(pidfd int) *syscall.WaitStatus {
	stat := sys.ReadStat(h.proc)
	code, err := strconv.ParseUint(stat.Field(sys.StatExitCode), 10, 32)
	// 0 is also what /proc shows when it may not tell.
	if err == nil && code != 0 && stat.Field(sys.StatStart) == strconv.FormatUint(h.id.Start, 10) {
		return new(syscall.WaitStatus(code))
	}
	const infoExit = 1 << 3
	info := unix.PidfdInfo{Mask: infoExit}
	if unix.IoctlPidfdInfo(pidfd, &info) == nil && info.Mask&infoExit != 0 {
		return new(syscall.WaitStatus(info.Exit_code))
	}
	if err == nil && stat.Field(sys.StatState) == "Z" {
		return new(syscall.WaitStatus(0))
	}
	return nil
}

// origin describes the host as /proc shows it, or returns nil.
func (h *host) origin(diagnosis drain.Diagnosis) *settings.Origin {
	dir, err := os.Readlink(h.proc + "/cwd")
	if err != nil {
		return nil
	}
	return Describe(h.id.PID, sys.ReadList(h.proc+"/environ"), dir, diagnosis)
}

// Describe returns the origin of another process.
func Describe(pid int, environ []string, dir string, diagnosis drain.Diagnosis) *settings.Origin {
	proc := sys.ProcPath(pid)
	command := sys.ReadList(proc + "/cmdline")
	origin := settings.NewOrigin(environ, dir, pid, command)
	origin.Parent = sys.ParentOf(pid)
	origin.Program, _ = os.Readlink(proc + "/exe")
	origin.GoHost = diagnosis.IsGoProgram(proc + "/exe")
	// Python's multiprocessing marks the workers that it does not fork.
	origin.Worker = !origin.GoHost && len(command) > 0 &&
		(slices.Equal(command, sys.ReadList(sys.ProcPath(origin.Parent)+"/cmdline")) || slices.Contains(command, "--multiprocessing-fork"))
	return origin
}
