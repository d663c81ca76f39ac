package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// surveys has one for each launch of the job, since only the verdict shows which is wanted.
type surveys struct {
	of      map[*job.Launch]*survey
	last    *survey
	records int
	// draft has all records of the newest launch, or is nil if they weigh more than room.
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

func (all *surveys) surveyOf(launch *job.Launch) *survey {
	if all.of[launch] == nil {
		all.newest = &survey{launch: launch, byNumber: map[int]*rank{}, calls: map[string]*callTotal{}}
		for _, k := range launch.Ranks {
			r := &rank{Rank: k.Number, Host: k.Host}
			all.newest.byNumber[k.Number], all.newest.ranks = r, append(all.newest.ranks, r)
		}
		all.of[launch], all.draft = all.newest, newPacker()
	}
	return all.of[launch]
}

func (all *surveys) see(launch *job.Launch, e *logfile.Entry) {
	if all.records++; launch == nil {
		return
	}
	if all.last == nil || all.last.launch != launch {
		all.last = all.surveyOf(launch)
	}
	if stream := all.last.see(e); all.newest.weight > all.room {
		all.draft = nil
	} else if all.last == all.newest {
		all.draft.add(e, &stream.origin)
	}
}

// survey sums up the records of a launch in the first reading. Its times are those of each rank's host.
type survey struct {
	launch   *job.Launch
	byNumber map[int]*rank
	ranks    []*rank // in order
	weight   int
	// milestones has a time for each milestoneWeight of records.
	milestones []int64
	calls      map[string]*callTotal
	crashes    crashes
}

const milestoneWeight = 128

type rank struct {
	Rank int
	Host string
	// First, Last and WholeSince are corrected. Ahead is what the correction has taken from its host's times.
	First, Last, Ahead int64
	// HasGaps is set if records from before WholeSince are missing, and isCut if its last ones may be.
	HasGaps, isCut bool
	WholeSince     int64

	streams  []*stream
	activity series[activity]

	calls   present.Calls
	usesMPI bool
	inMPI   int64

	memory present.Memory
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
	if record.JoinsRanks(entry.Channel) {
		if call, completed := r.calls.See(e, e.Time); completed {
			s.addCall(r, call)
		}
	}
	if space := r.memory.See(entry); space != nil {
		r.follow(space, e.Time)
	}
	if kind == record.KindCrash {
		s.crashes.add(e)
	}
	return stream
}

// finish comes once the clocks are corrected.
func (s *survey) finish() {
	someEnded := slices.ContainsFunc(s.launch.Ranks, func(k *job.Rank) bool { return k.Main.End != nil })
	for i, k := range s.launch.Ranks {
		r, gap := s.ranks[i], int64(0)
		for _, p := range k.Processes {
			gap = max(gap, p.LastGap)
		}
		r.First, r.Last = k.Span()
		r.Ahead, r.HasGaps, r.WholeSince = k.Ahead, gap != 0, k.Correct(gap)
		r.isCut = k.Main.Cut || someEnded && k.Main.End == nil && !k.Main.Live
		for _, call := range r.calls.Unfinished() {
			s.addCall(r, call)
		}
	}
}

// median sorts values, of which there must be some.
func median[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
