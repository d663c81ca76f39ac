package site

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/site/folders"
	"github.com/hpclog/hpclog/internal/sys"
)

// stored is what a job has on disk.
type stored struct {
	job      string
	launches []string
	// changed is the time of the job's folder, and newest that of any file in it.
	changed, newest time.Time
	bytes           int64
}

func survey(job string) stored {
	s := stored{job: job, launches: folders.Launches(job), changed: modified(job)}
	s.newest = s.changed
	for _, launch := range s.launches {
		entries, _ := os.ReadDir(launch)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				s.bytes, s.newest = s.bytes+info.Size(), slices.MaxFunc([]time.Time{s.newest, info.ModTime()}, time.Time.Compare)
			}
		}
	}
	return s
}

func modified(path string) time.Time {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// mayRun errs on the safe side: an agent touches its summary each minute, but a job may be suspended.
func (s *stored) mayRun() bool {
	return len(unjudged(s.job)) > 0 && time.Since(s.newest) < 24*time.Hour || time.Since(s.newest) < 3*store.TouchEvery && len(s.launches) == 0
}

// CleanNowAndThen is Clean, at most once an hour.
func (c *Clerk) CleanNowAndThen(user string) error {
	if !sys.TakeTurn(filepath.Join(user, folders.Cleaned), time.Hour) {
		return nil
	}
	return c.Clean(user)
}

// Clean applies the site's limits to the caller's folder. A job that is too old goes altogether. Beyond the limit on
// size the oldest logs go, but not those of the newest job that has any, and the outcomes stay.
func (c *Clerk) Clean(user string) error {
	if err := folders.CheckPrivate(user); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	jobs, err := folders.Jobs(user)
	all := make([]stored, len(jobs))
	for i, job := range jobs {
		all[i] = survey(job)
	}
	slices.SortFunc(all, func(a, b stored) int { return b.newest.Compare(a.newest) })
	var kept int64
	for _, s := range all {
		tooOld := c.Site.Keep > 0 && time.Since(s.newest) > c.Site.Keep
		tooMuch := c.Site.KeepBytes > 0 && s.bytes > 0 && kept > 0 && kept+s.bytes > c.Site.KeepBytes
		if kept += s.bytes; !tooOld && !tooMuch || s.mayRun() {
			continue
		}
		for _, launch := range s.launches {
			err = cmp.Or(err, folders.RemoveOwn(launch))
		}
		if tooOld {
			_ = os.Remove(filepath.Join(s.job, folders.Busy))
			err = cmp.Or(err, folders.RemoveOwn(s.job))
		}
		_ = os.Chtimes(s.job, s.changed, s.changed) // which says how old the job is
	}
	return err
}
