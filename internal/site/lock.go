package site

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/hpclog/hpclog/internal/site/folders"
)

// The lock of a job is a file that only one can make, since flock may hold for one node only. Its holder
// keeps touching it. Whoever sees it untouched for abandonedAfter takes it, so no two clocks need to agree.
const (
	touchEvery     = 500 * time.Millisecond
	abandonedAfter = 3 * time.Second
)

var errNeedless = errors.New("another node has done the work")

// lock gives up as soon as needless reports true.
func lock(ctx context.Context, job string, needless func() bool) (unlock func(), err error) {
	path := filepath.Join(job, folders.Busy)
	var touched, unchangedSince time.Time
	for pause := 2 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 100*time.Millisecond) {
		if needless() {
			return nil, errNeedless
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_ = file.Close()
			return hold(path), nil
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if now := freshTime(path); !now.Equal(touched) || now.IsZero() {
			touched, unchangedSince = now, time.Now()
		} else if time.Since(unchangedSince) > abandonedAfter {
			_ = os.Remove(path)
			continue
		}
		time.Sleep(pause + rand.N(pause))
	}
	return nil, ctx.Err()
}

// freshTime opens the file, since only that makes NFS ask its server.
func freshTime(path string) time.Time {
	file, err := os.Open(path)
	if err != nil {
		return time.Time{}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func hold(path string) (unlock func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case now := <-time.After(touchEvery):
				_ = os.Chtimes(path, now, now)
			}
		}
	}()
	return func() {
		close(done)
		_ = os.Remove(path)
	}
}
