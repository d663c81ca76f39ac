package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file adds what the files show, and no record can: that a log is still being written, or could not be.

// TouchEvery is how often an agent touches its summaries. One that has missed two turns counts as gone.
const TouchEvery = time.Minute

// State is what the caller knows of a job.
type State int

// The zero State is that nothing is known.
const (
	// Ongoing is for a job whose other nodes may not have written a summary yet.
	Ongoing State = iota + 1
	// Over is for one that the batch system has ended, however fresh its summaries are.
	Over
)

// isLive takes the inodes that processes of this node have locked.
func (l *log) isLive(locked map[uint64]bool) bool {
	if info, err := os.Stat(l.path); err != nil || locked[sys.Inode(info)] {
		return err == nil
	}
	touched, err := os.Stat(summaryPath(l.path))
	return err == nil && time.Since(touched.ModTime()) < 5*TouchEvery/2 && sink.IsOnSharedFileSystem(l.path)
}

func (l *log) addState(locked map[uint64]bool, state State) {
	refused, err := os.Lstat(sink.RefusalMark(l.path))
	lacksEnd, runs := err == nil || l.shortened, false
	if len(l.Processes) > 0 {
		last, live := newest(l.Processes), false
		for _, p := range l.Processes {
			if !ofOneLaunch(p, last) {
				continue
			}
			if p.End == nil && !runs {
				runs, live = true, state == Ongoing || state != Over && l.isLive(locked)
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

// noteLastSigns fills Heard. An empty log tells its host by its name, beside that of one whose host is known.
func (l *Logs) noteLastSigns() {
	var before, after string
	for _, log := range l.logs {
		if len(log.Processes) > 0 && before == "" && log.Processes[0].Host != "" {
			name := filepath.Base(log.path)
			if at := strings.LastIndex(name, log.Processes[0].Host); at >= 0 {
				before, after = strings.TrimSuffix(log.path, name)+name[:at], name[at+len(log.Processes[0].Host):]
			}
		}
	}
	l.Heard = map[string]int64{}
	for _, log := range l.logs {
		rest, begins := strings.CutPrefix(log.path, before)
		host, ends := strings.CutSuffix(rest, after)
		if at := slices.IndexFunc(log.Processes, func(p *job.Process) bool { return p.End == nil && !p.Live }); at >= 0 {
			host = log.Processes[at].Host
		} else if len(log.Processes) > 0 || len(log.problems) > 0 || log.shared || before == "" || !begins || !ends {
			continue
		}
		for _, path := range []string{log.path, summaryPath(log.path)} {
			if info, err := os.Stat(path); err == nil && host != "" && info.ModTime().UnixNano() > l.Launches[0].Began-int64(time.Second) {
				l.Heard[host] = max(l.Heard[host], info.ModTime().UnixNano())
			}
		}
	}
}
