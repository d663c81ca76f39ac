package explain

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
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
	if s.datatype == other.datatype || s.count <= 0 || other.count <= 0 {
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

func (p *pair) details() []Detail {
	return []Detail{{ranksOf(p.from), p.sent.String(), p.sent.place()}, {ranksOf(p.to), p.received.String(), p.received.place()}}
}

func (r *Run) typeMismatches() (findings []Finding) {
	for _, p := range r.messages.mistyped {
		f := p.finding
		f.Kind, f.Place, f.Details, f.time = "mismatch", p.received.place(), p.details(), r.correct(r.ranks[p.to], p.received.time)
		f.Summary = fmt.Sprintf("rank %d sent %s%s, and rank %d received it as %s%s (tag %d on %s)", p.from, p.sent.datatype, at(p.sent.file, p.sent.line),
			p.to, p.received.datatype, at(p.received.file, p.received.line), p.tag, r.communicator(p.comm))
		findings = append(findings, f)
	}
	slices.SortFunc(findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.Summary, b.Summary)) })
	return findings
}

// addTruncation names the send that was too long for a receive that has failed.
func (r *Run) addTruncation(f *failure, finding *Finding) {
	if f.call == nil || f.code != "MPI_ERR_TRUNCATE" && f.code != "MPI_ERR_IN_STATUS" {
		return
	}
	c, k := f.call, f.rank
	p, found := r.messages.tooLong[k.number]
	consider := func(way route, sent half) {
		fits := way.to == k.number && way.comm == c.comm && (c.peer == way.from || c.peer == record.AnyPeer) && (c.tag == way.tag || c.tag == record.AnyPeer)
		if fits && c.nth >= 0 && c.sourceNth < 0 && sent.bytes > c.bytes && (!found || sent.time < p.sent.time) {
			p, found = pair{way, sent, half{signature: c.signature}}, true
		}
	}
	for _, sender := range r.ranks {
		for way, sent := range r.unmatched(sender, sending, func(p *rank) bool { return p == k }) {
			consider(way, *sent)
		}
		for _, stuck := range sender.states {
			if stuck.waits() && strings.Contains(stuck.name, "end") {
				consider(route{stuck.comm, sender.number, stuck.peer, stuck.tag}, half{signature: stuck.signature, time: stuck.time})
			}
		}
	}
	if found {
		finding.Summary += fmt.Sprintf(": rank %d sent %s%s, and the receive has room for %s", p.from, p.sent.data(), at(p.sent.file, p.sent.line), p.received.data())
		finding.Details = append(finding.Details, p.details()...)
	}
}

// unmatched yields the halves that the rank has on one side, and whose other half the peer is known not to have.
func (r *Run) unmatched(k *rank, side int, peer func(*rank) bool) iter.Seq2[route, *half] {
	return func(yield func(route, *half) bool) {
		for _, f := range k.traffic.flows {
			own, other := f.from, f.to
			if side == receiving {
				own, other = other, own
			}
			p := r.ranks[other]
			if f.side != side || own != k.number || p == nil || !p.usesMPI || p.traffic.uncounted[1-side] || !peer(p) {
				continue
			}
			for i := range f.ahead {
				known := p.traffic.completeSince == 0 || f.time[1-side] >= p.traffic.completeSince || r.correct(k, f.ahead[i].time) >= r.correct(p, p.traffic.completeSince)
				if known && !yield(f.route, &f.ahead[i]) {
					return
				}
			}
		}
	}
}

// stillWanted narrows a wait for several requests down to those that are open, as far as the peers' logs tell.
func (r *Run) stillWanted(k *rank, c *call) []want {
	listed := c.wants()
	judged := func(p *rank) bool { return p != nil && len(p.states) > 0 && p.traffic.uncounted == [2]bool{} }
	if k.traffic.uncounted != [2]bool{} || c.peers == "" && c.of == "" {
		return listed
	}
	var open []want
	// A send that nobody has received may be complete all the same, so it counts only if no receive is open.
	for _, side := range []int{receiving, sending} {
		for way, h := range r.unmatched(k, side, judged) {
			w := want{way.from + way.to - k.number, way.tag, side == sending, side == receiving, way.comm, h}
			if h.order > 0 && slices.ContainsFunc(listed, func(l want) bool { return l.peer == w.peer && (c.peers != "" || l.tag == w.tag && l.comm == w.comm) }) {
				open = append(open, w)
			}
		}
		// The record does not say which requests the wait is for. They are most likely the newest.
		if newest := slices.DeleteFunc(slices.Clone(open), func(w want) bool { return w.request.order <= k.traffic.requests-c.requests }); len(newest) > 0 {
			open = newest
		}
		if len(open) > 0 {
			return append(open, slices.DeleteFunc(listed, func(l want) bool { return judged(r.ranks[l.peer]) })...)
		}
	}
	return listed
}

func (r *Run) seeOpenRequest(k *rank, c call, mixed bool) {
	text := c.of + at(c.file, c.line)
	if mixed {
		text += ", or another call that MPI gave the same handle"
	}
	r.messages.open.add(k.number, text, Place{c.of, c.file, c.line})
	r.messages.openAt = c.time
}

// leftovers returns what a job that ended in order has left undone. It needs every call of the receiver.
func (r *Run) leftovers() (findings []Finding) {
	var lost table
	var last int64
	for _, number := range slices.Sorted(maps.Keys(r.ranks)) {
		for way, h := range r.unmatched(r.ranks[number], sending, func(p *rank) bool { return p.finalized && p.traffic.completeSince == 0 }) {
			known := len(lost.details)
			if at := lost.add(number, h.name+at(h.file, h.line), h.place()); at == known {
				lost.details[at].Text += fmt.Sprintf(", first to rank %d with tag %d on %s", way.to, way.tag, r.communicator(way.comm))
			}
			last = max(last, h.time)
		}
	}
	for _, d := range lost.details {
		findings = append(findings, Finding{Kind: "unreceived", Ranks: d.Ranks, Place: d.Place, time: last, Summary: named(d.Ranks) + " sent a message that was never received: " + d.Text})
	}
	for _, d := range r.messages.open.details {
		findings = append(findings, Finding{Kind: "request", Ranks: d.Ranks, Place: d.Place, time: r.messages.openAt, Summary: named(d.Ranks) + " never completed a request of " + d.Text})
	}
	return findings
}
