//go:build linux

package serve

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
)

// changes is which changes of settings were followed.
type changes struct {
	image, commands uint32
	// commandsMayWait is set at first, for those that an earlier drain left undone.
	commandsMayWait bool
}

// askedChanges are read before a pass and applied after it, so that the records
// logged before a change still go where they were meant to.
type askedChanges struct {
	image, commands uint32
	rankSet, exited bool
	rank, size      int
}

func (p *Process) readChanges() askedChanges {
	c := p.control
	return askedChanges{
		image: atomic.LoadUint32(&c.Image), commands: atomic.LoadUint32(&c.Commands),
		rankSet: atomic.LoadUint32(&c.RankSet) == journal.Marker, exited: p.exited(),
		rank: int(atomic.LoadInt32(&c.Rank)), size: int(atomic.LoadInt32(&c.Size)),
	}
}

// applyChanges follows an exec and a new rank.
func (p *Process) applyChanges(asked askedChanges) {
	if asked.image != p.changes.image && p.journal.GuardsHold() {
		if p.changes.image != 0 {
			p.pipeline.Tell(drain.Exec)
			p.source.ForgetContexts()
		}
		p.changes.image = asked.image
		p.followExec()
	}
	if job := p.pipeline.Origin().Job; asked.rankSet && (job.Launcher == "" || asked.rank != job.Rank || asked.size != job.Size) {
		p.change(func(origin *settings.Origin) { origin.SetRank(asked.rank, asked.size) })
	}
}

func (p *Process) change(edit func(*settings.Origin)) {
	origin := *p.pipeline.Origin()
	edit(&origin)
	p.pipeline.Change(&origin)
	if err := p.journal.SaveOrigin(&origin); err != nil {
		p.pipeline.Notice(fmt.Sprintf("a drain that takes over will use the earlier settings: %v", err))
	}
	p.publish()
}

// publish makes threads and kernels follow the settings.
func (p *Process) publish() {
	config := p.pipeline.Config
	p.source.Publish()
	p.printed.SetModes(config.Capture)
	p.alarmed.hasFiles.Store(p.pipeline.Origin().HasSinks || slices.ContainsFunc(config.Outputs, func(o settings.Output) bool { return o.Stream == "" }))
	if onChange := p.options.OnChange; onChange != nil {
		onChange(config)
	}
}

// followExec takes the settings of the program that the host has become.
func (p *Process) followExec() {
	if p.host == nil {
		return
	}
	next := p.host.origin(p.options.Diagnosis)
	if next == nil {
		return
	}
	p.change(func(origin *settings.Origin) {
		if !origin.Started { // these are the drain program's options, not those of log.Start
			next.Trace, next.Record, next.Output, next.HasSinks = origin.Trace, origin.Record, origin.Output, origin.HasSinks
		}
		// Relative outputs stay where they are, whatever folder the process is in now.
		if next.Env[settings.OutputVar] == origin.Env[settings.OutputVar] {
			next.Dir = origin.Dir
		}
		next.LiveTrace, next.LiveRecord, next.Agent, next.Alone = origin.LiveTrace, origin.LiveRecord, origin.Agent, origin.Alone
		next.Continue(origin)
		*origin = *next
	})
}

// followStart takes the settings of a Go host that has called log.Start.
func (p *Process) followStart(next *settings.Origin) {
	p.applyChanges(p.readChanges()) // the exec came first, and would undo these settings if it were followed later
	p.change(func(origin *settings.Origin) {
		next.Agent, next.Alone, next.Configured, next.ConfiguredDir = origin.Agent, origin.Alone, origin.Configured, origin.ConfiguredDir
		next.Continue(origin)
		*origin = *next
	})
}

// hasCommands reports true once for each change of the count.
func (p *Process) hasCommands(asked askedChanges) bool {
	waiting := asked.commands != p.changes.commands || p.changes.commandsMayWait
	p.changes.commands, p.changes.commandsMayWait = asked.commands, false
	return waiting
}

// configure follows a call of hpclog_configure.
func (p *Process) configure(variable, value, dir string) (valid bool) {
	var wrong, doubtful []error
	p.change(func(origin *settings.Origin) { wrong, doubtful = origin.Configure(variable, value, dir) })
	for _, problem := range slices.Concat(wrong, doubtful) {
		p.pipeline.Notice(problem.Error())
	}
	return len(wrong) == 0
}

// obey carries out hpclog_configure, hpclog set and hpclog dump, and what a Go program asks for.
func (p *Process) obey() {
	p.journal.TakeSettings(p.configure)
	for command := range p.journal.Commands {
		if command.Start != nil {
			p.followStart(command.Start)
		}
		if command.Close && p.outlastsClose() {
			p.followClose(command.Channels)
		} else if command.Close && len(p.stop) == 0 {
			p.askToStop(command.Channels)
		}
		if command.Trace != nil {
			p.change(func(origin *settings.Origin) { origin.LiveTrace = command.Trace })
		}
		if command.Record != nil {
			p.change(func(origin *settings.Origin) { origin.LiveRecord = command.Record })
		}
		if command.Dump {
			p.pipeline.Dump("hpclog dump")
			p.consult(drain.Dump, time.Now())
		}
		if command.Inquire {
			p.consult(drain.Inquiry, time.Now())
		}
		if proc := p.Proc(); command.Stacks && proc != "" {
			p.WhileWaiting(func() { _ = p.journal.SaveStacks(p.options.Diagnosis.Stacks(proc)) })
		}
	}
}
