package judge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/read/logfile"
)

// story is the text log of a job of three ranks. Rank N runs on the host nN, and all its records are at line 10+N.
type story struct {
	ahead map[int]time.Duration
	ranks [3]strings.Builder
}

func (s *story) say(rank int, at time.Duration, channel, level, layout string, arguments ...any) {
	when := time.Unix(1.8e9, 0).Add(at + s.ahead[rank]).UTC().Format("2006-01-02T15:04:05.000000Z")
	fmt.Fprintf(&s.ranks[rank], "[%s][%s][r%d t7][%s] [ app.c:%d ] %s\n", channel, when, rank, level, 10+rank, fmt.Sprintf(layout, arguments...))
}

func (s *story) start(rank int) {
	s.say(rank, 0, "hpclog", "info", "start\tsize=3 host=n%d pid=7 parent=5 wrapper=6 role=rank _kind=start", rank)
}

func (s *story) call(rank int, at time.Duration, name, fields string) {
	s.say(rank, at, "mpi", "debug", "%s\tcall=%[1]s %s duration_ns=100000 _kind=call", name, fields)
}

// begun returns a story whose ranks have passed their first barrier.
func begun(ranks ...int) *story {
	s := new(story)
	s.begin(ranks...)
	return s
}

func (s *story) begin(ranks ...int) {
	for _, rank := range ranks {
		s.start(rank)
		s.call(rank, time.Second/2, "MPI_Init", "thread=single")
		s.call(rank, time.Second, "MPI_Barrier", "comm=world size=3 seq=1")
	}
}

// state has lasted for 50 s, a minute into the job.
func (s *story) state(rank int, state, name, fields string) {
	s.say(rank, time.Minute, "mpi", "warn", "waiting\tcall=%s %s limit_ns=40000000000 state=%s waited_ns=50000000000 hang=true _kind=call_state", name, fields, state)
}

func (s *story) inBarrier(ranks ...int) {
	for _, rank := range ranks {
		s.state(rank, "blocked", "MPI_Barrier", "comm=world size=3 seq=2")
	}
}

func (s *story) outside(rank int) { s.state(rank, "outside", "MPI_Barrier", "comm=world size=3 seq=1") }

func (s *story) receives(rank, from int, more string) {
	s.state(rank, "blocked", "MPI_Recv", fmt.Sprintf("comm=world count=1 type=MPI_INT bytes=4 peer=%d tag=0 nth=0%s", from, more))
}

// dies takes the fields of a crash report.
func (s *story) dies(rank int, at time.Duration, level, fields string) {
	s.say(rank, at, "crash", level, "rank on node: it ended\t%s _kind=crash", fields)
	s.say(rank, at, "hpclog", "info", "end\t%s _kind=end", fields)
}

func (s *story) terminated(at time.Duration, ranks ...int) {
	for _, rank := range ranks {
		s.say(rank, at, "hpclog", "info", "got SIGTERM\tsignal=SIGTERM sender_pid=5 sender=mpirun _kind=signal")
		s.dies(rank, at+time.Millisecond, "error", "signal=SIGTERM whole_task=true")
	}
}

func (s *story) endsWell(ranks ...int) {
	for _, rank := range ranks {
		s.call(rank, time.Hour, "MPI_Finalize", "done=true")
		s.say(rank, time.Hour, "hpclog", "info", "end\tstatus=0 _kind=end")
	}
}

// judge takes the calls for a flight recorder's, and so compares only what the facts keep of them.
func (s *story) judge(t *testing.T) *Verdict {
	t.Helper()
	fold := job.NewFold(nil)
	for rank := range s.ranks {
		scanner := logfile.NewScanner(new(logfile.Reading), "story", strings.NewReader(s.ranks[rank].String()), 4096)
		fold.Begin(job.File{Flight: true})
		for e := new(logfile.Entry); scanner.Next(e) == nil; {
			fold.See(e)
		}
		fold.Finish(false)
	}
	jobs := job.Assemble(fold.Processes)
	if len(jobs) != 1 {
		t.Fatalf("the story has %d jobs", len(jobs))
	}
	jobs[0].Launches[0].Compare()
	before, _ := json.Marshal(fold.Processes)
	v := Judge(jobs[0])
	if after, _ := json.Marshal(fold.Processes); len(before) == 0 || string(after) != string(before) {
		t.Error("the judge has changed the facts")
	}
	return v
}

// brief gives the outcome, the blamed ranks, and each finding's kind and ranks.
func brief(v *Verdict) string {
	text := fmt.Sprintf("%s [%s]", v.Outcome, v.Blamed)
	for _, f := range v.Findings {
		text += fmt.Sprintf(" %s:%s", f.Kind, f.Ranks)
	}
	return text
}

func (s *story) wants(t *testing.T, want string) *Verdict {
	t.Helper()
	v := s.judge(t)
	if brief(v) != want {
		t.Errorf("got %s, want %s\nnotes %q, limits %q", brief(v), want, v.Notes, v.Limits)
	}
	return v
}

func mentions(texts []string, part string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) })
}
