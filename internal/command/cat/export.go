package cat

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/present/perfetto"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/sink/custom"
	"github.com/hpclog/hpclog/internal/sink/otlp"
	"github.com/hpclog/hpclog/sinks"
)

// trace prints one run for Perfetto.
func (p *printer) trace(ctx context.Context, logs *store.Logs) error {
	v := judge.Judge(logs.Job)
	if len(v.Steps) > 0 {
		p.say(fmt.Sprintf("this is step %s, one of %d (--run picks another)", v.Step, len(v.Steps)))
	} else if v.Runs > 1 {
		p.say(fmt.Sprintf("this is run %d of %d (--run picks another)", v.Run, v.Runs))
	}
	for _, remark := range present.ClockRemarks(v) {
		p.say(remark)
	}
	from, _ := v.Launch.Span()
	trace, takes := perfetto.New(p.Stdout, from), p.selector.whole().newTest()
	logs.Replay(ctx, v.Launch, store.ByTime, func(a *store.Author, e *logfile.Entry) {
		// A trace has a track for each rank, and so none for a child under a number of its own.
		if !a.HasOwnRank() && (takes == nil || takes(e)) {
			trace.Add(e, a.Rank.Correct(e.Time))
		}
	})
	p.remarkOnNames(ctx)
	p.remarkOnValues()
	return trace.Close()
}

// shipper sends records to a collector. It waits longer for one than a job's
// sink does, since no job is held up.
type shipper struct {
	sink *otlp.Sink
	loss sink.Loss
}

func newShipper(endpoint string, follow bool) (*shipper, error) {
	patience := otlp.Patience{Slow: 30 * time.Second, Unreachable: 5 * time.Second}
	if follow {
		patience.Unreachable = patience.Slow
	}
	sink, err := otlp.New(endpoint, patience)
	return &shipper{sink: sink}, err
}

func (s *shipper) ship(e *record.Event) {
	if err := s.sink.Write([]sinks.Record{custom.RecordOf(e)}); err != nil {
		s.loss = sink.Loss{Records: s.loss.Records + 1, Cause: err}
	}
}

// settle reports the records lost since its last call, including those that err counts.
func (p *printer) settle(err error) {
	loss := &p.shipper.loss
	if more, ok := errors.AsType[*sink.Loss](err); ok {
		*loss = sink.Loss{Records: loss.Records + more.Records, Cause: more.Cause}
	}
	if loss.Records > 0 {
		p.problem(loss, true)
		*loss = sink.Loss{}
	}
}
