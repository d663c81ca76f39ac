package judge

import (
	"strings"
	"testing"
	"time"
)

const minuteOfUse = "use\tduration_ns=60000000000 peak_bytes=1000000000 "

func (s *story) prints(rank int, at time.Duration, section, text string) {
	s.say(rank, at, "hpclog", "info", "%s\tsection=%q pattern=%d stream=stderr _kind=cause", text, section, len(section))
}

func TestCausesWithoutADeath(t *testing.T) {
	logs := func(lines ...string) func(*story) {
		return func(s *story) {
			for i, line := range lines {
				s.say(1, time.Duration(2+i)*time.Second, "solver", "info", "%s", line)
			}
		}
	}
	for name, c := range map[string]struct {
		want string
		tell func(*story)
	}{
		"a number becomes NaN":           {"failed [] nan:1", logs("x 1", "x nan", "x nan", "x nan")},
		"its last value is NaN":          {"succeeded [] nan:1", logs("x 1", "x nan")},
		"one block of two is NaN":        {"failed [] nan:1", logs("x 1", "x nan", "x 1", "x nan", "x 1", "x nan", "x 1")},
		"a field becomes infinite":       {"failed [] nan:1", logs("step\tx=1.5", "step\tx=+Inf", "step\tx=+Inf", "step\tx=+Inf")},
		"it was NaN from the start":      {"succeeded [] nan:1", logs("x nan")},
		"it was infinite from the start": {"succeeded []", logs("x inf")},
		"it is finite again":             {"succeeded []", logs("x 1", "x nan", "x 2")},
		"a fatal box":                    {"failed [] output:0", func(s *story) { s.prints(0, time.Minute, "fatal", "no mesh") }},
		"a doubt":                        {"succeeded [] output:0", func(s *story) { s.prints(0, time.Minute, "doubt", "not converged") }},
		"an error that was handled":      {"succeeded []", func(s *story) { s.prints(0, time.Minute, "error", "HDF5: no such file") }},
		"a full quota": {"failed [] disk:2", func(s *story) {
			s.say(2, time.Minute, "hpclog", "info", "full\tresource=quota path=/home/a bytes=4096 _kind=exhausted")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := begun(0, 1, 2)
			c.tell(s)
			s.endsWell(0, 1, 2)
			s.wants(t, c.want)
		})
	}
}

func TestNaNThatPassedIsNamedBesideTheOneThatLasted(t *testing.T) {
	s := begun(0, 1, 2)
	for i, line := range []string{`x\t1`, `x\tnan`, `x\t2`} {
		s.say(2, time.Duration(2+i)*time.Second, "solver", "info", "%s", line)
		s.say(1, time.Duration(5+i)*time.Second, "solver", "info", "residual nan")
	}
	s.endsWell(0, 1, 2)
	f := s.wants(t, "failed [] nan:1").Findings[0]
	if !strings.Contains(f.Summary, "the first lasting NaN") || len(f.Details) != 1 || !strings.HasPrefix(f.Details[0].Text, "before that, rank 2 logged the first NaN") {
		t.Errorf("the finding is %q, with %v", f.Summary, f.Details)
	}
}

func TestLimitIsNamedOnlyForARecentSignAndAFiniteValue(t *testing.T) {
	for _, c := range []struct {
		limits, want string
		printed      time.Duration
	}{
		{"address_space=1000000", "failed [1] limit:1 exit:1", time.Hour},
		{"address_space=1000000", "failed [1] exit:1", time.Minute},
		{"stack=1000000", "failed [1] exit:1", time.Hour},
	} {
		s := begun(0, 1, 2)
		s.prints(1, c.printed, "memory", "std::bad_alloc")
		s.say(1, time.Hour, "hpclog", "info", "limits\t%s _kind=limits", c.limits)
		s.dies(1, time.Hour, "error", "status=1")
		s.endsWell(0, 2)
		if v := s.wants(t, c.want); (v.Findings[len(v.Findings)-1].Printed != "") != (c.printed == time.Hour) {
			t.Errorf("%+v", v.Findings)
		}
	}
}

func TestHandlesAreBlamedOnlyIfTheyRanOut(t *testing.T) {
	for failure, want := range map[string]string{
		"call=MPI_Comm_split error=MPI_ERR_OTHER": "failed [1] leak:1 error:1",
		"call=MPI_Comm_split error=MPI_ERR_ARG":   "failed [1] error:1",
		"call=MPI_Recv error=MPI_ERR_OTHER":       "failed [1] error:1",
	} {
		s := begun(0, 1, 2)
		s.say(1, 2*time.Second, "mpi", "info", "many\thandles=communicators count=1024 of=MPI_Comm_dup _kind=hoard")
		s.say(1, time.Minute, "mpi", "error", "failed\t%s comm=world fatal=true _kind=call", failure)
		s.endsWell(0, 2)
		s.wants(t, want)
	}
}

