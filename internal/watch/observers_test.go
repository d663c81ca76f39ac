//go:build linux

package watch

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

func subject(env ...string) drain.Subject {
	origin := settings.NewOrigin(env, "/", 7, nil)
	config, _ := settings.Compile(origin)
	return drain.Subject{Origin: origin, Config: config}
}

// tell returns the findings as "kind: message", or "dump: reason".
func tell(o drain.Observer, news drain.News) (texts []string) {
	findings, _ := o.Observe(&news)
	for _, f := range findings {
		if f.Event.Site != nil {
			texts = append(texts, f.Event.Site.Kind.Name()+": "+f.Event.Message())
		} else {
			texts = append(texts, "dump: "+f.Dump)
		}
	}
	return texts
}

func TestRankThatDiesInAStallHasNotGoneOn(t *testing.T) {
	rank := exec.Command("tail", "-f", "/dev/null")
	if err := rank.Start(); err != nil {
		t.Fatal(err)
	}
	s := &stalls{diagnosis: new(Diagnosis)}
	news := drain.News{Subject: subject("HPCLOG_HANG=1h"), Occasion: drain.Tick}
	news.Proc, news.Origin.Role = fmt.Sprint("/proc/", rank.Process.Pid), record.RoleRank
	tell(s, news)
	s.state, s.since, s.nextDue = record.Quiet, time.Now(), time.Time{}
	_, _ = rank.Process.Kill(), rank.Wait()
	if told := tell(s, news); told != nil {
		t.Error(told)
	}
}

func TestHangIsReportedOnceAndThenThatItIsOver(t *testing.T) {
	site, _ := record.NewSite(record.Statement{Text: "MPI_Recv", Syntax: record.SyntaxLiteral, Caller: new(record.Caller)})
	h := &hangs{diagnosis: new(Diagnosis)}
	for i, step := range []struct {
		since uint64
		age   time.Duration
		want  []string
	}{
		{1, time.Second, nil},
		{1, 2 * time.Second, []string{"dump: hang", "call_state: MPI_Recv has not returned for 2s"}},
		{1, time.Hour, nil},
		{2, 0, []string{"call_state: going on after MPI_Recv"}},
		{2, time.Second, nil},
	} {
		call := drain.Call{Event: record.Event{Site: site}, State: record.Blocked, Since: step.since, Age: step.age}
		if got := tell(h, drain.News{Occasion: drain.Tick, MPI: drain.MPI{Calls: []drain.Call{call}}, Subject: subject("HPCLOG_HANG=2s")}); !slices.Equal(got, step.want) {
			t.Errorf("step %d: %q, want %q", i, got, step.want)
		}
	}
}

func TestEachWayToEndGetsItsReportAndItsWordForLiveBlocks(t *testing.T) {
	status := func(raw int) *syscall.WaitStatus { return new(syscall.WaitStatus(raw)) }
	for name, c := range map[string]struct {
		death  drain.Death
		report string
		blocks record.Kind
	}{
		"exit":                  {drain.Death{Exited: true, Status: status(3 << 8)}, "", record.KindLeak},
		"script_that_ends_well": {drain.Death{Supervised: true, Status: status(0)}, "", record.KindLeak},
		"bad_status_under_run":  {drain.Death{Exited: true, Supervised: true, Status: status(3 << 8)}, "process 7 ended with status 3", record.KindLeak},
		"kill":                  {drain.Death{Status: status(9)}, "ended without exit: it was killed by SIGKILL", record.KindLiveBlocks},
		"unknown_status":        {drain.Death{Recovered: true}, "_exit; this record has the time of its recovery", record.KindLiveBlocks},
		"go_panic":              {drain.Death{Supervised: true, Status: status(2 << 8), Panic: "panic: oh"}, "panic: oh", record.KindLiveBlocks},
	} {
		dead, m := subject(), &memory{ledger: new(Ledger)}
		dead.Death = &c.death
		see(m.ledger, record.KindAllocated, 1, 16, 100)
		reports, _ := new(crashes).Observe(&drain.News{Occasion: drain.Ending, Subject: dead})
		var blocks []string
		for _, report := range reports {
			blocks = tell(m, drain.News{Occasion: drain.Records, Events: []record.Event{report.Event}, Subject: dead})
		}
		blocks = append(blocks, tell(m, drain.News{Occasion: drain.Closing, Subject: dead})...)
		if (c.report == "") != (len(reports) == 0) || len(reports) > 0 && !strings.Contains(reports[0].Event.Message(), c.report) {
			t.Errorf("%s: %d reports, or not %q", name, len(reports), c.report)
		}
		if len(blocks) != 2 || !strings.HasPrefix(blocks[1], c.blocks.Name()+":") {
			t.Errorf("%s: the ledger says %q", name, blocks)
		}
	}
}

func TestOnlyAWorkerThatItsPoolEndsGetsNoReport(t *testing.T) {
	status := func(raw int) *syscall.WaitStatus { return new(syscall.WaitStatus(raw)) }
	outOfMemory := drain.Death{}
	outOfMemory.Memory.OOMKills = 1
	for i, death := range []drain.Death{{Status: status(0)}, {Status: status(15)}, {}, {Status: status(9)}, {Status: status(1 << 8)}, outOfMemory} {
		for _, isRank := range []bool{false, true} {
			dead := subject()
			if dead.Death, dead.Origin.Worker = &death, true; isRank {
				dead.Origin.SetRank(1, 3)
			}
			if reports, _ := new(crashes).Observe(&drain.News{Occasion: drain.Ending, Subject: dead}); (len(reports) == 0) != (i < 3 && !isRank) {
				t.Errorf("death %d, as a rank %v: %d reports", i, isRank, len(reports))
			}
		}
	}
}

func TestPanicHasTheFramesOfItsOwnGoroutine(t *testing.T) {
	report := describePanic("panic: oh\n\ngoroutine 1 [running]:\npanic({0x1, 0x2})\n\t/go/panic.go:8 +0x1\nmain.(*T).solve(...)\n\t/a b/main.go:12\n\n" +
		"goroutine 2 [sleep]:\nmain.other()\n\t/a b/main.go:30 +0x2\n")
	var frames []record.Frame
	err := json.Unmarshal([]byte(report.Fields[len(report.Fields)-1].Text), &frames)
	want := []record.Frame{{Function: "panic", File: "/go/panic.go", Line: 8}, {Function: "main.(*T).solve", File: "/a b/main.go", Line: 12}}
	if err != nil || !slices.Equal(frames, want) || fmt.Sprint(report.Place.Function, report.Place.Line) != "main.(*T).solve12" {
		t.Errorf("%+v at %+v (%v)", frames, report.Place, err)
	}
}

// Before Linux 6.15, the status dies with the parent.
func TestEndThatNobodySawIsNoCleanEnd(t *testing.T) {
	for want, death := range map[string]drain.Death{
		"crash: ": {Supervised: true}, "dump: an end that nobody saw": {Supervised: true, Exited: true}, "time of its recovery": {Recovered: true},
	} {
		s := subject(settings.WrapperVar + "=5 /")
		s.Death = &death
		if got := tell(new(crashes), drain.News{Occasion: drain.Ending, Subject: s}); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%+v: got %q, want %q", death, got, want)
		}
	}
}
