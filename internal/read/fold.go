package read

import (
	"slices"
	"sort"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// windowBytes bounds the memory of the records that wait for equal ones from other ranks.
const windowBytes = 64 << 20

// Folder folds records of different ranks that differ only in time and origin into one. If a rank
// repeats a record, its second copy is folded with the other ranks' second, so repeats stay visible.
type Folder struct {
	emit  func(*record.Event, settings.Ranks)
	queue []*group
	open  map[string][]*group // oldest first
	bytes int
	key   []byte
	ended settings.Ranks
}

type group struct {
	first record.Event
	key   string
	ranks settings.Ranks
	since time.Time
}

func (g *group) bytes() int { return 320 + len(g.key) + len(g.first.Values) }

// NewFolder returns a folder that calls emit with the first record of each group, in order.
func NewFolder(emit func(*record.Event, settings.Ranks)) *Folder {
	return &Folder{emit: emit, open: map[string][]*group{}}
}

// Add takes the next entry.
func (f *Folder) Add(entry *logfile.Entry) {
	e := entry.Event()
	f.FollowRuns(entry)
	if entry.Is(record.KindStart) {
		e = new(e.WithFields(e.FieldsExcept(record.RankKey, record.HostKey, record.PIDKey, record.BeganKey, record.ParentKey, record.WrapperKey, record.LauncherKey)))
	}
	key := value.AppendNumber(f.key[:0], uint64(e.Site.Line)<<16|uint64(e.Site.Kind)<<8|uint64(e.Level))
	f.key = format.AppendBody(value.AppendText(value.AppendText(key, e.Site.Channel), e.Site.File), e)

	groups := f.open[string(f.key)]
	at := sort.Search(len(groups), func(i int) bool { return !groups[i].ranks.Has(entry.Rank) })
	if at == len(groups) {
		g := &group{first: e.Clone(), key: string(f.key), since: time.Now()}
		groups = append(groups, g)
		f.open[g.key], f.queue, f.bytes = groups, append(f.queue, g), f.bytes+g.bytes()
	}
	groups[at].ranks.Add(entry.Rank)
	for f.bytes > windowBytes {
		f.release()
	}
}

// FollowRuns emits all groups when a new run starts, so that records of
// different runs are not folded together.
func (f *Folder) FollowRuns(entry *logfile.Entry) {
	if entry.Is(record.KindEnd) {
		f.ended.Add(entry.Rank)
	} else if entry.Is(record.KindStart) && f.ended.Has(entry.Rank) {
		f.ReleaseOlder(0)
		f.ended = settings.Ranks{}
	}
}

// WithRanks returns e with an added field "ranks", or e itself if there is only one rank.
func WithRanks(e *record.Event, ranks settings.Ranks) *record.Event {
	if ranks.Len() == 1 {
		return e
	}
	return new(e.WithFields(append(slices.Collect(e.Fields), record.String("ranks", "r"+ranks.String()))))
}

// ReleaseOlder emits the groups that have waited for at least age.
func (f *Folder) ReleaseOlder(age time.Duration) {
	for len(f.queue) > 0 && time.Since(f.queue[0].since) >= age {
		f.release()
	}
}

func (f *Folder) release() {
	g := f.queue[0]
	f.queue[0] = nil
	f.queue, f.bytes = f.queue[1:], f.bytes-g.bytes()
	if f.open[g.key] = f.open[g.key][1:]; len(f.open[g.key]) == 0 {
		delete(f.open, g.key)
	}
	f.emit(&g.first, g.ranks)
}
