package watch

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// stalls watches a rank and all processes below it from outside. When they have shown no progress
// for HPCLOG_HANG, it says in what way, and where they are. A second record says when they go on.
type stalls struct {
	diagnosis *Diagnosis
	news      *drain.News
	findings  []drain.Finding
	proc      string

	progress          progress
	lastTick, nextDue time.Time
	// state is that of the last record, or empty. It was worked out when the signs were as in seen.
	state             string
	seen              signs
	since, examinedAt time.Time
	examinations      int // since it last moved
	// aside has the threads that may run while the rank is stuck: those in a call that blocks, and those of runtimes.
	aside map[string]bool
	// falseAlarms counts the times that a busy rank has gone on after all. Each makes the next report come later.
	falseAlarms int
	dead        map[string]failedChild // those that are reported
}

// signs is what has happened within HPCLOG_HANG. Stacks are taken anew only if that changes.
type signs struct {
	busy, calling bool
	woken         int
}

func (*stalls) Name() string { return "stall analysis" }

func (*stalls) Kinds() record.KindSet { return record.SetOf(record.KindReaped) }

func (s *stalls) Observe(news *drain.News) (findings []drain.Finding, wantsTicks bool) {
	s.news, s.findings = news, nil
	board := &s.diagnosis.board
	switch {
	case news.Occasion == drain.Records:
		for _, e := range news.Events {
			s.add(reapedChild(&e, news.Origin.PID).event())
		}
	case news.Occasion == drain.Ending || news.Occasion == drain.Closing || news.Config.Hang == 0:
		board.remove(s.proc, news.Origin.PID)
		return nil, false
	case news.Occasion == drain.Tick && news.Proc != "":
		s.proc = news.Proc
		board.post(s.proc, activity{news.Calls, news.Logged})
		if news.Origin.Role == record.RoleRank {
			s.tick()
		}
	}
	return s.findings, news.Config.Hang > 0
}

func (s *stalls) tick() {
	now, limit, p := time.Now(), s.news.Config.Hang, &s.progress
	wasSuspended := hasMissedTicks(s.news, s.lastTick)
	if !now.Before(s.nextDue) || wasSuspended {
		gap := min(now.Sub(p.lookedAt), limit/2)
		s.look()
		// To die is not to go on. hpclog run may not yet have noted the signal that did it.
		if sys.ReadStat(s.proc).HasEnded() {
			return
		}
		if wasSuspended {
			p.restart()
		}
		s.nextDue = now.Add(s.pause(time.Since(now)))
		s.follow(limit + gap + gap/2) // by then, each thread has been watched for the whole limit
	}
	s.lastTick = time.Now()
}

func (s *stalls) look() {
	mpi, _ := s.news.Config.Thresholds(record.MPIChannel)
	torch, _ := s.news.Config.Thresholds(record.TorchChannel)
	s.progress.look(s.proc, &s.diagnosis.board, min(mpi, torch) <= record.Debug)
}

// pause keeps the cost of looking below 0.05% of a core, unless the limit is too short for that.
func (s *stalls) pause(cost time.Duration) time.Duration {
	usual := 5 * time.Second
	if s.isStuck() {
		usual = time.Second // a job that has gone on must not be called hung
	}
	return min(max(usual, 2000*cost), s.news.Config.Hang/8)
}

func (s *stalls) isStuck() bool { return s.state == record.Stalled || s.state == record.Waiting }

func (s *stalls) follow(due time.Duration) {
	p, board, pid := &s.progress, &s.diagnosis.board, s.news.Origin.PID
	enclosesRanks := slices.ContainsFunc(p.tree, member.startsRanks)
	if enclosesRanks {
		p.restart()
	}
	if s.state != "" && (p.movedAt.After(s.since) || s.isStuck() && s.lastSign().After(s.since)) {
		if s.seen.busy {
			s.falseAlarms++
		}
		s.state = ""
		s.add(record.NewOfKind(record.KindStall, record.OwnPlace(record.OwnChannel), record.Info, "going on", record.String(record.StateKey, record.Resumed)))
	}
	const mostDoublings = 4
	signs := s.signs()
	if signs.busy && !slices.ContainsFunc(p.calls, func(c drain.Call) bool { return c.State == record.Blocked && c.Age >= s.news.Config.Hang }) {
		due <<= min(s.falseAlarms, mostDoublings)
	}
	if s.state == "" {
		s.examinations = 0
	}
	// Threads that wake now and then must not bring new stacks all the time.
	rested := p.lookedAt.Sub(s.examinedAt) >= s.news.Config.Hang/4<<min(s.examinations, 2*mostDoublings)
	changed := signs.busy != s.seen.busy || signs.calling != s.seen.calling || signs.woken != s.seen.woken && (rested || signs.woken == 0)
	if p.lookedAt.Sub(p.movedAt) >= due && (s.state == "" || !s.isStuck() && changed) {
		s.seen, s.examinedAt = signs, p.lookedAt
		s.examinations++
		s.examine()
	}
	switch {
	case enclosesRanks:
		board.remove("", pid)
	case s.isStuck():
		board.setStuck(pid, stuckRank{s.since, s.news.Config})
	default:
		board.setStuck(pid, stuckRank{})
	}
}

