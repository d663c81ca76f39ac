// Package site is what becomes of jobs under a computing centre's switch: their verdicts go to their users,
// their outcomes are kept and listed, and their logs are removed. All of it runs as the job's user.
package site

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/site/folders"
	"github.com/hpclog/hpclog/internal/sys"
)

// Job is what is kept of a job, and what hpclog jobs --format json prints.
type Job struct {
	ID        string `json:"id"`
	ArrayTask string `json:"array_task,omitempty"`
	User      int    `json:"user"`
	// These tell of the launch that has fared worst.
	Command string        `json:"command"`
	Outcome judge.Outcome `json:"outcome"`
	Cause   string        `json:"cause,omitempty"`
	Summary string        `json:"summary,omitempty"`
	Ranks   int           `json:"ranks"`
	// Suspects are the nodes that were lost, or else those of the blamed ranks unless that is all.
	Suspects []string `json:"suspect_nodes,omitempty"`

	Began       time.Time `json:"began"`
	Ended       time.Time `json:"ended"`
	Launches    int       `json:"launches"`
	Nodes       []string  `json:"nodes"`
	CPUSeconds  float64   `json:"cpu_seconds"`
	CoreSeconds float64   `json:"core_seconds"`
}

// NodeHours counts from the first launch's start to the last one's end.
func (j *Job) NodeHours() float64 { return float64(len(j.Nodes)) * j.Ended.Sub(j.Began).Hours() }

// Efficiency is the share of its cores' time that the job has used. It is not known if no use was logged.
func (j *Job) Efficiency() (share float64, known bool) {
	return min(j.CPUSeconds/cmp.Or(j.CoreSeconds, 1), 1), j.CoreSeconds > 0
}

// Name is what hpclog why --run takes.
func (j *Job) Name() string { return cmp.Or(j.ArrayTask, j.ID) }

// tally is the first line of a job's folders.Outcome. The second is the verdict on the launch Lead.
type tally struct {
	Format int `json:"format"`
	Job
	Lead string `json:"lead"`
	// Closed is set once the job is over, and its record has been sent.
	Closed bool `json:"closed,omitempty"`

	verdict *judge.Verdict
}

const (
	tallyFormat = 1
	// mostTallyBytes is far more than the verdict on the largest job takes.
	mostTallyBytes = 64 << 20
)

// add takes the verdict on the launch in that folder. With again, an earlier one on the same launch has been added.
func (t *tally) add(launch string, v *judge.Verdict, again bool) {
	if t.Launches == 0 {
		t.ID, t.ArrayTask, t.User, t.Began = v.Job, v.Launch.ArrayTask, v.User, v.Began
	}
	if !again || t.Launches == 0 {
		t.Launches++
		t.CPUSeconds, t.CoreSeconds = t.CPUSeconds+v.Use.CPU.Seconds(), t.CoreSeconds+v.Use.Cores*v.Use.Measured.Seconds()
	}
	t.Began, t.Ended = slices.MinFunc([]time.Time{t.Began, v.Began}, time.Time.Compare), slices.MaxFunc([]time.Time{t.Ended, v.Last}, time.Time.Compare)
	t.Nodes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Nodes, v.Launch.Hosts, lostNodes(v)))))
	// Of two that are as bad, the first with a finding stays, as in hpclog why.
	isEarlier := t.verdict != nil && v.Began.Before(t.verdict.Began) && len(v.Findings) > 0
	if t.Outcome == "" || t.Lead == launch || v.Outcome.IsWorseThan(t.Outcome) || !t.Outcome.IsWorseThan(v.Outcome) && (t.Summary == "" || isEarlier) {
		t.lead(launch, v)
	}
}

func lostNodes(v *judge.Verdict) []string {
	if len(v.Findings) == 0 {
		return nil
	}
	return v.Findings[0].Nodes
}

func (t *tally) lead(launch string, v *judge.Verdict) {
	const textBytes = 300
	t.Lead, t.verdict = launch, v
	t.Command, t.Outcome, t.Ranks, t.Cause, t.Summary, t.Suspects = value.Cut(v.Command, textBytes), v.Outcome, v.Size, "", "", lostNodes(v)
	if len(v.Findings) > 0 {
		t.Cause, t.Summary = v.Findings[0].Cause(), value.Cut(v.Findings[0].Summary, textBytes)
	}
	var blamed []string
	for number := range v.Blamed.All {
		if k := v.Launch.Rank(number); k != nil {
			blamed = append(blamed, k.Host)
		}
	}
	if blamed = slices.Compact(slices.Sorted(slices.Values(blamed))); t.Suspects == nil && len(blamed) < len(v.Launch.Hosts) {
		t.Suspects = blamed
	}
}

// readTally returns an empty tally for a job that has none yet. An administrator may be reading what a user has put there.
func readTally(job string, withVerdict bool) (*tally, error) {
	path := filepath.Join(job, folders.Outcome)
	file, err := os.OpenFile(path, os.O_RDONLY|sys.NoFollow|syscall.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrNotExist) {
		return new(tally), nil
	} else if err != nil {
		return new(tally), err
	}
	defer file.Close()
	t, lines := new(tally), bufio.NewReaderSize(io.LimitReader(file, mostTallyBytes), 1024)
	first, err := lines.ReadBytes('\n')
	if err = cmp.Or(err, json.Unmarshal(first, t)); err == nil && t.Format != tallyFormat {
		err = fmt.Errorf("it has format %d, and this release reads %d", t.Format, tallyFormat)
	}
	if err == nil && withVerdict {
		t.verdict = new(judge.Verdict)
		err = json.NewDecoder(lines).Decode(t.verdict)
	}
	if err != nil {
		return new(tally), fmt.Errorf("%s is no job's outcome: %w", path, err)
	}
	return t, nil
}

// write replaces the file by a rename, so that a reader finds the old one or the new. The caller has the job's lock.
func (t *tally) write(job string) error {
	t.Format = tallyFormat
	first, err := json.Marshal(t)
	second, secondErr := json.Marshal(t.verdict)
	path := filepath.Join(job, folders.Outcome)
	if err = cmp.Or(err, secondErr, sys.WriteAnew(path+"-new", fmt.Sprintf("%s\n%s\n", first, second))); err != nil {
		_ = os.Remove(path + "-new")
		return err
	}
	return os.Rename(path+"-new", path)
}
