package explain

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// Run is one launch of a job, and what its records have shown so far.
type Run struct {
	launched
	command     string
	size        int // 0 if it is not known
	began, last int64
	// captured is set for records from a stream, which has no start records.
	captured bool
	named    bool // command is that of the program which hpclog run started, not of a child

	ranks       map[int]*rank
	hosts       map[string]*host
	processes   map[record.Process][]*process
	collectives collectives
	clocks      clocks
	memory      map[memoryKey]*memoryFault
	messages    messages
	names       map[string]string         // of communicators, windows and files
	frames      map[string][]record.Frame // by their JSON, since most ranks have the same
	// hangLimit is HPCLOG_HANG, or 0. longestCall is how long the slowest call took that has returned.
	hangLimit, longestCall int64
	// passed counts the hangs that ended by themselves.
	passed int
	// apart is set if each rank had an MPI_COMM_WORLD of size 1.
	apart    bool
	returned Call
}

// Returned gives the MPI call that the run's latest record completes, if any. Its times are the host's.
func (r *Run) Returned() (call Call, completed bool) { return r.returned, r.returned.Name != "" }

// launched is what tells one launch from another, as far as the launcher does. A requeued job has the same ids again.
type launched struct {
	job, launch, arrayTask string
	restart                int
}

type host struct {
	name    string
	parents map[int]bool
	open    int // processes that have not ended
	last    int64
}

// process is one process of a rank: the program, a script around it, or a child.
type process struct {
	usesMPI bool
	run     *Run
	rank    *rank
	start   start
	stopped bool
	// first and last are the times of its records, on its host's clock.
	first, last int64
	ended       int64 // the time of its end record, or 0
	death       *failure
	// unseen is set if nobody saw how it ended, and readerLeft if SIGPIPE ended it and no other rank depends on it.
	unseen, readerLeft bool
	// stacks are the newest of its threads, and leaving is the one in which it called exit or MPI_Abort.
	stacks   []record.Stack
	stacksAt int64
	leaving  []record.Frame
}

// start is what a start record says.
type start struct {
	record.Process
	launched
	command               string
	size, parent, wrapper int
	began                 int64
}

// isWrapped reports whether this is the program that hpclog run started, and not a descendant. That
// program records the launcher as its parent, whose pid is as a rule below that of hpclog run.
func (s *start) isWrapped() bool { return s.parent < s.wrapper }

func readStart(e *record.Event) start {
	text := func(key string) string { return strings.Clone(e.Field(key).Text) }
	number := func(key string) int { return int(e.Field(key).Int()) }
	ids := launched{text(record.JobKey), text(record.LaunchKey), text(record.ArrayTaskKey), number(record.RestartKey)}
	s := start{*e.Process, ids, text(record.CommandKey), number(record.SizeKey), number(record.ParentKey), number(record.WrapperKey), e.Time}
	if began, err := time.Parse(time.RFC3339Nano, text(record.BeganKey)); err == nil {
		s.began = began.UnixNano()
	}
	return s
}

type lifetime struct {
	host  string
	pid   int
	began int64
}

// processOf finds or makes the process that logged e.
func (j *Judge) processOf(e *record.Event, kind record.Kind) *process {
	latest := &j.latest[uint(e.Process.Rank)%uint(len(j.latest))]
	if *latest == nil || (*latest).start.Process != *e.Process {
		*latest = j.processes[*e.Process]
	}
	p := *latest
	switch {
	case kind == record.KindStart:
		s := readStart(e)
		life := lifetime{s.Host, s.PID, s.began}
		if earlier := j.lives[life]; earlier != nil && earlier.start.Rank == s.Rank && earlier.start.size == s.size {
			p = earlier // a repeated start record, from a rotated file or a flight recorder's
			break
		} else if earlier != nil {
			// The program has called SetRank, so forget the rank that the launcher gave it.
			delete(earlier.run.ranks, earlier.rank.number)
		}
		p = j.runFor(&s).add(s)
		j.lives[life] = p
	case p == nil || p.run.captured && p.isOver(e, kind):
		at := slices.IndexFunc(j.runs, func(r *Run) bool {
			return r.captured && (p == nil || r.began > p.run.began) && r.ranks[e.Process.Rank] == nil
		})
		if at < 0 {
			at = len(j.runs)
			j.addRun(&start{began: e.Time}).captured = true
		}
		p = j.runs[at].add(start{Process: *e.Process, began: e.Time})
	default:
		return p
	}
	j.processes[*e.Process], *latest = p, p
	return p
}

