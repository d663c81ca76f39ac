//go:build linux

package tests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
)

type finding struct {
	Kind, Ranks, Call, File, Summary string
	Line                             int
}

func (j *job) why(words ...string) []finding {
	j.Helper()
	var verdict struct{ Findings []finding }
	r := j.runBeside(append([]string{hpclog(), "why", "--format", "json"}, words...)...)
	if json.Unmarshal([]byte(r.stdout), &verdict) == nil {
		r.exits(min(len(verdict.Findings), 1))
	}
	return verdict.Findings
}

// failing runs a scenario of mpi_bugs.c. A job that hangs is cancelled once all ranks have said so.
func (m mpi) failing(j *job, scenario string) {
	j.Helper()
	p := j.start(slices.Concat([]string{"mpirun." + m.name}, m.flag,
		[]string{"-n", "4", hpclog(), "run", "--record", "mpi", "--hang", "2s", "--", m.compile(j, data("mpi_bugs.c")), scenario})...)
	j.eventually("the job hangs or ends", func() bool {
		hung, ended := 0, 0
		for rank := range 4 {
			log := j.read(fmt.Sprintf("hpclog-logs/run.%d.log", rank))
			_, last, _ := strings.Cut(log[max(strings.LastIndex(log, "state="), 0):], " hang=")
			hung, ended = hung+min(len(last), 1), ended+strings.Count(log, "] end")
		}
		if hung == 4 && ended == 0 && len(j.why()) > 0 { // the verdict on the live job
			_ = p.Process.Signal(syscall.SIGTERM)
			return true
		}
		return ended == 4
	})
	p.wait()
}

func TestWhyNamesTheGuiltyRank(t *testing.T) {
	for _, c := range []struct{ scenario, kind, ranks, call, line, says string }{
		{"cycle", "deadlock", "1-3", "MPI_Recv", "the cycle", "1 -> 2 -> 3 -> 1"},
		{"polling_cycle", "deadlock", "2-3", "MPI_Test", "the poll", "2 -> 3 -> 2"},
		{"kind", "mismatch", "2", "MPI_Barrier", "the odd call", "others called MPI_Allreduce"},
		{"spin", "absence", "2", "MPI_Barrier", "the last barrier", "never reached"},
		{"segfault", "crash", "2", "", "the fault", "SIGSEGV"},
		{"kill", "kill", "2", "MPI_Barrier", "the first barrier", "SIGKILL"},
		{"leave", "exit", "2", "MPI_Barrier", "the first barrier", "without MPI_Finalize"},
		{"abort", "abort", "2", "MPI_Abort", "the abort", "code 5"},
		{"error", "error", "2", "MPI_Send", "the bad rank", "MPI_ERR_RANK"},
		{"op", "mismatch", "2", "MPI_Allreduce", "the odd operation", "with MPI_MAX"},
		{"root", "mismatch", "2", "MPI_Bcast", "the odd root", "with root 2"},
		{"count", "mismatch", "2", "MPI_Allreduce", "the odd count", "with 1 MPI_INT"},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			eachMPI(t, func(j *job, m mpi) {
				if slices.Contains([]string{"op", "root", "count"}, c.scenario) { // these may end as if all were well
					j = j.with("HPCLOG_TRACE=mpi")
				}
				m.failing(j, c.scenario)
				findings, text := j.why(), j.run(hpclog(), "why").stdout
				want := finding{Kind: c.kind, Ranks: c.ranks, Call: c.call, File: "mpi_bugs.c", Line: lineOf(t, data("mpi_bugs.c"), c.line+" */")}
				if len(findings) > 0 && strings.Contains(findings[0].Summary, c.says) {
					want.Summary = findings[0].Summary
				}
				if len(findings) == 0 || findings[0] != want {
					j.Errorf("want first %+v, saying %q; got %+v\n%s", want, c.says, findings, text)
				}
			})
		})
	}
}

func TestWhyBlamesNeitherSlownessNorAnEarlierRun(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		m.failing(j, "segfault")
		r := m.run(j, hpclog(), "run", "--hang", "500ms", "--", m.compile(j, data("mpi_bugs.c")), "slow").exits(0)
		j.times(3, r.stderr, `MPI_Barrier has not returned for .* seq=2 `)
		j.once(j.run(hpclog(), "why").quiet().stdout, "Run 2 of 2", "No fault found", "outlasted HPCLOG_HANG and then returned")
		j.once(j.run(hpclog(), "why", "--run", "1").exits(1).stdout, `1\. Rank 2 on \S+ crashed`)
		j.run(hpclog(), "why", "--run", "3").exits(2).says(`there is no run "3"`)
		j.run(hpclog(), "why", "absent").exits(2).says("absent")
	})
}

func TestWhyTellsOfAProgramThatDidNotStart(t *testing.T) {
	j := newJob(t, "HPCLOG_OUTPUT=run.log")
	j.run(hpclog(), "run", "--trace", "hpclog", "--record", "mpi", "--", "true").quiet()
	j.run(hpclog(), "run", "--record", "mpi", "--", "./absent").exits(127)
	j.once(j.run(hpclog(), "why", "run.log").exits(1).stdout, `: \./absent`, "status 127, as when a program or a library is not found")
}

func TestWhyReportsLeaks(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=mem", "HPCLOG_OUTPUT=run.jsonl")
	j.run(compile(t, "cc", "examples/leaks/leaks.c", shared()...), "exit")
	j.once(j.run(hpclog(), "why", "run.jsonl").exits(1).stdout, "Rank 0 leaked 1.01 MB", "8 KB in 2 blocks allocated at leaks.c")
}
