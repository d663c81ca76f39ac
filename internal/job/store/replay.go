package store

import (
	"context"
	"iter"
	"slices"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// Author is a process with its place in a job.
type Author struct {
	Process *job.Process
	Rank    *job.Rank
	Launch  *job.Launch
}

// HasOwnRank reports whether this is a child that logs under another number than that of its rank.
func (a *Author) HasOwnRank() bool { return a.Process.Rank != a.Rank.Number }

// authors finds who wrote an entry.
type authors struct {
	all map[record.Process][]Author
	// latest is a quicker way: for each rank, modulo its length, the last one found.
	latest []Author
}

func authorsOf(launches ...*job.Launch) *authors {
	a := &authors{all: map[record.Process][]Author{}, latest: make([]Author, 1<<14)}
	for _, launch := range launches {
		for _, k := range launch.Ranks {
			for _, p := range k.Processes {
				a.all[p.Process] = append(a.all[p.Process], Author{p, k, launch})
			}
		}
	}
	return a
}

// of returns nil for an entry of another job, and for one that a running job has added since it was folded.
func (a *authors) of(e *logfile.Entry) *Author {
	wrote := func(p Author) bool {
		return p.Process != nil && e.Time >= p.Process.First && e.Time <= p.Process.Last && p.Process.Process == *e.Process()
	}
	last := &a.latest[uint(e.Rank)%uint(len(a.latest))]
	if !wrote(*last) {
		alike := a.all[*e.Process()]
		at := slices.IndexFunc(alike, wrote)
		if at < 0 {
			return nil
		}
		*last = alike[at]
	}
	return last
}

func (l *Logs) open(only func(path string) bool) *read.Set {
	return read.Open(l.in.Paths, read.Options{Except: l.in.Except, Only: only, Problem: func(error, bool) {}})
}

// Order is how far a reading keeps the order of time.
type Order bool

// With ByHost, one host's records come after another's. That is much quicker in a large job.
const ByTime, ByHost Order = false, true

// entries yields those of a set of the job's logs.
func (l *Logs) entries(ctx context.Context, set *read.Set, order Order) iter.Seq[*logfile.Entry] {
	if order == ByTime || slices.ContainsFunc(l.logs, (*log).mixesHosts) {
		return func(yield func(*logfile.Entry) bool) { set.Merge(ctx, yield) }
	}
	hostOf := map[string]string{}
	for _, log := range l.logs {
		if len(log.Processes) > 0 {
			host := log.Processes[0].Host
			hostOf[log.outputs[written].Path], hostOf[log.outputs[flight].Path] = host, host
		}
	}
	return func(yield func(*logfile.Entry) bool) {
		set.MergeGroups(ctx, func(path string) string { return hostOf[path] }, yield)
	}
}

// mixesHosts reports whether the log may have records of several.
func (l *log) mixesHosts() bool {
	return slices.ContainsFunc(l.Processes, func(p *job.Process) bool { return l.shared || p.Host != l.Processes[0].Host })
}

// compare reads the records again if a launch needs that, or the caller wants them.
func (l *Logs) compare(ctx context.Context) {
	replayed := slices.DeleteFunc(slices.Clone(l.Launches), func(launch *job.Launch) bool { return !launch.NeedsReplay() })
	order := ByHost
	for _, launch := range replayed {
		launch.BeginReplay()
		order = ByTime
	}
	if l.in.Observe != nil {
		set := l.open(nil)
		l.in.Expect(set.Bytes())
		replay(l.entries(ctx, set, order), authorsOf(l.Launches...), l.in.Observe)
	} else if len(replayed) > 0 {
		authors := authorsOf(replayed...)
		replay(l.entries(ctx, l.open(l.outputsWith(authors)), order), authors, nil)
	}
	for _, launch := range l.Launches {
		launch.Compare()
	}
}

func replay(all iter.Seq[*logfile.Entry], authors *authors, observe func(*Author, *logfile.Entry)) {
	wanted := func(e *logfile.Entry) bool { return observe != nil || record.JoinsRanks(e.Channel) }
	entries := func(yield func(*logfile.Entry) bool) {
		all(func(e *logfile.Entry) bool { return !wanted(e) || yield(e) })
	}
	read.ParsedAhead(entries, wanted, func(e *logfile.Entry) {
		a := authors.of(e)
		if a != nil && !a.HasOwnRank() {
			a.Launch.Replay(a.Rank, a.Process, e)
		}
		if observe != nil {
			observe(a, e)
		}
	})
}

func (l *Logs) outputsWith(authors *authors) func(path string) bool {
	paths := map[string]bool{}
	for _, log := range l.logs {
		if log.shared || slices.ContainsFunc(log.Processes, func(p *job.Process) bool { return authors.all[p.Process] != nil }) {
			paths[log.outputs[written].Path], paths[log.outputs[flight].Path] = true, true
		}
	}
	return func(path string) bool { return paths[path] }
}

// Replay calls each with a launch's entries, not yet parsed. The author is valid
// as long as the entry. It returns how many others it passed over.
func (l *Logs) Replay(ctx context.Context, launch *job.Launch, order Order, each func(*Author, *logfile.Entry)) (others int) {
	authors := authorsOf(launch)
	read.ParsedAhead(l.entries(ctx, l.open(nil), order), func(*logfile.Entry) bool { return false }, func(e *logfile.Entry) {
		if a := authors.of(e); a != nil {
			each(a, e)
		} else {
			others++
		}
	})
	return others
}
