package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// longWait is how long a call must have blocked to count as a wait, and not
// as a call that the rank just happened to be in.
const longWait = int64(time.Second)

// waits is the graph of which rank waits for which. A collective, or a receive from any source, is
// a node too (a hub), so that the number of edges grows with the ranks and not with their square.
type waits struct {
	in    *inquiry
	nodes []*node
	ranks map[int]*node
	hubs  map[job.MeetingID]*node
	// hung is set if a wait has outlasted HPCLOG_HANG.
	hung bool
	// All waits follow from the cycles, and from the ranks that are awaited and do not wait themselves.
	cycles [][]*node
	absent []*node
}

type node struct {
	number int   // -1 for a hub
	rank   *rank // nil if the rank has no log
	waits  []wait
	next   []*node
	// awaitedIn is the first call that waits for this node, a collective if there is one.
	awaitedIn *job.Call
	// named is set if a call waits for this very rank, and listed if it waits for this or others that it names.
	named, listed bool

	// The state of Tarjan's algorithm in findEnds.
	order, low, component int
}

// wait is a call, with the messages that it still waits for.
type wait struct {
	*job.Call
	wants []want
}

// isVague reports whether it is not known which rank the call waits for: it names several or any, or a window's lock that another may hold.
func (c wait) isVague() bool {
	if len(c.wants) == 0 || slices.ContainsFunc(c.wants, func(w want) bool { return w.request != nil }) {
		return false
	}
	return slices.ContainsFunc(c.wants, func(w want) bool { return w.peer != c.wants[0].peer || w.peer == record.AnyPeer }) || strings.HasPrefix(c.At.Call, "MPI_Win_")
}

func byNumber(a, b *node) int { return a.number - b.number }

// newWaits builds the graph from the calls that, at the first death, had waited for longWait or were reported as hangs.
func (in *inquiry) newWaits() *waits {
	w, until := &waits{in: in, ranks: map[int]*node{}, hubs: map[job.MeetingID]*node{}}, in.firstDeath()
	for _, k := range in.ranks {
		for _, c := range k.states {
			if since := k.Correct(c.Since()); c.Waits() && (c.Hang && since < until || min(c.Took, until-since) >= longWait) {
				n := w.rank(k.Number)
				n.waits, w.hung = append(n.waits, wait{c, in.stillWanted(k, c)}), w.hung || c.Hang
			}
		}
	}
	for _, n := range slices.Clone(w.nodes) {
		for _, c := range n.waits {
			if c.Seq > 0 || c.Initializes() {
				n.next = append(n.next, w.hub(c.Call, c.Seq))
			}
			w.addEdges(n, c)
		}
	}
	w.findEnds()
	return w
}

func (w *waits) addEdges(n *node, c wait) {
	var away []*node
	for _, want := range c.wants {
		if want.peer == record.AnyPeer {
			w.addEdgeToAnyone(n, c.Call, want)
		} else if peer := w.rank(want.peer); !peer.answers(n, c.Call, want) && !hasFinished(peer.rank, n.rank, c, want) {
			n.next, peer.awaitedIn, peer.listed = append(n.next, peer), cmp.Or(peer.awaitedIn, c.Call), true
			if len(peer.waits) == 0 && !slices.Contains(away, peer) {
				away = append(away, peer)
			}
		}
	}
	for _, peer := range away {
		peer.named = peer.named || len(away) == 1 || !c.isVague()
	}
}

// addEdgeToAnyone looks for a rank that answers only in a job that is small enough to ask each for each.
func (w *waits) addEdgeToAnyone(n *node, c *job.Call, want want) {
	const mostAsked = 1 << 10
	if len(w.nodes) > mostAsked || !slices.ContainsFunc(w.nodes, func(peer *node) bool { return peer != n && peer.answers(n, c, want) }) {
		n.next = append(n.next, w.hub(c, math.MaxInt64))
	}
}

func (w *waits) rank(number int) *node {
	if w.ranks[number] == nil {
		w.ranks[number] = &node{number: number, rank: w.in.rank(number)}
		w.nodes = append(w.nodes, w.ranks[number])
	}
	return w.ranks[number]
}

// mostRanks keeps a damaged size from taking all memory.
const mostRanks = 1 << 22

