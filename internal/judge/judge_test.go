package judge

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

const segfault, peerError = "signal=SIGSEGV", "MPI_Recv failed\tcall=MPI_Recv comm=world peer=2 tag=0 error=MPI_ERR_OTHER fatal=true _kind=call"

func TestOutcomeAndBlame(t *testing.T) {
	for _, c := range []struct {
		name, want string
		logged     []int
		tell       func(*story)
	}{
		{"all end with status 0", "succeeded []", nil, func(s *story) { s.endsWell(0, 1, 2) }},
		{"one end is not seen", "unknown []", nil, func(s *story) { s.endsWell(0, 1) }},
		{"one log is missing", "unknown []", []int{0, 1}, func(s *story) { s.endsWell(0, 1) }},
		{"one status is not known", "unknown []", nil, func(s *story) {
			s.endsWell(0, 1)
			s.say(2, time.Hour, "hpclog", "info", "end\t_kind=end")
		}},
		{"only the end record has the status", "failed [2] exit:2", nil, func(s *story) {
			s.endsWell(0, 1)
			s.say(2, time.Hour, "hpclog", "info", "end\tstatus=3 _kind=end")
		}},
		{"a crash ends the others", "failed [2] crash:2 consequence:0-1", nil, func(s *story) {
			s.dies(2, time.Minute, "fatal", segfault)
			s.terminated(time.Minute+time.Second, 0, 1)
		}},
		{"all get SIGTERM", "stopped [] kill:0-2", nil, func(s *story) { s.terminated(time.Minute, 0, 1, 2) }},
		{"SIGTERM proves nothing while a log is missing", "unknown [] kill:0-1", []int{0, 1}, func(s *story) { s.terminated(time.Minute, 0, 1) }},
		{"a handler of SIGTERM exits with 1", "stopped [] kill:0-2", nil, func(s *story) {
			s.terminated(time.Minute, 0, 1)
			s.say(2, time.Minute, "hpclog", "info", "got SIGTERM\tsignal=SIGTERM _kind=signal")
			s.dies(2, time.Minute+time.Second, "error", "status=1")
		}},
		{"SIGKILL to all", "unknown [] kill:0-2", nil, func(s *story) {
			for rank := range 3 {
				s.dies(rank, time.Minute, "error", "signal=SIGKILL whole_task=true")
			}
		}},
		{"a recovery makes no kill look early", "unknown [] kill:0-2", nil, func(s *story) {
			s.dies(0, time.Minute, "error", "signal=SIGKILL whole_task=true")
			s.dies(1, time.Hour, "error", "recovered=true")
			s.dies(2, time.Hour, "error", "recovered=true")
		}},
		{"the launcher dies", "stopped [] launcher:0-2", nil, func(s *story) {
			for rank := range 3 {
				s.say(rank, time.Minute, "hpclog", "warn", "gone\tlauncher=mpirun _kind=orphaned")
				s.dies(rank, time.Minute+time.Duration(rank)*time.Second, "error", "status=195")
			}
		}},
		{"MPI fails in the peer of a rank that crashed", "failed [2] crash:2 consequence:0-1", nil, func(s *story) {
			s.dies(2, time.Minute, "fatal", segfault)
			s.say(1, time.Minute, "mpi", "error", peerError)
			s.terminated(time.Minute+time.Second, 0)
		}},
		{"MPI fails in the peer of a rank without a log", "failed [] error:1 consequence:0", []int{0, 1}, func(s *story) {
			s.say(1, time.Minute, "mpi", "error", peerError)
			s.terminated(time.Minute+time.Second, 0)
		}},
		{"MPI fails in one rank, and all ends are seen", "failed [1] error:1 consequence:0,2", nil, func(s *story) {
			s.say(1, time.Minute, "mpi", "error", peerError)
			s.terminated(time.Minute+time.Second, 0, 2)
		}},
		{"a fatal record before an abort", "failed [1] error:1", nil, func(s *story) {
			s.say(1, time.Minute, "solver", "fatal", "no mesh")
			s.dies(1, time.Minute, "fatal", "signal=SIGABRT")
		}},
		{"a fatal record from a rank that goes on", "failed [2] error:1 crash:2 consequence:0-1", nil, func(s *story) {
			s.say(1, 2*time.Second, "solver", "fatal", "no mesh")
			s.dies(2, time.Minute, "fatal", segfault)
			s.terminated(time.Minute+time.Second, 0, 1)
		}},
		{"an MPI error that is handled", "succeeded []", nil, func(s *story) {
			s.say(1, time.Minute, "mpi", "error", "MPI_Send failed\tcall=MPI_Send error=MPI_ERR_COUNT fatal=false _kind=call")
			s.endsWell(0, 1, 2)
		}},
		{"a GPU's error that is ignored", "failed [1] error:1", nil, func(s *story) {
			s.say(1, time.Minute, "opencl", "error", "clFinish failed\tcall=clFinish error=CL_OUT_OF_RESOURCES")
			s.endsWell(0, 1, 2)
		}},
		{"the program's records on our channels are no reports", "succeeded [] error:0", nil, func(s *story) {
			s.say(1, time.Minute, "crash", "warn", "two cars collided\tstatus=3")
			s.say(0, time.Minute, "crash", "error", "rank 0 on the left: it diverged\tsignal=red")
			s.endsWell(0, 1, 2)
		}},
		{"a rank stays away", "hung [1] absence:1", nil, func(s *story) { s.inBarrier(0, 2); s.outside(1) }},
		{"the awaited rank has no log", "hung [] stall:0-1", []int{0, 1}, func(s *story) { s.inBarrier(0, 1) }},
		{"the awaited rank has no state", "hung [] stall:0,2 kill:0-2", nil, func(s *story) {
			s.inBarrier(0, 2)
			s.terminated(2*time.Minute, 0, 1, 2)
		}},
		{"a helper's early crash hides no hang", "hung [1] crash:2 absence:1", nil, func(s *story) {
			s.inBarrier(0, 2)
			s.outside(1)
			s.say(2, 2*time.Second, "hpclog", "info", "start\tsize=3 host=n2 pid=8 parent=7 wrapper=6 role=helper _kind=start")
			s.ranks[2].WriteString("[crash][2027-01-15T08:00:03.000000Z][r2 t8][fatal] [ probe.c:1 ] rank 2 on n2: crashed\tsignal=SIGSEGV _kind=crash\n")
		}},
		{"two ranks receive from each other", "hung [0-1] deadlock:0-1", nil, func(s *story) { s.receives(0, 1, ""); s.receives(1, 0, "") }},
		{"one of them has posted its send", "hung [] stall:0-1", nil, func(s *story) {
			s.call(0, 2*time.Second, "MPI_Isend", "comm=world count=1 type=MPI_INT bytes=4 peer=1 tag=0 nth=1")
			s.receives(0, 1, "")
			s.receives(1, 0, "")
		}},
		{"that send was received before", "hung [0-1] deadlock:0-1", nil, func(s *story) {
			s.call(0, 2*time.Second, "MPI_Isend", "comm=world count=1 type=MPI_INT bytes=4 peer=1 tag=0 nth=1")
			s.call(1, 2*time.Second, "MPI_Recv", "comm=world count=1 type=MPI_INT bytes=4 peer=0 tag=0 nth=1")
			s.receives(0, 1, "")
			s.receives(1, 0, "")
		}},
		{"the calls that would show a posted send are missing", "hung [] stall:0-1", nil, func(s *story) {
			s.receives(0, 1, " dumped_ns=1800000002000000000")
			s.receives(1, 0, "")
		}},
		{"a wait does not show which of its peers is late", "hung [] deadlock:0-2", nil, func(s *story) {
			s.state(0, "blocked", "MPI_Waitall", `requests=2 peers="1,2"`)
			s.inBarrier(1, 2)
		}},
		{"one of them is suspended", "unknown []", nil, func(s *story) { s.receives(0, 1, ""); s.receives(1, 0, " suspended=true") }},
		{"ranks leave a deadlock one by one", "hung [0-2] deadlock:0-2 kill:0-2", nil, func(s *story) {
			for rank := range 3 {
				s.receives(rank, (rank+1)%3, "")
				s.dies(rank, time.Duration(2+rank)*time.Minute, "error", fmt.Sprint("status=", 1+rank))
			}
		}},
		{"one rank reduces differently, in a log that a tool has rewritten", "failed [2] mismatch:2", nil, func(s *story) {
			for rank, fields := range []string{`size=3 seq=2 op=MPI_SUM`, `size=3.0 seq=2.0 op=MPI_SUM`, `size="3" seq="2" op=MPI_MAX`} {
				s.call(rank, time.Minute, "MPI_Allreduce", "comm=world "+fields)
			}
			s.endsWell(0, 1, 2)
		}},
		{"the rank that would break the tie has no log", "failed [] mismatch:2", []int{0, 2}, func(s *story) {
			s.call(0, time.Minute, "MPI_Allreduce", "comm=world size=3 seq=2 op=MPI_MAX")
			s.call(2, time.Minute, "MPI_Allreduce", "comm=world size=3 seq=2 op=MPI_SUM")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.logged == nil {
				c.logged = []int{0, 1, 2}
			}
			s := begun(c.logged...)
			c.tell(s)
			if v := s.wants(t, c.want); (v.Outcome == Unknown && len(v.Findings) == 0) && len(v.Limits) == 0 || v.Outcome == Succeeded && len(v.Limits) > 0 {
				t.Errorf("the limits are %q", v.Limits)
			}
		})
	}
}

