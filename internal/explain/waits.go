package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// longWait is how long a call must have blocked to count as a wait, and not
// as a call that the rank just happened to be in.
const longWait = time.Second

// waits is the graph of which rank waits for which. A collective, or a receive from any source, is
// a node too (a hub), so that the number of edges grows with the ranks and not with their square.
type waits struct {
	run   *Run
	nodes []*node
	ranks map[int]*node
	hubs  map[meetingID]*node
	// hung is set if a wait has outlasted HPCLOG_HANG.
	hung bool
}

type node struct {
	number int   // -1 for a hub
	rank   *rank // nil if the rank has no log
	calls  []*call
	next   []*node
	// awaitedIn is the first call that waits for this node, a collective if there is one.
	awaitedIn *call

	// The state of Tarjan's algorithm in ends.
	order, low, component int
}

// newWaits builds the graph from the calls that, at the time until, had
// waited for longWait or were reported as hangs.
func (r *Run) newWaits(ranks []*rank, until int64) *waits {
	w := &waits{run: r, ranks: map[int]*node{}, hubs: map[meetingID]*node{}}
	for _, k := range ranks {
		for _, c := range k.states {
			since := r.correct(k, c.since())
			if c.waits() && (c.hang && since < until || min(c.took, until-since) >= int64(longWait)) {
				n := w.rank(k.number)
				n.calls, w.hung = append(n.calls, c), w.hung || c.hang
			}
		}
	}
	for _, n := range slices.Clone(w.nodes) {
		for _, c := range n.calls {
			if c.seq > 0 {
				n.next = append(n.next, w.hub(c, c.seq))
			}
			for _, want := range c.wants() {
				if want.peer == record.AnyPeer {
					n.next = append(n.next, w.hub(c, math.MaxInt64))
				} else if peer := w.rank(want.peer); !peer.answers(n, c, want) {
					n.next, peer.awaitedIn = append(n.next, peer), cmp.Or(peer.awaitedIn, c)
				}
			}
		}
	}
	return w
}

func (w *waits) rank(number int) *node {
	if w.ranks[number] == nil {
		w.ranks[number] = &node{number: number, rank: w.run.ranks[number]}
		w.nodes = append(w.nodes, w.ranks[number])
	}
	return w.ranks[number]
}

// maxRanks keeps a damaged size from taking all memory.
const maxRanks = 1 << 22

// hub returns the node for a collective. Its edges lead to the members of the
// call's communicator that have not reached collective seq.
func (w *waits) hub(c *call, seq int64) *node {
	id := meetingID{c.comm, seq}
	if w.hubs[id] != nil {
		return w.hubs[id]
	}
	hub := &node{number: -1}
	w.hubs[id], w.nodes = hub, append(w.nodes, hub)
	members, _ := settings.ParseRanks(c.members)
	if members.Len() == 0 && (c.comm == "world" || seq == math.MaxInt64) && w.run.size > 0 {
		members.AddRange(0, w.run.size-1)
	}
	for number := range members.All {
		if number > maxRanks {
			break
		}
		if k := w.run.ranks[number]; k == nil || k.reached.on(c.comm) < seq {
			member := w.rank(number)
			if hub.next = append(hub.next, member); member.awaitedIn == nil || member.awaitedIn.seq == 0 {
				member.awaitedIn = c
			}
		}
	}
	return hub
}

// answers reports whether n is in the send or receive that matches w, so that
// node to is not really blocked on n.
func (n *node) answers(to *node, c *call, w want) bool {
	return slices.ContainsFunc(n.calls, func(own *call) bool {
		return own.comm == c.comm && slices.ContainsFunc(own.wants(), func(v want) bool {
			return (v.sends && w.receives || v.receives && w.sends) && (v.peer == to.number || v.peer == record.AnyPeer) &&
				(v.tag == w.tag || v.tag == record.AnyPeer || w.tag == record.AnyPeer)
		})
	})
}

// ends returns the strongly connected components that no wait leads out of.
// All other waits follow from these.
func (w *waits) ends() (ends [][]*node) {
	var stack []*node
	var visit func(*node)
	visited := 0
	visit = func(n *node) {
		visited++
		n.order, n.low = visited, visited
		bottom := len(stack)
		stack = append(stack, n)
		for _, next := range n.next {
			if next.order == 0 {
				visit(next)
			}
			if next.component == 0 {
				n.low = min(n.low, next.low)
			}
		}
		if n.low < n.order {
			return
		}
		component := slices.Clone(stack[bottom:])
		stack = stack[:bottom]
		for _, member := range component {
			member.component = n.order
		}
		leadsOut := func(m *node) bool {
			return slices.ContainsFunc(m.next, func(next *node) bool { return next.component != n.order })
		}
		if !slices.ContainsFunc(component, leadsOut) {
			ends = append(ends, component)
		}
	}
	for _, n := range w.nodes {
		if n.order == 0 {
			visit(n)
		}
	}
	return ends
}

