package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// findDeadlock finds the ranks that wait for each other, and says why where the logs show it.
// It needs each one's state, and its last calls, which show the sends and receives that it has posted.
func (in *inquiry) findDeadlock() {
	w := in.waits
	isHang := w.isHang()
	var cyclic []*node
	var path string
	for _, cycle := range w.cycles {
		if !slices.ContainsFunc(cycle, func(n *node) bool {
			// A rank that polls may yet go on by itself.
			return n.rank != nil && (n.polls() && !isHang || n.rank.isSuspended() || n.rank.hasDoubtfulState() || n.rank.LacksLastCalls())
		}) {
			cyclic, path = append(cyclic, cycle...), cmp.Or(path, cyclePath(cycle))
		}
	}
	if len(cyclic) == 0 {
		return
	}
	slices.SortFunc(cyclic, byNumber)
	f := w.listed(cyclic, "deadlock")
	f.Summary = fmt.Sprintf("deadlock: %s wait for each other (%s), in %s%s", Named(f.Ranks), path, f.Call, f.Where())
	if f.Ranks.Len() == 1 {
		f.Summary = fmt.Sprintf("deadlock: %s waits for itself, in %s%s", Named(f.Ranks), f.Call, f.Where())
	}
	behind := w.listed(only(w.nodes, func(n *node) bool { return !f.Ranks.Has(n.number) }), "")
	f.Details, f.witness, f.weight = append(f.Details, behind.Details...), in.rank(f.Ranks.First()), cause
	if len(in.launch.Differing) > 0 {
		f.weight = symptom
	}
	_ = w.blameMessage(&f, cyclic) || w.blameFinalize(&f, cyclic) || w.blameSender(&f, cyclic)
	vague := slices.ContainsFunc(cyclic, func(n *node) bool { return slices.ContainsFunc(n.waits, wait.isVague) })
	if vague && f.Kind != "mismatch" && f.culprits.Len() == 0 && (f.Kind == "deadlock" || f.Ranks.Len() > 1) {
		f.weight = symptom
		in.limit("the logs do not show for just which rank a call waits, so some of these may only be waiting for the others")
	}
	in.findHang(f)
}

func (n *node) polls() bool {
	return slices.ContainsFunc(n.waits, func(c wait) bool { return c.State == record.Polling })
}

// hasDoubtfulState reports whether the record may be missing which says that the rank went on.
func (k *rank) hasDoubtfulState() bool {
	return k.Caller.Cut || k.Caller.MayLackErrors && slices.ContainsFunc(k.states, func(c *job.Call) bool { return c.Time < k.Caller.LastGap })
}

// cyclePath describes a cycle, as in "0 -> 1 -> 0". It follows the waits from the lowest rank until a rank repeats.
func cyclePath(cycle []*node) string {
	var steps []string
	seen := map[*node]int{}
	n := slices.MinFunc(only(cycle, func(n *node) bool { return n.number >= 0 }), byNumber)
	for previous := n; seen[n] == 0; {
		if n.number >= 0 {
			steps = append(steps, fmt.Sprint(n.number))
			seen[n], previous = len(steps), n
		}
		n = n.next[max(slices.IndexFunc(n.next, func(next *node) bool { return next != previous }), 0)]
	}
	steps = append(steps[seen[n]-1:], fmt.Sprint(n.number))
	if len(steps) > 9 {
		steps = slices.Concat(steps[:4], []string{"..."}, steps[len(steps)-2:])
	}
	return strings.Join(steps, " -> ")
}

// awaited is a message that a rank of a cycle waits for, from or to another rank of that cycle.
type awaited struct {
	want
	by, from *node
	in       *job.Call
}

func (w *waits) awaitedIn(cyclic []*node) (all []awaited) {
	for _, n := range cyclic {
		for _, c := range n.waits {
			for _, want := range c.wants {
				if from := w.ranks[want.peer]; from != nil && from != n && from.component == n.component {
					all = append(all, awaited{want, n, from, c.Call})
				}
			}
		}
	}
	return all
}

// String says where the message is waited for.
func (a awaited) String() string {
	if a.request != nil {
		return fmt.Sprintf("in %s, for its %s%s", callAt(a.in), a.request.At.Call, a.request.At.Where())
	}
	return "in " + callAt(a.in)
}

func (a awaited) place() job.Place {
	if a.request != nil {
		return a.request.At.Place
	}
	return a.in.At.Place
}

