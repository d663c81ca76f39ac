//go:build linux

package mpi

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

type finding struct {
	Kind, Ranks, Call, File, Summary string
	Line                             int
}

func why(j *Job) []finding {
	j.Helper()
	var verdict struct{ Findings []finding }
	r := j.RunBeside(Hpclog(), "why", "--format", "json")
	if json.Unmarshal([]byte(r.Stdout), &verdict) == nil {
		r.Exits(min(len(verdict.Findings), 1))
	}
	return verdict.Findings
}

// failing runs a scenario of mpi_bugs.c.
func failing(m MPI, j *Job, scenario string) {
	j.Helper()
	untilItHangs(m, j, "--record", "mpi", "--", m.Compile(j, Data("mpi_bugs.c")), scenario)
}

// untilItHangs runs hpclog run with more words. A job that hangs is cancelled once all ranks have said so.
func untilItHangs(m MPI, j *Job, words ...string) {
	j.Helper()
	p := m.Launch(j, "4", append([]string{Hpclog(), "run", "--hang", "2s"}, words...)...)
	j.Eventually("the job hangs or ends", func() bool {
		hung, ended := 0, 0
		host, _ := os.Hostname()
		text := j.Peek("hpclog-logs/run." + host + ".log")
		for rank := range 4 {
			log := strings.Join(regexp.MustCompile(fmt.Sprintf(`.*Z\]\[r%d .*\n`, rank)).FindAllString(text, -1), "")
			_, last, _ := strings.Cut(log[max(strings.LastIndex(log, "state="), 0):], " hang=")
			hung, ended = hung+min(len(last), 1), ended+strings.Count(log, "] end")
		}
		if hung == 4 && ended == 0 && len(why(j)) > 0 { // the verdict on the live job
			_ = p.Process.Signal(syscall.SIGTERM)
			return true
		}
		return ended == 4
	})
	p.Wait()
}

// findsFirst takes a part of the summary.
func findsFirst(j *Job, want finding) {
	j.Helper()
	findings, text := why(j), j.Run(Hpclog(), "why").Stdout
	if len(findings) > 0 && strings.Contains(findings[0].Summary, want.Summary) {
		want.Summary = findings[0].Summary
	}
	if len(findings) == 0 || findings[0] != want {
		j.Errorf("want first %+v; got %+v\n%s", want, findings, text)
	}
}

func TestWhyNamesTheGuiltyRank(t *testing.T) {
	for i, c := range []struct{ scenario, kind, ranks, call, line, says string }{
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
			EachOf(t, inTurn(MPIs, i), func(j *Job, m MPI) {
				if slices.Contains([]string{"op", "root", "count"}, c.scenario) { // these may end as if all were well
					j = j.With("HPCLOG_TRACE=mpi")
				}
				failing(m, j, c.scenario)
				findsFirst(j, finding{c.kind, c.ranks, c.call, "mpi_bugs.c", c.says, LineOf(t, Data("mpi_bugs.c"), c.line+" */")})
			})
		})
	}
}

func TestWhyBlamesNeitherSlownessNorAnEarlierRun(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		failing(m, j, "segfault")
		r := m.Run(j, Hpclog(), "run", "--hang", "500ms", "--", m.Compile(j, Data("mpi_bugs.c")), "slow").Exits(0)
		j.Once(r.Stderr, `MPI_Barrier has not returned for .* seq=2 `)
		j.Times(3, j.Cat("hpclog-logs", "--level", "warn").Stdout, `MPI_Barrier has not returned for .* seq=2 `)
		j.Once(j.Run(Hpclog(), "why").Quiet().Stdout, "Run 2 of 2", "No fault found", "outlasted HPCLOG_HANG and then returned")
		j.Once(j.Run(Hpclog(), "why", "--run", "1").Exits(1).Stdout, `1\. Rank 2 on \S+ crashed`)
		j.Run(Hpclog(), "why", "--run", "3").Exits(2).Says(`there is no run "3"`)
		j.Run(Hpclog(), "why", "absent").Exits(2).Says("absent")
	})
}

func TestWhyTellsOfAProgramThatDidNotStart(t *testing.T) {
	j := NewJob(t, "HPCLOG_OUTPUT=run.log")
	j.Run(Hpclog(), "run", "--trace", "hpclog", "--record", "mpi", "--", "true").Quiet()
	j.Run(Hpclog(), "run", "--record", "mpi", "--", "./absent").Exits(127)
	j.Once(j.Run(Hpclog(), "why", "run.log").Exits(1).Stdout, `: \./absent`, "status 127, as when a program or a library is not found")
}

func TestWhyReportsLeaks(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=mem", "HPCLOG_OUTPUT=run.jsonl")
	j.Run(Compile(t, "cc", "examples/leaks/leaks.c", Shared()...), "exit")
	j.Once(j.Run(Hpclog(), "why", "run.jsonl").Exits(1).Stdout, "Rank 0 leaked 1.01 MB", "8 KB in 2 blocks allocated at leaks.c")
}

func TestHelpersEndIsNotItsRanksEnd(t *testing.T) {
	const script = `which nope; yes | head -n 1 >/dev/null; sleep 9 & kill $!; exec "$@"`
	EachMPI(t, func(j *Job, m MPI) {
		source := Data("mpi_bugs.c")
		wrapped := []string{Hpclog(), "run", "--record", "all", "--", "sh", "-c", script, "sh", m.Compile(j, source)}
		m.Run(j, append(wrapped, "steps", "3")...).Exits(0)
		j.FindsNothing()
		m.Run(j, append(wrapped, "segfault")...)
		findsFirst(j, finding{"crash", "2", "", "mpi_bugs.c", "SIGSEGV", LineOf(t, source, "the fault */")})

		p := m.Launch(j.With("HPCLOG_HANG=1s"), "4", append(wrapped, "cycle")...)
		awaitVerdict(j, "Deadlock")
		j.Must(p.Process.Signal(syscall.SIGTERM))
		p.Wait()
		findsFirst(j, finding{"deadlock", "1-3", "MPI_Recv", "mpi_bugs.c", "1 -> 2 -> 3 -> 1", LineOf(t, source, "the cycle */")})
	})
}

func TestScriptThatEndsOfItsProgramsCrashIsNotBlamed(t *testing.T) {
	j, program := NewJob(t), Compile(t, "cc", Data("crashes.c"))
	for script, want := range map[string]string{
		`"$0" null; exit $?`: "crash", `"$0" null; exit 0`: "crash", `"$0" null; exit 4`: "crash exit",
		`"$1" count_and_kill 1; echo done`: "kill", `"$1" count_and_kill 1; exit $?`: "kill",
		`"$1" slowly 999999 & sleep 0.3; "$1" count 1; sleep 0.3; kill -9 $!; wait; exit 0`: "",
		// A process that has logged nothing has no log, so only the script's status tells of its end.
		`sh -c 'kill -9 $$'; exit $?`: "exit",
	} {
		j.Run(Hpclog(), "run", "--record", "all", "--", "sh", "-c", script, program, Linked(t, "lives.c"))
		var kinds []string
		for _, f := range why(j) {
			kinds = append(kinds, f.Kind)
		}
		j.Equal(script, kinds, strings.Fields(want))
	}
}
