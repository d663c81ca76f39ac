package site

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/site/folders"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file is what happens within a job, when an agent asks for a look at its launch.

// Occasion is why an agent asks.
type Occasion string

// The occasions.
const (
	// AtFailure is when a rank has failed, and AtHang when all ranks of a node are stuck.
	AtFailure Occasion = "failure"
	AtHang    Occasion = "hang"
	// AtEnd is when all ranks have ended. AtTry replaces that and AtFailure if torchrun may start them anew.
	AtEnd Occasion = "end"
	AtTry Occasion = "try"
)

// Clerk does a user's part of the site's work.
type Clerk struct {
	Site *settings.Site
	// Program is how the user can call hpclog.
	Program string
}

// judgeLaunch takes the outcome of the job so far, to see whether other launches have run beside this one.
func judgeLaunch(ctx context.Context, launch string, state store.State, t *tally) (*judge.Verdict, error) {
	logs, err := store.Open(ctx, store.Input{Paths: []string{launch}, State: state, Apart: true})
	if err != nil {
		return nil, err
	}
	logs.Close()
	logs.Whole = t.Ended.Before(time.Unix(0, logs.Launches[0].Began)) && len(unjudged(filepath.Dir(launch))) <= 1
	return judge.Judge(logs.Job), nil
}

func isJudged(launch string) bool { return exists(filepath.Join(launch, folders.Judged)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Look writes the verdict to the job's output if it is bad and no node has done so. At the end, it files the launch.
// unattended is set for a batch script, which gets one verdict. A person at a prompt gets one for each launch.
func (c *Clerk) Look(ctx context.Context, launch string, occasion Occasion, unattended bool, output io.Writer) error {
	job := filepath.Dir(launch)
	told := filepath.Join(launch, folders.Told)
	if unattended {
		told = filepath.Join(job, folders.Told)
	}
	isFinal := occasion == AtEnd || occasion == AtTry
	unlock, err := lock(ctx, job, func() bool { return !isFinal && exists(told) || !exists(launch) })
	if errors.Is(err, errNeedless) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()

	t, _ := readTally(job, true) // a damaged one is made anew
	state := map[Occasion]store.State{AtFailure: store.Ongoing, AtTry: store.Ongoing}[occasion]
	v, err := judgeLaunch(ctx, launch, state, t)
	if err == nil && occasion == AtFailure && v.Outcome == judge.Failed && v.Blamed.Len() == 0 {
		time.Sleep(time.Second) // MPI may have ended this rank for another's death, which its node has yet to log
		v, err = judgeLaunch(ctx, launch, state, t)
	}
	if err != nil || occasion == AtTry && v.Outcome != judge.Succeeded {
		return err
	}
	if unattended && (isQuestion(v) || t.hasWatched(v)) {
		return nil // only the epilog learns how the script has taken it
	}
	if isNews(v, occasion, unattended) && !exists(told) {
		_, err = io.WriteString(output, c.notice(v, job, v.Launch.ArrayTask))
		err = errors.Join(err, sys.WriteAnew(told, ""))
		if folders.IsBatchJob(job) { // for the epilog
			err = errors.Join(err, sys.WriteAnew(filepath.Join(job, folders.Told), ""))
		}
	}
	if !isFinal || v.Outcome == judge.Running {
		return err
	}
	if folders.IsBatchJob(job) || isJudged(launch) {
		return errors.Join(err, file(launch, v, t))
	}
	t = &tally{Closed: true} // outside a batch system, the launch is the job
	return errors.Join(err, file(launch, v, t), c.send(&t.Job))
}

// isNews reports whether the user is to get the verdict unasked. One who has pressed Ctrl-C knows why the job has stopped.
func isNews(v *judge.Verdict, occasion Occasion, unattended bool) bool {
	switch occasion {
	case AtFailure:
		return v.Outcome == judge.Failed
	case AtHang:
		return !v.StalledSince.IsZero() && len(v.Findings) > 0
	}
	return v.Outcome == judge.Failed || v.Outcome == judge.Hung || len(v.Findings) > 0 && (v.Outcome == judge.Unknown || v.Outcome == judge.Stopped && unattended)
}

func (c *Clerk) notice(v *judge.Verdict, job, task string) string {
	more := c.Program + " why"
	if folders.IsBatchJob(job) {
		more += " --run " + settings.ShellWords([]string{cmp.Or(task, v.Job)})
	}
	return "\n" + present.Notice(v, more) // the job's last line may lack its end
}

// file adds a launch to the outcome of its job. If it went well, that is all that stays of it.
func file(launch string, v *judge.Verdict, t *tally) error {
	t.add(filepath.Base(launch), v, isJudged(launch))
	if err := t.write(filepath.Dir(launch)); err != nil {
		return err
	}
	err := sys.WriteAnew(filepath.Join(launch, folders.Judged), "")
	if v.Outcome == judge.Succeeded && !slices.ContainsFunc(v.Findings, func(f judge.Finding) bool { return f.Doubts }) {
		return folders.RemoveOwn(launch)
	}
	return err
}
