package judge

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// stalls has lasted for 50 s, a minute into the job.
func (s *story) stalls(rank int, state, doing string) {
	s.say(rank, time.Minute, "hpclog", "info", "nothing\tstate=%s waited_ns=50000000000 detail=%q _kind=stall", state, doing)
}

func started() *story {
	s := new(story)
	for rank := range s.ranks {
		s.start(rank)
	}
	return s
}

func TestOnlyACertainStallMayBeEnded(t *testing.T) {
	for _, c := range []struct {
		name, want string
		certain    bool
		tell       func(s *story)
	}{
		{"waits_for_a_stalled_rank", "hung [2] absence:2", true, func(s *story) { s.stalls(2, "stalled", "blocked in open of a") }},
		{"waits_for_a_quiet_rank", "hung [2] absence:2", false, func(s *story) { s.stalls(2, "quiet", "running") }},
		{"waits_for_a_rank_that_prints", "hung [2] absence:2", false, func(*story) {}},
		{"waits_for_a_rank_that_went_on", "hung [2] absence:2", false, func(s *story) {
			s.stalls(2, "stalled", "blocked in open of a")
			s.say(2, 61*time.Second, "hpclog", "info", "going on\tstate=resumed _kind=stall")
		}},
		{"waits_for_a_user", "unknown []", false, func(s *story) { s.stalls(2, "input", "blocked in read of /dev/pts/1") }},
		{"nobody_is_missing", "hung [] stall:0-2", false, func(s *story) {
			s.inBarrier(2)
			s.stalls(2, "waiting", "running")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := begun(0, 1, 2)
			s.outside(2)
			s.inBarrier(0, 1)
			s.stalls(0, "waiting", "running")
			s.stalls(1, "waiting", "running")
			c.tell(s)
			if v := s.wants(t, c.want); v.StalledSince.IsZero() == c.certain {
				t.Errorf("stalled since %v", v.StalledSince)
			}
		})
	}
}

func TestStallIsAHangOnlyIfEveryRankHasOne(t *testing.T) {
	for states, want := range map[string]string{
		"stalled stalled stalled": "hung [] stall:0-2 kill:0-2", // each at its own line, so one may be waiting for another
		"stalled stalled quiet":   "stopped [] quiet:0-2 kill:0-2",
		"stalled stalled moves":   "stopped [] kill:0-2",
		"ended stalled ended":     "hung [1] stall:1 kill:1",
	} {
		s := started()
		for rank, state := range strings.Fields(states) {
			if state == "ended" {
				s.say(rank, time.Second, "hpclog", "info", "end\tstatus=0 _kind=end")
				continue
			} else if state != "moves" {
				s.stalls(rank, state, "blocked in open of a")
			}
			s.terminated(time.Hour, rank)
		}
		s.wants(t, want)
	}
}

func TestHandlerOfTheSignalDoesNotHideAStall(t *testing.T) {
	s := started()
	s.say(0, time.Second, "hpclog", "info", "end\tstatus=0 _kind=end")
	s.say(2, time.Second, "hpclog", "info", "end\tstatus=0 _kind=end")
	s.stalls(1, "stalled", "blocked in open of a")
	s.say(1, time.Hour, "hpclog", "info", "got SIGTERM\tsignal=SIGTERM sender_pid=5 _kind=signal")
	for i, state := range []string{"resumed", "quiet"} {
		s.say(1, time.Hour+time.Duration(1+i)*time.Second, "hpclog", "info", "news\tstate=%s waited_ns=1 _kind=stall", state)
	}
	s.dies(1, time.Hour+9*time.Second, "error", "status=1")
	s.wants(t, "hung [1] stall:1 kill:1")
}

func TestFailedWaitOfPyTorchBlamesOnlyARankThatWasLongAway(t *testing.T) {
	const call = "call=all_reduce of=all_reduce comm=torch size=3 members=0-2 seq="
	for took, want := range map[time.Duration]string{8 * time.Second: "hung [2]", time.Millisecond: "failed []"} {
		s := started()
		for rank := range 2 {
			s.say(rank, time.Minute, "torch", "error", "failed\t%s2 duration_ns=%d error=\"wait failed\" fatal=false _kind=call", call, took)
			s.say(rank, time.Minute, "torch", "info", "away\t%s2 state=outside waited_ns=1 _kind=call_state", call)
			s.dies(rank, time.Minute+time.Second, "fatal", "error=RuntimeError")
		}
		s.say(2, time.Minute, "torch", "info", "away\t%s1 state=outside waited_ns=%d _kind=call_state", call, took)
		s.terminated(time.Minute+2*time.Second, 2)
		if v := s.judge(t); fmt.Sprintf("%s [%s]", v.Outcome, v.Blamed) != want {
			t.Errorf("after %v: %s", took, brief(v))
		}
	}
}

func TestHelpersCrashDoesNotEndARankThatWasSeenToWaitOn(t *testing.T) {
	s := started()
	s.say(0, time.Second, "hpclog", "info", "end\tstatus=0 _kind=end")
	s.say(2, time.Second, "hpclog", "info", "end\tstatus=0 _kind=end")
	s.say(1, time.Second, "hpclog", "info", "start\tsize=3 host=n1 pid=8 parent=7 wrapper=6 role=helper _kind=start")
	s.ranks[1].WriteString("[crash][2027-01-15T08:00:02.000000Z][r1 t8][fatal] [ work.c:1 ] rank 1 on n1: crashed\tsignal=SIGSEGV _kind=crash\n")
	s.ranks[1].WriteString("[hpclog][2027-01-15T08:00:02.000000Z][r1 t8][info] [ hpclog:0 ] end\tsignal=SIGSEGV _kind=end\n")
	s.say(1, 3500*time.Millisecond, "hpclog", "warn", "nothing\tstate=stalled waited_ns=1000000000 detail=blocked _kind=stall")
	s.terminated(3600*time.Millisecond, 1)
	if v := s.judge(t); v.Outcome != Hung {
		t.Error(brief(v))
	}
}
