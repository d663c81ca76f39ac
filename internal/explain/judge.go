// Package explain says why a job failed: hpclog why. It reads each record once,
// and its memory depends on the number of ranks and not of records.
package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// Judge takes the records of any number of runs.
type Judge struct {
	runs      []*Run
	processes map[record.Process]*process
	// latest is a quicker way into processes: for each rank, modulo its length, the last one looked up.
	latest []*process
	lives  map[lifetime]*process
	words  words
}

// NewJudge returns a judge that has seen nothing.
func NewJudge() *Judge {
	return &Judge{processes: map[record.Process]*process{}, latest: make([]*process, 1<<14), lives: map[lifetime]*process{}}
}

// rank is what is known of one rank of a run.
type rank struct {
	number      int
	host        *host
	processes   []*process
	open        int
	first, last int64
	lost        int
	lastGap     int64 // 0 if no records are missing

	usesMPI, finalized bool
	reached            reached
	lastCall           *call
	states             []*call // the latest state of each thread, unless the thread has resumed since

	// death is the first sign of the rank's end, and errors are the failures that the
	// rank outlived. death is nil until settleDeath picks it from the rank's processes.
	death  *failure
	errors []*failure

	earlierCall *call   // the last call of another thread than lastCall's
	unjudged    []*call // waits that settleStates has taken out of states
	traffic     traffic
	evidence    evidence
	timeInMPI   *timeInMPI
}

// reached has a rank's last collective on each communicator. That of
// the world stands apart, since a map for each rank misses the cache.
type reached struct {
	world  int64
	others map[string]int64
}

func (r *reached) on(comm string) int64 {
	if comm == "world" {
		return r.world
	}
	return r.others[comm]
}

// advance reports whether that collective is a new one.
func (r *reached) advance(comm string, seq int64) bool {
	switch {
	case seq <= r.on(comm):
		return false
	case comm == "world":
		r.world = seq
	case r.others == nil:
		r.others = map[string]int64{comm: seq}
	default:
		r.others[comm] = seq
	}
	return true
}

// See takes the next entry, and returns its run. It needs every start record,
// and reports those that only repeat an earlier one.
func (j *Judge) See(entry *logfile.Entry) (_ *Run, repeats bool) {
	e, kind := entry.Event(), entry.Kind()
	p := j.processOf(e, kind)
	repeats = kind == record.KindStart && p.first <= p.last
	r, k := p.run, p.rank
	r.last, k.last, k.host.last = max(r.last, e.Time), max(k.last, e.Time), max(k.host.last, e.Time)
	r.returned.Name = ""
	p.first, p.last = min(p.first, e.Time), max(p.last, e.Time)
	switch kind {
	case record.KindEnd:
		p.seeEnd(e)
		p.stop()
	case record.KindFlightBegin:
		if e.Field(record.OverwrittenKey).Number != 0 {
			k.noteGap(e.Time)
		}
	case record.KindLoss:
		// A launcher closes a failed job's stdout and stderr. A loss there
		// matters only if those streams are what is being read.
		if output := e.Field(record.OutputKey).Text; r.captured || output != settings.Stdout && output != settings.Stderr {
			k.lost += int(e.Field(record.LostKey).Int())
			k.noteGap(e.Time)
		}
	case record.KindCall, record.KindCallState, record.KindCollectiveStart:
		j.seeMPI(p, e, kind)
	case record.KindBadFree, record.KindLeak:
		r.seeMemory(k, e, kind)
	case record.KindGroup:
		r.name(e.Field(record.CommKey).Text, record.DescribeGroup(e, e.Site.Place))
	case record.KindOpenRequest:
		r.seeOpenRequest(k, j.words.readCall(e), e.Field(record.MixedKey).Number != 0)
	case record.KindCallsMissed:
		k.traffic.uncounted = [2]bool{true, true}
	case record.KindTimeInMPI:
		r.seeTimeInMPI(k, e)
	case record.KindStack:
		p.seeStack(e)
	case record.KindPlain, record.KindOutput, record.KindLoadFailed:
		k.evidence.see(e, kind)
	}
	if kind == record.KindCrash || e.Level >= record.Error {
		p.seeFailure(e, kind, &j.words)
	}
	if r.captured && kind == record.KindCrash {
		p.stop()
	}
	return r, repeats
}

// noteGap is for a log that lacks some records from before that time.
func (k *rank) noteGap(time int64) {
	k.lastGap, k.traffic.completeSince, k.evidence.spans = time, time, nil
}

func (j *Judge) seeMPI(p *process, e *record.Event, kind record.Kind) {
	r, k, c := p.run, p.rank, j.words.readCall(e)
	// Starting a persistent collective logs this record in addition to that of MPI_Start.
	started := kind == record.KindCollectiveStart
	if started {
		c.name = c.of
	}
	p.usesMPI, k.usesMPI = true, true
	if c.comm == "world" {
		r.size, r.apart = max(r.size, c.ranks), r.apart || c.ranks == 1 && k.number > 0
	}
	if c.ranks > 1 && k.reached.advance(c.comm, c.seq) {
		r.collectives.add(k, &c, &r.clocks)
	}
	if started {
		return
	}
	if kind == record.KindCall {
		if c.timed {
			r.returned = Call{Name: c.name, Began: c.time - max(c.took, 0), End: c.time}
		}
		if k.lastCall == nil && k.traffic.completeSince == 0 && !c.initializes() {
			k.traffic.completeSince = c.since()
		}
		if k.lastCall == nil || k.lastCall.thread != c.thread {
			k.lastCall, k.earlierCall = cmp.Or(k.earlierCall, new(call)), k.lastCall
		}
		if c.timed && !c.initializes() {
			r.longestCall = max(r.longestCall, c.took)
			r.messages.see(k, &c)
		}
		*k.lastCall, k.finalized = c, k.finalized || c.name == "MPI_Finalize"
		if c.name == "MPI_Comm_free" || c.name == "MPI_Win_free" || c.name == "MPI_File_close" {
			delete(k.reached.others, c.comm)
		}
		return
	}
	r.name(c.comm, c.commName)
	r.hangLimit = max(r.hangLimit, c.limit)
	k.states = slices.DeleteFunc(k.states, func(earlier *call) bool {
		if earlier.thread == c.thread && c.state == record.Resumed && earlier.hang && earlier.waits() {
			r.passed++
		}
		// Keep the hang flag, which later reports of the same wait do not repeat.
		c.hang = c.hang || earlier.thread == c.thread && earlier.hang
		return earlier.thread == c.thread
	})
	if c.state != record.Resumed {
		k.states = append(k.states, new(c))
	}
}

// isOver reports whether e, in a job's captured output, must be from a later run.
func (p *process) isOver(e *record.Event, kind record.Kind) bool {
	const lastWords = 2e9
	return p.death != nil && e.Time-p.death.time > lastWords ||
		p.usesMPI && kind == record.KindCall && strings.HasPrefix(e.Field(record.CallKey).Text, "MPI_Init")
}
