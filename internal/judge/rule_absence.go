package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// findAbsence finds the ranks that others have long waited for. Unlike a deadlock, such a wait could still end.
// So it is a finding only if it is a hang, and no death or mismatch explains it. Otherwise it is a note.
//
// It needs the state or the stack of the awaited rank. Without that, nobody is blamed.
func (in *inquiry) findAbsence() {
	w := in.waits
	if len(w.nodes) == 0 || len(in.causesOfDeath()) > 0 && !in.gaveUp || len(in.launch.Differing) > 0 {
		return
	}
	// If a receive from any rank has several who might still send, none of them is to blame.
	absent := only(w.absent, func(n *node) bool { return (n.named || len(w.absent) == 1) && !w.isBusy(n) })
	seen := only(absent, (*node).isSeenAway)
	if in.gaveUp {
		w.blameForFailedWaits(seen)
		return
	}
	unclear := slices.ContainsFunc(w.absent, func(n *node) bool { return n.listed && !w.isBusy(n) })
	suspended := in.ranksThat((*rank).isSuspended)
	switch deadlocked := in.found(Finding.isHang); {
	case len(seen) > 0 && w.isHang():
		in.findHang(w.absence(seen, !deadlocked))
	case deadlocked:
	case suspended.Len() > 0:
		in.note("%s suspended, by a signal or a debugger, so no wait is judged", were(suspended))
		w.noteWaits()
	case w.isHang() && len(w.absent)+len(w.cycles) == 0 && !slices.ContainsFunc(in.ranks, func(k *rank) bool { return k.hasDoubtfulState() || k.hasJustMoved() }):
		f := w.listed(w.nodes, "stall")
		f.Summary, f.weight = fmt.Sprintf("%s stuck in %s, though nobody is known to be missing: suspect the network, the file system or MPI itself", were(f.Ranks), f.Call), symptom
		in.findHang(f)
	case w.hung && (unclear || len(absent)+len(w.cycles) > 0) && !slices.ContainsFunc(in.ranks, (*rank).hasDoubtfulState):
		f := w.listed(w.nodes, "stall")
		f.Summary, f.weight = fmt.Sprintf("%s stuck in %s%s, and the logs do not show why", were(f.Ranks), f.Call, f.Where()), symptom
		in.findHang(f)
	default:
		w.noteWaits()
	}
	if unseen := only(absent, func(n *node) bool { return !n.isSeenAway() && (n.rank == nil || !n.rank.isSuspended()) }); len(unseen) > 0 && len(seen) == 0 {
		in.limit("%s waited for in %s, and no log says what %s doing", were(numbersOf(unseen)), callAt(unseen[0].awaitedIn), english.PluralWord(len(unseen), "it was", "they were"))
	}
}

// blameForFailedWaits is for waits that have ended with an exception. One that failed at once shows only that a rank had left.
func (w *waits) blameForFailedWaits(seen []*node) {
	if left := only(seen, func(n *node) bool { return n.rank.hasLeft() }); len(left) > 0 {
		w.in.Findings = slices.Insert(w.in.Findings, 0, w.absence(left, true))
	} else if len(seen) > 0 && w.in.longestFailedWait() >= longWait {
		w.in.findHang(w.absence(seen, !w.in.found(Finding.isHang)))
	}
}

// hasJustMoved reports whether the rank may have arrived so lately that the waits for it are about to end.
func (k *rank) hasJustMoved() bool {
	return slices.ContainsFunc(k.states, func(c *job.Call) bool { return c.Took < longWait && !c.Hang })
}

func numbersOf(nodes []*node) (ranks settings.Ranks) {
	for _, n := range nodes {
		ranks.Add(n.number)
	}
	return ranks
}

// isSeenAway reports whether the rank's own log shows that it was elsewhere while it was waited for.
func (n *node) isSeenAway() bool {
	switch k := n.rank; {
	case k == nil || k.isSuspended() || k.hasDoubtfulState() || slices.ContainsFunc(k.states, func(c *job.Call) bool { return c.Rare && !c.Hang }):
		return false
	case n.awaitedIn.Initializes():
		// Without a stack or an end, a rank that logs no call may be one that is not traced.
		thread, found := k.stuckThread()
		return found && !isInit(entryInto(thread.Frames)) && !isInProcessGroups(thread.Frames) || k.endedWell()
	case n.awaitedIn.IsOfTorch() && k.endedWell(): // its log has only its last call
		last := k.whereabouts()
		return last == nil || k.MPI.Last != nil || last.Initializes() || last.Comm == n.awaitedIn.Comm && (last.Seq < n.awaitedIn.Seq || n.awaitedIn.Seq == 0)
	case len(k.states) == 0:
		return k.MPI.Finalized && k.hasEnded()
	default:
		return !k.isInMPI() && k.whereabouts().Time >= n.awaitedIn.Since()-int64(time.Minute)
	}
}