// findings returns the deadlocks. If stalls is set, it also returns the waits that might still have ended.
func (w *waits) findings(stalls bool) (findings []Finding) {
	var cyclic, absent []*node
	var cycle string
	for _, end := range w.ends() {
		switch n := end[0]; {
		case len(end) > 1 || len(n.next) > 0:
			cyclic, cycle = append(cyclic, end...), cmp.Or(cycle, path(end))
		case n.number >= 0 && len(n.calls) == 0:
			absent = append(absent, n)
		}
	}
	switch {
	case len(cyclic) > 0:
		findings = append(findings, w.deadlock(cyclic, cycle))
	case len(absent) == 0 && len(w.nodes) > 0 && stalls:
		f := w.listed(w.nodes, "stall")
		f.Summary = fmt.Sprintf("%s stuck in %s, though nobody is known to be missing: suspect the network, the file system or MPI itself", were(f.Ranks), f.Call)
		findings = append(findings, f)
	}
	if len(absent) > 0 && stalls {
		findings = append(findings, w.absence(absent, len(cyclic) == 0))
	}
	return findings
}

// path describes a cycle, as in "0 -> 1 -> 0". It follows the waits from the
// lowest rank until a rank repeats.
func path(component []*node) string {
	component = slices.DeleteFunc(slices.Clone(component), func(n *node) bool { return n.number < 0 })
	var steps []string
	seen := map[*node]int{}
	n := slices.MinFunc(component, byNumber)
	for previous := n; seen[n] == 0; {
		if n.number >= 0 {
			steps = append(steps, fmt.Sprint(n.number))
			seen[n], previous = len(steps), n
		}
		n = n.next[max(slices.IndexFunc(n.next, func(next *node) bool { return next != previous }), 0)]
	}
	if steps = append(steps[seen[n]-1:], fmt.Sprint(n.number)); len(steps) > 9 {
		steps = slices.Concat(steps[:4], []string{"..."}, steps[len(steps)-2:])
	}
	return strings.Join(steps, " -> ")
}

func byNumber(a, b *node) int { return a.number - b.number }

func (w *waits) deadlock(cyclic []*node, cycle string) Finding {
	f := w.listed(cyclic, "deadlock")
	f.Summary = fmt.Sprintf("deadlock: %s wait for each other (%s), in %s%s", named(f.Ranks), cycle, f.Call, at(f.File, f.Line))
	if f.Ranks.Len() == 1 {
		f.Summary = fmt.Sprintf("deadlock: %s waits for itself, in %s%s", named(f.Ranks), f.Call, at(f.File, f.Line))
	}
	behind := w.listed(slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return f.Ranks.Has(n.number) }), "")
	f.Details = append(f.Details, behind.Details...)
	return f
}

func (w *waits) absence(absent []*node, withWaiters bool) Finding {
	slices.SortFunc(absent, byNumber)
	// Prefer to blame ranks that log MPI calls: the others may be waiting in the same collective as the rest.
	logged := slices.DeleteFunc(slices.Clone(absent), func(n *node) bool { return n.rank == nil || !n.rank.usesMPI })
	var missing table
	for _, n := range absent {
		switch k := n.rank; {
		case k == nil || !k.usesMPI:
			missing.add(n.number, "no MPI call is logged", Place{})
		case k.open == 0 && k.death == nil:
			missing.add(n.number, "has ended; "+k.doing(), k.whereabouts().place())
		default:
			missing.add(n.number, k.doing(), k.whereabouts().place())
		}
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
	case len(logged) == 0:
		f.Summary = fmt.Sprintf("%s waited for in %s, and no log says why", were(f.Ranks), c)
	case c.seq > 0:
		f.Summary = fmt.Sprintf("%s never reached %s (collective %d on %s)", named(f.Ranks), c, c.seq, communicator(c.comm))
	default:
		f.Summary = fmt.Sprintf("%s never answered %s", named(f.Ranks), c)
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
			for _, want := range c.wants() {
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
			d.Text += ", on " + named(g.peers)
		}
		if d.Ranks.Len() == 1 && g.longest.tag >= 0 && g.longest.seq == 0 {
			d.Text += fmt.Sprintf(", tag %d", g.longest.tag)
		}
	}
	slices.SortStableFunc(t.details, func(a, b Detail) int { return a.Ranks.Len() - b.Ranks.Len() })
	if f.Ranks, f.Details = t.ranks, t.details; len(t.details) > 0 {
		f.Place = t.details[0].Place
	}
	return f
}
