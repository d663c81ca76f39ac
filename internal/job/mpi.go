package job

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// MPI is what a process's records on the channels mpi and torch say.
type MPI struct {
	Used, Finalized, WasSuspended bool
	// Traced is set if the log itself has calls. A Fold passes over those: see Launch.NeedsReplay.
	Traced bool
	// Calls counts the calls that were folded. Trimmed is set if some of them no longer show in Groups or Routes.
	Calls   int
	Trimmed bool
	// WorldSize is 0 if no record has given it.
	WorldSize int
	// FirstCall is when the first logged call began, or 0. FromInit is set if one is MPI_Init.
	FirstCall int64
	FromInit  bool
	// Last is the last call that has returned or failed, and Other the last of another thread.
	Last, Other *Call
	// States has the latest state of each thread, unless the thread has gone on since.
	States []*Call
	// DumpedByState is the latest record.DumpedKey.
	DumpedByState int64

	Groups Recent[string, Group]
	Routes Routes
	// Unnumbered says, for each Side, whether some messages have no number.
	Unnumbered [2]bool
	// Requests counts the calls that have posted a send or a receive. Awaited is that count at the last wait which has returned.
	Requests, Awaited int
	// LeftOpen has the requests that nothing had completed at MPI_Finalize.
	LeftOpen []OpenRequest

	// Longest is how long the slowest call took that has returned. HangLimit is HPCLOG_HANG, or 0.
	Longest, HangLimit int64
	// Outlasted counts the hangs that ended by themselves.
	Outlasted int
	Time      *TimeInMPI
}

// Group is a communicator, a window or a file.
type Group struct {
	// Name is what the user knows it by, or empty.
	Name string
	Size int
	// Last has the last collectives on it, oldest first.
	Last []Collective
}

// Collective is one rank's call for a collective operation. Ended is 0 if that has not returned.
type Collective struct {
	Signature
	Seq, Began, Ended int64
}

// OpenRequest is a record of record.KindOpenRequest.
type OpenRequest struct {
	Place
	Time  int64
	Mixed bool
}

// TimeInMPI is a record of record.KindTimeInMPI.
type TimeInMPI struct{ Lasted, Waited, Polled int64 }

// Reached returns the number of the last collective, or 0.
func (g Group) Reached() int64 {
	if len(g.Last) == 0 {
		return 0
	}
	return g.Last[len(g.Last)-1].Seq
}

// What a process keeps of its calls. A replay compares them as they pass, and has room for more routes.
const (
	KeptCollectives = 6
	keptGroups      = 64
	keptRoutes      = 64
	keptOpen        = 32
)

// refusals are the errors of a collective in which the rank has taken no part. The MPI layer gives its number to the next.
var refusals = []string{"MPI_ERR_BUFFER", "MPI_ERR_COUNT", "MPI_ERR_TYPE", "MPI_ERR_ROOT", "MPI_ERR_OP", "MPI_ERR_ARG"}

// see takes a record of those channels. The replay is nil in a Fold.
func (m *MPI) see(e *record.Event, kind record.Kind, calls *CallReader, in *replay) {
	switch kind {
	case record.KindGroup:
		m.name(keep(e.Field(record.CommKey).Text), record.DescribeGroup(e, e.Site.Place), e.Time, in)
	case record.KindCallsMissed:
		m.Unnumbered = [2]bool{true, true}
	case record.KindOpenRequest:
		if len(m.LeftOpen) < keptOpen {
			m.LeftOpen = append(m.LeftOpen, OpenRequest{calls.Read(e).At.Place, e.Time, isSet(e, record.MixedKey)})
		}
	case record.KindTimeInMPI:
		m.WorldSize = numberOf(e, record.SizeKey)
		spent := TimeInMPI{e.Field(record.DurationKey).Int(), e.Field(record.WaitedKey).Int(), e.Field(record.PolledKey).Int()}
		if m.Time == nil || spent.Lasted > m.Time.Lasted {
			m.Time = &spent
		}
	case record.KindCollectiveStart: // it comes in addition to the record of MPI_Start
		c := calls.Read(e)
		m.seeCollective(&c, in)
	case record.KindCall:
		c := calls.Read(e)
		if e.Level >= record.Error && !isSet(e, record.FatalKey) && slices.Contains(refusals, e.Field(record.ErrorKey).Text) {
			c.Seq = 0
		}
		m.seeCollective(&c, in)
		m.seeCall(&c, in)
	case record.KindCallState:
		c := calls.Read(e)
		c.Context = contextOf(e)
		m.seeCollective(&c, in)
		m.seeState(&c)
		m.name(c.Comm, textOf(e, record.CommNameKey), e.Time, in)
		m.HangLimit, m.DumpedByState = max(m.HangLimit, e.Field(record.LimitKey).Int()), max(m.DumpedByState, e.Field(record.DumpedKey).Int())
	}
}

