package report

import (
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/present/report/numbers"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// surveys has one for each launch of the job, since only the verdict shows which is wanted.
type surveys struct {
	of      map[*job.Launch]*survey
	last    *survey
	records int
	// draft has all records of the newest launch, or is nil if they weigh more than room.
	// Most pages need nothing else, and are spared further readings.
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

func (all *surveys) surveyOf(launch *job.Launch) *survey {
	if all.of[launch] == nil {
		all.newest = &survey{
			launch: launch, ranks: make([]*rank, len(launch.Ranks)), calls: map[string]*callTotal{}, holders: map[*job.Process]*holder{}, nodes: map[nodePart]*nodeUse{},
		}
		for i, k := range launch.Ranks {
			all.newest.ranks[i] = &rank{Rank: k, activity: series[activity]{fewer: min(max(overviewBins/len(launch.Ranks), 2), mostBins)}}
		}
		all.of[launch], all.draft = all.newest, newPacker(numbers.NewScanner())
	}
	return all.of[launch]
}

func (all *surveys) see(a *store.Author, e *logfile.Entry) {
	if all.records++; a == nil {
		return
	}
	if all.last == nil || all.last.launch != a.Launch {
		all.last = all.surveyOf(a.Launch)
	}
	if stream := all.last.see(a, e); all.newest.weight > all.room {
		all.draft = nil
	} else if all.last == all.newest {
		all.draft.add(a, e, &stream.position)
	}
}

// survey sums up the records of a launch in the first reading. Its times are those of each rank's host.
type survey struct {
	launch *job.Launch
	ranks  []*rank // in order
	weight int
	// milestones has a time for each milestoneWeight of records.
	milestones []int64
	// library is MPI or PyTorch if a record tells of its calls, and otherwise "".
	library string
	calls   map[string]*callTotal
	crashes crashes
	holders map[*job.Process]*holder
	nodes   map[nodePart]*nodeUse

	// These are set by finish, on the corrected clock. rows is 1 more than the highest rank.
	from, span int64
	rows       int
}

const milestoneWeight = 128

type rank struct {
	*job.Rank
	// first, last and wholeSince are corrected.
	first, last int64
	// hasGaps is set if records from before wholeSince are missing, and isCut if its last ones may be.
	hasGaps, isCut bool
	wholeSince     int64

	streams  []*stream
	activity series[activity]
	calls    present.Calls
	// hasCalls is set if one is logged.
	hasCalls bool
}

func (s *survey) rankOf(a *store.Author) *rank { return s.ranks[s.launch.IndexOf(a.Rank.Number)] }

// micros converts a time on a clock that is so far ahead to the page's: microseconds since the one in which the run began.
func (s *survey) micros(time, ahead int64) int64 { return time/1000 - ahead/1000 - s.from/1000 }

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
	// totals counts those of the records that any rank logs, traced or not.
	totals int
	// The page has the first head and the last tail of the records.
	head, tail int
	position
	// In a later reading, seen counts the records, and open is the gap that the last one went into.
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

// rewind comes before each later reading.
func (s *survey) rewind() {
	for _, r := range s.ranks {
		for _, stream := range r.streams {
			stream.position, stream.seen, stream.open = position{table: numbers.Table{HasRows: stream.table.HasRows}}, 0, nil
		}
	}
}

func (s *survey) see(a *store.Author, entry *logfile.Entry) *stream {
	e, r := entry.Event(), s.rankOf(a)
	kind, stream, weight := entry.Kind(), r.streamOf(entry), weightOf(entry)
	if kind == record.KindStart {
		return stream // not counted, since a later reading has its own way to drop those that rotation repeats
	}
	stream.records, stream.weight = stream.records+1, stream.weight+weight
	for s.weight += weight; len(s.milestones) < s.weight/milestoneWeight; {
		s.milestones = append(s.milestones, e.Time)
	}
	now := r.activity.at(e.Time)
	now.worst = max(now.worst, uint8(e.Level)+1)
	if kind == record.KindMemoryTotal || kind == record.KindTimeInMPI {
		stream.totals++
	}
	switch kind {
	case record.KindCrash:
		s.crashes.add(r, e)
	case record.KindUse:
		if a.Process == r.Main { // as in the verdict
			s.seeUse(r, e)
		}
	case record.KindAllocated, record.KindFreed, record.KindMemoryTotal:
		s.seeMemory(r, a.Process, entry)
	default:
		if record.JoinsRanks(entry.Channel) {
			s.seeCall(r, e)
		}
	}
	return stream
}

// finish comes once the clocks are corrected.
func (s *survey) finish() {
	from, to := s.launch.Span()
	s.from, s.span, s.rows = from, max(to-from, 1), max(s.launch.Size, s.ranks[len(s.ranks)-1].Number+1)
	someEnded := slices.ContainsFunc(s.launch.Ranks, func(k *job.Rank) bool { return k.Main.End != nil })
	for _, r := range s.ranks {
		var gap int64
		for _, p := range r.Processes {
			gap = max(gap, p.LastGap)
		}
		r.first, r.last = r.Span()
		r.hasGaps, r.wholeSince = gap != 0, r.Correct(gap)
		r.isCut = r.Main.Cut || someEnded && r.Main.End == nil && !r.Main.Live
		for _, call := range r.calls.Unfinished() {
			r.addWait(call)
		}
	}
}
