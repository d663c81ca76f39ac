package explain

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// This file says what went wrong with the messages that messages.go has paired.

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

// stillWanted says which requests of a wait are open. It leaves out a peer of MPI_Waitall only
// if both logs show that every message between the two has found its other half.
func (r *Run) stillWanted(k *rank, c *call) []want {
	listed := c.wants()
	judged := func(p *rank) bool { return p != nil && len(p.states) > 0 && p.traffic.uncounted == [2]bool{} }
	if k.traffic.uncounted != [2]bool{} || c.peers == "" && c.of == "" {
		return listed
	}
	settled := map[int]bool{}
	for _, f := range k.traffic.flows {
		peer, own := f.from+f.to-k.number, sending
		if f.to == k.number {
			own = receiving
		}
		before, seen := settled[peer]
		settled[peer] = (before || !seen) && f.nth[own] <= f.nth[1-own] && judged(r.ranks[peer])
	}
	// This rank has posted no wildcard, so one in the list means that the list was too short for all peers.
	if c.peers != "" && c.takesFromAnyone() {
		listed = nil
		for _, peer := range slices.Sorted(maps.Keys(settled)) {
			listed = append(listed, want{peer: peer, tag: record.UnknownPeer, comm: c.comm})
		}
	}
	unnamed := map[int]want{}
	for _, w := range listed {
		unnamed[w.peer] = w
	}
	var open []want
	for _, side := range []int{receiving, sending} {
		for way, h := range r.unmatched(k, side, judged) {
			w := want{way.from + way.to - k.number, way.tag, side == sending, side == receiving, way.comm, h}
			if l, isListed := unnamed[w.peer]; h.order > 0 && isListed && (c.peers != "" || l.tag == w.tag && l.comm == w.comm) {
				open = append(open, w)
			}
		}
	}
	if len(open) == 0 {
		return c.wants()
	}
	// The record does not say which requests the wait is for. They are most likely the newest.
	slices.SortStableFunc(open, func(a, b want) int { return b.request.order - a.request.order })
	for _, w := range open {
		delete(unnamed, w.peer)
	}
	return append(open, slices.DeleteFunc(listed, func(l want) bool {
		_, isUnnamed := unnamed[l.peer]
		return !isUnnamed || settled[l.peer] && strings.HasSuffix(c.name, "all")
	})...)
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
		findings = append(findings, Finding{Kind: "unreceived", Ranks: d.Ranks, Place: d.Place, time: last, Summary: Named(d.Ranks) + " sent a message that was never received: " + d.Text})
	}
	for _, d := range r.messages.open.details {
		findings = append(findings, Finding{Kind: "request", Ranks: d.Ranks, Place: d.Place, time: r.messages.openAt, Summary: Named(d.Ranks) + " never completed a request of " + d.Text})
	}
	return findings
}