func TestClockThatIsBehindDoesNotChangeTheOrder(t *testing.T) {
	s := &story{ahead: map[int]time.Duration{2: -700 * time.Millisecond}}
	s.begin(0, 1, 2)
	s.say(1, 2000*time.Millisecond, "solver", "error", "the cause")
	s.say(2, 2100*time.Millisecond, "solver", "error", "the effect")
	if v := s.wants(t, "unknown [] error:1 error:2"); len(v.Clocks) != 1 || v.Clocks[0].Host != "n2" || v.Clocks[0].Offset != -700*time.Millisecond {
		t.Errorf("the clocks are %+v", v.Clocks)
	}
}

func TestErrorKeepsItsFieldsAndPlace(t *testing.T) {
	s := begun(0, 1, 2)
	s.say(1, time.Minute, "solver", "error", "cannot restart\terror=\"open step.h5: no such file\" step=7")
	if f := s.wants(t, "unknown [] error:1").Findings[0]; f.Line != 11 || string(f.Fields["step"]) != "7" || string(f.Fields["error"]) != `"open step.h5: no such file"` {
		t.Errorf("%+v", f)
	}
}

func TestBlamedRankShowsItsRecordsSpansAndFailedLoad(t *testing.T) {
	s := begun(0, 1, 2)
	for i, rest := range []string{"step\tspan=begin n=4", "assemble\tspan=begin", "assemble\tspan=end", "solve\tspan=begin", "residual 9"} {
		s.say(1, time.Minute+time.Duration(i)*time.Second, "solver", "info", "%s", rest)
	}
	s.say(0, 65*time.Second, "solver", "info", "another rank's words")
	s.say(1, 65*time.Second, "unified", "debug", "Loaded libm.so")
	s.say(1, 65*time.Second, "unified", "debug", "Failed to load libdrv.so.1\tlibrary=libgpu.so cause=\"it needs libdrv.so.1\" _kind=load_failed")
	s.dies(1, 66*time.Second, "error", "status=1")
	got := fmt.Sprintf("%q", s.wants(t, "failed [1] exit:1").Findings[0].Evidence[0].Lines)
	for _, e := range s.judge(t).Findings[0].Evidence[1:] {
		got += fmt.Sprintf("%q", e.Lines)
	}
	const want = `["libgpu.so: it needs libdrv.so.1"]["step n=4 at app.c:11, for 6s" "solve at app.c:11, for 3s"]` +
		`["[solver] assemble span=end at app.c:11" "[solver] solve span=begin at app.c:11" "[solver] residual 9 at app.c:11"]`
	if got != want {
		t.Errorf("the evidence is %s", got)
	}
}