func (j *Judge) addRun(s *start) *Run {
	j.runs = append(j.runs, &Run{
		launched: s.launched, command: s.command, size: s.size, began: s.began,
		ranks: map[int]*rank{}, hosts: map[string]*host{}, memory: map[memoryKey]*memoryFault{},
		names: map[string]string{}, frames: map[string][]record.Frame{}, processes: map[record.Process][]*process{},
	})
	return j.runs[len(j.runs)-1]
}

// recentRuns is how many runs a process may still join.
const recentRuns = 64

// runFor returns the run that a new process belongs to. Unless job ids or parents decide, a
// rank's nth process goes into the nth run, a rule that does not need the hosts' clocks to agree.
func (j *Judge) runFor(s *start) *Run {
	var possible *Run
	for _, r := range j.runs[max(len(j.runs)-recentRuns, 0):] {
		h, earlier := r.hosts[s.Host], r.ranks[s.Rank]
		switch {
		case r.captured || r.launched != s.launched:
		case earlier != nil && earlier.host == h && earlier.hasChild(s):
			return r
		case earlier != nil || r.size != s.size && r.size != 0 && s.size != 0:
		case h != nil && h.parents[s.parent] && s.parent > 1:
			return r
		case h != nil && h.open == 0 && h.last < s.began:
		case h == nil && s.began-r.last > int64(time.Hour) && s.wrapper != 0:
		default:
			possible = cmp.Or(possible, r)
		}
	}
	if possible == nil {
		return j.addRun(s)
	}
	return possible
}

// hasChild reports whether s is a further process of this rank, and not the same rank in a later run.
func (k *rank) hasChild(s *start) bool {
	// Pids alone do not decide: in a container, each run has the same ones.
	// Nor does order: a start record is written only with a process's first
	// record, so a child may end before its parent is seen.
	first := k.processes[0]
	if s.wrapper != 0 || first.start.wrapper != 0 {
		seenWrapped := slices.ContainsFunc(k.processes, func(p *process) bool { return p.start.isWrapped() })
		return s.wrapper == first.start.wrapper && s.PID != first.start.PID && (k.open > 0 || s.began <= k.last || !seenWrapped)
	}
	return slices.ContainsFunc(k.processes, func(p *process) bool { return p.start.PID == s.parent || p.start.parent == s.PID }) ||
		!first.stopped && s.command != first.start.command && s.parent != first.start.parent
}

func (r *Run) add(s start) *process {
	if r.hosts[s.Host] == nil {
		r.hosts[s.Host] = &host{name: s.Host, parents: map[int]bool{}}
	}
	h := r.hosts[s.Host]
	if r.ranks[s.Rank] == nil {
		r.ranks[s.Rank], h.parents[s.parent] = &rank{number: s.Rank, host: h, first: s.began}, true
	}
	if s.isWrapped() && !r.named {
		r.command, r.named = s.command, true
	}
	p := &process{run: r, rank: r.ranks[s.Rank], start: s, first: math.MaxInt64, last: math.MinInt64}
	r.processes[s.Process] = append(r.processes[s.Process], p)
	p.rank.processes = append(p.rank.processes, p)
	p.rank.open, h.open = p.rank.open+1, h.open+1
	p.rank.first = min(p.rank.first, s.began)
	r.size, r.began = max(r.size, s.size), min(r.began, s.began)
	return p
}

func (p *process) stop() {
	if !p.stopped {
		p.stopped = true
		p.rank.open--
		p.rank.host.open--
	}
}

// Runs returns the runs in the logs, oldest first.
func (j *Judge) Runs() []*Run {
	runs := slices.DeleteFunc(slices.Clone(j.runs), func(r *Run) bool {
		// Drop a captured stream that overlaps a run with files: it only repeats their records.
		return len(r.ranks) == 0 || r.captured && slices.ContainsFunc(j.runs, func(other *Run) bool {
			return !other.captured && other.began-int64(time.Second) <= r.began && r.began <= other.last+int64(time.Second)
		})
	})
	slices.SortStableFunc(runs, func(a, b *Run) int { return cmp.Compare(a.began, b.began) })
	return runs
}
