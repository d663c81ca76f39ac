package explain

import (
	"cmp"
	"math"
	"slices"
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
	hung     bool
	someDied bool
}

type node struct {
	number int   // -1 for a hub
	rank   *rank // nil if the rank has no log
	calls  []*call
	// wants has the messages that each of the calls still waits for.
	wants map[*call][]want
	next  []*node
	// awaitedIn is the first call that waits for this node, a collective if there is one.
	awaitedIn *call
	// named is set if a call waits for this very rank, and not just for any.
	named bool

	// The state of Tarjan's algorithm in ends.
	order, low, component int
}

// newWaits builds the graph from the calls that, at the time until, had
// waited for longWait or were reported as hangs.
func (r *Run) newWaits(ranks []*rank, until int64) *waits {
	w := &waits{run: r, ranks: map[int]*node{}, hubs: map[meetingID]*node{}}
	for _, k := range ranks {
		w.someDied = w.someDied || k.death != nil
		for _, c := range k.states {
			since := r.correct(k, c.since())
			if c.waits() && (c.hang && since < until || min(c.took, until-since) >= int64(longWait)) {
				n := w.rank(k.number)
				n.calls, n.wants[c], w.hung = append(n.calls, c), r.stillWanted(k, c), w.hung || c.hang
			}
		}
	}
	for _, n := range slices.Clone(w.nodes) {
		for _, c := range n.calls {
			if c.seq > 0 || c.initializes() {
				n.next = append(n.next, w.hub(c, c.seq))
			}
			for _, want := range n.wants[c] {
				if want.peer == record.AnyPeer {
					n.next = append(n.next, w.hub(c, math.MaxInt64))
				} else if peer := w.rank(want.peer); !peer.answers(n, want) {
					n.next, peer.awaitedIn, peer.named = append(n.next, peer), cmp.Or(peer.awaitedIn, c), true
				}
			}
		}
	}
	return w
}

func (w *waits) rank(number int) *node {
	if w.ranks[number] == nil {
		w.ranks[number] = &node{number: number, rank: w.run.ranks[number], wants: map[*call][]want{}}
		w.nodes = append(w.nodes, w.ranks[number])
	}
	return w.ranks[number]
}

// maxRanks keeps a damaged size from taking all memory.
const maxRanks = 1 << 22

// hub returns the node for a collective. Its edges lead to the members of the
// call's communicator that have not reached collective seq. For 0, that is MPI_Init.
func (w *waits) hub(c *call, seq int64) *node {
	id := meetingID{c.comm, seq}
	if w.hubs[id] != nil {
		return w.hubs[id]
	}
	hub := &node{number: -1}
	w.hubs[id], w.nodes = hub, append(w.nodes, hub)
	members, _ := settings.ParseRanks(c.members)
	if members.Len() == 0 && (c.comm == "world" || seq == math.MaxInt64 || seq == 0) && w.run.size > 0 {
		members.AddRange(0, w.run.size-1)
	}
	for number := range members.All {
		if number > maxRanks {
			break
		}
		if k := w.run.ranks[number]; k == nil || k.reached.on(c.comm) < seq || seq == 0 && !k.usesMPI {
			member := w.rank(number)
			member.named = member.named || seq != math.MaxInt64
			if hub.next = append(hub.next, member); member.awaitedIn == nil || member.awaitedIn.seq == 0 {
				member.awaitedIn = c
			}
		}
	}
	return hub
}

// answers reports whether n is in the send or receive that matches w, so that
// node to is not really blocked on n.
func (n *node) answers(to *node, w want) bool {
	return slices.ContainsFunc(n.calls, func(own *call) bool {
		return slices.ContainsFunc(n.wants[own], func(v want) bool {
			return v.comm == w.comm && (v.sends && w.receives || v.receives && w.sends) && (v.peer == to.number || v.peer == record.AnyPeer) &&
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
