package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// messages pairs sends and receives by their numbers: see record.NthKey.
type messages struct {
	routes map[route]*flow
	// mistyped has the first pair of each two places whose types disagree, and tooLong each rank's first receive that was too short.
	mistyped map[[2]Place]*pairs
	tooLong  map[int]pair
	open     table
	openAt   int64
}

// route identifies the messages that MPI keeps in order.
type route struct {
	comm          string
	from, to, tag int
}

const sending, receiving = 0, 1

// flow is what the logs have shown of a route. Both arrays are indexed by sending and receiving.
type flow struct {
	route
	nth, time [2]int64 // of the last send, and of the last receive
	// ahead has the newest halves of the side that is ahead, whose other half has not been seen.
	ahead []half
	side  int
}

// half is a send or a receive.
type half struct {
	signature
	nth, time int64
	// order counts the rank's calls that make a request. It is 0 for other calls.
	order int
}

type pair struct {
	route
	sent, received half
}

type pairs struct {
	pair
	finding Finding
}

// traffic is what is known of one rank's messages.
type traffic struct {
	// completeSince is the time from which the log has every call, or 0 if it has them from MPI_Init on.
	completeSince int64
	flows         []*flow
	uncounted     [2]bool
	requests      int
}

// These bound memory. Messages beyond them are not judged.
const (
	maxRoutes = 1 << 20
	maxAhead  = 64
)

func (all *messages) see(k *rank, c *call) {
	if c.name == "MPI_Start" || c.name == "MPI_Startall" || c.name == "MPI_Cancel" {
		k.traffic.uncounted = [2]bool{true, true}
	}
	if c.nth < 0 {
		return
	}
	h := half{signature: c.signature, nth: c.nth, time: c.time}
	if strings.HasPrefix(c.name, "MPI_I") && c.name != "MPI_Improbe" {
		k.traffic.requests++
		h.order = k.traffic.requests
	}
	if !strings.Contains(c.name, "end") {
		all.add(k, receiving, c.peer, route{c.comm, c.peer, k.number, c.tag}, h)
		return
	}
	all.add(k, sending, c.peer, route{c.comm, k.number, c.peer, c.tag}, h)
	if c.sourceNth >= 0 { // the record has only the data that is sent
		h.nth, h.datatype, h.bytes = c.sourceNth, "", -1
		all.add(k, receiving, c.source, route{c.comm, c.source, k.number, c.sourceTag}, h)
	}
}

func (all *messages) add(k *rank, side, peer int, way route, h half) {
	if peer < record.AnyPeer {
		return
	}
	f := all.routes[way]
	if h.nth == 0 || f == nil && len(all.routes) == maxRoutes {
		k.traffic.uncounted[side] = true
		return
	}
	if f == nil {
		if all.routes == nil {
			all.routes, all.mistyped, all.tooLong = map[route]*flow{}, map[[2]Place]*pairs{}, map[int]pair{}
		}
		f = &flow{route: way}
		all.routes[way] = f
	}
	if f.nth[side] == 0 {
		k.traffic.flows = append(k.traffic.flows, f)
	}
	f.nth[side], f.time[side] = max(f.nth[side], h.nth), h.time
	if f.side != side {
		// The other halves of older messages are not in the logs.
		passed := 0
		for ; passed < len(f.ahead) && f.ahead[passed].nth <= h.nth; passed++ {
			if other := &f.ahead[passed]; other.nth == h.nth {
				all.compare(side, way, &h, other)
			}
		}
		f.ahead = slices.Delete(f.ahead, 0, passed)
	}
	if h.nth > f.nth[1-side] && len(f.ahead) < maxAhead {
		f.ahead, f.side = append(f.ahead, h), side
	} else if h.nth > f.nth[1-side] {
		f.ahead = append(slices.Delete(f.ahead, maxAhead/2, maxAhead/2+1), h)
	}
}

func (all *messages) compare(side int, way route, sent, received *half) {
	if side == receiving {
		sent, received = received, sent
	}
	switch places := [2]Place{sent.place(), received.place()}; {
	case sent.disagreesInType(received.signature) && (all.mistyped[places] != nil || len(all.mistyped) < mostFindings):
		if all.mistyped[places] == nil {
			all.mistyped[places] = &pairs{pair: pair{way, *sent, *received}}
		}
		all.mistyped[places].finding.Ranks.AddAll(ranksOf(way.from, way.to))
	case sent.bytes > received.bytes && received.bytes >= 0 && all.tooLong[way.to].sent.nth == 0:
		all.tooLong[way.to] = pair{way, *sent, *received}
	}
}

// Programs rightly pass MPI_BYTE or MPI_CHAR for anything, and a complex number as two reals. Types of one family and size are the same bits.
var typeFamily = regexp.MustCompile(`^MPI_(?:(U?INT(?:16|32|64)_T|INT|INTEGER[248]?|SHORT|LONG|LONG_LONG(?:_INT)?|UNSIGNED(?:_SHORT|_LONG|_LONG_LONG)?)|FLOAT|DOUBLE|LONG_DOUBLE|REAL[48]?|DOUBLE_PRECISION)$`)

func (s signature) disagreesInType(other signature) bool {
	if s.datatype == other.datatype || s.datatype == "" || other.datatype == "" || s.count <= 0 || other.count <= 0 {
		return false
	}
	a, b := typeFamily.FindStringSubmatch(s.datatype), typeFamily.FindStringSubmatch(other.datatype)
	return a != nil && b != nil && ((a[1] == "") != (b[1] == "") || s.bytes/s.count != other.bytes/other.count)
}

func (s signature) data() string {
	return fmt.Sprintf("%d %s (%d bytes)", s.count, s.datatype, s.bytes)
}

func (s signature) String() string {
	if s.datatype == "" {
		return s.name + at(s.file, s.line)
	}
	return s.name + " of " + s.data() + at(s.file, s.line)
}
