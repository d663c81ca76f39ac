//go:build linux

package agent

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/agent/layers"
	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sys"
)

// session is the agent's service to one process.
type session struct {
	agent   *agent
	request *request
	// journal stays open so that the process knows it has a drain.
	journal *journal.Journal
	proc    string // the process's folder in /proc
	// streams has stdout and stderr, under their numbers.
	streams [3]*stream
	// waiter is nil unless the process runs under hpclog run. The waiter
	// takes the end of this socket for the end of its agent.
	waiter *os.File
	ended  chan struct{}
	// The agent's mutex guards these two. origin is as it was at first.
	readFiles []readFile
	origin    settings.Origin
	// isSiteRank is set if the site's switch has sent the process.
	isSiteRank bool
	// These say what the settings need stderr for.
	tracesToStderr, hasOnlyStderr atomic.Bool
}

// admit takes over the request's descriptors.
func (a *agent) admit(r *request) (*session, error) {
	j, err := journal.Open(r.journal)
	if err != nil {
		r.close()
		return nil, err
	}
	s := &session{agent: a, request: r, journal: j, proc: sys.ProcPath(j.ID.PID), ended: make(chan struct{})}
	if err = j.JoinAsDrain(); err == nil {
		err = s.takeDescriptors()
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	a.add(s, j.OpenTable() == nil)
	return s, nil
}

func (s *session) run() {
	a := s.agent
	origin, answerWaiter := s.describe()
	origin.Trace, origin.Record, origin.Output, origin.HasSinks = a.own.Trace, a.own.Record, a.own.Output, len(a.own.Sinks) > 0
	origin.Agent, origin.Alone = a.name, origin.HasSinks
	s.relate(origin)
	options := serve.Options{Options: drain.Options{
		Origin: origin, Sinks: a.own.Sinks, Diagnosis: &a.diagnosis, Streams: sys.Streams{Stdout: &s.streams[1].file, Stderr: &s.streams[2].file},
	}}
	options.OnChange = a.stopWhenStalled
	if origin.SiteLogs != "" {
		options.OnEnding = s.conclude
	}
	if s.isSiteRank {
		options.OnGone = func() { a.site.ended.Add(1) }
	}
	var watching sync.WaitGroup
	if s.waiter != nil {
		// The first call means that the settings are in the journal, so the program may start.
		begin := sync.OnceFunc(func() {
			keepSpareThreads()
			answerWaiter()
			watching.Go(s.followStderr)
		})
		options.OnChange = func(config *settings.Config) {
			begin()
			s.holdStreamsFor(config)
			a.stopWhenStalled(config)
		}
		options.OnStandby = func() { s.holdStdout(true) } // the program's own options may name it
	}
	if err := a.node.Serve(s.journal, options); err != nil {
		s.say(settings.DrainProgram, err.Error())
	}

	close(s.ended)
	watching.Wait()
	a.remove(s)
	s.journal.Close()
	s.closeDescriptors()
	a.release()
}

// relate completes an origin with what the agent knows of the process's relatives.
func (s *session) relate(origin *settings.Origin) {
	origin.Launchers = serve.LaunchersFrom(origin.Parent)
	s.agent.mutex.Lock()
	defer s.agent.mutex.Unlock()
	origin.Role = s.roleOf(origin)
	for _, other := range s.agent.sessions {
		if origin.Job.Attempt > 0 && other.origin.Job.Attempt == 0 && other.origin.Wrapper != origin.Wrapper && other.origin.Wrapper != "" {
			origin.Outer = other.origin.WrapperPID()
		}
		// A process makes a second journal if its first was removed, as by systemd's
		// RemoveIPC. With another time of start, readers would take it for another run.
		if other.journal.ID == s.journal.ID && other.origin.PID != 0 {
			origin.Continue(&other.origin)
		}
		// A script may pass a secret on without its name.
		if origin.Wrapper != "" && other.origin.Wrapper == origin.Wrapper {
			origin.AddSecrets(other.origin.Secrets)
		}
	}
	s.origin = *origin
}

// roleOf is called with the agent's mutex held.
func (s *session) roleOf(origin *settings.Origin) string {
	isParent := func(other *session) bool { return other.journal.ID.PID == origin.Parent }
	switch {
	case len(origin.Command) > 0 && settings.IsLauncher(filepath.Base(origin.Command[0])):
		return record.RoleLauncher
	case atomic.LoadUint32(&s.journal.Control.Supervisor) != 0:
		return record.RoleRank
	case origin.Worker:
		return record.RoleWorker
	case len(origin.Launchers) > 0 && origin.Launchers[0].PID == origin.Parent:
		return record.RoleRank
	case origin.Wrapper != "" || slices.ContainsFunc(s.agent.sessions, isParent):
		return record.RoleHelper
	}
	return record.RoleRank
}

func (s *session) say(who, text string) {
	fmt.Fprintf(s.streams[2].file, "%s: %s\n", who, format.OneLine(text))
}

// describe returns the process's origin. If the process is still held by its
// waiter, the function gives the waiter the variables with which to start the program.
func (s *session) describe() (_ *settings.Origin, answerWaiter func()) {
	r, pid := s.request, s.journal.ID.PID
	var words []string
	if s.waiter != nil {
		text, _ := io.ReadAll(s.waiter)
		words = sys.SplitList(text)
	}
	// They are as cmd/hpclog/waiter/agent.c sends them. It sends none if the program runs already.
	if len(words) < 6 {
		return serve.Describe(pid, r.environ, r.dir, &s.agent.diagnosis), func() {}
	}
	run := layers.Run{
		Environ: append(r.environ, "LD_PRELOAD="+words[1], "LD_AUDIT="+words[2]), // a drain is started without these
		Dir:     r.dir, PID: pid, Installation: words[3], Program: words[4], Command: words[5:],
		Launch: s.agent.name, Stdout: s.streams[1].file, Loads: &s.agent.diagnosis.Loads, Say: func(text string) { s.say("hpclog run", text) },
	}
	launcher, _ := strconv.Atoi(words[0])
	if settings.Lookup(r.environ, settings.SiteGaveVar) != "" && settings.Lookup(r.environ, settings.SiteLogsVar) == "" {
		run.SiteLogs = s.siteLogs(r.environ, run.Installation, launcher)
	}
	origin, changed := run.Prepare()
	if s.makeCaptures(run.Config, origin.Job) {
		origin.Captured, changed = s.journal.Path, append(changed, settings.CapturedVar+"="+s.journal.Path)
	}
	origin.Parent = launcher // which the ranks of a node share
	return origin, func() { _, _ = io.WriteString(s.waiter, strings.Join(append(changed, ""), "\x00")+"\x00") }
}
