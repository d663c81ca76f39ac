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

// failing runs a scenario of mpi_bugs.c.
func (m mpi) failing(j *job, scenario string) {
	j.Helper()
	m.untilItHangs(j, "--record", "mpi", "--", m.compile(j, data("mpi_bugs.c")), scenario)
}

// untilItHangs runs hpclog run with more words. A job that hangs is cancelled once all ranks have said so.
func (m mpi) untilItHangs(j *job, words ...string) {
	j.Helper()
	p := m.launch(j, "4", append([]string{hpclog(), "run", "--hang", "2s"}, words...)...)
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

// findsFirst takes a part of the summary.
func (j *job) findsFirst(want finding) {
	j.Helper()
	findings, text := j.why(), j.run(hpclog(), "why").stdout
	if len(findings) > 0 && strings.Contains(findings[0].Summary, want.Summary) {
		want.Summary = findings[0].Summary
	}
	if len(findings) == 0 || findings[0] != want {
		j.Errorf("want first %+v; got %+v\n%s", want, findings, text)
	}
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
				j.findsFirst(finding{c.kind, c.ranks, c.call, "mpi_bugs.c", c.says, lineOf(t, data("mpi_bugs.c"), c.line+" */")})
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

func TestHelpersEndIsNotItsRanksEnd(t *testing.T) {
	const script = `which nope; yes | head -n 1 >/dev/null; sleep 9 & kill $!; exec "$@"`
	eachMPI(t, func(j *job, m mpi) {
		source := data("mpi_bugs.c")
		wrapped := []string{hpclog(), "run", "--record", "all", "--", "sh", "-c", script, "sh", m.compile(j, source)}
		m.run(j, append(wrapped, "steps", "3")...).exits(0)
		j.findsNothing()
		m.run(j, append(wrapped, "segfault")...)
		j.findsFirst(finding{"crash", "2", "", "mpi_bugs.c", "SIGSEGV", lineOf(t, source, "the fault */")})

		p := m.launch(j.with("HPCLOG_HANG=1s"), "4", append(wrapped, "cycle")...)
		j.eventually("all ranks hang", func() bool { return strings.Count(contents(p.err), "hang=true") >= 4 })
		j.must(p.Process.Signal(syscall.SIGTERM))
		p.wait()
		j.findsFirst(finding{"deadlock", "1-3", "MPI_Recv", "mpi_bugs.c", "1 -> 2 -> 3 -> 1", lineOf(t, source, "the cycle */")})
	})
}

func TestScriptThatEndsOfItsProgramsCrashIsNotBlamed(t *testing.T) {
	j, program := newJob(t), compile(t, "cc", data("crashes.c"))
	for script, want := range map[string]string{
		`"$0" null; exit $?`: "crash", `"$0" null; exit 0`: "crash", `"$0" null; exit 4`: "crash exit",
		`sh -c 'kill -9 $$'; echo done`: "kill", `sh -c 'kill -9 $$'; exit $?`: "kill", `sleep 9 & sleep 0.3; sleep 0.3; kill -9 $!; wait; exit 0`: "",
	} {
		j.run(hpclog(), "run", "--record", "all", "--", "sh", "-c", script, program)
		var kinds []string
		for _, f := range j.why() {
			kinds = append(kinds, f.Kind)
		}
		j.equal(script, kinds, strings.Fields(want))
	}
}
