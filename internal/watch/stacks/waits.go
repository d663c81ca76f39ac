//go:build linux && (amd64 || arm64)

package stacks

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file says what a sleeping thread waits for, as far as Linux tells.

// WaitOf takes the thread's folder in /proc. It does not stop the thread.
func WaitOf(task string) (w Wait) {
	t, proc := readThread(task), filepath.Dir(filepath.Dir(task))
	file, err := os.Open(proc + "/mem")
	if t.call == nil || err != nil {
		return Wait{Endless: t.state == "Z"} // a main thread that has ended alone
	}
	defer file.Close()
	descriptors, untimed := t.awaitedDescriptors(proc, memory{file})
	w.Endless = untimed && !mayHaveTimer(task, proc)
	w.Processes = t.lockHolders(proc)
	for _, fd := range descriptors {
		link := fmt.Sprint(proc, "/fd/", fd)
		switch kind, _ := cachedStat(link); {
		case isTerminal(link):
			w.ForUser, w.Endless = true, false
		case kind == unix.S_IFIFO:
			others := otherEnds(link)
			w.ForUser = w.ForUser || fd == 0 && slices.ContainsFunc(others, passesTerminalOn)
			w.Processes, w.Endless = append(w.Processes, others...), w.Endless && len(others) > 0
		case kind != unix.S_IFREG && kind != unix.S_IFDIR || strings.HasPrefix(targetOf(link), "anon_inode:"): // a socket, a device or a timer may yet bring something
			w.Endless = false
		}
	}
	return w
}

// mayHaveTimer goes by the handler for alarm(2), whose timer does not show in /proc. bash has one as soon as a script traps EXIT.
func mayHaveTimer(task, proc string) bool {
	timers, _ := os.ReadFile(proc + "/timers")
	handlesAlarm := parseNumber("0x"+statusField(task, "SigCgt"))>>(unix.SIGALRM-1)&1 != 0
	return len(timers) > 0 || handlesAlarm && path.Base(targetOf(proc+"/exe")) != "bash"
}

var terminal = regexp.MustCompile(`^/dev/(pts/\d+|tty\w*|console)$`)

func isTerminal(link string) bool { return terminal.MatchString(targetOf(link)) }

// passesTerminalOn reports whether a process is a launcher, or the proxy of one, whose own input is a terminal.
func passesTerminalOn(proc string) bool {
	name, stat := sys.ReadNameAndStat(proc)
	return settings.IsLauncher(name) && (isTerminal(proc+"/fd/0") || passesTerminalOn("/proc/"+stat.Field(sys.StatParent)))
}

func targetOf(link string) string {
	target, _ := os.Readlink(link)
	return target
}

// cachedStat does not ask the file's server, which may be the very thing that hangs. Both are 0 if the file is gone.
func cachedStat(link string) (kind uint16, inode uint64) {
	var info unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &info)
	return info.Mode & unix.S_IFMT, info.Ino
}

// awaitedDescriptors also reports whether the call is known to have no time-out.
func (t *thread) awaitedDescriptors(proc string, m memory) (descriptors []int, untimed bool) {
	const most = 1024
	a, name := t.arguments, t.call.name
	if name == restarted && strings.Contains(t.waitsFor, "poll") {
		name = "poll"
	}
	switch name {
	case "futex":
		return nil, a[3] == 0 && !mayBeWokenByOthers(proc, a[0])
	case "fsync":
		return nil, false
	case "wait", "open", "close", "stat":
		return nil, true
	case "poll":
		for entry := range slices.Chunk(m.bytes(a[0], 8*int(min(a[1], most))), 8) {
			if fd := int32(binary.LittleEndian.Uint32(entry)); fd >= 0 {
				descriptors = append(descriptors, int(fd))
			}
		}
		isPointer := t.number == unix.SYS_PPOLL
		return descriptors, a[1] <= most && len(descriptors) > 0 && (isPointer && a[2] == 0 || !isPointer && int32(a[2]) < 0)
	case "select":
		readable, writable := m.bytes(a[1], most/8), m.bytes(a[2], most/8)
		for fd := range int(min(a[0], most)) {
			if (readable[fd/8]|writable[fd/8])>>(fd%8)&1 != 0 {
				descriptors = append(descriptors, fd)
			}
		}
		return descriptors, a[0] <= most && len(descriptors) > 0 && a[4] == 0
	case "epoll_wait":
		info, _ := os.ReadFile(fmt.Sprint(proc, "/fdinfo/", int32(a[0])))
		for _, match := range epollEntry.FindAllSubmatch(info, -1) {
			descriptors = append(descriptors, int(parseNumber(string(match[1]))))
		}
		return descriptors, len(descriptors) > 0 && int32(a[3]) < 0
	}
	if t.call.way == onFile {
		return []int{int(int32(a[0]))}, true
	}
	return nil, false
}

