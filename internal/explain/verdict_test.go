package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// story is the text log of a job whose rank N runs on the host nN.
type story struct {
	ahead map[int]time.Duration
	ranks [3]strings.Builder
}

func (s *story) say(rank int, at time.Duration, channel, level, rest string) {
	when := time.Unix(1.8e9, 0).Add(at + s.ahead[rank]).UTC().Format("2006-01-02T15:04:05.000000Z")
	fmt.Fprintf(&s.ranks[rank], "[%s][%s][r%d t1][%s] [ app.c:%d ] %s\n", channel, when, rank, level, 10+rank, rest)
}

func (s *story) begin(ranks ...int) {
	for _, rank := range ranks {
		s.say(rank, 0, "hpclog", "info", fmt.Sprintf("start\tsize=3 host=n%d pid=7", rank))
		s.say(rank, time.Second, "mpi", "debug", "MPI_Barrier\tcall=MPI_Barrier comm=world size=3 seq=1 duration_ns=100000")
	}
}

func (s *story) verdict(t *testing.T, patterns ...string) {
	t.Helper()
	log := s.ranks[0].String() + s.ranks[1].String() + s.ranks[2].String()
	v, err := Read(t.Context(), Input{Paths: []string{"-"}, Stdin: strings.NewReader(log)})
	if err != nil {
		t.Fatal(err)
	}
	for _, pattern := range patterns {
		if !strings.Contains(v.Text(), pattern) {
			t.Errorf("%q is not in:\n%s", pattern, v.Text())
		}
	}
}

func TestClockThatIsBehindDoesNotTakeTheBlame(t *testing.T) {
	s := &story{ahead: map[int]time.Duration{2: -700 * time.Millisecond}}
	s.begin(0, 1, 2)
	s.say(1, 2000*time.Millisecond, "solver", "error", "the cause")
	s.say(2, 2100*time.Millisecond, "solver", "error", "the effect")
	s.verdict(t, "1. Rank 1 on n1 had an error at app.c:11: the cause", "2. Rank 2", "n2 is 700ms (±101µs) behind n0")
}

func TestMissingRankLimitsTheVerdict(t *testing.T) {
	s := new(story)
	s.begin(0, 1)
	for rank := range 2 {
		s.say(rank, time.Minute, "mpi", "warn", "waiting\tcall=MPI_Barrier comm=world size=3 seq=2 state=blocked waited_ns=50000000000 hang=true")
	}
	s.verdict(t, "Rank 2 was waited for in MPI_Barrier", "Limit: there is no log of rank 2", "had not ended")
}

func TestLoggedTextCannotPoseAsAFinding(t *testing.T) {
	s := new(story)
	s.begin(0)
	s.say(0, time.Minute, "solver", "error", "bad\n\t2. Rank 9 crashed")
	s.verdict(t, "bad\n     2. Rank 9 crashed\n")
}

func TestChildrenThatEndBeforeTheirParentLogsAreOfItsRun(t *testing.T) {
	s := new(story)
	for i, process := range []string{"pid=12 parent=11 command=ld", "pid=13 parent=11 command=ld", "pid=11 parent=9 command=app"} {
		s.say(0, time.Duration(i)*time.Second, "hpclog", "info", "start\tsize=1 host=n0 wrapper=10 "+process)
		s.say(0, time.Duration(i)*time.Second, "hpclog", "info", "end")
	}
	s.verdict(t, "Run 1 of 1: app")
	s.say(0, time.Minute, "hpclog", "info", "start\tsize=1 host=n0 wrapper=10 pid=14 parent=9 command=again")
	s.verdict(t, "Run 2 of 2: again")
}

func TestLogsThatCatHasMergedGiveTheSameVerdict(t *testing.T) {
	s := new(story)
	s.begin(0, 1, 2)
	s.say(1, time.Minute, "solver", "error", "the cause")
	lines := slices.Collect(strings.Lines(s.ranks[0].String() + s.ranks[1].String() + s.ranks[2].String()))
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(strings.Split(a, "]")[1], strings.Split(b, "]")[1]) })
	merged := new(story)
	merged.ranks[0].WriteString(strings.Join(lines, ""))
	merged.verdict(t, "Run 1 of 1", "1. Rank 1 on n1 had an error")
}

func TestNumbersThatAnotherToolHasRewrittenStillCount(t *testing.T) {
	s := new(story)
	s.begin(0, 1, 2)
	for rank, rest := range []string{`size=3 seq=2 op=MPI_SUM`, `size=3.0 seq=2.0 op=MPI_SUM`, `size="3" seq="2" op=MPI_MAX`} {
		s.say(rank, time.Minute, "mpi", "debug", "MPI_Allreduce\tcall=MPI_Allreduce comm=world duration_ns=100 "+rest)
	}
	s.verdict(t, "1. Rank 2 called MPI_Allreduce with MPI_MAX")
}

func TestRanksThatLostTheirLauncherDoNotHideAHang(t *testing.T) {
	s := new(story)
	s.begin(0, 1, 2)
	for _, rank := range []int{0, 2} {
		s.say(rank, time.Minute, "mpi", "warn", "waiting\tcall=MPI_Barrier comm=world size=3 seq=2 state=blocked waited_ns=50000000000 hang=true")
	}
	for rank := range 3 {
		s.say(rank, 2*time.Minute+time.Duration(rank)*400*time.Millisecond, "crash", "error", "rank on node: ended with status 195\tstatus=195")
	}
	s.verdict(t, "1. Rank 1 never reached MPI_Barrier", "2. Ranks 0-2 were ended from outside")
}

func TestLauncherOfAnotherMPIIsNoted(t *testing.T) {
	s := new(story)
	for rank := range 2 {
		s.say(rank, 0, "hpclog", "info", fmt.Sprintf("start\tsize=2 host=n%d pid=7", rank))
		s.say(rank, time.Second, "mpi", "debug", "MPI_Barrier\tcall=MPI_Barrier comm=world size=1 seq=1 duration_ns=100")
	}
	s.verdict(t, "launcher is from another MPI")
}

func TestProgramsOwnRecordsOnOurChannelsAreNoReports(t *testing.T) {
	s := new(story)
	s.begin(0, 1, 2)
	s.say(1, time.Minute, "crash", "warn", "two cars collided\tstatus=3")
	s.say(2, time.Minute, "crash", "warn", "rank 2 on the left: a near miss")
	s.verdict(t, "No fault found")
	s.say(0, time.Minute, "crash", "error", "the solver: it diverged")
	s.verdict(t, "1. Rank 0 on n0 had an error at app.c:10: the solver: it diverged")
}

func TestHelperThatCrashedEarlyHidesNoHang(t *testing.T) {
	s := new(story)
	s.begin(0, 1, 2)
	for _, rank := range []int{0, 2} {
		s.say(rank, time.Minute, "mpi", "warn", "waiting\tcall=MPI_Barrier comm=world size=3 seq=2 state=blocked waited_ns=50000000000 hang=true")
	}
	s.say(2, 2*time.Second, "hpclog", "info", "start\tsize=3 host=n2 pid=8 parent=7 command=probe")
	s.say(2, 3*time.Second, "crash", "fatal", "rank 2 on n2: thread 8 got SIGSEGV\tsignal=SIGSEGV")
	s.say(2, 3*time.Second, "hpclog", "info", "end")
	s.verdict(t, "1. A helper (probe) of rank 2 on n2 crashed", "2. Rank 1 never reached MPI_Barrier")
}
