package site

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/site/folders"
	"github.com/hpclog/hpclog/internal/sys"
)

// This file is what happens after a batch job, on each of its nodes. A node that was lost takes no part.

// Ending is what the batch system says of a job that is over.
type Ending struct {
	ID, Cluster string
	// Status is the wait status of its script, or 0.
	Status int
	// Output returns the path of the file that had the job's stderr, or "". It is called only if there is a verdict for that.
	Output func() string
	// TimedOut reports whether the job has met its time limit, which Slurm tells a job itself only from 23.02 on.
	TimedOut func() bool
}

// othersPatience is how long one node waits for the others to write out what their killed agents have left.
const othersPatience = 10 * time.Second

// NewestTry returns the folder of a batch job, or "" if it had no ranks.
func NewestTry(user string, e Ending) (job string) {
	const triesWithoutRanks = 4
	for restart, missing := 0, 0; missing < triesWithoutRanks; restart++ {
		if path := filepath.Join(user, folders.OfBatchJob(e.ID, restart, e.Cluster)); exists(path) {
			job, missing = path, 0
		} else {
			missing++
		}
	}
	return job
}

// Close comes after this node's journals are recovered. The node that finds all launches whole sees to the verdict and the record.
func (c *Clerk) Close(ctx context.Context, job string, e Ending, recovered bool) error {
	// Only one node waits for the others. Each of those looks once, and so the last of them finds all.
	patientUntil := time.Now()
	if len(unjudged(job)) > 0 && sys.TakeTurn(filepath.Join(job, folders.Looked), othersPatience) {
		patientUntil = patientUntil.Add(othersPatience)
	}
	for pause := 200 * time.Millisecond; ; pause *= 2 {
		overdue := pause > 200*time.Millisecond && time.Now().After(patientUntil)
		if done, err := c.tryToClose(ctx, job, e, recovered, overdue); done || err != nil || overdue || time.Now().After(patientUntil) && pause == 200*time.Millisecond {
			return err
		}
		time.Sleep(min(pause, time.Until(patientUntil)))
	}
}

func unjudged(job string) []string { return slices.DeleteFunc(folders.Launches(job), isJudged) }

func (c *Clerk) tryToClose(ctx context.Context, job string, e Ending, recovered, overdue bool) (done bool, err error) {
	unlock, err := lock(ctx, job, func() bool {
		t, _ := readTally(job, false)
		return t.Closed && !recovered && len(unjudged(job)) == 0
	})
	if errors.Is(err, errNeedless) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer unlock()

	t, _ := readTally(job, true)
	launches := unjudged(job)
	if t.Closed && recovered { // this node comes late, and was taken for lost
		launches = folders.Launches(job)
	}
	for _, launch := range launches {
		v, err := judgeLaunch(ctx, launch, store.Over, t)
		switch {
		case errors.Is(err, store.ErrNoRecords):
			_ = folders.RemoveOwn(launch)
		case err != nil:
			return false, err
		case !overdue && !t.Closed && !hasEveryEnd(v):
			return false, nil
		default:
			if err := file(launch, v, t); err != nil {
				return false, errors.Join(err, c.deliver(t, job, e))
			}
		}
	}
	if t.Closed || t.verdict == nil {
		return true, nil
	}
	err = c.deliver(t, job, e)
	if t.noteScript(syscall.WaitStatus(e.Status)); t.Outcome == judge.Stopped && e.TimedOut() {
		t.Cause = "time limit"
	}
	t.Closed = true
	return true, errors.Join(err, t.write(job), c.send(&t.Job))
}

func hasEveryEnd(v *judge.Verdict) bool {
	for _, k := range v.Launch.Ranks {
		if k.Main.End == nil {
			return false
		}
	}
	return len(v.Launch.Ranks) >= v.Launch.Size
}

const scriptEnded = "its launches went well, but the job's script "

// noteScript keeps a job from being listed as a success if its script has failed where there were no ranks.
func (t *tally) noteScript(status syscall.WaitStatus) {
	if status == 0 || t.Outcome != judge.Succeeded {
		return
	}
	t.Outcome, t.Cause, t.Summary = judge.Failed, "script", fmt.Sprint(scriptEnded+"ended with status ", status.ExitStatus())
	if status.Signaled() {
		t.Outcome, t.Summary = judge.Stopped, scriptEnded+"was ended by "+sys.SignalName(status.Signal())
	}
}

// deliver adds the verdict to the job's output, unless it is there. What an agent has written is lost if the launcher was killed first.
func (c *Clerk) deliver(t *tally, job string, e Ending) error {
	if t.verdict == nil || !isNews(t.verdict, AtEnd, true) {
		return nil
	}
	path := e.Output()
	if path == "" {
		return nil
	}
	output, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer output.Close()
	if info, err := output.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	// An earlier verdict cannot have known of a lost node.
	text := c.notice(t.verdict, job, t.ArrayTask)
	sign := text[strings.LastIndex(text, present.NoticePrefix) : len(text)-1]
	if len(t.verdict.Findings) > 0 && t.Cause == judge.LostNode {
		sign = present.Capital(t.verdict.Findings[0].Summary)
	}
	// A requeued job may append to the output of its earlier try.
	if exists(filepath.Join(job, folders.Told)) && contains(output, sign) {
		return nil
	}
	if info, _ := output.Stat(); info != nil && info.Size() > 0 {
		last := []byte{'\n'}
		if _, _ = output.ReadAt(last, info.Size()-1); last[0] != '\n' {
			text = "\n" + text
		}
	}
	_, err = io.WriteString(output, text)
	return cmp.Or(err, sys.WriteAnew(filepath.Join(job, folders.Told), ""))
}

// contains looks only at the end of a very long file.
func contains(file *os.File, text string) bool {
	const searchedBytes = 256 << 20
	size, _ := file.Seek(0, io.SeekEnd)
	lines := bufio.NewReaderSize(io.NewSectionReader(file, max(size-searchedBytes, 0), searchedBytes), 1<<20)
	for {
		line, err := lines.ReadSlice('\n')
		if strings.Contains(string(line), text) {
			return true
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return false
		}
	}
}
