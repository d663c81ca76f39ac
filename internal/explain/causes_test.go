package explain

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func (s *story) judge(t *testing.T) *Verdict {
	t.Helper()
	v, err := Read(t.Context(), Input{Paths: []string{"-"}, Stdin: strings.NewReader(s.ranks[0].String() + s.ranks[1].String() + s.ranks[2].String())})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestErrorKeepsItsFields(t *testing.T) {
	s := new(story)
	s.begin(0, 1, 2)
	s.say(1, time.Minute, "solver", "error", "cannot restart\terror=\"open step.h5: no such file\" step=7")
	s.say(2, time.Minute, "opencl", "error", "clEnqueueNDRangeKernel failed: CL_INVALID_WORK_GROUP_SIZE\tcall=clEnqueueNDRangeKernel error=CL_INVALID_WORK_GROUP_SIZE global=100 local=7")
	s.verdict(t, "app.c:11: cannot restart: open step.h5: no such file\n     step=7\n", "failed: CL_INVALID_WORK_GROUP_SIZE\n     global=100 local=7\n")
	if text, _ := json.Marshal(s.judge(t)); !strings.Contains(string(text), `"fields":{"error":"open step.h5: no such file","step":7}`) {
		t.Errorf("%s", text)
	}
}

func TestBlamedRankShowsItsRecordsSpansAndFailedLoad(t *testing.T) {
	s := new(story)
	s.begin(0, 1, 2)
	for i, rest := range []string{"step\tspan=begin n=4", "assemble\tspan=begin", "assemble\tspan=end", "solve\tspan=begin", "residual 9"} {
		s.say(1, time.Minute+time.Duration(i)*time.Second, "solver", "info", rest)
	}
	s.say(0, 65*time.Second, "solver", "info", "another rank's words")
	s.say(1, 65*time.Second, "unified", "debug", "Failed to load libdrv.so.1\tlibrary=libgpu.so cause=\"it needs libdrv.so.1: not found\" _kind=load_failed")
	s.say(1, 66*time.Second, "crash", "error", "rank 1 on n1: ended with status 1\tstatus=1 _kind=crash")
	s.verdict(t, "could not load:\n     | libgpu.so: it needs libdrv.so.1: not found\n",
		"Open spans of rank 1:\n     | step n=4 at app.c:11, for 6s\n     | solve at app.c:11, for 3s\n", "| [solver] residual 9 at app.c:11\n")
	if text := s.judge(t).Text(); strings.Contains(text, "another rank") {
		t.Error(text)
	}
}

func TestSlowNodeIsNamed(t *testing.T) {
	for waits, want := range map[[3]int]string{{40, 41, 5}: "waiting for node n2 (rank 2), which cost them 35s each, or 35% of the run", {40, 41, 30}: "", {90, 5, 6}: ""} {
		s := new(story)
		s.begin(0, 1, 2)
		for rank, waited := range waits {
			s.say(rank, time.Hour, "mpi", "info", fmt.Sprintf("time\tsize=3 duration_ns=100000000000 waited_ns=%d000000000 polled_ns=0 _kind=time_in_mpi", waited))
		}
		if notes := strings.Join(s.judge(t).Notes, ""); !strings.Contains(notes, want) || want == "" && notes != "" {
			t.Errorf("%v: %q", waits, notes)
		}
	}
}

func TestKillIsComparedWithTheLimit(t *testing.T) {
	s := new(story)
	s.begin(0, 1, 2)
	for rank, rest := range []string{"resident_bytes=104857600", "resident_bytes=2040109465 growth_bytes_per_s=52428800 oom_kills=1 whole_task=false", "resident_bytes=104857600"} {
		s.say(rank, time.Minute+time.Duration((rank+2)%3)*time.Second, "crash", "error", "rank on n: killed\tsignal=SIGKILL limit_bytes=2147483648 "+rest+" _kind=crash")
	}
	s.verdict(t, "1. Rank 1", "1.9 GiB, growing by 50 MiB a second", "100 MiB, steady", "limit is 2.0 GiB, of which this rank had 94%", "the OOM killer has ended 1 process")
}

func TestRanksThatLeaveAHangOneByOneAreNotBlamed(t *testing.T) {
	s := new(story)
	s.begin(0, 1, 2)
	for rank := range 3 {
		s.say(rank, time.Minute, "mpi", "warn", fmt.Sprintf("waiting\tcall=MPI_Recv comm=world peer=%d tag=0 state=blocked waited_ns=50000000000 hang=true", (rank+1)%3))
		s.say(rank, time.Duration(2+rank)*time.Minute, "crash", "error", fmt.Sprintf("rank on node: ended with status %d\tstatus=%[1]d", 1+rank))
	}
	if v := s.judge(t); len(v.Findings) != 2 || v.Findings[0].Kind != "deadlock" || v.Findings[1].Kind != killed {
		t.Error(v.Text())
	}
}

// Each log may begin anywhere, as a flight recorder's does, and the clocks may be far apart.
func TestOnlyTheMessageThatNobodyReceivesIsReported(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 300 {
		s := &story{ahead: map[int]time.Duration{1: time.Duration(random.IntN(400)-200) * time.Millisecond}}
		const steps = 200
		skipped, counts := -1, map[[3]int]int{}
		var from [3]int
		for rank := range from {
			s.say(rank, 0, "hpclog", "info", fmt.Sprintf("start\tsize=3 host=n%d pid=7", rank))
			if round%2 == 0 {
				s.say(rank, time.Second, "mpi", "debug", "MPI_Init\tcall=MPI_Init duration_ns=1")
			} else {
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
			for _, side := range []struct {
				rank, peer int
				name       string
			}{{sender, receiver, "MPI_Send"}, {receiver, sender, "MPI_Recv"}} {
				if step >= from[side.rank] && (skipped < 0 || side.rank == sender) {
					s.say(side.rank, 2*time.Second+time.Duration(step)*time.Millisecond, "mpi", "debug", fmt.Sprintf("%s\tcall=%[1]s comm=world count=1 type=%s bytes=4 peer=%d tag=%d nth=%d duration_ns=1",
						side.name, []string{"MPI_INT", "MPI_FLOAT"}[counts[[3]int{sender, receiver, tag}]%2], side.peer, tag, counts[[3]int{sender, receiver, tag}]))
				}
			}
		}
		for rank := range from {
			s.say(rank, time.Minute, "mpi", "debug", "MPI_Finalize\tcall=MPI_Finalize duration_ns=1")
		}
		v := s.judge(t)
		if skipped < 0 && len(v.Findings) > 0 || skipped >= 0 && (len(v.Findings) != 1 || v.Findings[0].Kind != "unreceived" || !v.Findings[0].Ranks.Has(skipped)) {
			t.Fatalf("round %d:\n%s", round, v.Text())
		}
	}
}
