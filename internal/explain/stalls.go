package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// This file puts the ends of the graph of waits into words.

// isHang reports whether the waits are too long for a job that is only slow. Without HPCLOG_HANG
// to go by, that takes a job which was ended in a wait far longer than any before.
func (w *waits) isHang(ended bool) bool {
	if r := w.run; !w.hung && ended && r.hangLimit == 0 {
		return slices.ContainsFunc(w.nodes, func(n *node) bool {
			return slices.ContainsFunc(n.calls, func(c *call) bool {
				return c.took > 3*r.longestCall && c.took >= min(int64(time.Minute), (r.last-r.began)/3)
			})
		})
	}
	return w.hung
}

// isBusy reports whether a rank that others wait for is known to have made MPI calls of late, as a master that serves other workers.
func (w *waits) isBusy(n *node) bool {
	k, limit := n.rank, w.run.hangLimit
	if k == nil || limit == 0 || n.awaitedIn.initializes() {
		return false
	}
	if len(k.states) == 0 { // it would have reported a hang, unless its node was lost
		return k.open > 0 && !w.someDied
	}
	return (k.open > 0 || k.death != nil) && k.whereabouts().took < limit/2
}

// notes tells of waits that are no findings.
func (w *waits) notes() (notes []string) {
	for _, d := range w.listed(w.nodes, "").Details {
		notes = append(notes, were(d.Ranks)+" "+d.Text)
	}
	var awaited table
	for _, n := range slices.SortedFunc(slices.Values(w.nodes), byNumber) {
		if n.rank != nil && len(n.calls) == 0 && len(n.rank.states) > 0 {
			text, _ := n.rank.activity()
			awaited.add(n.number, text, Place{})
		}
	}
	for _, d := range awaited.details {
		notes = append(notes, fmt.Sprintf("%s waited for, and may only have been slow: %s", were(d.Ranks), d.Text))
	}
	return notes
}

// findings returns the deadlocks. If stalls is set, it also returns the waits that might still have ended.
func (w *waits) findings(stalls bool) (findings []Finding) {
	var cyclic, absent []*node
	var cycle string
	for _, end := range w.ends() {
		switch n := end[0]; {
		case len(end) > 1 || len(n.next) > 0:
			cyclic, cycle = append(cyclic, end...), cmp.Or(cycle, cyclePath(end))
		case n.number >= 0 && len(n.calls) == 0:
			absent = append(absent, n)
		}
	}
	switch {
	case len(cyclic) > 0:
		findings = append(findings, w.deadlock(cyclic, cycle))
	case len(absent) == 0 && len(w.nodes) > 0 && stalls:
		f := w.listed(w.nodes, "stall")
		f.innocent = true
		f.Summary = fmt.Sprintf("%s stuck in %s, though nobody is known to be missing: suspect the network, the file system or MPI itself", were(f.Ranks), f.Call)
		findings = append(findings, f)
	}
	// If a receive from any rank has several who might still send, none of them is to blame.
	several := len(absent) > 1
	if absent = slices.DeleteFunc(absent, func(n *node) bool { return several && !n.named || w.isBusy(n) }); len(absent) > 0 && stalls {
		findings = append(findings, w.absence(absent, len(cyclic) == 0))
	}
	return findings
}

func (w *waits) absence(absent []*node, withWaiters bool) Finding {
	slices.SortFunc(absent, byNumber)
	// Prefer to blame ranks that log MPI calls: the others may be waiting in the same collective as the rest.
	logged := slices.DeleteFunc(slices.Clone(absent), func(n *node) bool { return n.rank == nil || !n.rank.usesMPI })
	var missing table
	for _, n := range absent {
		text, place := "no MPI call is logged", Place{}
		if n.rank != nil {
			text, place = n.rank.activity()
		}
		missing.add(n.number, text, place)
	}
	waiters := w.listed(w.nodes, "")
	f := Finding{Kind: "absence", Ranks: missing.ranks, Details: missing.details, time: waiters.time}
	c := absent[0].awaitedIn
	if len(logged) > 0 {
		f.Ranks, c = settings.Ranks{}, logged[0].awaitedIn
		for _, n := range logged {
			f.Ranks.Add(n.number)
		}
	}
	switch f.Place = c.place(); {
	case c.initializes() && absent[0].rank != nil:
		f.Summary = fmt.Sprintf("%s never reached %s", Named(f.Ranks), c)
	case len(logged) == 0:
		f.Summary = fmt.Sprintf("%s waited for in %s, and no log says why", were(f.Ranks), c)
	case c.seq > 0:
		f.Summary = fmt.Sprintf("%s never reached %s (collective %d on %s)", Named(f.Ranks), c, c.seq, w.run.communicator(c.comm))
	default:
		f.Summary = fmt.Sprintf("%s never answered %s", Named(f.Ranks), c)
	}
	if f.witness = w.run.ranks[f.Ranks.First()]; f.witness != nil {
		if stack, found := f.witness.stuckThread(); found {
			f.Summary += fmt.Sprintf(": %s is %s", english.PluralWord(f.Ranks.Len(), "it", "the first"), describeThread(stack))
		}
	}
	if withWaiters {
		f.Details = append(f.Details, waiters.Details...)
	}
	return f
}

// listed returns a finding with a Detail for each call that nodes wait in, those with the fewest ranks first.
func (w *waits) listed(nodes []*node, kind string) Finding {
	type group struct {
		peers   settings.Ranks
		anyone  bool
		longest *call
	}
	var t table
	var groups []group
	f := Finding{Kind: kind, time: math.MaxInt64}
	for _, n := range slices.SortedFunc(slices.Values(nodes), byNumber) {
		for _, c := range n.calls {
			at := t.add(n.number, "in "+c.String(), c.place())
			if at == len(groups) {
				groups = append(groups, group{longest: c})
			}
			g := &groups[at]
			if c.took > g.longest.took {
				g.longest = c
			}
			for _, want := range n.wants[c] {
				if g.anyone = g.anyone || want.peer == record.AnyPeer; want.peer >= 0 {
					g.peers.Add(want.peer)
				}
			}
			f.time = min(f.time, w.run.correct(n.rank, c.since()))
		}
	}
	for i, g := range groups {
		d := &t.details[i]
		d.Text += fmt.Sprintf(" for %v", g.longest.age())
		if g.anyone {
			d.Text += ", on any rank"
		} else if g.peers.Len() > 0 {
			d.Text += ", on " + Named(g.peers)
		}
		if d.Ranks.Len() == 1 && g.longest.tag >= 0 && g.longest.seq == 0 {
			d.Text += fmt.Sprintf(", tag %d", g.longest.tag)
		}
		if name := w.run.names[g.longest.comm]; name != "" {
			d.Text += ", with " + name
		}
	}
	slices.SortStableFunc(t.details, func(a, b Detail) int { return a.Ranks.Len() - b.Ranks.Len() })
	if f.Ranks, f.Details = t.ranks, t.details; len(t.details) > 0 {
		f.Place = t.details[0].Place
	}
	return f
}
