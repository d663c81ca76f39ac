//go:build linux

package agent

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/site/folders"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file is the agent's part under a site's switch: it makes the launch's folder, and has hpclog site judge look at
// the logs when the job may be over. That is another process, so that no verdict on a large job can harm the agent.

const (
	// judgePatience is how long a rank's end may be held up.
	judgePatience = 8 * time.Second
	// gatherTime lets other ranks log the same failure, so that the first is not blamed alone.
	gatherTime = 250 * time.Millisecond
)

// siteLaunch is the state of that.
type siteLaunch struct {
	// The first rank sets folder, program and size, and then ready.
	begin           sync.Once
	folder, program string
	size            int
	ready           atomic.Bool
	// ended counts the ranks that have ended and are not yet noted in the folder.
	ended atomic.Int64

	judging sync.Mutex
	// looked is when the last look after a failure began. It is guarded by judging.
	looked time.Time
}

// siteLogs returns the folder for a rank that the switch has sent, or "" if that cannot be had.
func (s *session) siteLogs(environ []string, installation string, launcher int) string {
	getenv, l := func(name string) string { return settings.Lookup(environ, name) }, &s.agent.site
	s.isSiteRank = true
	l.begin.Do(func() {
		site, _ := settings.FindSite(getenv, installation) // hpclog doctor tells of mistakes
		user, err := folders.MakeUser(site.Root(getenv("HOME")))
		folder := filepath.Join(user, folders.OfLaunch(getenv, sys.ReadList(sys.ProcPath(launcher)+"/cmdline"), launcher))
		if err == nil && folders.MakeLaunch(folder) == nil {
			l.folder, l.program, l.size = folder, filepath.Join(installation, settings.CommandsProgram), settings.DetectJob(getenv).Size
			l.ready.Store(true)
			go s.agent.watchForHang()
		}
	})
	return l.folder
}

// conclude is called while the launcher does not know yet, and so still passes on what is written to stderr.
func (s *session) conclude(ending serve.Ending) {
	l, asked := &s.agent.site, time.Now()
	if !ending.Failed && !ending.Last || !l.ready.Load() {
		return
	}
	if isWhole := ending.Last && int(l.ended.Load()) >= l.size; ending.Failed && !isWhole {
		time.Sleep(gatherTime)
	}
	l.judging.Lock()
	defer l.judging.Unlock()
	if ending.Last && folders.NoteEnded(l.folder, int(l.ended.Swap(0))) >= l.size {
		s.judge("end", asked)
	} else if ending.Failed && l.looked.Before(asked) { // one look serves all ranks that fail at once
		l.looked = time.Now()
		s.judge("failure", asked)
	}
}

func (s *session) judge(occasion string, asked time.Time) {
	l, environ := &s.agent.site, s.request.environ
	restarts, _ := strconv.Atoi(settings.Lookup(environ, "TORCHELASTIC_MAX_RESTARTS"))
	attempt := settings.DetectJob(func(name string) string { return settings.Lookup(environ, name) }).Attempt
	if attempt > 0 && attempt <= restarts && occasion != "hang" {
		occasion = "try"
	}
	ctx, cancel := context.WithDeadline(context.Background(), asked.Add(judgePatience))
	defer cancel()
	cmd := exec.CommandContext(ctx, l.program, "site", "judge", occasion, l.folder)
	// It gets a pipe, and not the stream itself: on a file system that stands still, it would hold that open.
	cmd.Env, cmd.Stdout = environ, struct{ io.Writer }{s.streams[2].file}
	done := make(chan error, 1)
	go func() { done <- cmd.Run() }()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// watchForHang tells of a hang while the user can still end the job.
func (a *agent) watchForHang() {
	defer func() { _ = recover() }() // whatever goes wrong here must not end the agent
	for pause := time.Second; ; time.Sleep(sys.UntilBeat(pause)) {
		pids, hang := a.diagnosis.Stuck(func(c *settings.Config) time.Duration { return c.Hang })
		if len(pids) == 0 || !sys.TakeTurn(filepath.Join(a.site.folder, folders.Looked), min(hang, time.Minute)) {
			continue
		}
		if first := a.firstSession(); first != nil {
			a.node.Keeper.Now()
			first.judge("hang", time.Now())
		}
		pause = min(max(hang/8, time.Second), 10*time.Second)
	}
}
