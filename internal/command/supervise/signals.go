//go:build linux

package supervise

import (
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/sys"
)

// kept lists the signals that are not forwarded: those that cannot be caught, that
// stop a process, that concern hpclog run itself, or that the Go runtime and libc use.
var kept = []syscall.Signal{
	unix.SIGKILL, unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGCHLD, unix.SIGPIPE, unix.SIGXFSZ, unix.SIGURG, unix.SIGPROF, 32, 33,
}

// forwarder passes signals on, and remembers which have come.
type forwarder struct{ seen atomic.Uint64 }

func forwardSignals(to *os.Process) *forwarder {
	// A closed stderr must not end this process before the program.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	f, arrived, w := new(forwarder), make(chan os.Signal, 64), startWitness()
	for s := syscall.Signal(1); s <= 64; s++ {
		if !slices.Contains(kept, s) {
			signal.Notify(arrived, s)
		}
	}
	go func() {
		for s := range arrived {
			f.seen.Or(1 << (s.(syscall.Signal) - 1))
			if (s == unix.SIGINT || s == unix.SIGQUIT) && w.struck() {
				w = startWitness()
			} else {
				_ = to.Signal(s)
			}
		}
	}()
	return f
}

// got reports whether hpclog run also received the signal that ended the
// program. It waits briefly, since a launcher signals one process after another.
func (f *forwarder) got(status syscall.WaitStatus) bool {
	if !status.Signaled() {
		return false
	}
	seen := func() bool { return f.seen.Load()>>(status.Signal()-1)&1 != 0 }
	for deadline := time.Now().Add(30 * time.Millisecond); !seen() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	return seen()
}

// witness is closed when an idle child in our process group dies. That tells Ctrl-C, which the
// terminal sends to the whole group and must not be forwarded, from a signal sent to hpclog run alone.
type witness chan struct{}

// startWitness returns nil without a terminal.
func startWitness() witness {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return nil
	}
	_ = terminal.Close()
	idle, err := startHeld(false)
	if err != nil {
		return nil
	}
	w := make(witness)
	go func() {
		_ = idle.Wait()
		_ = idle.orders.Close()
		close(w)
	}()
	return w
}

func (w witness) struck() bool {
	if w == nil {
		return false
	}
	select {
	case <-w:
		return true
	case <-time.After(200 * time.Millisecond):
		return false
	}
}

// dieOf kills this process with signal s. It returns if this is the first
// process of a PID namespace, which ignores such signals.
func dieOf(s syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // dump no core, which could overwrite the program's
	sys.RestoreDefaultSignal(s)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, new(unix.Sigset_t), nil)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
	time.Sleep(10 * time.Millisecond)
}
