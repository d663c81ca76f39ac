//go:build linux && (amd64 || arm64)

package stacks

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// thread is what /proc says of a thread, without stopping it.
type thread struct {
	id                    int32
	name, state, waitsFor string // as ps shows them
	// call is set if the thread sleeps in a system call, and registers if it sleeps at all.
	call      *systemCall
	number    uint64
	arguments [6]uint64
	registers registers
	transfers bool // see watch
}

type systemCall struct {
	name string
	way  way
}

type way int

const (
	// A thread that ptrace stops in most calls would get EINTR, or a short count.
	delicate way = iota
	onFile       // delicate, and its first argument is a descriptor
	resumes      // the kernel takes it up again, with what is left of its timeout
)

// systemCalls has those in which threads wait. Each processor adds its own.
var systemCalls = map[uint64]systemCall{
	unix.SYS_FUTEX: {"futex", resumes}, unix.SYS_NANOSLEEP: {"nanosleep", resumes}, unix.SYS_CLOCK_NANOSLEEP: {"nanosleep", resumes},
	unix.SYS_PPOLL: {"poll", resumes}, unix.SYS_PSELECT6: {"select", resumes}, unix.SYS_WAIT4: {"wait", resumes}, unix.SYS_WAITID: {"wait", resumes},
	unix.SYS_RT_SIGSUSPEND: {"sigsuspend", resumes}, unix.SYS_RESTART_SYSCALL: {restarted, resumes},

	unix.SYS_READ: {"read", onFile}, unix.SYS_READV: {"read", onFile}, unix.SYS_PREAD64: {"read", onFile}, unix.SYS_PREADV: {"read", onFile},
	unix.SYS_WRITE: {"write", onFile}, unix.SYS_WRITEV: {"write", onFile}, unix.SYS_PWRITE64: {"write", onFile}, unix.SYS_PWRITEV: {"write", onFile},
	unix.SYS_RECVFROM: {"recv", onFile}, unix.SYS_RECVMSG: {"recv", onFile}, unix.SYS_SENDTO: {"send", onFile}, unix.SYS_SENDMSG: {"send", onFile},
	unix.SYS_ACCEPT: {"accept", onFile}, unix.SYS_ACCEPT4: {"accept", onFile}, unix.SYS_CONNECT: {"connect", onFile},
	unix.SYS_FSYNC: {"fsync", onFile}, unix.SYS_FDATASYNC: {"fsync", onFile}, unix.SYS_FLOCK: {"flock", onFile}, unix.SYS_FCNTL: {"fcntl", onFile},
	unix.SYS_IOCTL: {"ioctl", onFile}, unix.SYS_GETDENTS64: {"getdents", onFile}, unix.SYS_FSTAT: {"stat", onFile},

	unix.SYS_OPENAT: {"open", delicate}, unix.SYS_CLOSE: {"close", delicate}, unix.SYS_STATX: {"stat", delicate},
	unix.SYS_EPOLL_PWAIT: {"epoll_wait", delicate}, unix.SYS_RT_SIGTIMEDWAIT: {"sigwait", delicate},
	unix.SYS_SEMOP: {"semop", delicate}, unix.SYS_SEMTIMEDOP: {"semop", delicate}, unix.SYS_IO_GETEVENTS: {"io_getevents", delicate},
}

func readThread(task string) (t thread) {
	read := func(name string) string {
		text, _ := os.ReadFile(task + "/" + name)
		return strings.TrimSpace(string(text))
	}
	t.id, t.name, t.waitsFor = int32(sys.OwnPID(task)), read("comm"), read("wchan")
	t.state = sys.ReadStat(task).Field(sys.StatState)
	// The line is "running", or the call's number and arguments, the stack pointer and the program counter.
	words := strings.Fields(read("syscall"))
	if len(words) == 1 {
		t.state = "R"
	} else if len(words) >= 3 {
		t.state = strings.Replace(t.state, "R", "S", 1)
		t.registers = registers{stackPointer: parseNumber(words[len(words)-2]), programCounter: parseNumber(words[len(words)-1])}
	}
	if len(words) > 3 {
		call, known := systemCalls[parseNumber(words[0])]
		if !known {
			call.name = "system call " + words[0]
		}
		t.call, t.number = &call, parseNumber(words[0])
		for i, word := range words[1:min(len(words)-2, 1+len(t.arguments))] {
			t.arguments[i] = parseNumber(word)
		}
	}
	return t
}

// restarted is what /proc shows of a call with a timeout once the thread has been stopped in it.
const restarted = "restart_syscall"

// nameRestarted tells from the frames which of the three such calls it is.
func nameRestarted(s *record.Stack) {
	name := "futex"
	if len(s.Frames) > 0 {
		name = cmp.Or(sleepsIn.FindString(s.Frames[0].Function), name)
	}
	s.State = strings.Replace(s.State, restarted, name, 1)
}

func (t *thread) mayStop() bool {
	return t.state == "R" && !t.transfers || t.state == "S" && t.call != nil && t.call.way == resumes
}

var (
	nameless = regexp.MustCompile(`^(pipe|socket):\[\d+\]$`)
	// sleepsIn tells the system call from the function that a thread sleeps in.
	sleepsIn = regexp.MustCompile(`futex|nanosleep|poll|pipe_read|pipe_write`)
)

// describe returns "" for a thread that has ended.
func (t *thread) describe(proc string, m memory) string {
	switch t.state {
	case "", "Z", "X":
		return ""
	case "R":
		return record.Running
	case "T", "t":
		return "stopped"
	}
	text := "blocked"
	switch {
	case t.call != nil:
		text += " in " + t.call.name
	case len(t.waitsFor) > 1:
		text += " in " + cmp.Or(sleepsIn.FindString(t.waitsFor), t.waitsFor)
	}
	if file := t.file(proc, m); file != "" {
		text += " of " + nameless.ReplaceAllString(file, "a $1")
	}
	if t.state == "D" {
		text += ", waiting for a disk or a file server"
	}
	return text
}
