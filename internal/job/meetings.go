package job

import (
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// meetings compares the nth collective on a communicator between its ranks.
type meetings struct {
	open  map[MeetingID]*Meeting
	queue []*Meeting // oldest first; may still hold meetings that have closed
	held  int
	// differing has the first on each communicator whose calls differ. Later ones may follow from it.
	differing map[string]*Meeting
	// partly counts those that were closed before all ranks had arrived, to bound memory.
	partly int
	clocks clocks
}

// MeetingID names one collective operation.
type MeetingID struct {
	Comm string
	Seq  int64
}

// Meeting is one collective operation, with the calls that the ranks have made for it.
type Meeting struct {
	MeetingID
	Size       int
	Signatures []Signature
	Arrivals   []Arrival
}

// Arrival is one rank's part in a Meeting. Signature is an index, and Ended is 0 if the call has not returned.
type Arrival struct {
	Rank         *Rank
	Signature    int
	Began, Ended int64
}

// mostHeld bounds memory, counted in arrivals. A meeting itself counts as meetingWeight arrivals.
const (
	mostHeld      = 4 << 20
	meetingWeight = 10
)

func (all *meetings) add(k *Rank, comm string, size int, c *Collective) {
	id := MeetingID{comm, c.Seq}
	m := all.open[id]
	if m == nil {
		if all.open == nil {
			all.open, all.differing = map[MeetingID]*Meeting{}, map[string]*Meeting{}
		}
		m = &Meeting{MeetingID: id, Size: size, Arrivals: make([]Arrival, 0, min(size, meetingWeight))}
		all.open[id], all.queue, all.held = m, append(all.queue, m), all.held+meetingWeight
	}
	if n := len(m.Arrivals); n == cap(m.Arrivals) {
		m.Arrivals = slices.Grow(m.Arrivals, max(min(3*n, m.Size-n), 1)) // append would copy a large one many times
	}
	m.Arrivals, all.held = append(m.Arrivals, Arrival{k, m.indexOf(c.Signature), c.Began, c.Ended}), all.held+1
	if len(m.Arrivals) == m.Size {
		all.close(m)
	}
	for len(all.queue) > 0 && (all.held > mostHeld || all.open[all.queue[0].MeetingID] != all.queue[0]) {
		if oldest := all.queue[0]; all.open[oldest.MeetingID] == oldest {
			all.partly++
			all.close(oldest)
		}
		all.queue[0], all.queue, all.held = nil, all.queue[1:], all.held-meetingWeight
	}
}

// indexOf adds a signature if it is new. Once there are many, one that agrees with it will do.
func (m *Meeting) indexOf(s Signature) int {
	const many = 32
	at := slices.IndexFunc(m.Signatures, func(other Signature) bool {
		return s.Count == other.Count && s.Bytes == other.Bytes && (s.At == other.At || *s.At.CallSite == *other.At.CallSite)
	})
	if at < 0 && len(m.Signatures) >= many {
		at = slices.IndexFunc(m.Signatures, func(other Signature) bool { return s.Difference(other) == "" })
	}
	if at < 0 && len(m.Signatures) < 2*many {
		m.Signatures = append(m.Signatures, s)
	}
	if at < 0 {
		return len(m.Signatures) - 1
	}
	return at
}

func (all *meetings) close(m *Meeting) {
	delete(all.open, m.MeetingID)
	all.held -= len(m.Arrivals)
	agree := !slices.ContainsFunc(m.Signatures, func(s Signature) bool { return s.Difference(m.Signatures[0]) != "" })
	switch first := all.differing[m.Comm]; {
	case first != nil && first.Seq < m.Seq:
	case !agree:
		all.differing[m.Comm] = m
		return
	case m.Signatures[0].synchronizes():
		all.clocks.learn(m.Arrivals)
	}
	m.Arrivals, m.Signatures = nil, nil
}

func (all *meetings) closeAll() {
	for _, m := range all.queue {
		if all.open[m.MeetingID] == m {
			all.close(m)
		}
	}
	all.queue = nil
}

// synchronizes reports whether no rank can leave the call before all have entered it.
func (s Signature) synchronizes() bool {
	return s.At.Call == "MPI_Barrier" || s.Bytes > 0 && slices.Contains([]string{"MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall"}, s.At.Call)
}

// Difference names what two calls for one collective disagree on: call, root, operation, size or type. It is empty if they agree.
func (s Signature) Difference(other Signature) string {
	a, b := s.At, other.At
	switch {
	case a.Call != b.Call:
		return "call"
	case a.Root != b.Root && a.Root != record.UnknownPeer && b.Root != record.UnknownPeer:
		return "root"
	case a.Op != b.Op:
		return "operation"
	case strings.HasPrefix(a.Call, "MPI_File_"): // ranks may read or write different amounts
	case s.Bytes != other.Bytes && s.Bytes >= 0 && other.Bytes >= 0:
		return "size"
	case s.disagreesInType(other):
		return "type"
	}
	return ""
}
