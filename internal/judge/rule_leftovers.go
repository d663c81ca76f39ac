package judge

import (
	"fmt"
	"slices"

	"github.com/hpclog/hpclog/internal/job"
)

// findLeftovers finds what a job that ended in order has left undone: messages that nobody received, and open
// requests. It needs every call of the receiver.
func (in *inquiry) findLeftovers() {
	var lost, open table
	var lostAt, openAt int64
	if !slices.ContainsFunc(in.ranks, func(k *rank) bool { return k.MPI.Finalized || len(k.MPI.LeftOpen) > 0 }) {
		return
	}
	for _, k := range in.ranks {
		for route, h := range in.unmatched(k, job.Sending, func(peer *rank) bool { return peer.MPI.Finalized && peer.CompleteSince() == 0 }) {
			known := len(lost.details)
			if lost.add(k.Number, h.At.Call+h.At.Where(), h.At.Place) == known {
				lost.details[known].Text += fmt.Sprintf(", first to rank %d with tag %d on %s", route.Peer, route.Tag, in.communicator(route.Comm))
			}
			lostAt = max(lostAt, h.Time)
		}
		for _, r := range k.MPI.LeftOpen {
			text := r.Call + r.Where()
			if r.Mixed {
				text += ", or another call that MPI gave the same handle"
			}
			open.add(k.Number, text, r.Place)
			openAt = max(openAt, r.Time)
		}
	}
	for _, d := range lost.details {
		in.find(Finding{Kind: "unreceived", weight: flaw, Ranks: d.Ranks, Place: d.Place, time: lostAt, Summary: Named(d.Ranks) + " sent a message that was never received: " + d.Text})
	}
	for _, d := range open.details {
		in.find(Finding{Kind: "request", Ranks: d.Ranks, Place: d.Place, time: openAt, Summary: Named(d.Ranks) + " never completed a request of " + d.Text})
	}
}
