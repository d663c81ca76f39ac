package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/explain"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// surveys has one for each run, since only the end of the logs shows which is wanted.
type surveys struct {
	of      map[*explain.Run]*survey
	last    *survey
	records int
	// draft has all records of the newest run, or is nil if they weigh more than room.
	// Most pages need nothing else, and are spared a second reading.
	draft  *packer
	newest *survey
	room   int
}

// expect spares the draft if the files are too large for a page, whatever they hold.
func (all *surveys) expect(bytes int64) {
	if bytes/bytesPerWeight > int64(all.room) {
		all.room = -1
	}
}

func (all *surveys) see(run *explain.Run, e *logfile.Entry) {
	if all.last == nil || all.last.run != run {
		if all.of[run] == nil {
			all.newest = &survey{run: run, byNumber: map[int]*rank{}, calls: map[string]*callTotal{}}
			all.of[run], all.draft = all.newest, newPacker()
		}
		all.last = all.of[run]
	}
	all.records++
	if stream := all.last.see(e); all.newest.weight > all.room {
		all.draft = nil
	} else if all.last == all.newest {
		all.draft.add(e, &stream.origin)
	}
}

// survey sums up the records of a run in the first reading. Its times are those of each rank's host.
type survey struct {
	run      *explain.Run
	byNumber map[int]*rank
	ranks    []*rank // in order, after finish
	weight   int
	// milestones has a time for each milestoneWeight of records.
	milestones []int64
	calls      map[string]*callTotal
	crashes    crashes
}

const milestoneWeight = 128

type rank struct {
	explain.Presence
	streams  []*stream
	activity series[activity]

	calls   explain.Calls
	usesMPI bool
	inMPI   int64

	memory explain.Memory
	curves map[string]*series[liveBytes]
}

// activity is what a rank did in a bin.
type activity struct {
	inMPI float32 // nanoseconds
	// worst is 1 more than the highest level, or 0 without records.
	worst uint8
}

func (a activity) then(later activity) activity {
	return activity{a.inMPI + later.inMPI, max(a.worst, later.worst)}
}

// stream is the records of one rank, channel and class of levels. The budget is shared
// between streams, so that a flood on one channel does not push out the others.
type stream struct {
	// channel is "" for all those after a rank's first mostStreams.
	channel string
	// class is the lowest of its levels: Trace, Warn or Error.
	class           record.Level
	records, weight int
	// The page has the first head and the last tail of the records.
	head, tail int
	origin     lastOrigin
	// In a second reading, seen counts the records, and open is the gap that the last one went into.
	seen int
	open *gap
}

const mostStreams = 32

func classOf(level record.Level) record.Level {
	if level < record.Warn {
		return record.Trace
	}
	return min(level, record.Error)
}

func (r *rank) streamOf(e *logfile.Entry) *stream {
	class := classOf(e.Level)
	for _, s := range r.streams {
		if s.class == class && (s.channel == e.Channel || s.channel == "") {
			return s
		}
	}
	s := &stream{class: class}
	if len(r.streams) < mostStreams {
		s.channel = strings.Clone(e.Channel)
	}
	r.streams = append(r.streams, s)
	return s
}

func (s *survey) see(entry *logfile.Entry) *stream {
	e, r := entry.Event(), s.byNumber[entry.Rank]
	if r == nil {
		r = &rank{Presence: explain.Presence{Rank: entry.Rank, First: e.Time, Last: e.Time}}
		s.byNumber[r.Rank] = r
	}
	kind, stream, weight := entry.Kind(), r.streamOf(entry), weightOf(entry)
	if kind == record.KindStart {
		return stream // not counted, since a second reading has its own way to drop those that rotation repeats
	}
	stream.records, stream.weight = stream.records+1, stream.weight+weight
	for s.weight += weight; len(s.milestones) < s.weight/milestoneWeight; {
		s.milestones = append(s.milestones, e.Time)
	}
	now := r.activity.at(e.Time)
	now.worst = max(now.worst, uint8(e.Level)+1)
	// The judge has read most calls already. A wait, and what may end it, has to be followed here.
	call, completed := s.run.Returned()
	if entry.Channel == record.MPIChannel && (!completed || len(r.calls.Unfinished()) > 0) {
		call, completed = r.calls.See(e, e.Time)
	}
	if completed {
		s.addCall(r, call)
	}
	if space := r.memory.See(entry); space != nil {
		r.follow(space, e.Time)
	}
	if kind == record.KindCrash {
		s.crashes.add(e)
	}
	return stream
}

func (s *survey) finish(presences []explain.Presence) {
	for _, p := range presences {
		s.byNumber[p.Rank].Presence = p
	}
	for _, r := range s.byNumber {
		s.ranks = append(s.ranks, r)
		for _, call := range r.calls.Unfinished() {
			s.addCall(r, call)
		}
	}
	slices.SortFunc(s.ranks, func(a, b *rank) int { return cmp.Compare(a.Rank, b.Rank) })
}

// median sorts values, of which there must be some.
func median[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
