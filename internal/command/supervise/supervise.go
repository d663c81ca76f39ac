//go:build linux

// Package supervise is hpclog run: it wraps one process from its start until
// its last record is written.
package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

// The statuses with which shells say that a program did not start.
const (
	cannotRun = 126
	notFound  = 127
)

func say(text string, arguments ...any) {
	fmt.Fprintf(os.Stderr, "hpclog run: %s\n", format.OneLine(fmt.Sprintf(text, arguments...)))
}

// Run returns the program's exit status, or dies of the signal that killed it.
func Run(command []string) int {
	path, err := exec.LookPath(command[0])
	refusal := refuse(command[0], err) // go on even so, and log a run: otherwise hpclog why would judge the previous one
	ownFolder := prepareSettings()
	// The kernel kills the program when the thread that started it ends.
	runtime.LockOSThread()
	child, err := startHeld(true)
	if err != nil {
		say("cannot start a process: %v", err)
		return cannotRun
	}
	signals := forwardSignals(child.Process)

	dir, _ := os.Getwd()
	origin := settings.NewOrigin(os.Environ(), dir, child.Process.Pid, command)
	origin.Parent = os.Getppid() // the launcher, which the ranks of a node share
	j, drained := openJournal(origin)
	child.release(program{path, command, withLayers(os.Environ(), origin, path), inheritedSignals(), refusal})
	_ = child.Wait() // ProcessState has all that the error would say
	status := child.ProcessState.Sys().(syscall.WaitStatus)

	if j != nil && signals.got(status) {
		atomic.StoreUint32(&j.Control.Signalled, journal.Marker)
	}
	reported := j != nil && finishJournal(j, drained, status)
	if how := sys.DescribeEnd(status); status != 0 && !reported {
		say("rank %d on %s: process %d %s", origin.Job.Rank, origin.Host, origin.PID, how)
	}
	if status != 0 && ownFolder {
		say("to see what led to this, run: hpclog why %s", settings.DefaultFolder)
	}
	if status.Signaled() {
		dieOf(status.Signal())
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// refuse returns the status for a program that cannot start, or 0.
func refuse(name string, lookup error) int {
	if lookup == nil || errors.Is(lookup, exec.ErrDot) {
		return 0
	}
	say("cannot run %s: %v", name, rootCause(lookup))
	if errors.Is(lookup, exec.ErrNotFound) || errors.Is(lookup, fs.ErrNotExist) {
		return notFound
	}
	return cannotRun
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// openJournal makes the program's journal and starts its drain, which closes
// the channel when it ends. Without a journal, the program runs all the same.
func openJournal(origin *settings.Origin) (*journal.Journal, <-chan struct{}) {
	j, err := journal.Create(journal.Identify(origin.PID), journal.Folders(origin.Env[settings.JournalDirVar]))
	if err != nil && (j == nil || settings.Clean(origin.Env[settings.JournalDirVar]) != "") {
		say("%v", err)
	}
	if j == nil {
		return nil, nil
	}
	atomic.StoreUint32(&j.Control.Supervisor, uint32(os.Getpid()))
	drained, err := startDrain(j, origin)
	if err != nil {
		say("no drain: %v", err)
		j.Remove()
		return nil, nil
	}
	return j, drained
}

func startDrain(j *journal.Journal, origin *settings.Origin) (<-chan struct{}, error) {
	program, err := drain.Find(origin.Env[settings.DrainVar])
	if err != nil {
		return nil, err
	}
	if err := j.SaveOrigin(origin); err != nil {
		return nil, err
	}
	process, err := drain.Spawn(program, j, os.Environ())
	if err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		_ = process.Wait()
		close(ended)
	}()
	for deadline := time.Now().Add(settings.DefaultWait); j.OpenTable() != nil; {
		select {
		case <-ended:
			return nil, fmt.Errorf("%s ended as it started", program)
		case <-time.After(time.Millisecond):
		}
		if time.Now().After(deadline) {
			_ = process.Process.Kill()
			return nil, fmt.Errorf("%s did not start within %v", program, settings.DefaultWait)
		}
	}
	return ended, nil
}

// finishJournal stays until the last record is written, since a batch system
// kills the drain once this process ends. It reports whether a drain has said
// how the program ended.
func finishJournal(j *journal.Journal, drained <-chan struct{}, status syscall.WaitStatus) bool {
	atomic.StoreUint32(&j.Control.WaitStatus, 1+uint32(status))
	j.Leave()
	patience := time.Duration(atomic.LoadUint32(&j.Table.WaitMillis)) * time.Millisecond
	progress, movedAt := atomic.LoadUint32(&j.Control.Progress), time.Now()
	for atomic.LoadUint32(&j.Table.Finished) == 0 {
		select {
		case <-drained: // the drain died early; recover its journal, unless the program has started another drain
			if _, _, err := drain.Recover(j.Path, new(watch.Diagnosis)); !errors.Is(err, drain.ErrInUse) {
				if errors.Is(err, drain.ErrKept) {
					say("%v", err)
				}
				return (err == nil || atomic.LoadUint32(&j.Table.Finished) != 0) && atomic.LoadUint32(&j.Table.Retired) == 0
			}
		default:
		}
		journal.Await(&j.Control.Progress, progress, 20*time.Millisecond)
		if now := atomic.LoadUint32(&j.Control.Progress); now != progress {
			progress, movedAt = now, time.Now()
		} else if time.Since(movedAt) > patience {
			say("the drain does not answer; records wait in %s for it or for hpclog recover", j.Path)
			return false
		}
	}
	select {
	case <-drained:
	case <-time.After(time.Second):
	}
	return atomic.LoadUint32(&j.Table.Retired) == 0 // after a Go program's log.Close, no drain sees the program end
}
