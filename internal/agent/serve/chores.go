//go:build linux

package serve

import (
	"sync/atomic"
	"time"
)

const (
	tickEvery = 100 * time.Millisecond
	tidyEvery = 900 * time.Millisecond // a little less than idlePoll, so that each idle pass does it
	// A node may have a hundred silent processes, whose folders need a look far less often.
	tidyWhenSilent = 10 * time.Second
)

// chores is the state of what is done now and then, between passes.
type chores struct {
	ticked, tidied time.Time
	opened         bool
}

func (p *Process) doChores() {
	if p.source.Final { // the service is ending, and a dead process does not hang
		return
	}
	now := time.Now()
	if now.Sub(p.chores.ticked) > tickEvery {
		p.chores.ticked = now
		p.pipeline.Tick(now, p.source.MPI)
		p.noteMemory(now)
	}
	silent := p.chores.tidied.Sub(p.lastRecord) > 4*tidyEvery && !p.source.HasDevices()
	tidy := now.Sub(p.chores.tidied) > tidyEvery && (!silent || now.Sub(p.chores.tidied) > tidyWhenSilent)
	// A node file is taken at once, before another launch can. A job under hpclog run must be in its log even if it is killed whole.
	urgent := p.pipeline.Config.SharesAFile() || atomic.LoadUint32(&p.control.Supervisor) != 0
	if !p.chores.opened && p.journal.Table.Ended == 0 && (tidy || urgent) {
		p.chores.opened = true
		p.pipeline.OpenOutputs()
	}
	if !tidy {
		return
	}
	p.chores.tidied = now
	if p.source.Tidy() && p.host != nil { // the heap of a Go host is its own
		p.node.freeMemorySoon()
	}
}
