//go:build linux && slow

package report

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestSlowTrainingJobHasItsLossAndItsRanks(t *testing.T) {
	j := NewJob(t).WithTorch(false)
	j.StartAlone(Hpclog(), "run", "--capture", "--trace", "torch", "--hang", "5m", "--", "torchrun", "--nproc-per-node", "3", "--master-addr", "127.0.0.1", Data("charted.py")).Wait()
	showInBoth(j, "hpclog-logs", func(p *page) {
		p.agreesWithWhy("hpclog-logs")
		p.says("header p", "3 PyTorch ranks")
		j.Equal("marks", p.marks(), []string{"rank 1: crash"})
		p.click("#verdict .link")
		p.says("#details", "^rank 1 .*ValueError: no such sample")
		j.Once(p.figures(), `^90 values of loss …\.`, `Highest: .* step 0 \|`)
		p.says("#chart .u-label", "^time\nrank 0\nrank 1\nrank 2$")
		p.says("#mpi h2, #mpi td", "^Time in collectives\n", "\nall_reduce\n90\n", "wait for all_reduce\n")
		j.Never(p.text("header, #verdict summary, .legend, #mpi"), "MPI")
	})
}

// No namespace has a wall clock of its own. So the job is real, and the times of one host are shifted afterwards.
func TestSlowJobOnTwoHostsWhoseClocksDiffer(t *testing.T) {
	m := MPIs[1]
	Need(t, "mpirun."+m.Name)
	j := NewJob(t, append(slices.Clone(m.Env), "TMPDIR="+ShortFolder(t))...)
	j.Cluster("two_hosts", "mpirun."+m.Name, "-n", "4", "-launcher", "rsh", "-launcher-exec", j.Path("remote"), "-hosts", "alpha:2,beta:2",
		Hpclog(), "run", "--trace", "solver,mpi", "--hang", "5m", "--", m.Compile(j, Data("charted.c"), Shared()...), "diverges", "1000").Exits(0)
	const log = "hpclog-logs/run.beta.log"
	j.Write(log, regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllStringFunc(j.Read(log), func(text string) string {
		when, err := time.Parse(time.RFC3339Nano, text)
		j.Must(err)
		return when.Add(-time.Hour).Format("2006-01-02T15:04:05.000000Z")
	}))
	j.Must(os.Remove(j.Path("hpclog-logs/.run.beta.log.summary")))
	showInBoth(j, "hpclog-logs", func(p *page) {
		p.agreesWithWhy("hpclog-logs")
		p.says("#verdict", `Clock: beta is (1h0m0s|59m59.*) .* behind alpha`)
		p.says("#use > p", `^Use: [\d.]+m?s;`)
		// By beta's own clock, its NaN of step 500 comes first.
		j.Once(p.figures(), `First NaN or infinity: NaN, on rank 1 at \d+\.\d+s step 200:`)
		p.goTo("search=^step+(300|320):")
		if steps := strings.Join(regexp.MustCompile(`step 3[02]0`).FindAllString(p.rows(), -1), ""); steps != strings.Repeat("step 300", 4)+strings.Repeat("step 320", 4) {
			t.Errorf("the list has %s", p.rows())
		}
		p.at("#use", 0, 0)
		p.mouse("mouseMoved", p.at("#use .u-over", 0.7, 0.5), nil)
		p.says("#use .halves > :first-child .u-series", `\nalpha[\d.]+\nbeta[\d.]+$`)
	})
}