// betterName keeps the first words for a group, unless later ones have a name that the program gave.
func betterName(known, next string) string {
	if known == "" || strings.HasSuffix(next, `"`) {
		return next
	}
	return known
}

func (m *MPI) name(comm, words string, time int64, in *replay) {
	if words == "" {
		return
	} else if in != nil {
		in.launch.name(comm, words)
		return
	}
	g := m.Groups.use(comm, time, keptGroups)
	g.Name = betterName(g.Name, words)
}

// seeCollective keeps the first record of each collective. A state may be read before the earlier calls, which are in the flight log.
func (m *MPI) seeCollective(c *Call, in *replay) {
	m.Used = true
	if c.Comm == World && c.Size > 0 {
		m.WorldSize = c.Size
	}
	if c.Size <= 1 || c.Seq <= 0 {
		return
	}
	next := Collective{Signature: c.Signature, Seq: c.Seq, Began: c.Since()}
	if c.Returned {
		next.Ended = c.Time
	}
	g := m.Groups.use(c.Comm, c.Time, keptGroups)
	g.Size = c.Size
	if in != nil {
		if c.Seq > g.Reached() {
			g.Last = append(g.Last[:0], next)
			in.launch.meetings.add(in.rank, c.Comm, c.Size, &next)
		}
		return
	}
	at, known := slices.BinarySearchFunc(g.Last, c.Seq, func(own Collective, seq int64) int { return cmp.Compare(own.Seq, seq) })
	switch {
	case !known:
		g.Last = slices.Insert(g.Last, at, next)
	case c.Returned && g.Last[at].Ended == 0:
		g.Last[at] = next
	}
	if len(g.Last) > KeptCollectives {
		g.Last, m.Trimmed = slices.Delete(g.Last, 0, 1), true
	}
}

func (m *MPI) seeCall(c *Call, in *replay) {
	if m.Calls++; m.FirstCall == 0 || c.Since() < m.FirstCall {
		m.FirstCall = c.Since()
	}
	m.FromInit, m.Finalized = m.FromInit || c.Initializes(), m.Finalized || c.Finalizes()
	if c.Returned && !c.Initializes() {
		m.Longest = max(m.Longest, c.Took)
		m.seeMessages(c, in)
	}
	switch {
	case m.Last == nil:
		m.Last = new(*c)
	case c.Thread == m.Last.Thread && c.Time >= m.Last.Time:
		*m.Last = *c
	case c.Time >= m.Last.Time:
		m.Last, m.Other = cmp.Or(m.Other, new(Call)), m.Last
		*m.Last = *c
	case c.Thread != m.Last.Thread && (m.Other == nil || c.Time >= m.Other.Time):
		m.Other = new(*c)
	}
}

func (m *MPI) seeState(c *Call) {
	m.WasSuspended = m.WasSuspended || c.Suspended
	if at := slices.IndexFunc(m.States, func(s *Call) bool { return s.Thread == c.Thread }); at >= 0 {
		earlier := m.States[at]
		if c.State == record.Resumed && earlier.Hang && earlier.Waits() {
			m.Outlasted++
		}
		c.Hang = c.Hang || earlier.Hang // later reports of the same wait do not repeat it
		m.States = slices.Delete(m.States, at, at+1)
	}
	if c.State != record.Resumed {
		m.States = append(m.States, new(*c))
	}
}