func tagWords(tag int) string {
	if tag == record.AnyPeer {
		return "any tag"
	}
	return fmt.Sprint("tag ", tag)
}

// hasGoneOn reports whether the rank waits in collectives only.
func (n *node) hasGoneOn() bool {
	return !slices.ContainsFunc(n.waits, func(c wait) bool { return c.Seq == 0 })
}

// blameMessage is for a receive that misses a message which is there, but has another tag or communicator.
func (w *waits) blameMessage(f *Finding, cyclic []*node) bool {
	strays := w.strays(cyclic)
	for _, a := range w.awaitedIn(cyclic) {
		found := strays[[2]int{a.from.number, a.by.number}]
		index := slices.IndexFunc(found, func(m job.Message) bool { return matches(a.tag, m.Tag) != (m.Comm == a.comm) })
		if !a.receives || index < 0 {
			continue
		}
		m := found[index]
		sends, wants := tagWords(m.Tag), tagWords(a.tag)
		if m.Comm != a.comm {
			sends, wants = sends+" on "+w.in.communicator(m.Comm), wants+" on "+w.in.communicator(a.comm)
		}
		f.Kind, f.Place, f.Ranks, f.witness = "mismatch", a.place(), ranksOf(m.From, m.To), nil
		f.Summary = fmt.Sprintf("rank %d sent %s to rank %d, in %s%s; rank %[3]d waits for %[6]s from it, %s", m.From, sends, m.To, m.Sent.At.Call, m.Sent.At.Where(), wants, a)
		f.Details = slices.Insert(f.Details, 0, Detail{ranksOf(m.From), "never received: " + withData(m.Sent.Signature), m.Sent.At.Place})
		return true
	}
	return false
}

// strays returns, by sender and receiver, the messages that nobody has received: those that a rank
// is stuck in sending, and those that it sent before it went on to a collective.
func (w *waits) strays(cyclic []*node) map[[2]int][]job.Message {
	all := map[[2]int][]job.Message{}
	add := func(m job.Message) { all[[2]int{m.From, m.To}] = append(all[[2]int{m.From, m.To}], m) }
	for _, n := range cyclic {
		for _, c := range n.waits {
			for _, stuck := range c.wants {
				if stuck.sends {
					add(job.Message{Comm: stuck.comm, From: n.number, To: stuck.peer, Tag: stuck.tag, Sent: *cmp.Or(stuck.request, &job.Half{Form: &job.Form{Signature: c.Signature}})})
				}
			}
		}
		if n.rank != nil && n.hasGoneOn() {
			for route, sent := range w.in.unmatched(n.rank, job.Sending, func(*rank) bool { return true }) {
				add(job.Message{Comm: route.Comm, From: n.number, To: int(route.Peer), Tag: int(route.Tag), Sent: *sent})
			}
		}
	}
	return all
}

// blameFinalize is for ranks that wait in MPI_Finalize. They will never again do what the others wait for.
func (w *waits) blameFinalize(f *Finding, cyclic []*node) bool {
	finalizes := func(n *node) bool { return slices.ContainsFunc(n.waits, wait.Finalizes) }
	left, waiting := w.listed(only(cyclic, finalizes), ""), w.listed(slices.DeleteFunc(slices.Clone(cyclic), finalizes), "")
	if left.Ranks.Len() == 0 || waiting.Ranks.Len() == 0 {
		return false
	}
	f.Kind, f.Ranks, f.Place, f.witness = "absence", left.Ranks, left.Place, w.in.rank(left.Ranks.First())
	f.Summary = fmt.Sprintf("%s called MPI_Finalize%s, while %s still waiting in %s%s", Named(left.Ranks), left.Where(), were(waiting.Ranks), waiting.Call, waiting.Where())
	return true
}

// blameSender is for a receive from a rank that has gone on to a collective without sending.
func (w *waits) blameSender(f *Finding, cyclic []*node) bool {
	for _, a := range w.awaitedIn(cyclic) {
		if a.receives && a.from.hasGoneOn() {
			f.Place, f.witness, f.culprits = a.place(), a.from.rank, ranksOf(a.from.number)
			f.Summary = fmt.Sprintf("deadlock: rank %d never sent the message with %s that rank %d waits for %s; it went on to %s",
				a.from.number, tagWords(a.tag), a.by.number, a, callAt(a.from.waits[0].Call))
			return true
		}
	}
	return false
}
