package job

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// Launch is one mpirun, one step of a batch job, or one program that was started by itself.
type Launch struct {
	IDs
	// Name is what --run takes for it within a batch job: 7.1, 3_1, or 7#2 for the second launch if that is no step.
	Name, Command string
	// Size is 0 if it is not known.
	Size        int
	Began, Last int64
	Streamed    bool
	// Ranks are those that have a log, in order.
	Ranks []*Rank
	Hosts []string
	Compared
	// Inner has the launches of torchrun below this one's hpclog run. Retry is the one with which torchrun has replaced this one, or nil.
	Inner []*Launch
	Retry *Launch

	step string
	// attempt is the highest of its ranks'. joins is an earlier launch whose job and name this one shares, or nil.
	attempt int
	joins   *Launch
	// These two are for putting the launch together.
	byNumber map[int]*Rank
	hosts    map[string]*host
}

// Rank is the processes of one rank.
type Rank struct {
	Number int
	Host   string
	// Processes are oldest first. Main is the one that was launched.
	Processes []*Process
	Main      *Process
	// Caller is the newest process that uses MPI, or else Main. MPI is that one's.
	Caller *Process
	MPI    *MPI
	// Ahead is how far its host's clock is ahead.
	Ahead int64
	// TooLong is the first message that it received into too small a buffer, or nil.
	TooLong *Message
}

// host is a launch's part on one host.
type host struct {
	byPID     map[int]member
	parents   map[int]bool
	launchers map[int]bool
	// over is when its last process ended.
	over int64
}

// member is a process with the rank that it belongs to.
type member struct {
	*Process
	of *Rank
}

// Rank returns nil for one that has no log.
func (l *Launch) Rank(number int) *Rank {
	if at := l.IndexOf(number); at >= 0 {
		return l.Ranks[at]
	}
	return nil
}

// IndexOf returns a rank's place in Ranks, or -1.
func (l *Launch) IndexOf(number int) int {
	if n := len(l.Ranks); l.Ranks[n-1].Number == n-1 && l.Ranks[0].Number == 0 && uint(number) < uint(n) {
		return number
	}
	if at, found := slices.BinarySearchFunc(l.Ranks, number, func(k *Rank, number int) int { return k.Number - number }); found {
		return at
	}
	return -1
}

// Has reports whether something holds of one of the launch's processes.
func (l *Launch) Has(holds func(*Process) bool) bool {
	return slices.ContainsFunc(l.Ranks, func(k *Rank) bool { return slices.ContainsFunc(k.Processes, holds) })
}

// IsOfTorchrun reports whether torchrun has started the ranks.
func (l *Launch) IsOfTorchrun() bool { return l.attempt > 0 }

// until returns when the process ended, or the end of time.
func (p *Process) until() int64 {
	if p.End == nil {
		return 1 << 62
	}
	return p.Last
}

// isWrapped reports whether this is the program that hpclog run started, and not a descendant. Where there
// is no role, it goes by the launcher, which that program records as its parent: its pid is as a rule the lower.
func (s *Start) isWrapped() bool {
	if s.Role != "" {
		return s.Wrapper != 0 && (s.Role == record.RoleRank || s.Role == record.RoleLauncher)
	}
	return s.Parent < s.Wrapper
}

type started struct {
	began       int64
	rank, index int
}

// oldestFirst sorts copies of the keys. In a large job, each look at a process misses the CPU's caches.
func oldestFirst(processes []*Process) []started {
	starts := make([]started, len(processes))
	for i, p := range processes {
		starts[i] = started{p.Began, p.Rank, i}
	}
	slices.SortFunc(starts, func(a, b started) int { return cmp.Or(cmp.Compare(a.began, b.began), a.rank-b.rank, a.index-b.index) })
	return starts
}

// launchesOf sorts processes into launches, oldest first.
func launchesOf(processes []*Process) (all []*Launch) {
	const recentLaunches = 64 // how many with the same ids a process may still join
	alike := map[IDs][]*Launch{}
	for _, start := range oldestFirst(processes) {
		p := processes[start.index]
		candidates := alike[p.IDs]
		l, k := place(p, candidates[max(len(candidates)-recentLaunches, 0):])
		if l == nil {
			l = &Launch{IDs: p.IDs, Began: p.Began, Streamed: p.Streamed, step: p.Step, byNumber: map[int]*Rank{}, hosts: map[string]*host{}}
			all, alike[p.IDs] = append(all, l), append(candidates, l)
		}
		l.add(p, k)
	}
	for _, l := range all {
		l.settle()
	}
	whole := slices.Clone(all)
	all = slices.DeleteFunc(all, func(l *Launch) bool { return l.repeats(whole) })
	relateTorchruns(all)
	return all
}

// repeats reports whether the launch is only another view of one of the others: its stdout, or its launcher under hpclog run.
func (l *Launch) repeats(all []*Launch) bool {
	const slack = int64(time.Second)
	isLauncher := l.Ranks[0].Main.Role == record.RoleLauncher
	return (l.Streamed || isLauncher) && slices.ContainsFunc(all, func(other *Launch) bool {
		if l.Streamed {
			return !other.Streamed && other.Began-slack <= l.Began && l.Began <= other.Last+slack
		}
		return other != l && other.Ranks[0].Main.Wrapper == l.Ranks[0].Main.Wrapper && l.Began < other.Began && other.Began <= l.Last
	})
}

