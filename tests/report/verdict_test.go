//go:build linux

package report

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// These tests are on what the page has in common with hpclog why.

// agreesWithWhy wants the verdict's headline, limits and use on the page, and just its blamed ranks marked so.
func (p *page) agreesWithWhy(logs string) {
	p.Helper()
	var v struct {
		Blamed string
		Limits []string
	}
	p.Must(json.Unmarshal([]byte(p.Run(Hpclog(), "why", logs, "--format", "json").Stdout), &v))
	text := p.Run(Hpclog(), "why", logs).Stdout
	p.says("#verdict .fine", "^"+regexp.QuoteMeta(strings.Split(text, "\n")[1])+"$")
	for _, limit := range v.Limits {
		p.says("#verdict", regexp.QuoteMeta("Limit: "+limit))
	}
	for _, use := range regexp.MustCompile(`(?m)^(Use|Memory): .*`).FindAllString(text, -1) {
		p.says("#use > p", regexp.QuoteMeta(use))
	}
	if marked := p.eval(`$$("#marks .blamed + [data-ranks]").map((link) => link.dataset.ranks).join()`); marked != v.Blamed {
		p.Errorf("the page blames %q, and why %q", marked, v.Blamed)
	}
}

func TestSlowRankIsMarkedAndHasOneFigure(t *testing.T) {
	j := mpiJob(t)
	charted(j, "4", "--trace mpi --hang 5m", "lags").Wait().Exits(0)
	advice := regexp.MustCompile(`waiting for rank 2.*they spent (\S+) in MPI, against its (\S+?)[.;] `).FindStringSubmatch(j.Run(Hpclog(), "why").Stdout)
	if advice == nil {
		t.Fatal("why does not name rank 2")
	}
	show(j, "hpclog-logs", func(p *page) {
		p.agreesWithWhy("hpclog-logs")
		p.says("#advice", regexp.QuoteMeta(advice[0]))
		j.Equal("marks", p.marks(), []string{"rank 2: slow"})
		p.says("#mpi > p", fmt.Sprintf(`^Least %s \(rank 2\), median %s,`, advice[2], advice[1]))
		p.says("#mpi .bars > span", fmt.Sprintf(`rank 2 \(slow\)\n\n%s\n`, advice[2]))
		j.Never(p.text("#marks, #mpi td"), "spent", "MPI_Init")
	})
}

func TestPeakOfMemoryOutlastsTheFlightRecorder(t *testing.T) {
	j := mpiJob(t)
	charted(j, "2", "--record mem --record-size 64KiB", "allocates").Wait().Exits(0)
	show(j, "hpclog-logs", func(p *page) {
		p.agreesWithWhy("hpclog-logs")
		p.says("#memory h3", "^host peak 801 MB, on rank 1$")
		p.says("#memory p", "No curve has ranks 0-1")
		p.click("#verdict .link")
		p.says("#details", "^no room")
	})
}

func TestLiveHealthyJobGetsAPage(t *testing.T) {
	j := mpiJob(t)
	job := MPIs[0].Launch(j.With("HPCLOG_RECORD=all", "HPCLOG_OUTPUT=logs/run.%r.log"), "2", MPIs[0].Compile(j, Data("charted.c"), Shared()...), "runs")
	j.Eventually("it runs", func() bool { return strings.Count(Contents(job.Out), "running") > 10 })
	j.RunBeside(Hpclog(), "report", "logs").Exits(0)
	j.Write("stop", "")
	job.Wait().Exits(0)
	browse(j, chromium, func(p *page) {
		p.says("#verdict.unsure .fine", "^The job is running")
		p.enter("search", "all is well")
		p.says("#shown", `^[1-9]\d+ of`)
	})
}

func TestOnlyTheRanksThatWhyBlamesAreRed(t *testing.T) {
	j := NewJob(t)
	generate(j, 6, 3, func(rank int) bool { return rank != 4 }, func(l *logs, at time.Duration, rank, step int) {
		l.add("solver", at, rank, "info", "step")
		if rank == 1 && step == 0 {
			l.add("solver", at, rank, "error", "a file is missing")
		} else if rank == 2 && step == 2 {
			l.add("hpclog", at, rank, "info", "flight recorder ends\t_kind=flight_end")
			l.add("crash", at, rank, "fatal", "rank 2: got a signal\tsignal=SIGSEGV _kind=crash")
		}
	})
	show(j, "logs", func(p *page) {
		p.agreesWithWhy("logs")
		j.Equal("marks", p.marks(), []string{"rank 1: error", "rank 2: crash", "rank 4: no log"})
		p.says("#names .blamed", "^rank 2$")
	})
}

