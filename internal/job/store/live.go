package store

import (
	"os"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file adds what the files show, and no record can: that a log is still being written, or could not be.

// TouchEvery is how often an agent touches its summaries. One that has missed two turns counts as gone.
const TouchEvery = time.Minute

// isLive takes the inodes that processes of this node have locked.
func (l *log) isLive(locked map[uint64]bool) bool {
	if info, err := os.Stat(l.path); err != nil || locked[sys.Inode(info)] {
		return err == nil
	}
	touched, err := os.Stat(summaryPath(l.path))
	return err == nil && time.Since(touched.ModTime()) < 5*TouchEvery/2 && sink.IsOnSharedFileSystem(l.path)
}

func (l *log) addState(locked map[uint64]bool) {
	refused, err := os.Lstat(sink.RefusalMark(l.path))
	lacksEnd, runs := err == nil || l.shortened, false
	if len(l.Processes) > 0 {
		last, live := newest(l.Processes), false
		for _, p := range l.Processes {
			if !ofOneLaunch(p, last) {
				continue
			}
			if p.End == nil && !runs {
				runs, live = true, l.isLive(locked)
			}
			p.Live, p.Cut = live && p.End == nil, p.Cut && !live || lacksEnd && p.End == nil
			p.MayLackErrors = p.MayLackErrors || l.shortened
		}
	}
	// A job that could not even write its start must not be taken for the one before.
	if err == nil && !runs {
		p := &job.Process{First: refused.ModTime().UnixNano(), Gaps: job.Gaps{Cut: true, Unwritten: true}}
		p.Began, p.Last, p.Job = p.First, p.First, "unknown"
		p.User, _ = sys.Owner(refused)
		l.Processes = append(l.Processes, p)
	}
}