// hub returns the node for a collective. Its edges lead to the members of the
// call's communicator that have not reached collective seq. For 0, that is MPI_Init.
func (w *waits) hub(c *job.Call, seq int64) *node {
	id := job.MeetingID{Comm: c.Comm, Seq: seq}
	if w.hubs[id] != nil {
		return w.hubs[id]
	}
	hub := &node{number: -1}
	w.hubs[id], w.nodes = hub, append(w.nodes, hub)
	members, _ := settings.ParseRanks(c.Members)
	if members.Len() == 0 && (c.Comm == job.World || seq == math.MaxInt64 || seq == 0) && w.in.launch.Size > 0 {
		members.AddRange(0, w.in.launch.Size-1)
	}
	for number := range members.All {
		if number > mostRanks {
			break
		}
		if k := w.in.rank(number); k == nil || k.MPI.Groups.Find(c.Comm).Reached() < seq || seq == 0 && !k.MPI.Used {
			member := w.rank(number)
			hub.next, member.named = append(hub.next, member), member.named || seq != math.MaxInt64
			if member.awaitedIn == nil || member.awaitedIn.Seq == 0 {
				member.awaitedIn = c
			}
		}
	}
	return hub
}

// answers reports whether n is in MPI, and is in the matching send or receive or has posted it. Then node to is not really blocked on n.
func (n *node) answers(to *node, c *job.Call, w want) bool {
	return len(n.waits) > 0 && hasPosted(n.rank, to.rank, c, w) || slices.ContainsFunc(n.waits, func(own wait) bool {
		return slices.ContainsFunc(own.wants, func(v want) bool {
			return v.comm == w.comm && (v.sends && w.receives || v.receives && w.sends) && matches(v.peer, to.number) && (matches(v.tag, w.tag) || matches(w.tag, v.tag))
		})
	})
}

// findEnds finds the strongly connected components that no wait leads out of.
func (w *waits) findEnds() {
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
		if n.low == n.order {
			w.addComponent(stack[bottom:], n.order)
			stack = stack[:bottom]
		}
	}
	for _, n := range w.nodes {
		if n.order == 0 {
			visit(n)
		}
	}
	slices.SortFunc(w.absent, byNumber)
}

func (w *waits) addComponent(members []*node, id int) {
	for _, member := range members {
		member.component = id
	}
	leadsOut := func(m *node) bool {
		return slices.ContainsFunc(m.next, func(next *node) bool { return next.component != id })
	}
	switch n := members[0]; {
	case slices.ContainsFunc(members, leadsOut):
	case len(n.next) > 0:
		w.cycles = append(w.cycles, slices.Clone(members))
	case n.number >= 0 && len(n.waits) == 0:
		w.absent = append(w.absent, n)
	}
}

// listed returns a finding with a Detail for each call that nodes wait in, those with the fewest ranks first.
func (w *waits) listed(nodes []*node, kind string) Finding {
	type group struct {
		peers   settings.Ranks
		anyone  bool
		longest *job.Call
	}
	var t table
	var groups []group
	f := Finding{Kind: kind, time: math.MaxInt64}
	for _, n := range slices.SortedFunc(slices.Values(nodes), byNumber) {
		for _, c := range n.waits {
			at := t.add(n.number, "in "+callAt(c.Call), c.At.Place)
			if at == len(groups) {
				groups = append(groups, group{longest: c.Call})
			}
			g := &groups[at]
			if c.Took > g.longest.Took {
				g.longest = c.Call
			}
			for _, want := range c.wants {
				g.anyone = g.anyone || want.peer == record.AnyPeer
				if want.peer >= 0 {
					g.peers.Add(want.peer)
				}
			}
			f.time = min(f.time, n.rank.Correct(c.Since()))
		}
	}
	for i, g := range groups {
		d := &t.details[i]
		d.Text += fmt.Sprintf(" for %v", age(g.longest.Took))
		if g.anyone {
			d.Text += ", on any rank"
		} else if g.peers.Len() > 0 {
			d.Text += ", on " + Named(g.peers)
		}
		if d.Ranks.Len() == 1 && g.longest.Tag >= 0 && g.longest.Seq == 0 {
			d.Text += fmt.Sprintf(", tag %d", g.longest.Tag)
		}
		if name := w.in.launch.Names[g.longest.Comm]; name != "" {
			d.Text += ", with " + name
		}
	}
	slices.SortStableFunc(t.details, func(a, b Detail) int { return a.Ranks.Len() - b.Ranks.Len() })
	f.Ranks, f.Details = t.ranks, t.details
	if len(t.details) > 0 {
		f.Place = t.details[0].Place
	}
	return f
}

// findHang adds a finding about waits. That has the time of its first wait, but may follow from anything before the first death, and so is listed after that.
func (in *inquiry) findHang(f Finding) {
	f.hang = true
	at := slices.IndexFunc(in.Findings, func(c Finding) bool { return c.time >= min(in.firstDeath(), in.launch.Last) })
	if at < 0 {
		at = len(in.Findings)
	}
	in.Findings = slices.Insert(in.Findings, at, f)
}

func (f Finding) isHang() bool { return f.hang }
