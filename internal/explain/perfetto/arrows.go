package perfetto

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/explain"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// route identifies the messages that MPI keeps in order: on one route, the nth send matches the nth receive.
type route struct {
	comm          string
	from, to, tag int
}

// queue holds the messages of a route of which only one end has been seen.
type queue struct{ sent, received []*message }

type message struct {
	route
	from, to point
}

type point struct {
	on   *track // nil until it is known
	time int64
}

// traffic is a rank's state for drawing arrows from sends to receives.
type traffic struct {
	// whole is set while the log has every call since MPI_Init, so that messages can be counted.
	whole  bool
	posted []*message // receives that have not completed
}

// noteGap notices that records are missing from a log.
func (r *traffic) noteGap(e *logfile.Entry) {
	if e.Is(record.KindFlightBegin) || e.Is(record.KindLoss) {
		r.whole = false
	}
}

func (t *Trace) followMessages(r *rank, e *record.Event, on *track, call explain.Call) {
	if r.whole = r.whole || explain.Initializes(call.Name); !r.whole {
		return
	}
	number := func(key string) int { return int(e.Field(key).Int()) }
	// Put the arrow's ends just inside the call's slice, so that a viewer's rounding cannot move them out.
	inset := min((call.End-call.Began)/2, 2)
	start, end := point{on, call.Began + inset}, point{on, call.End - inset}
	comm := strings.Clone(e.Field(record.CommKey).Text)
	out, in := route{comm, r.number, number(record.PeerKey), number(record.TagKey)}, route{comm, number(record.PeerKey), r.number, number(record.TagKey)}
	fromSource, of := route{comm, number(record.SourceKey), r.number, number(record.SourceTagKey)}, e.Field(record.OfKey).Text
	switch name := strings.ToLower(strings.TrimPrefix(call.Name, "MPI_")); {
	case strings.HasPrefix(name, "sendrecv"):
		t.send(out, start)
		t.arrive(t.post(fromSource), end)
	case strings.HasPrefix(name, "isendrecv"):
		t.send(out, start)
		if m := t.post(fromSource); m != nil {
			r.posted = append(r.posted, m)
		}
	case strings.HasSuffix(name, "send"):
		t.send(out, start)
	case name == "recv":
		t.arrive(t.post(in), end)
	case name == "irecv":
		if m := t.post(in); m != nil {
			r.posted = append(r.posted, m)
		}
	case e.Field(record.DoneKey).Key != "" && e.Field(record.DoneKey).Number == 0:
	case (of == "MPI_Irecv" || strings.HasPrefix(of, "MPI_Isendrecv")) && (name == "wait" || name == "test"):
		if of != "MPI_Irecv" {
			in = fromSource
		}
		if at := slices.IndexFunc(r.posted, func(m *message) bool { return m.route == in }); at >= 0 {
			t.arrive(r.posted[at], end)
			r.posted = slices.Delete(r.posted, at, at+1)
		} else { // the receive was posted with a wildcard, so it is matched only now
			t.arrive(t.post(in), end)
		}
	case name == "waitall" || name == "testall":
		// The record does not say which requests completed, so assume the newest.
		first := max(len(r.posted)-number(record.RequestsKey), 0)
		for _, m := range r.posted[first:] {
			t.arrive(m, end)
		}
		r.posted = r.posted[:first]
	}
}

// pair takes the oldest message from others, whose opposite end is known. If
// there is none, it adds a new one to own.
func pair(way route, others, own *[]*message) *message {
	if len(*others) == 0 {
		*own = append(*own, &message{route: way})
		return (*own)[len(*own)-1]
	}
	m := (*others)[0]
	*others = (*others)[1:]
	return m
}

func (t *Trace) match(way route, sends bool) (m *message) {
	if way.from < 0 || way.to < 0 || way.tag < 0 {
		return nil
	}
	if t.routes[way] == nil {
		t.routes[way] = new(queue)
	}
	q := t.routes[way]
	if sends {
		m = pair(way, &q.received, &q.sent)
	} else {
		m = pair(way, &q.sent, &q.received)
	}
	if len(q.sent)+len(q.received) == 0 {
		delete(t.routes, way)
	}
	return m
}

func (t *Trace) post(way route) *message { return t.match(way, false) }

func (t *Trace) send(way route, at point) {
	if m := t.match(way, true); m != nil {
		m.from = at
		t.draw(m)
	}
}

func (t *Trace) arrive(m *message, at point) {
	if m != nil {
		m.to = at
		t.draw(m)
	}
}

func (t *Trace) draw(m *message) {
	if m.from.on == nil || m.to.on == nil || m.to.time < m.from.time {
		return
	}
	t.ids++
	t.begin("s", "mpi", "message", m.from.on, m.from.time)
	t.end(fmt.Sprintf(`,"id":%d`, t.ids))
	t.begin("f", "mpi", "message", m.to.on, m.to.time)
	t.end(fmt.Sprintf(`,"id":%d,"bp":"e"`, t.ids))
}