func TestTotalsDoNotMakeARankLookTraced(t *testing.T) {
	j := NewJob(t)
	generate(j, 4, 20, all, func(l *logs, at time.Duration, rank, step int) {
		if rank < 2 {
			l.add("solver", at, rank, "info", "step")
		}
		if step == 19 {
			l.add("mem", at, rank, "info", "host at exit\tspace=host blocks=0 bytes=0 peak_bytes=64 _kind=memory_total")
			timeInMPI(l, at, 4, rank, time.Second)
		}
	})
	show(j, "logs", func(p *page) { j.Equal("marks", p.marks(), []string{"rank 2: no trace", "rank 3: no trace"}) })
}

func TestShowGoesToTheFailingRecordAndNotToAMarkOfItsTime(t *testing.T) {
	j := NewJob(t)
	generate(j, 2, 3, all, func(l *logs, at time.Duration, rank, step int) {
		if rank == 1 && step == 1 {
			l.add("hpclog", at, rank, "info", "flight recorder ends\t_kind=flight_end")
			l.add("hpclog", at, rank, "info", "residual = nan\tstate=nan computed=true stream=stdout _kind=odd_number")
			l.add("stdout", at, rank, "info", "starting the next step\t_kind=output")
			l.add("stdout", at+time.Millisecond, rank, "info", "residual = nan\t_kind=output")
		}
	})
	show(j, "logs", func(p *page) {
		p.click("#verdict .link")
		p.says("#details", "^residual = nan.*Channelstdout")
	})
}

func TestLongVerdictFitsTheFirstScreenAndUnfolds(t *testing.T) {
	j := NewJob(t)
	long := strings.Repeat("and so on ", 70)
	generate(j, 40, 2, func(rank int) bool { return rank != 39 }, func(l *logs, at time.Duration, rank, step int) {
		l.add("stderr", at, rank, "info", "%s\t_kind=output", long)
		if step == 1 {
			l.add("crash", at, rank, "fatal", "rank %d: %s\tsignal=SIG%[1]d frames=%[3]q _kind=crash", rank, long,
				"["+strings.Repeat(fmt.Sprintf(`{"function":"f%d_%s","file":"a.c","line":1},`, rank, strings.Repeat("x", 200)), 20)+`{"function":"main"}]`)
		}
	})
	show(j, "logs", func(p *page) {
		p.resize(1280, 650)
		const bottom = `$("#verdict").getBoundingClientRect().bottom + scrollY`
		folded := p.number(bottom)
		p.eval(`$$("#verdict details").map((fold) => fold.open = true)`)
		if unfolded := p.number(bottom); folded > 650 || unfolded < 3000 {
			t.Errorf("the verdict ends at %v px, and unfolded at %v", folded, unfolded)
		}
		p.agreesWithWhy("logs")
	})
}

func TestStepsAndArrayTasksAreNamed(t *testing.T) {
	j := NewJob(t)
	for task := range 3 {
		for step := range 2 {
			slurm := fmt.Sprintf("SLURM_JOB_ID=%d SLURM_ARRAY_JOB_ID=70 SLURM_ARRAY_TASK_ID=%d SLURM_STEP_ID=%d SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1", 71+task, task, step)
			j.With(strings.Fields(slurm)...).Run(Hpclog(), "run", "--hang", "5m", "--", "test", fmt.Sprint(task, step), "!=", "1 1")
		}
	}
	show(j, "hpclog-logs", func(p *page) {
		p.agreesWithWhy("hpclog-logs")
		p.says("header p", "^Step 1 of array task 70_1 · 1 rank ·")
		p.says("#steps summary", "6 parts: 1 failed, 5 succeeded")
		p.says("#steps td", "Step 0 of array task 70_2\n.*\n1\nsucceeded\n--run 70_2.0\n", "failed: .*\nThis one")
		j.Run(Hpclog(), "report", "--run", "70_2.0").Exits(0)
		p.open("")
		p.says("header p", "^Step 0 of array task 70_2 ·")
	})
}

func TestWorkersRecordsSayThatTheyAre(t *testing.T) {
	j := mpiJob(t)
	charted(j, "1", "--trace solver --hang 5m", "forks").Wait().Exits(0)
	show(j, "hpclog-logs", func(p *page) {
		p.enter("channel", "solver")
		j.Once(p.rows(), `^\S+ r0 from the rank\n\S+ r0 worker \d+ from its child$`)
		p.enter("search", "worker")
		p.click("#list .record")
		p.says("#details dt, #details dd", `Rank\n0\n.*\n.*\nProcess\nworker \d+: \S+ forks\n`)
	})
}
