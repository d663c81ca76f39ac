//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// Drains meet at a socket in the abstract namespace. Only one of them can bind its
// name, and the name is free again when that one dies, so nothing is left to clean up.
//
// The agent greets with a byte. The other sends a request, and gets a second byte
// once the agent has taken the journal.

// greetingTime is how long a drain waits for an agent that stands still, before
// it serves its process by itself. The process waits twice as long.
const greetingTime = settings.DefaultWait / 2

// request is all that an agent needs to serve a process.
type request struct {
	journal, dir string
	environ      []string
	// descriptors are the process's stdout and stderr, and under hpclog run a socket to its waiter.
	descriptors []int
}

// ownRequest is for the process that has started this one, which so has its environment, folder and streams.
func ownRequest(journal string) *request {
	r := &request{journal: journal}
	for _, stream := range []int{unix.Stdout, unix.Stderr} {
		copied, _ := unix.FcntlInt(uintptr(stream), unix.F_DUPFD_CLOEXEC, 0)
		r.descriptors = append(r.descriptors, copied)
	}
	if waiter := inherited(settings.WaiterVar); waiter >= 0 {
		r.descriptors = append(r.descriptors, waiter)
	}
	r.dir, _ = os.Getwd()
	r.environ = os.Environ()
	return r
}

func (r *request) close() {
	for _, fd := range r.descriptors {
		_ = unix.Close(fd)
	}
}

// meet hands r to the agent of that name, or returns the listener that makes the
// caller that agent. With neither, the caller serves its process by itself.
func meet(name string, r *request) (_ *net.UnixListener, handedOver bool) {
	for deadline, refusals := time.Now().Add(greetingTime), 0; time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		// Those that an agent has no room for share a second one, and so on.
		address := &net.UnixAddr{Net: "unix", Name: fmt.Sprint("@hpclog-agent-", name, "-", refusals)}
		listener, err := net.ListenUnix("unix", address)
		if !errors.Is(err, unix.EADDRINUSE) {
			return listener, false
		}
		// Other errors come from an agent that is just starting or ending.
		if err := handOver(address, r, deadline); err == nil {
			return nil, true
		} else if errors.Is(err, errRefused) {
			refusals++
		}
	}
	return nil, false
}

var errRefused = errors.New("the agent is another user's, or takes no more")

// The agent's answers.
const (
	yes = 'y'
	no  = 'n'
)

func handOver(address *net.UnixAddr, r *request, deadline time.Time) error {
	conn, err := net.DialUnix("unix", nil, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if !isOwnUser(conn) {
		return errRefused
	}
	_ = conn.SetDeadline(deadline)
	if err := readAnswer(conn); err != nil {
		return err
	}
	// From here on the agent may have the descriptors, and two must not answer one waiter.
	_ = conn.SetDeadline(time.Time{})
	if _, _, err := conn.WriteMsgUnix([]byte{yes}, unix.UnixRights(r.descriptors...), nil); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, strings.Join(append([]string{r.journal, r.dir}, r.environ...), "\x00")+"\x00"); err != nil {
		return err
	}
	_ = conn.CloseWrite()
	return readAnswer(conn)
}

func readAnswer(conn *net.UnixConn) error {
	var answer [1]byte
	if _, err := io.ReadFull(conn, answer[:]); err != nil || answer[0] == yes {
		return err
	}
	return errRefused
}

// isOwnUser is the only guard of a socket that has no file, and so no permissions.
func isOwnUser(conn *net.UnixConn) (own bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
			own = err == nil && int(peer.Uid) == os.Geteuid()
		})
	}
	return own
}

func (a *agent) acceptRequests() {
	for {
		conn, err := a.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(10 * time.Millisecond)
		case isOwnUser(conn) && a.reserve():
			go a.answer(conn)
		default:
			_ = conn.Close()
		}
	}
}

func (a *agent) answer(conn *net.UnixConn) {
	s, err := a.receive(conn)
	answer := byte(yes)
	if err != nil {
		answer = no // if it is the journal that is wrong, the other will find that out, and say so
	}
	_, _ = conn.Write([]byte{answer})
	if _ = conn.Close(); err != nil {
		a.release()
		return
	}
	s.run()
}

func (a *agent) receive(conn *net.UnixConn) (*session, error) {
	if !a.hasRoom() {
		return nil, errRefused
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = conn.Write([]byte{yes})
	r, rights := new(request), make([]byte, unix.CmsgSpace(3*4))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if messages, _ := unix.ParseSocketControlMessage(rights[:max(size, 0)]); len(messages) > 0 {
		r.descriptors, _ = unix.ParseUnixRights(&messages[0])
	}
	text, readErr := io.ReadAll(conn)
	words := sys.SplitList(text)
	if err != nil || readErr != nil || len(words) < 2 || len(r.descriptors) < 2 {
		r.close()
		return nil, errRefused
	}
	r.journal, r.dir, r.environ = words[0], words[1], slices.Clip(words[2:])
	return a.admit(r)
}

// hasRoom reports whether ulimit -n leaves descriptors for all that are reserved.
func (a *agent) hasRoom() bool {
	const perSession, spare = 16, 64
	var limit unix.Rlimit
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || uint64(a.busy*perSession+spare) <= limit.Cur
}
