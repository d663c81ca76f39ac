package explain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
)

// Input says which logs to read, and which of their runs to judge.
type Input struct {
	Paths []string
	Stdin io.Reader
	// Except, if set, is a file to leave out: the one that the result goes to.
	Except fs.FileInfo
	// Run is a number from 1, one from the end such as -2, or a job's id. Empty is the newest.
	Run string
	// Observe, if set, gets each entry of every run as it is judged, which spares it parsing them again.
	Observe func(*Run, *logfile.Entry)
	// Expect, if set, is told before that how many bytes the files have.
	Expect func(bytes int64)
}

// ErrNoRecords means that the logs are empty.
var ErrNoRecords = errors.New("found no records")

// Read judges a run.
func Read(ctx context.Context, in Input) (*Verdict, error) {
	v, _, err := judgeRun(ctx, in)
	return v, err
}

// judgeRun reads the logs, and judges the run that in.Run selects.
func judgeRun(ctx context.Context, in Input) (*Verdict, *Run, error) {
	judge := NewJudge()
	var problems []error
	set := read.Open(in.Paths, read.Options{AllStarts: true, Stdin: in.Stdin, Except: in.Except, Problem: func(err error, failed bool) {
		if failed {
			problems = append(problems, err)
		}
	}})
	if in.Expect != nil {
		in.Expect(set.Bytes())
	}
	set.MergeParsed(ctx, func(e *logfile.Entry) {
		if r, repeats := judge.See(e); in.Observe != nil && !repeats {
			in.Observe(r, e)
		}
	})
	runs := judge.Runs()
	if len(problems) == 0 && len(runs) == 0 {
		problems = append(problems, fmt.Errorf("%w in %s", ErrNoRecords, strings.Join(in.Paths, ", ")))
	}
	if err := errors.Join(append(problems, ctx.Err())...); err != nil {
		return nil, nil, err
	}
	at, err := choose(runs, strings.TrimSpace(in.Run))
	if err != nil {
		return nil, nil, err
	}
	v := runs[at].Verdict()
	v.Run, v.Runs, v.Access = at+1, len(runs), set.Access()
	if skipped := set.Skipped(); skipped != "" {
		v.Notes = append(v.Notes, skipped)
	}
	if set.Damaged() {
		v.doubt("a part of the logs is damaged")
	}
	if hosts := set.BeginLate(); len(hosts) > 0 {
		v.doubt("the first files of the logs are missing")
		v.Notes = append(v.Notes, fmt.Sprintf("the first rotated files of %s are missing (see max_files and max_age), and with them any rank that ended there early",
			english.Plural(len(hosts), "node", "")))
	}
	return v, runs[at], nil
}

func choose(runs []*Run, name string) (int, error) {
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(runs) {
		return n - 1, nil
	} else if err == nil && n < 0 && n >= -len(runs) {
		return len(runs) + n, nil
	}
	for at, r := range slices.Backward(runs) {
		if name == "" || name == r.job || name == r.launch || name == r.arrayTask {
			return at, nil
		}
	}
	const listed = 20
	text := fmt.Sprintf("--run: there is no run %q; the logs have", name)
	for at := max(len(runs)-listed, 0); at < len(runs); at++ {
		text += fmt.Sprintf("\n%d: %s", at+1, runs[at].Summary())
		if runs[at].job != "" {
			text += ", job " + runs[at].job
		}
	}
	return 0, errors.New(text)
}
