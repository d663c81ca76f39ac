package report

import (
	"context"
	"slices"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/present/report/numbers"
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
	// quantities are those with a chart, and unlisted counts the rest.
	quantities []quantityIndex
	unlisted   int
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

// whole returns the contents of a packer that has all records of the run, and of how many there are in the logs.
func whole(draft *packer, weight, records int) contents {
	draft.finish()
	c := contents{packer: draft, weight: weight, others: records - draft.records}
	var listed []numbers.Quantity
	listed, c.unlisted = draft.List()
	for _, q := range listed {
		c.quantities = append(c.quantities, quantityIndex{Quantity: q})
	}
	return c
}

// sieve chooses the records of a page that may not have room for all.
type sieve struct {
	*survey
	logs     *store.Logs
	on       focus
	numbers  *tally
	listed   []numbers.Quantity
	unlisted int
}

// landmarkShare is the part of the room that landmarks may take.
const landmarkShare = 6

func (s *survey) newSieve(ctx context.Context, logs *store.Logs, on focus, room int) *sieve {
	v := &sieve{survey: s, logs: logs, on: on, numbers: s.tally(ctx, logs, max(room/landmarkShare, 1))}
	v.listed, v.unlisted = v.numbers.List()
	return v
}

// sift reads the logs again. It packs the landmarks, the heads and tails of the streams, and all within the windows.
func (v *sieve) sift(ctx context.Context, room int) contents {
	landmarks, weight, covered := v.numbers.choose(v.listed, room/landmarkShare)
	if room < v.weight {
		room = max(room-weight, 0)
	}
	windows := v.choose(room, v.on)
	c, nth := contents{packer: newPacker(v.numbers.Scanner), unlisted: v.unlisted + len(v.listed) - covered}, 0
	v.rewind()
	c.others = v.logs.Replay(ctx, v.launch, store.ByHost, func(a *store.Author, e *logfile.Entry) {
		r := v.rankOf(a)
		stream, time := r.streamOf(e), r.Correct(e.Time)
		chosen := stream.seen < stream.head || stream.seen >= stream.records-stream.tail
		if len(landmarks) > 0 && landmarks[0] == nth {
			chosen, landmarks = true, landmarks[1:]
		}
		counts := !e.Is(record.KindStart)
		if nth++; counts {
			stream.seen++
		}
		if counts && !chosen && !slices.ContainsFunc(windows, func(w window) bool { return w.from <= time && time <= w.to }) {
			c.leaveOut(e, r.Number, stream, v.micros(e.Time, r.Ahead))
			return
		}
		if stream.open != nil {
			stream.open.Before, stream.open = c.records, nil
		}
		if counts {
			c.weight += weightOf(e)
		}
		c.add(a, e, &stream.position)
	})
	c.finish()
	for _, q := range v.listed[:covered] {
		c.quantities = append(c.quantities, quantityIndex{Quantity: q})
		// A live job may have deleted a file since the tally. The landmarks are then not where they were.
		if nth == v.numbers.records {
			c.quantities[len(c.quantities)-1].Totals = v.numbers.totals(q, v.rows)
		}
	}
	return c
}

func (c *contents) leaveOut(e *logfile.Entry, rank int, stream *stream, at int64) {
	if stream.table.HasRows { // this may be the heading of later ones
		c.Scan(e, &stream.table)
	}
	if stream.open == nil {
		stream.open = &gap{Rank: rank, Channel: stream.channel, From: at, To: at, Before: -1}
		c.gaps = append(c.gaps, stream.open)
	}
	g := stream.open
	g.Records, g.Worst, g.From, g.To = g.Records+1, max(g.Worst, e.Level), min(g.From, at), max(g.To, at)
}
