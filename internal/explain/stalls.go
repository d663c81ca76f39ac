package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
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

// cyclePath describes a cycle, as in "0 -> 1 -> 0". It follows the waits from the
// lowest rank until a rank repeats.
func cyclePath(component []*node) string {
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
	f.Details, f.witness = append(f.Details, behind.Details...), w.run.ranks[f.Ranks.First()]
	cyclic = slices.SortedFunc(slices.Values(cyclic), byNumber)
	_ = w.blameMessage(&f, cyclic) || w.blameFinalize(&f, cyclic) || w.blameSender(&f, cyclic)
	return f
}

// awaited is a message that a rank of a cycle waits for, from or to another rank of that cycle.
type awaited struct {
	want
	by, from *node
	in       *call
}

func (w *waits) awaitedIn(cyclic []*node) (all []awaited) {
	for _, n := range cyclic {
		for _, c := range n.calls {
			for _, want := range n.wants[c] {
				if from := w.ranks[want.peer]; from != nil && from != n && from.component == n.component {
					all = append(all, awaited{want, n, from, c})
				}
			}
		}
	}
	return all
}

// String says where the message is waited for.
func (a awaited) String() string {
	if a.request != nil {
		return fmt.Sprintf("in %s, for its %s%s", a.in, a.request.name, at(a.request.file, a.request.line))
	}
	return "in " + a.in.String()
}

func (a awaited) place() Place {
	if a.request != nil {
		return a.request.place()
	}
	return a.in.place()
}

// hasGoneOn reports whether the rank waits in collectives only.
func (n *node) hasGoneOn() bool {
	return !slices.ContainsFunc(n.calls, func(c *call) bool { return c.seq == 0 })
}

// blameMessage is for a receive that misses a message which is there, but has another tag or communicator.
func (w *waits) blameMessage(f *Finding, cyclic []*node) bool {
	strays := w.strays(cyclic)
	for _, a := range w.awaitedIn(cyclic) {
		found := strays[[2]int{a.from.number, a.by.number}]
		index := slices.IndexFunc(found, func(p pair) bool { return (p.tag == a.tag || a.tag == record.AnyPeer) != (p.comm == a.comm) })
		if !a.receives || index < 0 {
			continue
		}
		way, sent := found[index].route, found[index].sent
		sends, wants := fmt.Sprint("tag ", way.tag), fmt.Sprint("tag ", a.tag)
		if a.tag == record.AnyPeer {
			wants = "any tag"
		}
		if way.comm != a.comm {
			sends, wants = sends+" on "+w.run.communicator(way.comm), wants+" on "+w.run.communicator(a.comm)
		}
		f.Kind, f.Place, f.Ranks, f.witness = "mismatch", a.place(), ranksOf(a.from.number, a.by.number), nil
		f.Summary = fmt.Sprintf("rank %d sent %s to rank %d, in %s%s; rank %[3]d waits for %[6]s from it, %s",
			a.from.number, sends, a.by.number, sent.name, at(sent.file, sent.line), wants, a)
		f.Details = slices.Insert(f.Details, 0, Detail{ranksOf(a.from.number), "never received: " + sent.String(), sent.place()})
		return true
	}
	return false
}

// strays returns, by sender and receiver, the messages that nobody has received: those that a rank
// is stuck in sending, and those that it sent before it went on to a collective.
func (w *waits) strays(cyclic []*node) map[[2]int][]pair {
	all := map[[2]int][]pair{}
	add := func(way route, sent half) {
		ranks := [2]int{way.from, way.to}
		all[ranks] = append(all[ranks], pair{route: way, sent: sent})
	}
	for _, n := range cyclic {
		for _, c := range n.calls {
			for _, stuck := range n.wants[c] {
				if stuck.sends {
					add(route{stuck.comm, n.number, stuck.peer, stuck.tag}, *cmp.Or(stuck.request, &half{signature: c.signature}))
				}
			}
		}
		if n.rank != nil && n.hasGoneOn() {
			for way, sent := range w.run.unmatched(n.rank, sending, func(*rank) bool { return true }) {
				add(way, *sent)
			}
		}
	}
	return all
}

// blameFinalize is for ranks that wait in MPI_Finalize. They will never again do what the others wait for.
func (w *waits) blameFinalize(f *Finding, cyclic []*node) bool {
	finalizes := func(n *node) bool { return slices.ContainsFunc(n.calls, func(c *call) bool { return c.givesUp() > 0 }) }
	left := w.listed(slices.DeleteFunc(slices.Clone(cyclic), func(n *node) bool { return !finalizes(n) }), "")
	waiting := w.listed(slices.DeleteFunc(slices.Clone(cyclic), finalizes), "")
	if left.Ranks.Len() == 0 || waiting.Ranks.Len() == 0 {
		return false
	}
	f.Kind, f.Ranks, f.Place, f.witness = "absence", left.Ranks, left.Place, w.run.ranks[left.Ranks.First()]
	f.Summary = fmt.Sprintf("%s called MPI_Finalize%s, while %s still waiting in %s%s",
		named(left.Ranks), at(left.File, left.Line), were(waiting.Ranks), waiting.Call, at(waiting.File, waiting.Line))
	return true
}

// blameSender is for a receive from a rank that has gone on to a collective without sending.
func (w *waits) blameSender(f *Finding, cyclic []*node) bool {
	for _, a := range w.awaitedIn(cyclic) {
		if a.receives && a.from.hasGoneOn() {
			f.Place, f.witness = a.place(), a.from.rank
			tag := fmt.Sprint("with tag ", a.tag)
			if a.tag == record.AnyPeer {
				tag = "with any tag"
			}
			f.Summary = fmt.Sprintf("deadlock: rank %d never sent the message %s that rank %d waits for %s; it went on to %s", a.from.number, tag, a.by.number, a, a.from.calls[0])
			return true
		}
	}
	return false
}

func ranksOf(numbers ...int) (set settings.Ranks) {
	for _, number := range numbers {
		set.Add(number)
	}
	return set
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
		f.Summary = fmt.Sprintf("%s never reached %s", named(f.Ranks), c)
	case len(logged) == 0:
		f.Summary = fmt.Sprintf("%s waited for in %s, and no log says why", were(f.Ranks), c)
	case c.seq > 0:
		f.Summary = fmt.Sprintf("%s never reached %s (collective %d on %s)", named(f.Ranks), c, c.seq, w.run.communicator(c.comm))
	default:
		f.Summary = fmt.Sprintf("%s never answered %s", named(f.Ranks), c)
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
			d.Text += ", on " + named(g.peers)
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
