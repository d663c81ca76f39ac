// Package store gets facts from files: from a log's summary where that holds, and otherwise from its records.
// A node's agent keeps the summary with [Summarize], which folds just as [Open] does.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/sys"
)

// Input says which logs to read, and which of their jobs to take.
type Input struct {
	Paths []string
	Stdin io.Reader
	// Except, if set, is a file to leave out: the one that the result goes to.
	Except fs.FileInfo
	// Run is as for job.Select.
	Run string
	// With, if set, takes the place of Run: the job has only the launches with such a process.
	With func(*job.Process) bool
	// State overrides what the files suggest of processes that have logged no end.
	State State
	// Apart is as in job.Job.
	Apart bool
	// Observe, if set, gets the entries of each host in the order of time, each with its author or, if it is not the job's, nil. Expect is told before how many bytes there are.
	Observe func(*Author, *logfile.Entry)
	Expect  func(bytes int64)
}

// Logs is the facts of one job, whose records can be read again.
type Logs struct {
	*job.Job
	// Access is who may read all of the logs.
	Access sys.Access

	in     Input
	logs   []*log
	spools []copiedPipe
}

// ErrNoRecords means that the logs are empty.
var ErrNoRecords = errors.New("found no records")

// Open returns a job whose launches are compared. Close it after any Replay.
func Open(ctx context.Context, in Input) (*Logs, error) {
	l := &Logs{in: in}
	err := l.spoolPipes()
	if err == nil {
		err = l.choose(ctx, true)
	}
	if err == nil && hasSlim(l.Job) {
		err = l.choose(ctx, false)
	}
	if err == nil {
		l.compare(ctx)
		err = ctx.Err()
	}
	if err != nil {
		l.Close()
		return nil, l.withPipeNames(err)
	}
	return l, nil
}

func (l *Logs) choose(ctx context.Context, trustSummaries bool) error {
	var absent, unlisted []error
	outputs := read.Open(l.in.Paths, read.Options{Except: l.in.Except, Problem: func(err error, _ bool) {
		if errors.Is(err, fs.ErrNotExist) {
			absent = append(absent, err)
		} else {
			unlisted = append(unlisted, err)
		}
	}}).Outputs()
	if len(absent) > 0 {
		return errors.Join(absent...)
	}
	processes := l.fold(ctx, outputs, trustSummaries)
	if len(processes) == 0 || ctx.Err() != nil {
		for _, log := range l.logs {
			for _, p := range log.problems {
				unlisted = append(unlisted, p.err)
			}
		}
		if err := errors.Join(append(unlisted, ctx.Err())...); err != nil {
			return err
		}
		return fmt.Errorf("%w in %s", ErrNoRecords, strings.Join(l.in.Paths, ", "))
	}
	jobs := job.Assemble(processes)
	chosen, err := job.Select(jobs, strings.TrimSpace(l.in.Run), sys.User())
	if l.in.With != nil {
		chosen, err = job.SelectWith(jobs, l.in.With)
	}
	if err != nil {
		return err
	}
	l.Job, chosen.Apart = chosen, l.in.Apart
	for _, err := range unlisted {
		l.Unread = append(l.Unread, err.Error())
	}
	l.noteProblems()
	return nil
}

// fold reads the logs side by side. If that shows a process to have written several, they are read again into one fold.
func (l *Logs) fold(ctx context.Context, outputs []read.Output, trustSummaries bool) (processes []*job.Process) {
	l.logs = logsOf(outputs)
	waiting := make(chan *log)
	var readers sync.WaitGroup
	for range max(runtime.GOMAXPROCS(0), 4) { // a shared file system is slow to open files
		readers.Go(func() {
			for log := range waiting {
				if trustSummaries {
					log.takeSummary()
				}
				log.catchUp(job.NewFold(log.Processes))
				log.reading = logfile.Reading{Skipped: log.reading.Skipped} // without its caches
			}
		})
	}
	for i := 0; i < len(l.logs) && ctx.Err() == nil; i++ {
		waiting <- l.logs[i]
	}
	close(waiting)
	readers.Wait()

	if l.overlap() {
		l.logs = logsOf(outputs)
		whole := job.NewFold(nil)
		for _, log := range l.logs {
			before := len(whole.Processes)
			log.catchUp(whole)
			log.Processes, log.shared = slices.Clip(whole.Processes[before:]), true
		}
	}
	locked := sys.LockedInodes()
	for _, log := range l.logs {
		log.addState(locked, l.in.State)
		processes = append(processes, log.Processes...)
	}
	return processes
}

func (l *Logs) overlap() bool {
	seenIn := map[job.Life]*log{}
	for _, log := range l.logs {
		for _, p := range log.Processes {
			if other := seenIn[p.Life()]; other != nil && other != log && !p.Streamed {
				return true
			}
			seenIn[p.Life()] = log
		}
	}
	return false
}

func (l *Logs) noteProblems() {
	var skipped logfile.Skipped
	for _, log := range l.logs {
		skipped.Add(log.reading.Skipped)
		l.Access = l.Access.And(log.access)
		for _, p := range log.problems {
			info, err := os.Stat(p.path)
			if err == nil && errors.Is(p.err, fs.ErrPermission) {
				if owner, _ := sys.Owner(info); owner != l.User { // another user's job is none of this one's business
					continue
				}
			}
			l.Unread = append(l.Unread, l.withPipeNames(p.err).Error())
			isOlder := err == nil && info.ModTime().UnixNano() < l.Launches[0].Began
			l.MayHideMore = l.MayHideMore || !isOlder && !errors.Is(p.err, logfile.ErrNoLog)
		}
	}
	l.Skipped = skipped.String()
	l.noteLostLogs()
	l.noteLastSigns()
}

// noteLostLogs looks for logs of the job's time that have no records left: they were emptied, or only their summary is there.
func (l *Logs) noteLostLogs() {
	isLost := map[string]bool{}
	for _, path := range l.in.Paths {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if name, isSummary := strings.CutSuffix(entry.Name(), ".summary"); isSummary && name[0] == '.' {
				isLost[filepath.Join(path, name[1:])] = true
			}
		}
	}
	for _, log := range l.logs {
		isLost[filepath.Clean(log.path)] = len(log.Processes) == 0 && !log.shared && (isLost[filepath.Clean(log.path)] || log.endsShort)
	}
	for _, path := range slices.Sorted(maps.Keys(isLost)) {
		if !isLost[path] {
			continue
		}
		info, err := os.Stat(summaryPath(path))
		if err != nil {
			info, err = os.Stat(path)
		}
		if err != nil || info.ModTime().UnixNano() < l.Launches[0].Began {
			continue
		}
		if owner, _ := sys.Owner(info); owner == l.User {
			l.Unread, l.MayHideMore = append(l.Unread, path+": its records are gone"), true
		}
	}
}
