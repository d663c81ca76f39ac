package job

import (
	"maps"
	"slices"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// Compared is what shows only when the calls of a launch's ranks are put side by side.
type Compared struct {
	// Differing has the first collective on each communicator whose calls differ.
	Differing []*Meeting
	Clashes   []Clash
	// Partly counts the collectives that were compared on some of their ranks only.
	Partly int
	// OnlyLast is set if the ranks have recorded more calls than were compared.
	OnlyLast bool
	// Names has the words for communicators, windows and files.
	Names map[string]string

	meetings meetings
	replay   *replay
}

// replay is the state of a second reading, in which all calls of a launch come in the order of time.
type replay struct {
	launch     *Launch
	rank       *Rank // whose record this is
	calls      CallReader
	mostRoutes int
}

// quickReplay is how many recorded calls can be read again in about a second.
const quickReplay = 500_000

func (l *Launch) isTrimmed() (trimmed bool, calls int) {
	for _, k := range l.Ranks {
		trimmed, calls = trimmed || k.MPI.Trimmed || k.MPI.Routes.ForgottenUntil+k.MPI.Groups.ForgottenUntil > 0, calls+k.MPI.Calls
	}
	return trimmed, calls
}

// NeedsReplay reports whether to read the launch's calls again. Who traces calls wants each compared.
// Of a flight recorder the facts have the last calls, which must do unless the job is small.
func (l *Launch) NeedsReplay() bool {
	trimmed, calls := l.isTrimmed()
	return trimmed && calls <= quickReplay || slices.ContainsFunc(l.Ranks, func(k *Rank) bool { return k.MPI.Traced })
}

// BeginReplay forgets what is known of the ranks' calls. Give Replay every record of the launch then.
func (l *Launch) BeginReplay() {
	const allRoutes, numberedRoutes = 1 << 20, 1 << 14 // the MPI layer gives no numbers to more
	l.replay = &replay{launch: l, mostRoutes: min(max(keptRoutes, allRoutes/len(l.Ranks)), numberedRoutes)}
	for _, k := range l.Ranks {
		*k.MPI = MPI{Traced: k.MPI.Traced}
	}
}

// Replay takes a record of one of the rank's processes. It does nothing without BeginReplay.
func (l *Launch) Replay(k *Rank, p *Process, entry *logfile.Entry) {
	if l.replay == nil || p != k.Caller || !record.JoinsRanks(entry.Channel) {
		return
	}
	l.replay.rank = k
	if p.MPI.see(entry.Event(), entry.Kind(), &l.replay.calls, l.replay); entry.Kind() == record.KindCall {
		p.Dumped = max(p.Dumped, entry.Time)
	}
}

// Compare fills in Compared. Call it once, after any replay.
func (l *Launch) Compare() {
	if l.replay == nil {
		l.OnlyLast, _ = l.isTrimmed()
	}
	for _, k := range l.Ranks {
		l.Size = max(l.Size, k.MPI.WorldSize)
		for route, halves := range k.MPI.Routes.All {
			if route.Side == Sending {
				l.compareHalves(k, route, halves)
			}
		}
		for at, group := range k.MPI.Groups.Entries {
			l.name(group.Key, group.Value.Name)
			if last := group.Value.Last; len(last) > 0 && l.replay == nil {
				for i := range last {
					l.meetings.add(k, group.Key, group.Value.Size, &last[i])
				}
				k.MPI.Groups.Entries[at].Value.Last = slices.Clone(last[len(last)-1:]) // frees the others
			}
		}
	}
	l.meetings.closeAll()
	l.meetings.clocks.settle(l.Ranks[0].Host)
	for _, k := range l.Ranks {
		k.Ahead, _, _ = l.Ahead(k.Host)
	}
	for _, comm := range slices.Sorted(maps.Keys(l.meetings.differing)) {
		l.Differing = append(l.Differing, l.meetings.differing[comm])
	}
	l.Partly = l.meetings.partly
}

func (l *Launch) name(comm, words string) {
	const most = 1 << 16
	if l.Names == nil {
		l.Names = map[string]string{}
	}
	if words != "" && len(l.Names) < most {
		l.Names[comm] = betterName(l.Names[comm], words)
	}
}

// CompleteSince returns the time from which the rank's facts follow every call, or 0 if they do from MPI_Init on.
func (k *Rank) CompleteSince() int64 {
	since := max(k.Caller.LastGap, k.MPI.Routes.ForgottenUntil)
	if !k.MPI.FromInit {
		return max(since, k.MPI.FirstCall)
	}
	return since
}

// LacksLastCalls reports whether the calls before the rank's states are missing, as when its flight log is.
func (k *Rank) LacksLastCalls() bool {
	const textStep = 1000 // text logs have microseconds
	return k.MPI.DumpedByState > k.Caller.Dumped+textStep
}