func TestEqualBacktracesAreShownOnce(t *testing.T) {
	s := begun(0, 1, 2)
	for rank := range 3 {
		s.dies(rank, time.Minute, "error", fmt.Sprintf(`status=%d frames="[{\"function\":\"die\",\"file\":\"mesh.c\",\"line\":3}]"`, 1+rank))
	}
	frames := 0
	for _, f := range s.wants(t, "failed [0-2] exit:0 exit:1 exit:2").Findings {
		frames += len(only(f.Details, func(d Detail) bool { return d.File == "mesh.c" }))
	}
	if frames != 1 {
		t.Errorf("the frame is shown %d times", frames)
	}
}

func TestSlowNodeIsNamedOnlyIfAllRanksAreKnown(t *testing.T) {
	for waits, want := range map[[3]int]bool{{40, 41, 5}: true, {40, 41, 30}: false, {90, 5, 6}: false, {-1, 41, 5}: false} {
		s := new(story)
		for rank, waited := range waits {
			if waited >= 0 {
				s.begin(rank)
				s.say(rank, time.Hour, "mpi", "info", "time\tsize=3 duration_ns=100000000000 waited_ns=%d000000000 polled_ns=0 _kind=time_in_mpi", waited)
			}
		}
		if notes := s.judge(t).Notes; mentions(notes, "node n2 (rank 2), which cost them 35s each") != want || !want && len(notes) > 0 {
			t.Errorf("%v: %q", waits, notes)
		}
	}
}

