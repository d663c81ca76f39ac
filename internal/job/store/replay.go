package store

import (
	"context"
	"slices"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// author is a process with its place in a job.
type author struct {
	*job.Process
	rank   *job.Rank
	launch *job.Launch
}

// authors finds who wrote an entry.
type authors struct {
	all map[record.Process][]author
	// latest is a quicker way: for each rank, modulo its length, the last one found.
	latest []author
}

func authorsOf(launches ...*job.Launch) *authors {
	a := &authors{all: map[record.Process][]author{}, latest: make([]author, 1<<14)}
	for _, launch := range launches {
		for _, k := range launch.Ranks {
			for _, p := range k.Processes {
				// A report has a row for each rank, and so no place for a child under a rank of its own.
				if p.Rank == k.Number {
					a.all[p.Process] = append(a.all[p.Process], author{p, k, launch})
				}
			}
		}
	}
	return a
}

// of returns nil for an entry of another job, and for one that a running job has added since it was folded.
func (a *authors) of(e *logfile.Entry) *author {
	wrote := func(p author) bool {
		return p.Process != nil && e.Time >= p.First && e.Time <= p.Last && p.Process.Process == *e.Process()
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

// compare reads the records again if a launch needs that, or the caller wants them.
func (l *Logs) compare(ctx context.Context) {
	replayed := slices.DeleteFunc(slices.Clone(l.Launches), func(launch *job.Launch) bool { return !launch.NeedsReplay() })
	for _, launch := range replayed {
		launch.BeginReplay()
	}
	if l.in.Observe != nil {
		set := l.open(nil)
		l.in.Expect(set.Bytes())
		replay(ctx, set, authorsOf(l.Launches...), l.in.Observe)
	} else if len(replayed) > 0 {
		authors := authorsOf(replayed...)
		replay(ctx, l.open(l.outputsWith(authors)), authors, nil)
	}
	for _, launch := range l.Launches {
		launch.Compare()
	}
}

func replay(ctx context.Context, set *read.Set, authors *authors, observe func(*job.Launch, *logfile.Entry)) {
	wanted := func(e *logfile.Entry) bool { return observe != nil || record.JoinsRanks(e.Channel) }
	entries := func(yield func(*logfile.Entry) bool) {
		set.Merge(ctx, func(e *logfile.Entry) bool { return !wanted(e) || yield(e) })
	}
	read.ParsedAhead(entries, wanted, func(e *logfile.Entry) {
		var launch *job.Launch
		if a := authors.of(e); a != nil {
			launch = a.launch
			launch.Replay(a.rank, a.Process, e)
		}
		if observe != nil {
			observe(launch, e)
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

// Replay calls each with a launch's entries, not yet parsed, and their corrected times. Those of one host come
// in order. It returns how many others it passed over.
func (l *Logs) Replay(ctx context.Context, launch *job.Launch, each func(e *logfile.Entry, time int64)) (others int) {
	authors := authorsOf(launch)
	l.open(nil).Merge(ctx, func(e *logfile.Entry) bool {
		if a := authors.of(e); a != nil {
			each(e, a.rank.Correct(e.Time))
		} else {
			others++
		}
		return true
	})
	return others
}