func (s *stalls) isRecent(t time.Time) bool { return s.progress.lookedAt.Sub(t) < s.news.Config.Hang }

func (s *stalls) signs() signs {
	p := &s.progress
	if s.isRecent(p.calledAt) {
		return signs{busy: true, calling: true}
	}
	now := signs{busy: s.isRecent(p.busyAt)}
	for _, thread := range p.sleepers {
		if s.isRecent(thread.wokeAt) {
			now.woken++
		}
	}
	return now
}

// lastSign returns when the rank last moved, made a call, or had a thread run that is not set aside.
func (s *stalls) lastSign() time.Time {
	times := []time.Time{s.progress.movedAt, s.progress.calledAt}
	for task, thread := range s.progress.sleepers {
		if !s.aside[task] {
			times = append(times, thread.wokeAt)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// examine takes stacks several times. It spares most ranks that keep making calls: all but one of a healthy job may print nothing.
func (s *stalls) examine() {
	const takes, gap = 5, 70 * time.Millisecond
	if s.progress.adoptOrphans(s.news.Origin.Wrapper) {
		return
	}
	var taken []record.Stack
	var lines []record.Frame
	addLine := func(f record.Frame) {
		if f.Address = ""; f.Line > 0 && len(lines) < mostLines && !slices.ContainsFunc(lines, func(o record.Frame) bool { return filepath.Base(o.File) == filepath.Base(f.File) && o.Line == f.Line }) {
			lines = append(lines, f)
		}
	}
	for _, site := range s.progress.sites {
		if s.seen.calling {
			place := s.diagnosis.Locate(site, s.news.Origin.Since)
			addLine(record.Frame{Function: place.Function, File: place.File, Line: place.Line})
		}
	}
	state, waits := record.Quiet, s.waits()
	for take := 0; take < takes && (!s.seen.calling || s.news.Origin.Job.Rank == 0); take++ {
		taken = s.diagnosis.stacksOf(s.progress.tree, 0)
		if state = s.stateOf(taken, waits); state != record.Quiet {
			break
		}
		telling := mostTelling(taken)
		for _, stack := range taken {
			if frame, _ := record.Blame(stack.Frames); stack.State == record.Running || stack.Threads != nil && stack.Threads[0] == telling.Threads[0] {
				addLine(frame)
			}
		}
		time.Sleep(gap)
	}
	// Stacks take time, in which the rank may have gone on or ended.
	if s.look(); s.progress.movedAt.After(s.examinedAt) {
		return
	}
	s.reportDeadChildren()
	s.report(state, taken, lines)
}

func (s *stalls) report(state string, taken []record.Stack, lines []record.Frame) {
	p, thread := &s.progress, mostTelling(taken)
	s.state, s.since = state, p.movedAt
	if s.isStuck() {
		s.since = s.lastSign()
	}
	// A child such as cat has no line, but the script that waits for it may.
	frame, _ := record.Blame(thread.Frames)
	for i := 0; i < len(taken) && frame.Line == 0; i++ {
		frame, _ = record.Blame(taken[i].Frames)
	}
	if s.seen.calling && len(lines) > 0 {
		frame = lines[0]
	}
	place, level, waited := record.OwnPlace(record.OwnChannel), record.Info, p.lookedAt.Sub(s.since)
	if frame.Line > 0 {
		place.File, place.Line, place.Function = frame.File, frame.Line, frame.Function
	}
	message := strings.TrimSuffix(fmt.Sprintf("nothing read, written or printed for %v: %s", record.RoundAge(waited), thread.Doing()), ": ")
	reason := record.Quiet
	if state == record.Stalled {
		level, reason = record.Warn, "stall"
	}
	if found := stackFindings(taken, reason, time.Now().UnixNano()); state == record.Quiet || state == record.AtPrompt {
		s.findings = append(s.findings, found[1:]...) // a job that is only quiet keeps its flight recorder
	} else if state == record.Stalled {
		s.findings = append(s.findings, found...)
	}
	e := record.NewOfKind(record.KindStall, place, level, message, record.String(record.StateKey, state), record.Int(record.WaitedKey, int64(waited)),
		record.String(record.DetailKey, thread.Doing()), record.Bool(record.BusyKey, s.seen.busy), record.Bool(record.CallingKey, s.seen.calling), record.FramesField(lines))
	if threads := lockedThreads(taken); state == record.Stalled && threads > 1 {
		e = e.WithFields(append(slices.Collect(e.Fields), record.Int(record.LockedKey, threads)))
	}
	e.Time = p.lookedAt.UnixNano()
	s.add(e)
}

func (s *stalls) add(e record.Event) {
	s.findings = append(s.findings, drain.Finding{Event: e, Unobtrusive: true, First: e.Level >= record.Warn && s.diagnosis.isFirstWarning(s.news)})
}

func (s *stalls) reportDeadChildren() {
	dead := s.progress.deadChildren()
	for _, proc := range slices.Sorted(maps.Keys(dead)) {
		if _, reported := s.dead[proc]; !reported {
			s.add(dead[proc].event())
		}
	}
	s.dead = dead
}