func TestAdviceOnUse(t *testing.T) {
	const busy, held = "cpu_ns=59000000000 millithreads=1000 bound=0-7", "cpus=8 held_cpus=8 cpus_per_core=1 limit_bytes=64000000000"
	for name, c := range map[string]struct{ setup, use, want string }{
		"one of eight cores works":     {held, busy, "idle"},
		"no batch system holds them":   {"cpus=8 limit_bytes=64000000000", busy, ""},
		"they feed a GPU":              {held, busy + " gpu=true", ""},
		"they are held for the memory": {"cpus=8 held_cpus=8 limit_bytes=1500000000", busy, ""},
		"each core's twin is idle":     {"cpus=8 held_cpus=8 cpus_per_core=2 limit_bytes=64000000000", "cpu_ns=236000000000 millithreads=4000 bound=0-7", ""},
		"all work":                     {held, "cpu_ns=470000000000 millithreads=8000 bound=0-7", ""},
		"eight threads on one":         {held, `cpu_ns=59000000000 millithreads=8000 bound="3"`, "threads"},
		"swapped out":                  {held, "cpu_ns=9000000000 millithreads=200 bound=0-7 major_faults=90000 swap_bytes=800000000", "swapping"},
		"a mapped file is read":        {"cpus=8 limit_bytes=64000000000", "cpu_ns=9000000000 millithreads=200 bound=0-7 major_faults=90000", ""},
	} {
		s := begun(0, 1, 2)
		for rank := range 3 {
			s.say(rank, 2*time.Second, "hpclog", "info", "set-up\t%s _kind=setup", c.setup)
			s.say(rank, time.Minute, "hpclog", "info", "%s%s _kind=use", minuteOfUse, c.use)
		}
		s.endsWell(0, 1, 2)
		if v := s.wants(t, "succeeded []"); v.Use.Waste != c.want || len(v.Notes) != min(len(c.want), 1) {
			t.Errorf("%s: got %q, %q", name, v.Use.Waste, v.Notes)
		}
	}
}

func TestSlowNodeGetsOneNoteWithItsReason(t *testing.T) {
	for throttled, want := range map[string]string{"0": "--exclude", "40000000000": "; it kept being throttled"} {
		s := begun(0, 1, 2)
		s.say(2, 2*time.Second, "hpclog", "info", "set-up\tmillicores=500 _kind=setup")
		s.say(2, time.Minute, "hpclog", "info", "%sthrottled_ns=%s _kind=use", minuteOfUse, throttled)
		for rank, waited := range []time.Duration{30, 30, 1} {
			s.say(rank, time.Minute, "mpi", "info", "time\tsize=3 duration_ns=60000000000 waited_ns=%d _kind=time_in_mpi", waited*time.Second)
		}
		s.endsWell(0, 1, 2)
		if v := s.wants(t, "succeeded []"); len(v.Notes) != 1 || !strings.Contains(v.Notes[0], "node n2") || !strings.Contains(v.Notes[0], want) {
			t.Errorf("%q", v.Notes)
		}
	}
}

func TestSIGTERMThatWasLongOutlivedIsMentioned(t *testing.T) {
	s := begun(0, 1, 2)
	s.say(1, time.Minute, "hpclog", "info", "got SIGTERM\tsignal=SIGTERM sender_pid=5 sender=cron _kind=signal")
	s.endsWell(0, 1, 2)
	if v := s.wants(t, "succeeded []"); !mentions(v.Notes, "rank 1 got SIGTERM from cron") {
		t.Errorf("%q", v.Notes)
	}
}

func TestTimeLimitIsNamedOnlyNearIt(t *testing.T) {
	for deadline, want := range map[int]string{50: ", at the job's time limit", 180: ", 2m0s before the job's time limit", 7200: "(process 5)", -600: "(process 5)"} {
		s := begun(0, 1, 2)
		s.say(0, 2*time.Second, "hpclog", "info", "set-up\tdeadline=%d _kind=setup", 1800000000+deadline)
		s.terminated(time.Minute, 0, 1, 2)
		if v := s.wants(t, "stopped [] kill:0-2"); !strings.HasSuffix(v.Findings[0].Summary, want) {
			t.Error(v.Findings[0].Summary)
		}
	}
}