func TestKillIsComparedWithTheLimit(t *testing.T) {
	s := begun(0, 1, 2)
	for rank, rest := range []string{"resident_bytes=104857600", "resident_bytes=2040109465 growth_bytes_per_s=52428800 oom_kills=1 whole_task=false", "resident_bytes=104857600"} {
		s.dies(rank, time.Minute+time.Duration((rank+2)%3)*time.Second, "error", "signal=SIGKILL limit_bytes=2147483648 "+rest)
	}
	var texts []string
	for _, d := range s.wants(t, "failed [1] kill:1 consequence:0,2").Findings[0].Details {
		texts = append(texts, d.Text)
	}
	for _, figure := range []string{"1.9 GiB, growing by 50 MiB", "100 MiB, steady", "2.0 GiB, of which this rank had 94%", "ended 1 process"} {
		if !mentions(texts, figure) {
			t.Errorf("%q is not in %q", figure, texts)
		}
	}
}

// Each log may begin anywhere, as a flight recorder's does, and the clocks may be far apart.
func TestOnlyTheMessageThatNobodyReceivesIsReported(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 200 {
		s := &story{ahead: map[int]time.Duration{1: time.Duration(random.IntN(400)-200) * time.Millisecond}}
		const steps = 100
		skipped, counts := -1, map[[3]int]int{}
		var from [3]int
		for rank := range from {
			if round%2 == 0 {
				s.begin(rank)
			} else {
				s.start(rank)
				from[rank] = random.IntN(steps)
			}
		}
		for step := range steps {
			sender, tag := random.IntN(3), random.IntN(3)
			receiver := (sender + 1 + random.IntN(2)) % 3
			if step == steps-1 && round%4 == 0 {
				skipped = sender
			}
			counts[[3]int{sender, receiver, tag}]++
			nth, at := counts[[3]int{sender, receiver, tag}], 2*time.Second+time.Duration(step)*time.Millisecond
			fields := fmt.Sprintf("comm=world count=1 type=%s bytes=4 tag=%d nth=%d peer=", []string{"MPI_INT", "MPI_FLOAT"}[nth/2%2], tag, nth)
			if step >= from[sender] {
				s.call(sender, at, "MPI_Send", fmt.Sprint(fields, receiver))
			}
			if step >= from[receiver] && skipped < 0 {
				s.call(receiver, at, "MPI_Recv", fmt.Sprint(fields, sender))
			}
		}
		s.endsWell(0, 1, 2)
		if skipped < 0 {
			s.wants(t, "succeeded []")
		} else {
			s.wants(t, fmt.Sprintf("failed [%d] unreceived:%[1]d", skipped))
		}
	}
}

func TestLauncherOfAnotherMPIIsNoted(t *testing.T) {
	s := new(story)
	for rank := range 3 {
		s.start(rank)
		s.call(rank, time.Second, "MPI_Barrier", "comm=world size=1 seq=1")
	}
	if notes := s.judge(t).Notes; !mentions(notes, "another MPI") {
		t.Errorf("%q", notes)
	}
}
