package site

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/site/folders"
	"github.com/hpclog/hpclog/internal/sys"
)

// Listed is a job, with where it was found.
type Listed struct {
	Job
	Folder string
}

// List returns the jobs below a folder, oldest first. That may be a site's, a user's in it or a job's, or any folder of logs.
// The error tells of what could not be read. The folders of other users are passed over if they are closed.
func List(ctx context.Context, folder string) ([]Listed, error) {
	users, err := folders.Users(folder)
	if err != nil {
		return nil, err
	}
	paths, _ := folders.Jobs(folder)
	for _, user := range users {
		own, listErr := folders.Jobs(user)
		if paths = append(paths, own...); !errors.Is(listErr, os.ErrPermission) {
			err = errors.Join(err, listErr)
		}
	}
	if folders.IsJob(folder) {
		paths = []string{folder}
	}
	var jobs []Listed
	if len(paths) == 0 {
		jobs = listLogs(ctx, folder)
	} else {
		var readErr error
		jobs, readErr = readAll(ctx, paths)
		err = errors.Join(err, readErr)
	}
	slices.SortStableFunc(jobs, func(a, b Listed) int { return a.Began.Compare(b.Began) })
	return jobs, err
}

func readAll(ctx context.Context, paths []string) ([]Listed, error) {
	jobs, problems := make([]Listed, len(paths)), make([]error, len(paths))
	readers := max(runtime.GOMAXPROCS(0), 8) // a shared file system is slow to open files
	var all sync.WaitGroup
	for first := range readers {
		all.Go(func() {
			for i := first; i < len(paths) && ctx.Err() == nil; i += readers {
				jobs[i], problems[i] = readJob(ctx, paths[i])
			}
		})
	}
	all.Wait()
	return slices.DeleteFunc(jobs, func(j Listed) bool { return j.Launches == 0 }), errors.Join(problems...)
}

// readJob judges the launches that have not been filed: they still run, or were killed where there is no epilog.
func readJob(ctx context.Context, job string) (Listed, error) {
	t, err := readTally(job, false)
	if !t.Closed {
		for _, launch := range unjudged(job) {
			if v, err := judgeLaunch(ctx, launch, 0, t); err == nil {
				t.add(filepath.Base(launch), v, false)
			}
		}
	}
	// What the file says of its user is the user's own word.
	if info, err := os.Lstat(job); err == nil && os.Geteuid() == 0 && sys.User() == 0 {
		t.User, _ = sys.Owner(info)
	}
	t.ID = cmp.Or(t.ID, filepath.Base(job))
	return Listed{t.Job, job}, err
}

func listLogs(ctx context.Context, folder string) (jobs []Listed) {
	for _, j := range store.OpenAll(ctx, []string{folder}) {
		var t tally
		whole := judge.Judge(j)
		for _, launch := range j.Launches {
			part := *j
			part.Launches, part.Whole = append(part.Launches[:0:0], launch), false
			t.add(launch.Name, judge.Judge(&part), false)
		}
		t.lead("", whole)
		t.ID, t.ArrayTask = j.ID, ""
		jobs = append(jobs, Listed{t.Job, folder})
	}
	return jobs
}
