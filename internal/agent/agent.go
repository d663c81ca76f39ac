//go:build linux

// Package agent is the life of hpclog-drain: one process that drains the journals
// of all processes of a launch on a node.
//
// Every process that needs a drain starts hpclog-drain for its own journal. The
// first of these becomes the agent. Each later one hands the journal and the
// process's streams to it, and ends.
package agent

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/route"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
	"github.com/hpclog/hpclog/internal/watch/usage"
)

// Own is what a drain program adds to the settings of the programs it serves.
type Own struct {
	Trace, Record, Output string
	Sinks                 []route.Sink
}

type agent struct {
	own       Own
	name      string
	node      serve.Node
	diagnosis diagnosis
	listener  *net.UnixListener // nil if it serves only the first process
	ended     chan struct{}
	sweeping  sync.Mutex
	// stopConfig is the latest settings that have HPCLOG_STOP_AFTER.
	stopConfig atomic.Pointer[settings.Config]
	site       siteLaunch

	mutex    sync.Mutex
	sessions []*session
	// busy counts the sessions, and the requests that are on their way to become one.
	busy int
	// successor is set if an earlier agent of the launch has died.
	successor bool
	cores     unix.CPUSet
}

// diagnosis adds what only an agent watches.
type diagnosis struct {
	watch.Diagnosis
	usage usage.Node
}

func (d *diagnosis) Observers() []drain.Observer {
	return append(d.Diagnosis.Observers(), d.usage.Observer())
}

// Serve sees to it that the journal at path is drained. It returns when an agent
// has taken the journal or, if this process is the agent, when its last host is gone.
func Serve(path string, own Own) error {
	takeStderr(settings.StderrVar)
	ignoreSignals()
	j, err := journal.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the host was done before this drain had started
	}
	if err != nil {
		return err
	}
	takeStderr(settings.QuietStderrVar)
	if err := j.JoinAsDrain(); err != nil {
		return err
	}
	first := ownRequest(path)
	closeInherited()

	a := &agent{own: own, name: launchName(j, first.environ), ended: make(chan struct{}), busy: 1}
	// A drain program's own sinks are closed with their process, and so cannot serve another.
	if len(own.Sinks) == 0 {
		var handedOver bool
		if a.listener, handedOver = meet(a.name, first); handedOver {
			return nil
		}
	}
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2)) // widen adds more as processes come
	a.node.Keeper = a.keepSummaries()
	s, err := a.admit(first)
	j.Close()
	if err != nil {
		return ignoreGone(err)
	}
	if a.listener != nil {
		go a.acceptRequests()
	}
	go a.sweep()
	s.run()
	<-a.ended
	return nil
}

func ignoreGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// ignoreSignals is for launchers that signal every process of a job. The agent ends when its hosts have.
func ignoreSignals() {
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGPIPE, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	// These are ignored only when they are sent, and not when they tell of a fault.
	signal.Ignore(unix.SIGABRT, unix.SIGILL, unix.SIGTRAP, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSTKFLT, unix.SIGSYS)
	// Go ignores the other real-time signals by itself, and leaves these to the C library.
	for _, number := range []syscall.Signal{32, 34} {
		sys.IgnoreSignal(number)
	}
}

// inherited returns the descriptor that a variable names, or -1, and removes the variable.
func inherited(variable string) int {
	fd, err := strconv.Atoi(os.Getenv(variable))
	if _ = os.Unsetenv(variable); err != nil {
		return -1
	}
	unix.CloseOnExec(fd)
	return fd
}

func takeStderr(variable string) {
	if fd := inherited(variable); fd >= 0 {
		_ = unix.Dup3(fd, unix.Stderr, 0)
		_ = unix.Close(fd)
	}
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

// reserve keeps the agent alive until release. It reports false if the agent is ending.
func (a *agent) reserve() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.busy > 0 {
		a.busy++
	}
	return a.busy > 0
}

func (a *agent) release() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.busy--; a.busy > 0 {
		return
	}
	if a.listener != nil {
		_ = a.listener.Close() // whoever is still in its queue tries again, and becomes the next agent
	}
	close(a.ended)
}

func (a *agent) add(s *session, continued bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.sessions, a.successor = append(a.sessions, s), a.successor || continued
	a.widen(s.journal.ID.PID)
	a.borrowStreams()
}

func (a *agent) remove(s *session) {
	a.mutex.Lock()
	successor := a.successor
	a.mutex.Unlock()
	if successor {
		a.sweep() // a process may have died before it noticed that its agent had
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.sessions = slices.DeleteFunc(a.sessions, func(other *session) bool { return other == s })
	a.borrowStreams()
}

func (a *agent) sweep() {
	if !a.reserve() {
		return
	}
	defer a.release()
	a.sweeping.Lock()
	defer a.sweeping.Unlock()
	a.node.Sweep(os.Getenv(settings.JournalDirVar), a.name, &a.diagnosis.Diagnosis)
}
