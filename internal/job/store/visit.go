package store

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// Visitor takes a job's records in one output, in the order of its files. That is the order of time for each process.
type Visitor interface {
	// See must not keep the entry.
	See(*job.Launch, *job.Rank, *logfile.Entry)
	Finish() error
}

// Visit reads the job's records again, for a caller that needs no order between outputs. It calls begin for
// each output, from several goroutines at once. Damage within a file is passed over, since the job's facts tell of it.
func (l *Logs) Visit(ctx context.Context, begin func(isFlight bool) Visitor) error {
	writers := map[record.Process][]Author{}
	for _, launch := range l.Launches {
		for _, k := range launch.Ranks {
			for _, p := range k.Processes {
				writers[p.Identity()] = append(writers[p.Identity()], Author{p, k, launch})
			}
		}
	}
	isOurs := func(p *job.Process) bool {
		return slices.ContainsFunc(writers[p.Identity()], func(a Author) bool { return a.Process == p })
	}
	problems := make([]error, len(l.logs))
	turns := make(chan struct{}, runtime.GOMAXPROCS(0))
	var readers sync.WaitGroup
	for i, log := range l.logs {
		if (!log.shared || len(log.problems) > 0) && !slices.ContainsFunc(log.Processes, isOurs) {
			continue
		}
		turns <- struct{}{}
		readers.Go(func() {
			for which, o := range log.outputs {
				if len(o.Files) > 0 {
					visitor := begin(which == flight)
					problems[i] = errors.Join(problems[i], visit(ctx, o, writers, visitor), visitor.Finish())
				}
			}
			<-turns
		})
	}
	readers.Wait()
	if at := slices.IndexFunc(problems, func(err error) bool { return err != nil }); at >= 0 {
		return problems[at]
	}
	return ctx.Err()
}

func visit(ctx context.Context, o read.Output, writers map[record.Process][]Author, visitor Visitor) error {
	var reading logfile.Reading
	var last *record.Process
	var alike []Author
	for _, path := range o.Files {
		if ctx.Err() != nil {
			break
		}
		part, err := read.OpenPart(path)
		if err != nil {
			return err
		}
		if entries, err := part.Entries(&reading, logfile.Bookmark{}); err == nil {
			for e := range entries {
				if e.Process() != last {
					last, alike = e.Process(), writers[e.Process().Identity()]
				}
				if at := slices.IndexFunc(alike, func(a Author) bool { return a.Process.First <= e.Time && e.Time <= a.Process.Last }); at >= 0 {
					visitor.See(alike[at].Launch, alike[at].Rank, e)
				}
			}
			_, _, _ = part.Finish()
		}
		_ = part.Close()
	}
	return nil
}