// place returns the launch that a process belongs to, and its rank there if that has a process already. Unless ids, parents or
// times decide, a rank's nth process goes into the nth launch: that does not need the hosts' clocks to agree.
func place(p *Process, candidates []*Launch) (*Launch, *Rank) {
	for _, l := range slices.Backward(candidates) {
		if k := l.rankAbove(p); k != nil {
			return l, k
		}
	}
	var first, overlapping *Launch
	for _, l := range candidates {
		h := l.hosts[p.Host]
		switch {
		case l.Streamed != p.Streamed || l.byNumber[p.Rank] != nil || (l.attempt == 0) != (p.Attempt == 0):
			continue
		case p.Streamed:
		case l.Size != p.Size && l.Size != 0 && p.Size != 0:
			continue
		case p.Step != "" && p.Step == l.step, h != nil && (h.launchers[p.Launcher] || h.parents[p.Parent] && p.Parent > 1):
			return l, nil
		case h != nil && (h.over < p.Began || p.Launcher != 0 && len(h.launchers) > 0):
			continue
		case h == nil && p.Began-l.Last > int64(time.Hour) && p.Wrapper != 0:
			continue
		case p.Began <= l.Last:
			overlapping = cmp.Or(overlapping, l)
		}
		first = cmp.Or(first, l)
	}
	return cmp.Or(overlapping, first), nil
}

// rankAbove returns the rank of which p is a further process, or nil.
func (l *Launch) rankAbove(p *Process) *Rank {
	h := l.hosts[p.Host]
	if h == nil || p.Streamed || l.Streamed || p.Role == record.RoleRank && p.isWrapped() {
		return nil
	}
	// A child belongs to its parent's launch, whatever rank it gives itself. Pids alone do not decide: in a container, each run has the same.
	if parent, known := h.byPID[p.Parent]; known && parent.Role != record.RoleLauncher && p.Began <= parent.until() && p.Wrapper == parent.Wrapper && p.Launcher == parent.Launcher {
		return parent.of
	}
	if k := l.byNumber[p.Rank]; k != nil && k.Host == p.Host && k.hasRelative(p) {
		return k
	}
	return nil
}

// hasRelative is for a process whose parent has no log, or has begun its log later.
func (k *Rank) hasRelative(p *Process) bool {
	first := k.Processes[0]
	if p.Wrapper != 0 || first.Wrapper != 0 {
		sawWrapped := slices.ContainsFunc(k.Processes, (*Process).isWrapped)
		runs := slices.ContainsFunc(k.Processes, func(other *Process) bool { return p.Began <= other.until() })
		// Before log.Start, a Go program writes by itself, beside the log that hpclog run has begun for it.
		return p.Wrapper == first.Wrapper && (p.PID != first.PID && (runs || !sawWrapped) || p.Parent == p.Wrapper && runs)
	}
	isKin := func(other *Process) bool {
		areSiblings := other.Parent == p.Parent && p.Parent > 1 && other.Role == record.RoleWorker && p.Role == record.RoleWorker
		return other.PID == p.Parent || other.Parent == p.PID || areSiblings
	}
	return slices.ContainsFunc(k.Processes, isKin) ||
		p.Began <= first.Last && p.Command != first.Command && p.Parent != first.Parent
}

// add takes the rank of the process's parent, if it has one.
func (l *Launch) add(p *Process, k *Rank) {
	h := l.hosts[p.Host]
	if h == nil {
		h = &host{byPID: map[int]member{}, parents: map[int]bool{}, launchers: map[int]bool{}}
		l.hosts[p.Host] = h
	}
	// A program may number its own children. But it cannot give one a rank that the launcher has given out.
	if k == nil || k.Number != p.Rank && (k.Processes[0].Size <= 1 || p.Rank >= k.Processes[0].Size) {
		k, l.Size = l.byNumber[p.Rank], max(l.Size, p.Size)
	}
	if k == nil {
		k = &Rank{Number: p.Rank, Host: p.Host}
		l.byNumber[p.Rank], h.parents[p.Parent] = k, true
		if p.Launcher != 0 {
			h.launchers[p.Launcher] = true
		}
	}
	k.Processes = append(k.Processes, p)
	h.byPID[p.PID], h.over = member{p, k}, max(h.over, p.until())
	l.Last, l.attempt = max(l.Last, p.Last), max(l.attempt, p.Attempt)
}

func (l *Launch) settle() {
	inOrder := make([]Rank, len(l.byNumber)) // side by side, since every rule walks them in this order
	l.Ranks = make([]*Rank, len(inOrder))
	for i, number := range slices.Sorted(maps.Keys(l.byNumber)) {
		inOrder[i], l.Ranks[i] = *l.byNumber[number], &inOrder[i]
	}
	l.Hosts, l.hosts, l.byNumber = slices.Sorted(maps.Keys(l.hosts)), nil, nil
	for _, k := range l.Ranks {
		hasNoParent := func(p *Process) bool {
			return !slices.ContainsFunc(k.Processes, func(other *Process) bool { return other != p && other.PID == p.Parent })
		}
		at := slices.IndexFunc(k.Processes, (*Process).isWrapped)
		if at < 0 {
			at = max(slices.IndexFunc(k.Processes, hasNoParent), 0)
		}
		k.Main, k.Caller = k.Processes[at], k.Processes[at]
		for _, p := range k.Processes {
			if p.UsesMPI() {
				k.Caller = p
			}
		}
		k.MPI = &k.Caller.MPI
		l.Size = max(l.Size, k.MPI.WorldSize)
	}
	l.Command = l.Ranks[0].Main.Command
}
