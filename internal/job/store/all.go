package store

import (
	"context"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/read"
)

// OpenAll returns every job in the logs, oldest first. Their launches are compared.
func OpenAll(ctx context.Context, paths []string) (jobs []*job.Job) {
	l := &Logs{in: Input{Paths: paths}}
	outputs := read.Open(paths, read.Options{Problem: func(error, bool) {}}).Outputs()
	for _, trustSummaries := range []bool{true, false} {
		if jobs = job.Assemble(l.fold(ctx, outputs, trustSummaries)); !hasSlim(jobs...) {
			break
		}
	}
	all := new(job.Job)
	for _, l.Job = range jobs {
		l.noteProblems()
		all.Launches = append(all.Launches, l.Launches...)
	}
	l.Job = all
	l.compare(ctx)
	return jobs
}

// hasSlim reports whether a summary has left out facts of one of the jobs.
func hasSlim(jobs ...*job.Job) bool {
	for _, j := range jobs {
		for _, launch := range j.Launches {
			if launch.Has(func(p *job.Process) bool { return p.Slim }) {
				return true
			}
		}
	}
	return false
}
