package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// This file puts a cycle of waits into words, with its cause where the logs show one.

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
	f.Summary = fmt.Sprintf("deadlock: %s wait for each other (%s), in %s%s", Named(f.Ranks), cycle, f.Call, at(f.File, f.Line))
	if f.Ranks.Len() == 1 {
		f.Summary = fmt.Sprintf("deadlock: %s waits for itself, in %s%s", Named(f.Ranks), f.Call, at(f.File, f.Line))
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
		Named(left.Ranks), at(left.File, left.Line), were(waiting.Ranks), waiting.Call, at(waiting.File, waiting.Line))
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
