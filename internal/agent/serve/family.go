//go:build linux

package serve

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file writes down what others do to a process: the signals that its hpclog run gets, and the death of a launcher above it.

// family is the state of that for one process.
type family struct {
	launchers []*host // as in Origin.Launchers; nil once one has died
	signals   int
}

// mostSignals keeps a program that is signalled all the time from filling its log. Those that end a job are always written.
const mostSignals = 100

// followSignals also raises an alarm at a SIGTERM. The program may not have got that, or may never end.
func (p *Process) followSignals() {
	reported, count := &p.journal.Table.SignalsReported, atomic.LoadUint32(&p.control.Signals)
	if *reported == count || !p.journal.GuardsHold() {
		return
	}
	for next := count - min(count-*reported, journal.KeptSignals); next != count; next++ {
		got := p.control.Received[next%journal.KeptSignals]
		signal := syscall.Signal(got.Number)
		p.family.signals++
		if p.family.signals <= mostSignals || signal == syscall.SIGTERM || signal == syscall.SIGINT {
			p.pipeline.Mark(p.describeSignal(got))
		}
		if signal == syscall.SIGTERM && p.options.Recovery == nil {
			p.node.alarms.raise("SIGTERM", true)
		}
	}
	*reported = count
}

func (p *Process) describeSignal(got journal.Received) record.Event {
	name := sys.SignalName(syscall.Signal(got.Number))
	message, fields := "got "+name, []record.Field{record.String(record.SignalKey, name)}
	if got.Sender != 0 {
		message += fmt.Sprint(" from process ", got.Sender)
		fields = append(fields, record.Int(record.SenderPIDKey, int(got.Sender)), record.Int(record.SenderUIDKey, int(got.User)))
		// By the time of a recovery, the pid may be another process's.
		if sender := nameOf(int(got.Sender)); sender != "" && p.options.Recovery == nil {
			fields = append(fields, record.String(record.SenderKey, sender))
		}
	}
	e := record.NewOfKind(record.KindSignal, record.OwnPlace(record.OwnChannel), record.Info, message, fields...)
	e.Time = got.Time
	return e
}

func nameOf(pid int) string {
	name, _ := sys.ReadNameAndStat(sys.ProcPath(pid))
	return strings.Replace(name, "pt_elastic", settings.Torchrun, 1)
}

// LaunchersFrom returns the launchers among a process and its ancestors, nearest first.
func LaunchersFrom(pid int) (found []settings.Ancestor) {
	for ; pid > 0; pid = sys.ParentOf(pid) {
		if name := nameOf(pid); settings.IsLauncher(name) {
			found = append(found, settings.Ancestor{Name: name, PID: pid, Start: journal.Identify(pid).Start})
		}
	}
	return found
}

// launchers watches each launcher once for the whole node.
type launchers struct {
	mutex   sync.Mutex
	watched map[settings.Ancestor]*host
}

func (p *Process) watchLaunchers() {
	origin, all := p.pipeline.Origin(), &p.node.launchers
	if p.host == nil || p.options.Recovery != nil || origin.Job.Launcher == "" {
		return
	}
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.watched == nil {
		all.watched = map[settings.Ancestor]*host{}
	}
	for _, l := range origin.Launchers {
		if all.watched[l] == nil {
			all.watched[l] = watchHost(journal.Identity{PID: l.PID, Start: l.Start}, 0)
		}
		p.family.launchers = append(p.family.launchers, all.watched[l])
	}
}

// noticeLag is how much later than its ranks' the death of a launcher may be noticed.
const noticeLag = 100 * time.Millisecond

// followLaunchers passes over a launcher that exits along with the process, as it does after a rank's failure.
func (p *Process) followLaunchers() {
	if len(p.family.launchers) == 0 {
		return
	}
	livedUntil := time.Now()
	if p.host.isGone() {
		livedUntil = p.host.goneAt
	}
	for i, h := range p.family.launchers {
		if !h.isGone() || h.status != nil && !h.status.Signaled() && livedUntil.Sub(h.goneAt) < noticeLag {
			continue
		}
		name := p.pipeline.Origin().Launchers[i].Name
		e := record.NewOfKind(record.KindOrphaned, record.OwnPlace(record.OwnChannel), record.Warn, fmt.Sprintf("its launcher %s has ended", name), record.String(record.LauncherKey, name))
		e.Time = h.goneAt.UnixNano()
		if h.status != nil && h.status.Signaled() {
			e.Time -= int64(noticeLag)
		}
		p.pipeline.Mark(e)
		p.family.launchers = nil
		return
	}
}

// awaitLaunchers is followLaunchers for the process's end, after which there is no later look.
func (p *Process) awaitLaunchers() {
	for _, h := range p.family.launchers {
		if !alive(h.id, h.proc) {
			select {
			case <-h.gone:
			case <-time.After(noticeLag):
			}
		}
	}
	p.followLaunchers()
}
