package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/explain"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// columns is how finely time is divided.
const columns = 240

// survey accumulates what the page needs from the records. Its size depends
// on the number of ranks, not of records.
type survey struct {
	from, span        int64
	records           int
	ranks             map[int]*rank
	calls             map[string]*callTotal
	messages, crashes messages
}

type rank struct {
	number      int
	cells       [columns]cell
	first, last int64
	inMPI       int64
	calls       explain.Calls
	memory      explain.Memory
	curves      map[string]*curve
}

type cell struct {
	records uint32
	inMPI   float32 // share of the time
	level   record.Level
}

func newSurvey(from, to int64) *survey {
	return &survey{from: from, span: max(to-from, 1), ranks: map[int]*rank{}, calls: map[string]*callTotal{}}
}

// position converts a time to a fractional column.
func (s *survey) position(time int64) float64 {
	return min(max(float64(time-s.from)/float64(s.span), 0), 1) * columns
}

func (s *survey) column(time int64) int { return min(int(s.position(time)), columns-1) }

func (s *survey) see(entry *logfile.Entry, time int64) {
	e, r := entry.Event(), s.ranks[entry.Rank]
	if r == nil {
		r = &rank{number: entry.Rank, first: time}
		s.ranks[r.number] = r
	}
	r.last = max(r.last, time)
	if entry.Channel == record.OwnChannel && e.Level < record.Warn {
		return // hpclog's own start, end and similar records are not activity
	}
	s.records++
	c := &r.cells[s.column(time)]
	c.records, c.level = c.records+1, max(c.level, e.Level)
	call, completed := r.calls.See(e, time)
	if completed && entry.Channel == record.MPIChannel {
		s.addCall(r, call)
	}
	if space := r.memory.See(entry); space != nil {
		r.follow(space, s.column(time))
	}
	if entry.Kind() == record.KindCrash {
		s.crashes.addCrash(e, time-s.from)
	}
	s.messages.add(e, time-s.from, completed)
}

func (s *survey) addCall(r *rank, call explain.Call) {
	r.first = min(r.first, max(call.Began, s.from))
	from, to := s.position(call.Began), s.position(call.End)
	for at := int(from); at < columns && float64(at) < to; at++ {
		r.cells[at].inMPI += float32(min(to, float64(at+1)) - max(from, float64(at)))
	}
	r.inMPI += call.End - call.Began
	if s.calls[call.Name] == nil && len(s.calls) < 1000 {
		s.calls[strings.Clone(call.Name)] = &callTotal{Name: strings.Clone(call.Name)}
	}
	if total := s.calls[call.Name]; total != nil {
		total.Count, total.nanos = total.Count+1, total.nanos+call.End-call.Began
	}
}

// finish returns the ranks in order.
func (s *survey) finish() []*rank {
	ranks := slices.SortedFunc(maps.Values(s.ranks), func(a, b *rank) int { return cmp.Compare(a.number, b.number) })
	for _, r := range ranks {
		for _, call := range r.calls.Unfinished() {
			s.addCall(r, call)
		}
	}
	return ranks
}

// groups splits ranks into no more than most groups of equal size; the last may be smaller.
func groups(ranks []*rank, most int) [][]*rank {
	return slices.Collect(slices.Chunk(ranks, max((len(ranks)+most-1)/most, 1)))
}

func median[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