// mayBeWokenByOthers reports whether a futex is in memory that any process could map by its name. Python's semaphores are its own workers'.
func mayBeWokenByOthers(proc string, futex uint64) bool {
	m := sys.MappingAt(readMappings(proc), futex)
	kind, _ := cachedStat(m.Path)
	return strings.HasSuffix(m.Permissions, "s") && (strings.HasPrefix(m.Path, "/SYSV") || kind == unix.S_IFREG && !strings.Contains(m.Path, "/sem.mp-"))
}

var epollEntry = regexp.MustCompile(`(?m)^tfd:\s*(\d+)`)

// file returns the one that the thread's call is about, or "".
func (t *thread) file(proc string, m memory) (name string) {
	switch {
	case t.call == nil:
	case t.call.way == onFile:
		name = targetOf(fmt.Sprint(proc, "/fd/", int32(t.arguments[0])))
	case t.call.name == "open" || t.call.name == "stat":
		address := t.arguments[0]
		if int32(address) == unix.AT_FDCWD || address < 1<<16 { // a folder's descriptor comes first
			address = t.arguments[1]
		}
		text, _, _ := bytes.Cut(m.bytes(address, unix.PathMax), []byte{0})
		name = string(text)
	}
	return name
}

const heldByThread = "a lock that thread %d holds"

// awaits returns words for record.AwaitsKey, or "".
func (t *thread) awaits(proc string, m memory) string {
	if t.call == nil {
		return ""
	}
	// How glibc waits for a mutex, and where that has its owner.
	const waitPrivate, contended, ownerOffset = 0x80, 2, 8
	switch a, holders := t.arguments, t.lockHolders(proc); {
	case len(holders) > 0 && sys.OwnPID(holders[0]) == 0:
		return "a lock"
	case len(holders) > 0:
		return "a lock that " + sys.NameProcess(holders[0]) + " holds"
	case t.call.name == "futex" && a[1]&0xff == waitPrivate && uint32(a[2]) == contended:
		owner := m.int32(a[0] + ownerOffset)
		if _, err := os.Stat(fmt.Sprint(proc, "/task/", owner)); err == nil {
			return fmt.Sprintf(heldByThread, owner)
		}
	case t.call.name == "wait":
		children, _ := os.ReadFile(fmt.Sprint(proc, "/task/", t.id, "/children"))
		if pids := strings.Fields(string(children)); len(pids) == 1 || slices.Contains(pids, fmt.Sprint(int32(a[0]))) {
			return sys.NameProcess("/proc/" + pids[max(slices.Index(pids, fmt.Sprint(int32(a[0]))), 0)])
		}
	case t.call.name == "read" || t.call.name == "write":
		if others := otherEnds(fmt.Sprint(proc, "/fd/", int32(a[0]))); len(others) == 1 && others[0] != proc {
			return sys.NameProcess(others[0]) + " at its other end"
		}
	}
	return ""
}

// placeHolders says where the thread is that holds a lock.
func placeHolders(stacks []record.Stack) {
	for i, s := range stacks {
		var owner int32
		_, _ = fmt.Sscanf(s.Awaits, heldByThread, &owner)
		holder, _ := record.StackOf(stacks, owner)
		if frame, _ := record.Blame(holder.Frames); slices.Contains(s.Threads, owner) {
			stacks[i].Awaits = "a lock that it holds itself"
		} else if frame.Line > 0 {
			stacks[i].Awaits = fmt.Sprintf("a lock that the thread at %s:%d holds", path.Base(frame.File), frame.Line)
		}
	}
}

var heldLock = regexp.MustCompile(`(?m)^\d+: \w+ +\w+ +\w+ +(-?\d+) \w+:\w+:(\d+) `)

// lockHolders returns the processes of this node that have locked the file for whose lock the thread waits.
// If a lock has no pid here, as on a file server, it returns a folder that is no process's.
func (t *thread) lockHolders(proc string) (holders []string) {
	if t.call.name != "flock" && t.call.name != "fcntl" {
		return nil
	}
	_, inode := cachedStat(fmt.Sprint(proc, "/fd/", int32(t.arguments[0])))
	table, _ := os.ReadFile("/proc/locks")
	for _, match := range heldLock.FindAllStringSubmatch(string(table), -1) {
		if parseNumber(match[2]) == inode {
			holders = append(holders, "/proc/"+match[1])
		}
	}
	if len(holders) == 0 {
		return []string{unknownHolder}
	}
	return holders
}

const unknownHolder = "/proc/none"
