package report

import (
	"context"
	"slices"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// contents is the records of a page, and what it says of those that it lacks.
type contents struct {
	*packer
	weight int
	gaps   []*gap
	// others are not of the run.
	others int
}

// gap is records of one stream that follow each other and are left out. Its times are the page's.
type gap struct {
	Rank    int          `json:"rank"`
	Channel string       `json:"channel"`
	Worst   record.Level `json:"worst"`
	Records int          `json:"records"`
	From    int64        `json:"from"`
	To      int64        `json:"to"`
	// Before is the number of the stream's next record on the page, or -1.
	Before int `json:"before"`
}

// sift reads the logs again, and packs the heads and tails of the streams, and all within the windows.
func (s *survey) sift(ctx context.Context, logs *store.Logs, from int64, windows []window) contents {
	for _, r := range s.ranks {
		for _, stream := range r.streams {
			stream.origin, stream.seen, stream.open = lastOrigin{}, 0, nil
		}
	}
	c := contents{packer: newPacker()}
	c.others = logs.Replay(ctx, s.launch, func(e *logfile.Entry, time int64) {
		r := s.byNumber[e.Rank]
		stream := r.streamOf(e)
		chosen := stream.seen < stream.head || stream.seen >= stream.records-stream.tail
		counts := !e.Is(record.KindStart)
		if counts {
			stream.seen++
		}
		if !chosen && !slices.ContainsFunc(windows, func(w window) bool { return w.from <= time && time <= w.to }) {
			c.leaveOut(e, stream, micros(e.Time, from)-r.Ahead/1000)
			return
		}
		if stream.open != nil {
			stream.open.Before, stream.open = c.records, nil
		}
		if counts {
			c.weight += weightOf(e)
		}
		c.add(e, &stream.origin)
	})
	c.finish()
	return c
}

func (c *contents) leaveOut(e *logfile.Entry, stream *stream, at int64) {
	if stream.open == nil {
		stream.open = &gap{Rank: e.Rank, Channel: stream.channel, From: at, To: at, Before: -1}
		c.gaps = append(c.gaps, stream.open)
	}
	g := stream.open
	g.Records, g.Worst, g.From, g.To = g.Records+1, max(g.Worst, e.Level), min(g.From, at), max(g.To, at)
}
