//go:build linux

package drain

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
)

// changes is which changes of settings the source has followed.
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

func (s *Source) readChanges() askedChanges {
	c := s.control
	return askedChanges{
		image: atomic.LoadUint32(&c.Image), commands: atomic.LoadUint32(&c.Commands),
		rankSet: atomic.LoadUint32(&c.RankSet) == journal.Marker, exited: s.exited(),
		rank: int(atomic.LoadInt32(&c.Rank)), size: int(atomic.LoadInt32(&c.Size)),
	}
}

// applyChanges follows an exec and a new rank.
func (s *Source) applyChanges(asked askedChanges) {
	if asked.image != s.changes.image && s.journal.GuardsHold() {
		if s.changes.image != 0 {
			s.pipeline.tell(Exec)
		}
		s.changes.image = asked.image
		s.followExec()
	}
	if job := s.pipeline.Origin().Job; asked.rankSet && (job.Launcher == "" || asked.rank != job.Rank || asked.size != job.Size) {
		s.change(func(origin *settings.Origin) { origin.SetRank(asked.rank, asked.size) })
	}
}

func (s *Source) change(edit func(*settings.Origin)) {
	origin := *s.pipeline.Origin()
	edit(&origin)
	s.pipeline.Change(&origin)
	if err := s.journal.SaveOrigin(&origin); err != nil {
		s.pipeline.Notice(fmt.Sprintf("a drain that takes over will use the earlier settings: %v", err))
	}
	s.publish()
}

// publish makes threads and kernels follow the settings.
func (s *Source) publish() {
	config := s.pipeline.Config
	s.journal.Publish(config)
	s.captured.setWritten(config.Capture)
	s.alarmed.hasFiles.Store(s.pipeline.Origin().HasSinks || slices.ContainsFunc(config.Outputs, func(o settings.Output) bool { return o.Stream == "" }))
	for _, reader := range s.devices {
		reader.Publish(config.WriterRules())
	}
	if onChange := s.pipeline.options.OnChange; onChange != nil {
		onChange(config)
	}
}

// followExec takes the settings of the program that the host has become.
func (s *Source) followExec() {
	if s.host == nil {
		return
	}
	next := s.host.origin(s.pipeline.options.Diagnosis)
	if next == nil {
		return
	}
	s.change(func(origin *settings.Origin) {
		if !origin.Started { // these are the drain program's options, not those of log.Start
			next.Trace, next.Record, next.Output, next.HasSinks = origin.Trace, origin.Record, origin.Output, origin.HasSinks
		}
		// Relative outputs stay where they are, whatever folder the process is in now.
		if next.Env[settings.OutputVar] == origin.Env[settings.OutputVar] {
			next.Dir = origin.Dir
		}
		next.LiveTrace, next.LiveRecord, next.Since, next.Parent = origin.LiveTrace, origin.LiveRecord, origin.Since, origin.Parent
		next.Agent, next.Alone = origin.Agent, origin.Alone
		next.AddSecrets(origin.Secrets)
		*origin = *next
	})
}

// followStart takes the settings of a Go host that has called log.Start.
func (s *Source) followStart(next *settings.Origin) {
	s.change(func(origin *settings.Origin) {
		next.Since, next.Parent, next.Agent, next.Alone = origin.Since, origin.Parent, origin.Agent, origin.Alone
		next.Configured, next.ConfiguredDir = origin.Configured, origin.ConfiguredDir
		next.AddSecrets(origin.Secrets)
		*origin = *next
	})
}

// hasCommands reports true once for each change of the count.
func (s *Source) hasCommands(asked askedChanges) bool {
	waiting := asked.commands != s.changes.commands || s.changes.commandsMayWait
	s.changes.commands, s.changes.commandsMayWait = asked.commands, false
	return waiting
}

// configure follows a call of hpclog_configure.
func (s *Source) configure(variable, value, dir string) (valid bool) {
	var wrong, doubtful []error
	s.change(func(origin *settings.Origin) { wrong, doubtful = origin.Configure(variable, value, dir) })
	for _, problem := range slices.Concat(wrong, doubtful) {
		s.pipeline.Notice(problem.Error())
	}
	return len(wrong) == 0
}

// obey carries out hpclog_configure, hpclog set and hpclog dump, and what a Remote asks for.
func (s *Source) obey() {
	s.journal.TakeSettings(s.configure)
	for command := range s.journal.Commands {
		if command.Start != nil {
			s.followStart(command.Start)
		}
		if command.Close && len(s.stop) == 0 {
			s.Stop(command.Channels)
		}
		if command.Trace != nil {
			s.change(func(origin *settings.Origin) { origin.LiveTrace = command.Trace })
		}
		if command.Record != nil {
			s.change(func(origin *settings.Origin) { origin.LiveRecord = command.Record })
		}
		if command.Dump {
			s.pipeline.Dump("hpclog dump")
			s.consult(Dump, time.Now())
		}
		if command.Inquire {
			s.consult(Inquiry, time.Now())
		}
		if proc := s.proc(); command.Stacks && proc != "" {
			s.whileWaiting(func() { _ = s.journal.SaveStacks(s.pipeline.options.Diagnosis.Stacks(proc)) })
		}
	}
}
