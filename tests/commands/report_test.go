//go:build linux

package commands

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// browse returns the values of expressions in a page, which must load without a message or a request.
func browse(j *Job, page, theme string, expressions ...string) []string {
	j.Helper()
	Need(j.T, "chromium")
	browser := Product(j.T, "browser", "go", "build", "-C", "tests/browser", "-trimpath", "-o", "OUT")
	out := j.With("TMPDIR=" + ShortFolder(j.T)).Run(slices.Concat([]string{browser, "-theme", theme, j.Path(page)}, expressions)...).Quiet().Stdout
	if !strings.HasPrefix(page, "noisy") {
		j.Never(out, "(?m)^console: ", "(?m)^request: ")
	}
	return strings.Split(strings.TrimSuffix(out, "\n"), "\n")
}

func texts(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent.trim()).join("|").replaceAll("\n", " ")`, selector)
}

// typed gives a filter a value, and yields the texts of the rows that are left.
func typed(control, value string) string {
	return fmt.Sprintf(`(c => { c.value = %q; c.dispatchEvent(new Event("input", {bubbles: true})); return %s })(document.getElementById(%q))`,
		value, texts("tbody tr:not([hidden]) .text"), control)
}

func TestBrowserHelperNoticesMessagesAndRequests(t *testing.T) {
	j := NewJob(t)
	j.Write("noisy.html", `<script>missing()</script><img src="absent.png">`)
	j.Once(strings.Join(browse(j, "noisy.html", "light"), "\n"), "console: .*missing", "request: .*absent.png")
}

func TestReportOfADeadlock(t *testing.T) {
	m := MPIs[0]
	j := NewJob(t, append(slices.Clone(m.Env), "TMPDIR="+ShortFolder(t))...)
	p := j.Start("mpirun.openmpi", "--oversubscribe", "-n", "4", Hpclog(), "run", "--hang", "2s", "--", m.Compile(j, "examples/deadlock/ring.c"))
	j.Eventually("all ranks hang", func() bool {
		host, _ := os.Hostname()
		return strings.Count(j.Peek("hpclog-logs/run."+host+".log"), "hang=true") >= 4
	})
	j.Must(p.Process.Signal(syscall.SIGTERM))
	p.Wait()
	j.Run(Hpclog(), "report").Exits(0).Says("Wrote hpclog-report.html")
	const background = "getComputedStyle(document.body).backgroundColor"
	got := browse(j, "hpclog-report.html", "light", texts("#verdict li:first-child p"), texts(".odd"), texts("#crashes h3"), background)
	j.Once(strings.Join(got, "\n"), `^Deadlock: ranks 1-3 .* ring.c:\d+\n`, `\nrank 1\|rank 2\|rank 3\n`, `\nr0-3 after`)
	if dark := browse(j, "hpclog-report.html", "dark", background); dark[0] == got[3] {
		t.Errorf("both themes have the background %s", dark[0])
	}
}

func TestReportOfLAMMPS(t *testing.T) {
	j := NewJob(t)
	j.Melt(Traced()...)
	j.Run(Hpclog(), "report", "logs", "-o", "logs/run.0.log").Exits(1).Says("is a log, and is left as it is")
	j.Run(Hpclog(), "report", "logs", "-o", "logs/melt.html").Exits(0)
	got := browse(j, "logs/melt.html", "light", texts(".fine"), texts("#mpi .label"), texts("#mpi td"))
	j.Once(strings.Join(got, "\n"), `^No fault found.\nrank 0\|rank 1\n`, `MPI_Send\|2,034\|`)
}

func logLine(channel string, at time.Duration, rank int, level, rest string) string {
	return fmt.Sprintf("[%s][%s][r%d t7][%s] [ app.c:9 ] %s\n", channel, time.Unix(1.8e9, 0).Add(at).UTC().Format("2006-01-02T15:04:05.000000Z"), rank, level, rest)
}

func TestReportShowsTextAsTextAndFilters(t *testing.T) {
	const trap = `</script><img src=x onerror=document.title='run'>"'&{{.}}`
	j := NewJob(t)
	j.Write("run.log", logLine("hpclog", 0, 0, "info", fmt.Sprintf("start\tsize=2 host=n0 pid=7 command=%q", trap))+
		logLine("hpclog", 0, 1, "info", "start\tsize=2 host=n0 pid=8")+logLine("<b>", 1e9, 0, "error", trap)+logLine("solver", 2e9, 0, "info", "same")+logLine("solver", 2e9, 1, "info", "same")+
		logLine("mem", 3e9, 1, "debug", "nativeAlloc\tspace=<i> address=0x10 bytes=4096"))
	j.Shell("hpclog report - -o page.html <run.log").Exits(0)
	j.Equal("values", browse(j, "page.html", "light", texts("h1"), `document.querySelectorAll("img:not([src^=data]), #messages b").length`,
		typed("search", "ONERROR script"), typed("search", ""), typed("rank", "1"), typed("channel", "solver"), typed("level", "3"), texts("#memory h3"))[1:],
		[]string{"0", trap, trap + "|same|nativeAlloc space=<i> address=0x10 bytes=4096", "same|nativeAlloc space=<i> address=0x10 bytes=4096", "same", "", "<i> peak 4 KB, on rank 1"})
}

func TestReportOf4096RanksIsSmallAndShowsTheOddOne(t *testing.T) {
	j, random := NewJob(t), rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	for step := range 20 {
		for rank := range 4096 {
			waited := 8e8 + random.IntN(1e8)
			if rank == 2718 {
				waited = 1e6
			}
			at := time.Duration(step+1) * time.Second
			log.WriteString(logLine("mpi", at, rank, "debug", fmt.Sprintf("MPI_Barrier\tcall=MPI_Barrier comm=world size=4096 seq=%d duration_ns=%d", step+1, waited)))
			if step == 9 {
				log.WriteString(logLine(fmt.Sprint("c", rank), at, rank, "info", strings.Repeat(`"<`, 1000)))
			}
		}
	}
	j.Write("job.out", log.String())
	j.Run(Hpclog(), "report", "job.out", "-o", "page.html").Exits(0)
	if size := len(j.Read("page.html")); size > 10e6 {
		t.Errorf("the page has %d bytes", size)
	}
	j.Once(strings.Join(browse(j, "page.html", "dark", texts(".odd"), texts(".marks"), texts("#left-out")), "\n"), `^rank 2718\n◀ rank 2718\nLeft out.* [\d,]+ records`)
}
