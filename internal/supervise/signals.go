//go:build linux

package supervise

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/crash"
)

var forwarded = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGCONT,
	unix.SIGABRT, unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP, unix.SIGSYS, unix.SIGXCPU, unix.SIGPWR,
}

func forwardSignals(to *os.Process) {
	// A closed stderr must not end this process before the program.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	arrived := make(chan os.Signal, len(forwarded))
	signal.Notify(arrived, forwarded...)
	go func() {
		for s := range arrived {
			if fromKeyboard := (s == unix.SIGINT || s == unix.SIGQUIT) && inForeground(); !fromKeyboard {
				_ = to.Signal(s)
			}
		}
	}()
}

// inForeground reports whether the terminal's signals reach the program by themselves.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// dieOf returns in the first process of a PID namespace, which is immune.
func dieOf(s syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the core file is the program's
	crash.RestoreDefault(s)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, new(unix.Sigset_t), nil)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
	time.Sleep(10 * time.Millisecond)
}
