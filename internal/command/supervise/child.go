//go:build linux

package supervise

import (
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// ExecCommand is the hidden command with which hpclog runs Exec.
const ExecCommand = "__exec"

// program is what a held process is told to exec.
type program struct {
	Path                   string
	Arguments, Environment []string
	Signals                signalState
	Refusal                int // if not 0, exit with this status instead of starting the program
}

// heldProcess is a child that waits for the order to exec the program. It is
// started early because the journal's name contains its pid.
type heldProcess struct {
	*exec.Cmd
	orders *os.File
}

func startHeld(withStreams bool) (*heldProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	orders, toChild, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer orders.Close()
	// Let the child inherit the pipe under its present number. ExtraFiles
	// would move it to 3, which may be a descriptor from the launcher.
	if _, err := unix.FcntlInt(orders.Fd(), unix.F_SETFD, 0); err != nil {
		return nil, err
	}
	command := exec.Command(self, ExecCommand, strconv.Itoa(int(orders.Fd())))
	if withStreams {
		command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	}
	return &heldProcess{command, toChild}, command.Start()
}

func (h *heldProcess) release(p program) {
	_ = gob.NewEncoder(h.orders).Encode(p) // fails if a signal has killed the child; its wait status shows that
	_ = h.orders.Close()
}

// Exec is the main function of a held process. It returns only if the program does not start.
func Exec(descriptor string) int {
	runtime.LockOSThread()
	// If hpclog run is killed, the program must die too.
	_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)
	number, _ := strconv.Atoi(descriptor)
	orders := os.NewFile(uintptr(number), "orders")
	var p program
	if gob.NewDecoder(orders).Decode(&p) != nil {
		return cannotRun
	}
	_ = orders.Close()
	if p.Refusal != 0 {
		return p.Refusal
	}
	p.Signals.apply()
	err := syscall.Exec(p.Path, p.Arguments, p.Environment)
	if errors.Is(err, unix.ENOEXEC) && !isBinary(p.Path) { // a script without #!
		err = syscall.Exec("/bin/sh", append([]string{"sh", p.Path}, p.Arguments[1:]...), p.Environment)
	}
	if errors.Is(err, unix.ENOENT) {
		say("cannot run %s: its interpreter does not exist (check its #! line, also for a carriage return)", p.Path)
		return notFound
	}
	say("cannot run %s: %v", p.Path, err)
	return cannotRun
}

func isBinary(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [4]byte
	_, _ = file.Read(magic[:])
	return string(magic[:]) == "\x7fELF"
}
