//go:build linux

package serve

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
)

// maxBreakdowns is how often Serve starts over with a journal that is damaged.
const maxBreakdowns = 3

// Serve drains the journal of another process until that process is gone, and
// removes it. While another drain is active, it stands by. The caller has joined
// the journal as a drain. options.Origin counts only if the journal has no settings yet.
func (n *Node) Serve(j *journal.Journal, options Options) error {
	h := watchHost(j.ID, options.Pidfd)
	defer h.stopWatching()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for breakdowns := 0; breakdowns < maxBreakdowns; {
		done, err := n.takeTurn(j.Path, h, options)
		if errors.Is(err, errBrokenDown) {
			breakdowns++
		} else if done || err != nil {
			return err
		}
	}
	// To leave now would only make the process ask for another drain, without end.
	<-h.gone
	return fmt.Errorf("the journal %s is too damaged to be read", j.Path)
}

var errBrokenDown = errors.New("broken down")

// takeTurn is one spell as the active drain. It maps the journal anew, which
// leaves out a ring whose file has been cut short.
func (n *Node) takeTurn(path string, h *host, options Options) (done bool, err error) {
	j, err := journal.Open(path)
	if err != nil {
		return true, ignoreGone(err)
	}
	defer j.Close()
	defer func() {
		if recover() != nil {
			err = errBrokenDown
		}
	}()
	if err := becomeActive(j, h); err != nil || finished(j) {
		return true, ignoreGone(err)
	}
	if saved, err := j.Origin(); err == nil && (saved.Started || j.OpenTable() == nil) {
		// Files of a Go program that has drained itself stay its own.
		if saved.Alone = saved.Alone || options.Origin.Alone; saved.Agent == "" {
			saved.Agent = options.Origin.Agent
		}
		options.Origin, options.Quiet = saved, saved.Started // a Go program reports bad settings itself
	}
	p, err := n.open(j, h, options)
	if err != nil {
		return true, err
	}
	if p.Run() != nil {
		return false, errBrokenDown
	}
	return p.source.Final, nil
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
		if _, err := j.Lock(journal.Awaited); err != nil || !wantedByHost(j) || h.isGone() {
			return err
		}
		j.Unlock()
	}
}

// waitStatus prefers the status that hpclog run reports, since only new kernels tell others.
func (p *Process) waitStatus() *syscall.WaitStatus {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(time.Millisecond) {
		mayCome := p.options.Recovery == nil && time.Now().Before(deadline) && p.hasSupervisor()
		if status := atomic.LoadUint32(&p.control.WaitStatus); status != 0 {
			return new(syscall.WaitStatus(status - 1))
		} else if !mayCome {
			return p.host.status
		}
	}
}
