package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpclog/hpclog/internal/job"
)

// findMismatches finds the collectives whose kind, root, operation, size or type differs between ranks. It needs their calls or states.
//
// It blames every rank outside the largest group that agrees, unless the ranks that were not seen could make another the largest.
func (in *inquiry) findMismatches() {
	for _, m := range in.launch.Differing {
		in.find(in.mismatch(m))
	}
}

func (in *inquiry) mismatch(m *job.Meeting) Finding {
	calls, details := slices.Clone(m.Signatures), make([]Detail, len(m.Signatures))
	f := Finding{Kind: "mismatch", weight: cause, time: in.launch.Last}
	for _, a := range m.Arrivals {
		details[a.Signature].Ranks.Add(a.Rank.Number)
		f.time = min(f.time, a.Rank.Correct(a.Began))
		// A call from Python has a line only if the rank was still in it when its stack was taken.
		if c, s := in.rank(a.Rank.Number).whereabouts(), &calls[a.Signature]; s.At.Line == 0 && c != nil && c.Comm == m.Comm && c.Seq == m.Seq && c.At.Call == s.At.Call {
			s.At = c.At
		}
	}
	votes := make([]int, len(calls))
	for i, s := range calls {
		for k, other := range calls {
			if s.Difference(other) == "" {
				votes[i] += details[k].Ranks.Len()
			}
		}
	}
	usual, odd := sides(calls, details, votes)
	for i, s := range calls {
		if i == odd || s.Difference(calls[usual]) != "" {
			f.Ranks.AddAll(details[i].Ranks)
		}
	}
	s := calls[odd]
	aspect := s.Difference(calls[usual])
	for i, s := range calls {
		details[i].Text, details[i].Place = withAspect(s, aspect)+s.At.Where(), s.At.Place
	}
	f.Place, f.Details = s.At.Place, details
	f.Summary = fmt.Sprintf("%s called %s%s, where others called %s (collective %d on %s)",
		Named(details[odd].Ranks), withAspect(s, aspect), s.At.Where(), withAspect(calls[usual], aspect), m.Seq, in.communicator(m.Comm))
	if s.Finalizes() {
		f.witness = in.rank(details[odd].Ranks.First())
	}
	// In a tie, the rank that has left the others is to blame.
	switch unseen := m.Size - len(m.Arrivals); {
	case votes[usual] > votes[odd]+unseen || s.Finalizes() && unseen == 0:
	case unseen == 0:
		f.Summary, f.weight = f.Summary+"; they are as many, so either may be wrong", symptom
	default:
		f.Summary, f.weight = f.Summary+"; too few of the calls are logged to tell which is wrong", symptom
	}
	return f
}

// sides returns the call that most ranks agree with, and the most common of those that differ from it.
func sides(calls []job.Signature, details []Detail, votes []int) (usual, odd int) {
	goesOn := func(i int) int {
		if calls[i].Finalizes() {
			return 0
		}
		return 1
	}
	for i := range calls {
		if cmp.Or(votes[i]-votes[usual], goesOn(i)-goesOn(usual), details[usual].Ranks.First()-details[i].Ranks.First()) > 0 {
			usual = i
		}
	}
	odd = -1
	for i, s := range calls {
		if s.Difference(calls[usual]) != "" && (odd < 0 || votes[i] > votes[odd]) {
			odd = i
		}
	}
	if odd < 0 { // the most common call lacks the argument in which the others differ, so compare with the first
		return 0, slices.IndexFunc(calls, func(s job.Signature) bool { return s.Difference(calls[0]) != "" })
	}
	return usual, odd
}

func withAspect(s job.Signature, aspect string) string {
	switch aspect {
	case "root":
		return fmt.Sprintf("%s with root %d", s.At.Call, s.At.Root)
	case "operation":
		return s.At.Call + " with " + s.At.Op
	case "size", "type":
		return s.At.Call + " with " + dataOf(s)
	}
	return s.At.Call
}
