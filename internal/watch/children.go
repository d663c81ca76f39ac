package watch

import (
	"fmt"
	"syscall"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// failedChild is a record of record.KindChildFailed.
type failedChild struct {
	time, pid, peakBytes int64
	parent               int
	status               syscall.WaitStatus
	known                bool
}

// reapedChild takes a record of record.KindReaped.
func reapedChild(e *record.Event, parent int) failedChild {
	status := sys.StatusOf(uint32(e.Field(record.StatusKey).Int()))
	return failedChild{e.Time, e.Field(record.ChildKey).Int(), e.Field(record.PeakBytesKey).Int(), parent, status, int(e.Thread) == parent}
}

// deadChildren returns those whose parent has not asked how they ended, by their folders. They died at the latest when the tree last changed.
func (p *progress) deadChildren() map[string]failedChild {
	dead := map[string]failedChild{}
	for _, m := range p.tree {
		if status := sys.StatusOf(uint32(m.stat.Number(sys.StatExitCode))); m.isDead() && status.ExitStatus() != 0 && status.Signal() != syscall.SIGPIPE {
			dead[m.proc] = failedChild{p.movedAt.UnixNano(), int64(sys.OwnPID(m.proc)), m.lastResident, sys.OwnPID("/proc/" + m.stat.Field(sys.StatParent)), status, false}
		}
	}
	return dead
}

func (c failedChild) event() record.Event {
	how := record.Int(record.StatusKey, c.status.ExitStatus())
	if c.status.Signaled() {
		how = record.String(record.SignalKey, sys.SignalName(c.status.Signal()))
	}
	e := record.NewOfKind(record.KindChildFailed, record.OwnPlace(record.OwnChannel), record.Info, fmt.Sprintf("process %d %s", c.pid, sys.DescribeEnd(c.status)),
		record.Int(record.ChildKey, c.pid), record.Int(record.ParentKey, c.parent), how, record.Int(record.PeakBytesKey, c.peakBytes), record.Bool(record.KnownKey, c.known))
	e.Time = c.time
	return e
}