// isHang reports whether the waits are too long for a job that is only slow. Without HPCLOG_HANG
// to go by, that takes a job which was ended in a wait far longer than any before.
func (w *waits) isHang() bool {
	in := w.in
	if w.hung || len(in.deaths) == 0 || in.hangLimit != 0 {
		return w.hung
	}
	return slices.ContainsFunc(w.nodes, func(n *node) bool {
		return slices.ContainsFunc(n.waits, func(c wait) bool {
			return c.Took > 3*in.longestCall && c.Took >= min(int64(time.Minute), (in.launch.Last-in.launch.Began)/3)
		})
	})
}

// isBusy reports whether a rank that others wait for is known to have made MPI calls of late, as a master
// that serves other workers. One that waits for its user counts as busy too.
func (w *waits) isBusy(n *node) bool {
	k, limit := n.rank, w.in.hangLimit
	if w.in.gaveUp {
		limit = w.in.longestFailedWait()
	}
	if k != nil && k.stall() != nil && k.stall().State == record.AtPrompt {
		return true
	}
	if k == nil || limit == 0 || n.awaitedIn.Initializes() || w.in.gaveUp && k.hasLeft() {
		return false
	}
	if len(k.states) == 0 { // it would have reported a hang, unless its node was lost
		return !k.hasEnded() && len(w.in.deaths) == 0
	}
	return (!k.hasEnded() || k.death != nil) && k.whereabouts().Took < limit/2
}

func (w *waits) noteWaits() {
	for _, d := range w.listed(w.nodes, "").Details {
		w.in.note("%s %s", were(d.Ranks), d.Text)
	}
	var awaited table
	for _, n := range w.absent {
		if n.rank != nil && len(n.rank.states) > 0 {
			text, _ := n.rank.activity()
			awaited.add(n.number, text, job.Place{})
		}
	}
	for _, d := range awaited.details {
		w.in.note("%s waited for, and may only have been slow: %s", were(d.Ranks), d.Text)
	}
}

func (w *waits) absence(absent []*node, withWaiters bool) Finding {
	var missing table
	for _, n := range absent {
		text, place := n.rank.activity()
		missing.add(n.number, text, place)
	}
	waiters, c := w.listed(w.nodes, ""), absent[0].awaitedIn
	f := Finding{Kind: "absence", weight: cause, Ranks: missing.ranks, Place: c.At.Place, Details: missing.details, time: waiters.time, witness: absent[0].rank}
	switch {
	case c.Initializes():
		f.Summary = fmt.Sprintf("%s never reached %s", Named(f.Ranks), callAt(c))
	case c.Seq > 0:
		f.Summary = fmt.Sprintf("%s never reached %s (collective %d on %s)", Named(f.Ranks), callAt(c), c.Seq, w.in.communicator(c.Comm))
	default:
		f.Summary = fmt.Sprintf("%s never answered %s", Named(f.Ranks), callAt(c))
	}
	if last := f.witness.whereabouts(); last != nil && last.Leaves() {
		f.Summary += strings.TrimSuffix(", and called "+callAt(last)+" while handling "+last.Of, " while handling ")
	} else if wait := f.witness.gpuWait(); wait != nil {
		f.Summary += fmt.Sprintf(": %s is %s", english.PluralWord(f.Ranks.Len(), "it", "the first"), describeGPUWait(wait))
	} else if f.witness.endedWell() && c.IsOfTorch() {
		f.Summary += ", and ended with status 0"
	} else if stack, found := f.witness.stuckThread(); found {
		f.Summary += fmt.Sprintf(": %s is %s", english.PluralWord(f.Ranks.Len(), "it", "the first"), describeThread(stack))
	}
	if withWaiters {
		f.Details = append(f.Details, waiters.Details...)
	}
	return f
}
