package site

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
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

// Ending is a batch job that is over.
type Ending struct {
	// Node is the batch system's name for this node, or "".
	ID, Cluster, Node string
	// Ask is called only on the node that closes the job.
	Ask func() Account
}

// Account has what the batch system knows, and no rank does.
type Account struct {
	// Output is the file that had the job's stderr, and ScriptNode where its script ran. Either may be "".
	Output, ScriptNode string
	// Status is the wait status of its script, or 0.
	Status             int
	TimedOut, LostNode bool
}

func (a Account) isWell() bool { return a.Status == 0 && !a.TimedOut && !a.LostNode }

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
	waits := len(unjudged(job)) > 0 && sys.TakeTurn(filepath.Join(job, folders.Looked), othersPatience)
	deadline := time.Now().Add(othersPatience)
	for pause := 200 * time.Millisecond; ; pause *= 2 {
		overdue := waits && time.Now().After(deadline)
		if done, err := c.tryToClose(ctx, job, e, recovered, overdue); done || err != nil || overdue || !waits {
			return err
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
}

func unjudged(job string) []string { return slices.DeleteFunc(folders.Launches(job), isJudged) }

func (c *Clerk) tryToClose(ctx context.Context, job string, e Ending, recovered, overdue bool) (done bool, err error) {
	closer := filepath.Join(job, folders.Closer)
	unlock, err := lock(ctx, job, func() bool {
		t, _ := readTally(job, false)
		node, _ := os.ReadFile(closer)
		return !recovered && (t.Closed && len(unjudged(job)) == 0 || len(node) > 0 && string(node) != e.Node)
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
	aside := map[string]*judge.Verdict{}
	for _, launch := range launches {
		v, err := judgeLaunch(ctx, launch, store.Over, t)
		switch {
		case errors.Is(err, store.ErrNoRecords):
			_ = folders.RemoveOwn(launch)
		case err != nil:
			return false, err
		case !overdue && !t.Closed && !hasEveryEnd(v):
			return false, sys.WriteAnew(closer, "") // this may be the script's node, and not come back
		case !t.Closed && (isQuestion(v) || t.hasWatched(v)):
			aside[launch] = v
		default:
			if err := file(launch, v, t); err != nil {
				return false, errors.Join(err, c.deliver(t, job, e))
			}
		}
	}
	// When a job is cancelled, its other nodes come here while its script still runs.
	if !t.Closed && !t.Outcome.IsWorseThan(judge.Unknown) && !exists(closer) {
		if a := e.Ask(); a.isWell() && a.ScriptNode != "" && e.Node != "" && a.ScriptNode != e.Node && sys.WriteAnew(closer, a.ScriptNode) == nil {
			return true, nil
		}
	}
	_ = os.Remove(closer)
	for _, launch := range slices.Sorted(maps.Keys(aside)) {
		if t.excuses(aside[launch], e.Ask()) {
			err = errors.Join(err, folders.RemoveOwn(launch))
		} else {
			err = errors.Join(err, file(launch, aside[launch], t))
		}
	}
	if t.Closed || t.verdict == nil {
		return true, err
	}
	t.noteScript(e.Ask())
	t.Closed = true
	return true, errors.Join(err, c.deliver(t, job, e), t.write(job), c.send(&t.Job))
}

func hasEveryEnd(v *judge.Verdict) bool {
	for _, k := range v.Launch.Ranks {
		if k.Main.End == nil {
			return false
		}
	}
	return len(v.Launch.Ranks) >= v.Launch.Size
}

// deliver adds the verdict to the job's output, unless it is there. What an agent has written is lost if the launcher was killed first.
func (c *Clerk) deliver(t *tally, job string, e Ending) error {
	if t.verdict == nil || !isNews(t.verdict, AtEnd, true) {
		return nil
	}
	path := e.Ask().Output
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
	sign := text[strings.LastIndex(text, " why"):]
	if len(t.verdict.Findings) > 0 && t.Cause == judge.LostNode {
		sign = present.Capital(t.verdict.Findings[0].Summary)
	}
	// A requeued job may append to the output of its earlier try.
	if exists(filepath.Join(job, folders.Told)) && contains(output, sign) {
		return nil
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
