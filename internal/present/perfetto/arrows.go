package perfetto

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/record"
)

// message is a send and its receive, which have the same number on their route. The route is the sender's end.
type message struct {
	job.Route
	sender int
	nth    int64
}

// point is one end of an arrow.
type point struct {
	on   *track
	time int64
	// inset moves it just inside its call's slice, so that a viewer's rounding cannot move it out.
	inset int64
}

// receive is one that a rank has posted.
type receive struct {
	job.Route
	message
}

// startOfSend is when the call began, but no later than the receive of its message ended. A log with only microseconds can say otherwise.
func (t *Trace) startOfSend(r *rank, c *job.Call, began int64) int64 {
	for half := range c.Halves {
		if got, known := t.halfDrawn[message{half.Route(), r.number, half.Nth}]; known && half.Route().Side == job.Sending && began-got.time < blur {
			began = min(began, got.time)
		}
	}
	return began
}

func (t *Trace) followMessages(r *rank, c *job.Call, e *record.Event, on *track, call present.Call) {
	inset := min((call.End-call.Began)/2, 2)
	start, end := point{on, call.Began, inset}, point{on, call.End, inset}
	for half := range c.Halves {
		route := half.Route()
		m := message{route.Reverse(r.number), int(route.Peer), half.Nth}
		switch {
		case half.Nth == 0:
		case route.Side == job.Sending:
			t.meet(message{route, r.number, half.Nth}, job.Sending, start)
		case c.Posts():
			r.posted = append(r.posted, receive{route, m})
		default:
			t.meet(m, job.Receiving, end)
		}
	}
	first, last := r.completed(c, e)
	for _, p := range r.posted[first:last] {
		t.meet(p.message, job.Receiving, end)
	}
	r.posted = slices.Delete(r.posted, first, last)
}

// completed returns the stretch of posted receives that a wait or a test has ended.
func (r *rank) completed(c *job.Call, e *record.Event) (first, last int) {
	switch name, done := c.At.Call, e.Field(record.DoneKey); {
	case done.Key != "" && done.Number == 0:
	case name == "MPI_Waitall" || name == "MPI_Testall": // the record does not say which, so assume the newest
		return max(len(r.posted)-int(e.Field(record.RequestsKey).Int()), 0), len(r.posted)
	case (name == "MPI_Wait" || name == "MPI_Test") && strings.Contains(c.Of, "recv"):
		route := job.Route{Comm: c.Comm, Peer: int32(c.Peer), Tag: int32(c.Tag), Side: job.Receiving}
		if c.Of != "MPI_Irecv" {
			route.Peer, route.Tag = int32(c.Source), int32(c.SourceTag)
		}
		if at := slices.IndexFunc(r.posted, func(p receive) bool { return p.Route == route }); at >= 0 {
			return at, at + 1
		}
	}
	return 0, 0
}

// meet draws the arrow once both of its ends are known.
func (t *Trace) meet(m message, side job.Side, at point) {
	from, known := t.halfDrawn[m]
	if !known {
		t.halfDrawn[m] = at
		return
	}
	delete(t.halfDrawn, m)
	to := at
	if side == job.Sending {
		from, to = at, from
	}
	if from.time+from.inset <= to.time-to.inset {
		from.time, to.time = from.time+from.inset, to.time-to.inset
	}
	if from.time <= to.time {
		t.ids++
		t.begin("s", "mpi", "message", from.on, from.time)
		t.end(fmt.Sprintf(`,"id":%d`, t.ids))
		t.begin("f", "mpi", "message", to.on, to.time)
		t.end(fmt.Sprintf(`,"id":%d,"bp":"e"`, t.ids))
	}
}
