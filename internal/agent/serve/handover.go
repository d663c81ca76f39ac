//go:build linux

package serve

import (
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file has the errands for a Go program's log.Start and log.Close, where the log goes on.

// handOver leaves the journal to the host itself, which has called log.Start.
func (p *Process) handOver() {
	p.printed.HandOver()
	p.lastPass()
	p.consult(drain.Tick, time.Now()) // the set-up waits for the first tick, and the host cannot describe it
	p.source.HandOver()
	p.detach()
	if onStandby := p.options.OnStandby; onStandby != nil {
		onStandby()
	}
}

// outlastsClose reports whether hpclog run will bring the exit status, so that the end record has to wait.
func (p *Process) outlastsClose() bool { return p.hasSupervisor() && !p.journal.Removed() }

func (p *Process) hasSupervisor() bool {
	pid := int(atomic.LoadUint32(&p.control.Supervisor))
	return pid != 0 && alive(journal.Identify(pid), sys.ProcPath(pid))
}

// followClose is log.Close without the end record. The program takes the change of its settings for the answer.
func (p *Process) followClose(channels []string) {
	p.lastPass() // the command may be newer than the loop's last pass
	p.source.ReportDevices()
	p.pipeline.Conclude()
	p.pipeline.Flush()
	p.source.ReportLosses()
	if p.host == nil {
		p.source.ReportDamage()
		p.source.HandOver()
		p.pipeline.CloseSinks()
	}
	p.change(func(origin *settings.Origin) { origin.Close(channels) })
	p.Progress()
}

// handBack leaves the journal to the agent again.
func (p *Process) handBack() {
	p.printed.HandOver()
	p.followClose(<-p.stop)
	p.pipeline.Suspend()
	p.detach()
}
