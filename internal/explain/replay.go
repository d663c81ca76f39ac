package explain

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
)

// Judged is a run with its verdict, whose records can be read again on one clock.
type Judged struct {
	*Verdict
	// From and To are the run's first and last time, on the corrected clock.
	From, To int64

	in     Input
	run    *Run
	spools []string // temporary files that hold what came from pipes
}

// Open judges a run. Close it after Replay.
func Open(ctx context.Context, in Input) (_ *Judged, err error) {
	j := &Judged{in: in, From: math.MaxInt64, To: math.MinInt64}
	if err = j.spoolPipes(); err == nil {
		j.Verdict, j.run, err = judgeRun(ctx, j.in)
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	for _, k := range j.run.ranks {
		j.From, j.To = min(j.From, j.run.correct(k, k.first)), max(j.To, j.run.correct(k, k.last))
	}
	return j, nil
}

// spoolPipes copies stdin and FIFOs to temporary files, since Replay has to read them a second time.
func (j *Judged) spoolPipes() error {
	j.in.Paths = slices.Clone(j.in.Paths)
	for i, path := range j.in.Paths {
		from := j.in.Stdin
		if info, err := os.Stat(path); path != read.Stdin && (err != nil || info.Mode()&os.ModeNamedPipe == 0) {
			continue
		} else if path != read.Stdin {
			pipe, err := os.Open(path)
			if err != nil {
				return err
			}
			defer pipe.Close()
			from = pipe
		}
		spool, err := os.CreateTemp("", "hpclog-input")
		if err != nil {
			return err
		}
		j.in.Paths[i], j.spools = spool.Name(), append(j.spools, spool.Name())
		if _, err = io.Copy(spool, from); err == nil {
			err = spool.Close()
		}
		if err != nil {
			return fmt.Errorf("cannot keep a copy of %s: %w", path, err)
		}
	}
	return nil
}

// Close removes the temporary files that Open made.
func (j *Judged) Close() {
	for _, path := range j.spools {
		_ = os.Remove(path)
	}
}

// Replay calls each with the run's entries and their corrected times. Those of
// one host come in order.
func (j *Judged) Replay(ctx context.Context, each func(e *logfile.Entry, time int64)) {
	judge := NewJudge()
	read.Open(j.in.Paths, read.Options{AllStarts: true, Except: j.in.Except, Problem: func(error, bool) {}}).Merge(ctx, func(e *logfile.Entry) bool {
		if k := j.run.ranks[e.Rank]; judge.See(e).number == j.run.number && k != nil && e.Time <= k.last {
			// Skip records after k.last: a running job has written them since it was judged.
			each(e, j.run.correct(k, e.Time))
		}
		return true
	})
}
