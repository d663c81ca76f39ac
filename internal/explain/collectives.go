package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// collectives compares the nth collective on a communicator between its ranks.
type collectives struct {
	open  map[meetingID]*meeting
	queue []*meeting // oldest first; may still hold meetings that have closed
	held  int
	// first is the first mismatch on each communicator. Later ones may follow from it.
	first map[string]*meeting
	// partly counts the collectives that were closed before all ranks had arrived, to bound memory.
	partly int
}

type meetingID struct {
	comm string
	seq  int64
}

// meeting is one collective operation, with the calls that the ranks have made for it.
type meeting struct {
	meetingID
	size       int
	signatures []signature
	arrivals   []arrival
}

type arrival struct {
	rank         *rank
	signature    int
	began, ended int64 // ended is 0 if it has not returned
}

// maxHeld bounds memory, counted in arrivals. A meeting itself counts as meetingWeight arrivals.
const (
	maxHeld       = 4 << 20
	meetingWeight = 10
)

func (all *collectives) add(k *rank, c *call, clocks *clocks) {
	id := meetingID{c.comm, c.seq}
	m := all.open[id]
	if m == nil {
		if all.open == nil {
			all.open, all.first = map[meetingID]*meeting{}, map[string]*meeting{}
		}
		m = &meeting{meetingID: id, size: c.ranks, arrivals: make([]arrival, 0, min(c.ranks, meetingWeight))}
		all.open[id], all.queue, all.held = m, append(all.queue, m), all.held+meetingWeight
	}
	s := c.signature
	// In collective I/O, ranks may read or write different amounts, so those are not compared.
	if strings.HasPrefix(s.name, "MPI_File_") {
		s.bytes, s.count, s.datatype = -1, 0, ""
	}
	const most = 32
	a := arrival{rank: k, signature: slices.Index(m.signatures, s), began: c.since()}
	if a.signature < 0 && len(m.signatures) >= most {
		a.signature = slices.IndexFunc(m.signatures, func(other signature) bool { return difference(s, other) == "" })
	}
	if a.signature < 0 && len(m.signatures) >= 2*most {
		a.signature = len(m.signatures) - 1
	} else if a.signature < 0 {
		a.signature, m.signatures = len(m.signatures), append(m.signatures, s)
	}
	if c.timed {
		a.ended = c.time
	}
	m.arrivals, all.held = append(m.arrivals, a), all.held+1
	if len(m.arrivals) == m.size {
		all.close(m, clocks)
	}
	for len(all.queue) > 0 && (all.held > maxHeld || all.open[all.queue[0].meetingID] != all.queue[0]) {
		if oldest := all.queue[0]; all.open[oldest.meetingID] == oldest {
			all.partly++
			all.close(oldest, clocks)
		}
		all.queue[0], all.queue, all.held = nil, all.queue[1:], all.held-meetingWeight
	}
}

func (all *collectives) close(m *meeting, clocks *clocks) {
	delete(all.open, m.meetingID)
	all.held -= len(m.arrivals)
	agree := !slices.ContainsFunc(m.signatures, func(s signature) bool { return difference(s, m.signatures[0]) != "" })
	if first := all.first[m.comm]; !agree && (first == nil || m.seq < first.seq) {
		all.first[m.comm] = m
		return
	}
	if first := all.first[m.comm]; agree && synchronizes(m.signatures[0]) && (first == nil || m.seq < first.seq) {
		clocks.learn(m.arrivals)
	}
	m.arrivals, m.signatures = nil, nil
}

func (all *collectives) closeAll(clocks *clocks) {
	for _, m := range all.queue {
		if all.open[m.meetingID] == m {
			all.close(m, clocks)
		}
	}
	all.queue = nil
}

// synchronizes reports whether no rank can leave the call before all have entered it.
func synchronizes(s signature) bool {
	return s.name == "MPI_Barrier" || s.bytes > 0 && slices.Contains([]string{"MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall"}, s.name)
}

// difference names what makes two calls a mismatch, or is empty.
func difference(a, b signature) string {
	switch {
	case a.name != b.name:
		return "call"
	case a.root != b.root && a.root != record.UnknownPeer && b.root != record.UnknownPeer:
		return "root"
	case a.op != b.op:
		return "operation"
	case a.bytes != b.bytes && a.bytes >= 0 && b.bytes >= 0:
		return "size"
	case a.disagreesInType(b):
		return "type"
	}
	return ""
}

func (s signature) with(aspect string) string {
	switch aspect {
	case "root":
		return fmt.Sprintf("%s with root %d", s.name, s.root)
	case "operation":
		return s.name + " with " + s.op
	case "size", "type":
		return s.name + " with " + s.data()
	}
	return s.name
}

func (r *Run) mismatches() (findings []Finding) {
	for _, comm := range slices.Sorted(maps.Keys(r.collectives.first)) {
		findings = append(findings, r.mismatch(r.collectives.first[comm]))
	}
	return findings
}

// mismatch blames every rank outside the largest group that agrees.
func (r *Run) mismatch(m *meeting) Finding {
	details, votes := make([]Detail, len(m.signatures)), make([]int, len(m.signatures))
	f := Finding{Kind: "mismatch", time: r.last}
	for _, a := range m.arrivals {
		details[a.signature].Ranks.Add(a.rank.number)
		f.time = min(f.time, r.correct(a.rank, a.began))
		// A call from Python has a line only if the rank was still in it when its stack was taken.
		if c, s := a.rank.whereabouts(), &m.signatures[a.signature]; s.line == 0 && c != nil && c.comm == m.comm && c.seq == m.seq {
			s.file, s.line = c.file, c.line
		}
	}
	usual, odd := 0, -1
	for i, s := range m.signatures {
		for k, other := range m.signatures {
			if difference(s, other) == "" {
				votes[i] += details[k].Ranks.Len()
			}
		}
		if cmp.Or(votes[i]-votes[usual], m.signatures[usual].givesUp()-s.givesUp(), details[usual].Ranks.First()-details[i].Ranks.First()) > 0 {
			usual = i
		}
	}
	for i, s := range m.signatures {
		if difference(s, m.signatures[usual]) != "" {
			f.Ranks.AddAll(details[i].Ranks)
			if odd < 0 || votes[i] > votes[odd] {
				odd = i
			}
		}
	}
	if odd < 0 {
		// The most common signature lacks the argument in which the others differ, so compare with the first.
		usual, odd = 0, slices.IndexFunc(m.signatures, func(s signature) bool { return difference(s, m.signatures[0]) != "" })
		f.Ranks = details[odd].Ranks
	}
	s := m.signatures[odd]
	aspect := difference(s, m.signatures[usual])
	for i, s := range m.signatures {
		details[i].Text, details[i].Place = s.with(aspect)+at(s.file, s.line), s.place()
	}
	f.Place, f.Details = s.place(), details
	f.Summary = fmt.Sprintf("%s called %s%s, where others called %s (collective %d on %s)",
		Named(details[odd].Ranks), s.with(aspect), at(s.file, s.line), m.signatures[usual].with(aspect), m.seq, r.communicator(m.comm))
	if s.givesUp() > 0 {
		f.witness = r.ranks[details[odd].Ranks.First()]
	} else if votes[odd] == votes[usual] {
		f.Summary += "; they are as many, so either may be wrong"
	}
	return f
}

// givesUp is 1 for MPI_Finalize, and otherwise 0. In a tie, the rank that has left the others is to blame.
func (s signature) givesUp() int {
	if s.name == "MPI_Finalize" {
		return 1
	}
	return 0
}

func (s signature) place() Place { return Place{s.name, s.file, s.line} }
