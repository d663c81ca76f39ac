package judge

import (
	"fmt"
	"slices"
)

// findLatecomers finds the ranks that reached a collective only after another had timed out in it. Their own wait then failed at once.
// It needs the failed wait of every rank.
func (in *inquiry) findLatecomers() {
	at := slices.IndexFunc(in.deaths, func(f *failure) bool { return f.rank.failedWait() != nil && f.says(timedOut) })
	if !in.gaveUp || at < 0 || in.found(func(f Finding) bool { return f.weight == cause }) {
		return
	}
	first := in.deaths[at].rank.failedWait()
	late := in.ranksThat(func(k *rank) bool {
		c := k.failedWait()
		return c != nil && c.Seq > 0 && c.Comm == first.Comm && c.Seq == first.Seq && c.Took < min(longWait, first.Took/4)
	})
	if late.Len() > 0 {
		in.Findings = slices.Insert(in.Findings, 0, Finding{
			Kind: "absence", weight: cause, Ranks: late, Place: first.At.Place, time: in.deaths[at].rank.Correct(first.Since()), witness: in.rank(late.First()),
			Summary: fmt.Sprintf("%s came too late to %s (collective %d on %s), in which rank %d timed out after %v",
				Named(late), callAt(first), first.Seq, in.communicator(first.Comm), in.deaths[at].rank.Number, age(first.Took)),
		})
	}
}
