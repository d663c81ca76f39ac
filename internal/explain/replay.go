package explain

import (
	"context"
	"fmt"
	"io"
	"maps"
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

// Replay calls each with the run's entries, not yet parsed, and their corrected times. Those of one host come
// in order. It returns how many it passed over: those of other runs, and those that a running job has added.
func (j *Judged) Replay(ctx context.Context, each func(e *logfile.Entry, time int64)) (others int) {
	// Most records are from the same process as the last of their rank.
	type sender struct {
		*process
		ahead int64
	}
	latest := make([]sender, 1<<14)
	read.Open(j.in.Paths, read.Options{Except: j.in.Except, Problem: func(error, bool) {}}).Merge(ctx, func(e *logfile.Entry) bool {
		wrote := func(p *process) bool {
			return p != nil && e.Time >= p.first && e.Time <= p.last && p.start.Process == *e.Process()
		}
		last := &latest[uint(e.Rank)%uint(len(latest))]
		if !wrote(last.process) {
			alike := j.run.processes[*e.Process()]
			at := slices.IndexFunc(alike, wrote)
			if at < 0 {
				others++
				return true
			}
			*last = sender{alike[at], -j.run.correct(alike[at].rank, 0)}
		}
		each(e, e.Time-last.ahead)
		return true
	})
	return others
}

// Chosen returns the run that was judged, as Input.Observe has seen it.
func (j *Judged) Chosen() *Run { return j.run }

// Presence is what the logs show of one rank. Its times are corrected.
type Presence struct {
	Rank        int
	Host        string
	First, Last int64
	// Ahead is what the correction has taken from its host's times.
	Ahead int64
	// HasGaps is set if it lost records, or its flight recorder overwrote some. Those were before WholeSince.
	HasGaps    bool
	WholeSince int64
}

// Presences returns the ranks that have a log, in order.
func (j *Judged) Presences() (all []Presence) {
	r := j.run
	for _, number := range slices.Sorted(maps.Keys(r.ranks)) {
		k := r.ranks[number]
		all = append(all, Presence{number, k.host.name, r.correct(k, k.first), r.correct(k, k.last), -r.correct(k, 0), k.lastGap != 0, r.correct(k, k.lastGap)})
	}
	return all
}

// LastOutput returns the last lines that a rank printed, without what runtimes add to them.
func (j *Judged) LastOutput(rank int) Evidence {
	output := Evidence{Kind: "output", Rank: rank}
	if k := j.run.ranks[rank]; k != nil {
		output.Shared = k.evidence.sharesOutput
		for _, e := range k.evidence.output() {
			output.Lines = append(output.Lines, e.Message())
		}
	}
	return output
}
