//go:build linux

package agent

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
)

// This file is HPCLOG_STOP_AFTER. A node sees only itself, and its ranks may be waiting for a busy one elsewhere.
// So once all of them are stuck, the agent reads the whole job's logs, and leaves the decision to the judge.

// stopGrace is the time from SIGTERM to SIGKILL.
const stopGrace = 10 * time.Second

func stopAfter(config *settings.Config) time.Duration { return config.StopAfter }

func (a *agent) stopWhenStalled(config *settings.Config) {
	if config.StopAfter == 0 || config.LogFolder() == "" {
		return
	}
	if a.stopConfig.Swap(config) == nil {
		go a.watchForStop()
	}
}

func (a *agent) watchForStop() {
	defer func() { _ = recover() }() // whatever goes wrong here must not end the agent
	for {
		time.Sleep(min(a.stopConfig.Load().StopAfter/8, 10*time.Second))
		if pids, after := a.diagnosis.Stuck(stopAfter); len(pids) > 0 && a.reserve() {
			(&stopper{a, after, a.stopConfig.Load().LogFolder()}).consider(pids)
		}
	}
}

type stopper struct {
	agent  *agent
	after  time.Duration
	folder string
}

func (s *stopper) consider(pids []int) {
	defer s.agent.release()
	if s.isOrdered(pids) || sys.TakeTurn(s.orderPath(), min(s.after/2, time.Minute)) && s.decide(pids) {
		s.endRanks()
	}
}

// orderPath is a file that the nodes of a job share. Its time says when one of them last read the logs, so
// that thousands do not all do so. Once that one has decided to end the job, the file lists the job's processes.
func (s *stopper) orderPath() string {
	return filepath.Join(s.folder, fmt.Sprint(".stop.", sys.User()))
}

func (s *stopper) isOrdered(pids []int) bool {
	order, _ := os.ReadFile(s.orderPath())
	origins := s.agent.origins()
	return slices.ContainsFunc(origins, func(o settings.Origin) bool {
		return slices.Contains(pids, o.PID) && strings.Contains(string(order), orderLine(o.Host, o.PID, o.Since.UnixNano()))
	})
}

func orderLine(host string, pid int, began int64) string {
	return fmt.Sprintf("%d %d %q\n", began, pid, host)
}

// decide reports whether the job is to be ended, and if so tells the user and the other nodes.
func (s *stopper) decide(pids []int) bool {
	s.agent.node.Keeper.Now()
	origins := s.agent.origins()
	isOwn := func(p *job.Process) bool {
		return slices.ContainsFunc(origins, func(o settings.Origin) bool {
			return o.Host == p.Host && o.PID == p.PID && o.Since.UnixNano() == p.Began
		})
	}
	logs, err := store.Open(context.Background(), store.Input{Paths: []string{s.folder}, With: isOwn})
	if err != nil {
		return false
	}
	logs.Close()
	v := judge.Judge(logs.Job)
	// Reading the logs takes time, in which a rank may have gone on.
	if still, _ := s.agent.diagnosis.Stuck(stopAfter); v.StalledSince.IsZero() || time.Since(v.StalledSince) < s.after || len(still) != len(pids) {
		return false
	}
	var order strings.Builder
	for _, l := range logs.Launches {
		for _, k := range l.Ranks {
			order.WriteString(orderLine(k.Main.Host, k.Main.PID, k.Main.Began))
		}
	}
	_ = sys.WriteAnew(s.orderPath(), order.String()) // if this fails, each node decides for itself
	first := s.agent.firstSession()
	first.say("hpclog run", fmt.Sprintf("ending the job, which has been stalled for %v (--stop-after)", record.RoundAge(time.Since(v.StalledSince))))
	for line := range strings.Lines(present.Brief(v)) {
		first.say("hpclog run", strings.TrimSuffix(line, "\n"))
	}
	return true
}

// firstSession returns nil if none is left.
func (a *agent) firstSession() *session {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if len(a.sessions) == 0 {
		return nil
	}
	return a.sessions[0]
}

func (a *agent) origins() (all []settings.Origin) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, s := range a.sessions {
		all = append(all, s.origin)
	}
	return all
}

// endRanks signals each hpclog run first, which passes that on to its program. Otherwise a script would go on to its next command.
func (s *stopper) endRanks() {
	waiters, programs, others := map[int]bool{}, map[int]bool{}, map[journal.Identity]bool{}
	for _, o := range s.agent.origins() {
		wrapper := o.WrapperPID()
		waiters[wrapper], waiters[o.Outer], programs[o.PID] = true, true, wrapper != 0 && sys.ParentOf(o.PID) == wrapper
		for _, proc := range watch.Below(sys.ProcPath(o.PID), o.Wrapper) {
			others[journal.Identify(sys.OwnPID(proc))] = true
		}
	}
	for pid := range waiters {
		if name, _ := sys.ReadNameAndStat(sys.ProcPath(pid)); pid > 0 && name == settings.WaiterProgram {
			_ = sys.QueueSignal(pid, unix.SIGTERM, settings.StopValue) // it may have just ended
		}
	}
	isGone := func(id journal.Identity, _ bool) bool {
		return id.PID <= 0 || !sys.IsAlive(id.PID, id.Start, sys.ProcPath(id.PID))
	}
	await := func(long time.Duration) {
		for deadline := time.Now().Add(long); len(others) > 0 && time.Now().Before(deadline); maps.DeleteFunc(others, isGone) {
			time.Sleep(20 * time.Millisecond)
		}
	}
	const forwarding = 700 * time.Millisecond
	await(forwarding)
	for id := range others {
		if !programs[id.PID] {
			_ = unix.Kill(id.PID, unix.SIGTERM)
		}
	}
	await(stopGrace)
	for id := range others {
		_ = unix.Kill(id.PID, unix.SIGKILL)
	}
}
