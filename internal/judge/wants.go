package judge

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// This file says which messages a call waits for.

// want is a message that a call waits to send or to get.
type want struct {
	peer, tag       int
	sends, receives bool // both are false if the direction is not known
	comm            string
	request         *job.Half // the call that made the request, if that is known
}

// matches reports whether a rank or a tag is the one that is wanted.
func matches(wanted, number int) bool { return wanted == number || wanted == record.AnyPeer }

func takesFromAnyone(c *job.Call) bool {
	return slices.ContainsFunc(wantsOf(c), func(w want) bool { return w.peer == record.AnyPeer })
}

// wantsOf returns what the record of a state lists.
func wantsOf(c *job.Call) (wants []want) {
	if c.Peer >= record.AnyPeer {
		name := strings.ToLower(c.At.Call + c.Of)
		sends, receives := strings.Contains(name, "send"), strings.Contains(name, "recv") || strings.Contains(name, "probe")
		wants = append(wants, want{c.Peer, c.Tag, sends, receives && !sends, c.Comm, nil})
	}
	if c.Source >= record.AnyPeer {
		wants = append(wants, want{c.Source, c.SourceTag, false, true, c.Comm, nil})
	}
	for text := range strings.FieldsFuncSeq(c.Peers, func(r rune) bool { return r == ',' }) {
		if peer, err := strconv.Atoi(text); err == nil {
			wants = append(wants, want{peer: peer, tag: record.UnknownPeer, comm: c.Comm})
		}
	}
	return wants
}

func detailsOf(m *job.Message) []Detail {
	return []Detail{{ranksOf(m.From), withData(m.Sent.Signature), m.Sent.At.Place}, {ranksOf(m.To), withData(m.Received.Signature), m.Received.At.Place}}
}

// unmatched yields the halves that the rank has on one side, and whose other half the peer is known not to have.
func (in *inquiry) unmatched(k *rank, side job.Side, wanted func(peer *rank) bool) iter.Seq2[job.Route, *job.Half] {
	return func(yield func(job.Route, *job.Half) bool) {
		for route, halves := range k.MPI.Routes.All {
			peer := in.rank(int(route.Peer))
			if route.Side != side || peer == nil || !peer.MPI.Used || peer.MPI.Unnumbered[side.Other()] || peer.LacksLastCalls() || !wanted(peer) {
				continue
			}
			other, since := peer.MPI.Routes.Last(route.Reverse(k.Number)), peer.CompleteSince()
			for i := range halves {
				own := &halves[i]
				// The peer may have posted its half a little earlier, so its log must reach well back.
				const longHistory = 100
				reach := k.Correct(own.Time) - peer.Correct(since)
				known := since == 0 || other.Time >= since || reach >= longWait || reach >= 0 && peer.MPI.Calls >= longHistory
				if own.Nth > other.Nth && known && !yield(route, own) {
					return
				}
			}
		}
	}
}

// stillWanted says which requests of a wait are open. Where that is known of some, MPI_Waitall is taken
// to wait for just those: its other peers may have done their part.
func (in *inquiry) stillWanted(k *rank, c *job.Call) []want {
	listed := wantsOf(c)
	if k.MPI.Unnumbered != [2]bool{} || c.Peers == "" && c.Of == "" {
		return listed
	}
	judged := func(peer *rank) bool { return peer != nil && len(peer.states) > 0 && peer.MPI.Unnumbered == [2]bool{} }
	// This rank has posted no wildcard, so one in the list means that the list was too short for all peers.
	if c.Peers != "" && takesFromAnyone(c) {
		listed = nil
		for route := range k.MPI.Routes.All {
			listed = append(listed, want{peer: int(route.Peer), tag: record.UnknownPeer, comm: c.Comm})
		}
		slices.SortFunc(listed, func(a, b want) int { return a.peer - b.peer })
		listed = slices.Compact(listed)
	}
	var open []want
	for _, side := range []job.Side{job.Receiving, job.Sending} {
		for route, h := range in.unmatched(k, side, judged) {
			w := want{int(route.Peer), int(route.Tag), side == job.Sending, side == job.Receiving, route.Comm, h}
			if h.Request > 0 && slices.ContainsFunc(listed, func(l want) bool { return l.peer == w.peer && (c.Peers != "" || l.tag == w.tag && l.comm == w.comm) }) {
				open = append(open, w)
			}
		}
	}
	if len(open) == 0 {
		return wantsOf(c)
	}
	// The record does not say which requests the wait is for. They are most likely the newest.
	slices.SortStableFunc(open, func(a, b want) int { return b.request.Request - a.request.Request })
	if strings.HasSuffix(c.At.Call, "all") {
		return open
	}
	return append(open, slices.DeleteFunc(listed, func(l want) bool {
		return slices.ContainsFunc(open, func(w want) bool { return w.peer == l.peer })
	})...)
}

// hasFinished reports whether the peer has returned from its part in one half of an MPI_Sendrecv.
func hasFinished(peer, k *rank, c wait, w want) bool {
	if peer == nil || c.Source < record.AnyPeer || c.Of != "" {
		return false
	}
	route := job.Route{Comm: w.comm, Peer: int32(w.peer), Tag: int32(w.tag), Side: job.Receiving}
	if w.sends {
		route.Side = job.Sending
	}
	own, theirs := k.MPI.Routes.Last(route), peer.MPI.Routes.Last(route.Reverse(k.Number))
	return theirs.Request == 0 && theirs.Nth > own.Nth && (own.Nth > 0 || k.CompleteSince() == 0)
}

// hasPosted reports whether the peer has already begun the other half of what k waits for in c. The message is then under way.
func hasPosted(peer, k *rank, c *job.Call, w want) bool {
	if w.request != nil {
		return false // stillWanted has found that it has no other half
	}
	posted, underWay := false, true
	for theirs, halves := range peer.MPI.Routes.All {
		last, tag := halves[len(halves)-1], int(theirs.Tag)
		fits := matches(int(theirs.Peer), k.Number) && (w.tag == record.UnknownPeer || theirs.Comm == w.comm && (matches(w.tag, tag) || matches(tag, w.tag)))
		if !fits || w.sends && theirs.Side == job.Sending || w.receives && theirs.Side == job.Receiving {
			continue
		}
		own := k.MPI.Routes.Last(theirs.Reverse(peer.Number)).Nth
		switch blocks := c.Of == "" && c.Peers == ""; {
		case last.Nth == 0 || k.MPI.Unnumbered[theirs.Side.Other()] || own == 0 && k.CompleteSince() != 0:
			// Without numbers, go by the requests that the peer has not waited for.
			posted = posted || last.Request > peer.MPI.Awaited
		case blocks: // its own half is counted only once it returns
			posted = posted || last.Nth > own
		default:
			posted, underWay = posted || own > 0, underWay && last.Nth >= own
		}
	}
	// A wait that names no direction may also be for a route on which the peer has done nothing yet.
	for route := range k.MPI.Routes.All {
		if w.tag == record.UnknownPeer && int(route.Peer) == peer.Number && peer.MPI.Routes.Last(route.Reverse(k.Number)).Form == nil {
			underWay = false
		}
	}
	return posted && underWay
}
