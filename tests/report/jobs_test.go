//go:build linux

package report

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hpclog/hpclog/sinks"
	. "github.com/hpclog/hpclog/tests/harness"
)

// These tests are on the logs of real jobs.

func mpiJob(t *testing.T) *Job {
	Need(t, "mpirun.openmpi")
	return NewJob(t, append(slices.Clone(MPIs[0].Env), "TMPDIR="+ShortFolder(t))...)
}

func solve(j *Job, scenario string, flags ...string) {
	j.Helper()
	solver := MPIs[0].Compile(j, Data("solver.c"), Shared()...)
	MPIs[0].Run(j, slices.Concat([]string{Hpclog(), "run", "--output", "logs/run.%r.log"}, flags, []string{"--", solver, scenario})...)
}

func TestCrashHasTheLateRecordsOfABusyStatement(t *testing.T) {
	j := mpiJob(t)
	solve(j, "crash", "--trace", "solver", "--capture")
	showInBoth(j, "logs", func(p *page) {
		count := len(j.Parse(j.Cat("logs", "--format", "json").Stdout))
		p.says("#shown", fmt.Sprintf(`^%d,%03d of %[1]d,%03d records$`, count/1000, count%1000))
		p.says("#left-out", "^Every record of the logs is on this page")
		p.says("#verdict.bad .fine", `^The job failed. Blamed: rank 2.$`)
		p.click("#evidence summary")
		p.says("#evidence article", `Last records of rank 2.*step 1999 with 64 cells.*step 2000 with -1 cells Last output of rank 2halo of rank 2 is empty`)
		j.Equal("marks", p.marks(), []string{"rank 2: crash"})

		p.enter("rank", "2")
		p.click("#evidence .line:last-child") // Open MPI's own crash report may fill the list between there and the crash
		j.Once(p.rows(), `r2 unpacking step 2000 with -1 cells`)
		j.Never(p.rows(), `(?m)^\S+ r[013] `)
		p.enter("search", "^halo of") // a captured line has no promised place among the records
		j.Once(p.rows(), `^\S+ r2 halo of rank 2 is empty$`)

		p.enter("rank", "")
		p.enter("search", "quota")
		j.Once(p.rows(), `^\S+ r3 write failed in step 1500: disk quota exceeded$`)
		p.enter("search", "retrying")
		p.enter("rank", "1-3")
		p.says("#shown", "^0 of")

		p.click("#verdict .link")
		p.says("#details", "^rank 2 on .* got SIGSEGV")
		p.click("#zoom [value='+']")
		p.keys(keyEnter, keyEnter, keyEnter)
		p.holds("the zoom keeps the crash in view", `location.hash.includes("from=") && !$("#cursor").hidden`)
		p.click("#evidence .line:last-child")
		p.says("#details", "^unpacking step 2000 with -1 cells")
		j.Once(p.rows(), "-1 cells")
	})
}

func TestTimelineAndListFollowEachOther(t *testing.T) {
	j := mpiJob(t)
	solve(j, "", "--trace", "solver,mpi")
	show(j, "logs", func(p *page) {
		view := func() (from, to float64) {
			from, _ = strconv.ParseFloat(p.state("from"), 64)
			to, _ = strconv.ParseFloat(p.state("to"), 64)
			return from, to
		}
		// MPI_Init takes most of the run, so go to the steps first.
		p.enter("search", "step 0 ")
		first := p.firstTime()
		p.enter("search", "step 2000 ")
		last := p.firstTime()
		p.open(fmt.Sprintf("#from=%f&to=%f", first, last))

		p.drag(p.at("#lanes", 0.5, 0.5), p.at("#lanes", 0.75, 0.5))
		from, to := view()
		near := func(a, b float64) bool { return max(a-b, b-a) < (last-first)/200 }
		if !near(from, (first+last)/2) || !near(to-from, (last-first)/4) {
			t.Errorf("a drag over the third quarter of %v to %v shows %v to %v", first, last, from, to)
		}
		p.holds("the list begins at the zoomed time", `(([row]) => [row.previousSibling, row].map((r) => parseFloat(r.firstChild.textContent) >= %v).join() === "false,true")(`+inSight+`)`, from)

		p.drag(p.at("#ticks", 0.5, 0.5), p.at("#ticks", 0.75, 0.5))
		if earlier, end := view(); !near(from-earlier, (to-from)/4) || !near(end-earlier, to-from) {
			t.Errorf("a drag of the axis by a quarter of %v to %v shows %v to %v", from, to, earlier, end)
		}
		p.mouse("mouseWheel", p.at("#lanes", 0.5, 0.5), map[string]any{"deltaX": 1, "deltaY": -200})
		if a, b := view(); !near(b-a, (to-from)/2) {
			t.Errorf("the wheel has zoomed from %v s to %v s", to-from, b-a)
		}

		p.enter("search", `^MPI_Barrier.* seq=1 `)
		p.enter("rank", "1")
		p.click("#list .record")
		if a, b := view(); p.firstTime() < a || p.firstTime() > b {
			t.Errorf("after a click on a record at %v, the timeline shows %v to %v", p.firstTime(), a, b)
		}
		p.holds("the timeline marks the record", `!$("#cursor").hidden`)
		call := j.ReadLog("logs/run.1.log").Where(func(r sinks.Record) bool { return Field(r, "seq") == "1" })[0]
		host, _ := os.Hostname()
		p.says("#details dt, #details dd", "Time\n"+call.Time.UTC().Format("2006-01-02T15:04:05.000000Z"), "Host\n"+host+"\n", fmt.Sprint("Thread\n", call.Thread, "\n"),
			"comm\nworld", "duration_ns\n"+Field(call, "duration_ns"))

		p.open(fmt.Sprintf("#from=%f&to=%f", first, last))
		at := p.at("#lanes", 0, 0.9)
		at.x += 2
		p.drag(at, at)
		p.says("#details dt, #details dd", "Rank\n3\n")
		p.holds("the list shows the record that was clicked on the timeline", inSight+`.some((row) => row.ariaSelected === "true")`)
	})
}

func TestFiltersLiveInTheURL(t *testing.T) {
	j := mpiJob(t)
	solve(j, "", "--trace", "solver")
	show(j, "logs", func(p *page) {
		p.says("#verdict.good .fine", `^The job succeeded`)
		p.enter("rank", " r0, 2 - 3")
		p.enter("level", "warn")
		p.says("#shown", "^31 of")
		p.enter("search", "STEP 1\\d:")
		p.says("#shown", "^10 of")
		p.state("search")
		link := p.eval("location.hash")

		p.eval("history.back()")
		j.Eventually("Back undoes the search alone", func() bool { return strings.HasPrefix(p.text("#shown"), "31 of") })
		p.holds("the controls follow", `[$("#search").value, $("#level").value].join() === ",warn"`)
		p.open(link)
		p.says("#shown", "^10 of")
		p.click("#case")
		p.says("#shown", "^0 of")

		for _, untranslatable := range []string{`a(?!b)`, `(a)\1`, `[[:^alpha:]]`} {
			p.enter("search", untranslatable)
			p.says("#problems", "searched as plain text")
		}
		p.open("#channel=none&rank=3-1&search=(&record=-5&top=1e9&from=x&to=1e99&level=loud&number=none")
		p.says("#problems", `"loud" is not a level`, "No number is called none", `"3-1" is not a rank or a rising range`, "searched as plain text", "No record has the channel none")
	})
}

func TestNumbersAreDrawnByRank(t *testing.T) {
	j := mpiJob(t)
	solve(j, "", "--trace", "solver,mpi")
	show(j, "logs", func(p *page) {
		p.at("#extremes", 0, 0)
		p.says("#number option", "(?m)^residual$", "(?m)^unpacking step …$", "(?m)^with … cells$", "(?m)^duration_ns$")
		p.says("#extremes", `^804 values of residual\.`, `Highest: 4, on rank 3 `, `Lowest: 4\.4\d+e-5, on rank 0`)
		p.says("#chart .u-label", "^time\nrank 0\nrank 1\nrank 2\nrank 3$")
		p.holds("each rank's line is on the canvas", `((canvas) => {
			const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
			return [0xe17d2a, 0x0c83e8, 0x5ca31f, 0xc05bc9].every((bgr) => pixels.some((pixel) => (pixel & 0xffffff) === bgr));
		})($("#chart canvas"))`)
		p.click("#chart .u-over")
		p.says("#details dt", "Thread")
		p.enter("rank", "1")
		p.enter("number", "unpacking step …")
		j.Once(p.figures(), `^2,001 values of unpacking step … on the chosen ranks\.`, `Highest: 2000, on rank 1`)
		p.click("#extremes .line")
		p.says("#details", "^unpacking step 2000 ")
	})
}

func TestUntracedRanksAreGapsAndNotCompared(t *testing.T) {
	j := mpiJob(t)
	solve(j, "", "--trace", "mpi", "--ranks", "0,3")
	show(j, "logs", func(p *page) {
		j.Equal("marks", p.marks(), []string{"rank 1: no trace", "rank 2: no trace"})
		p.says("#mpi > p", `^Least \S+ \(rank [03]\), .* Not known for ranks 1-2`)
		j.Never(p.text("#mpi > p"), `\(rank [12]\)`)
		p.says("#mpi .bars .hint", `\nnot known\nnot known\n`)
		p.says("#verdict .hint", "no MPI call of ranks 1-2 is logged")
		if traced, untraced := p.colourAt(0.5, 0.1), p.colourAt(0.5, 0.35); traced == untraced || untraced != "0,0,0,0" {
			t.Errorf("rank 0 has the colour %s, and rank 1 %s", traced, untraced)
		}
	})
}

func TestRankThatAloneLogsProgressIsNotBlamed(t *testing.T) {
	for channels, reason := range map[string]string{
		"progress": "is the only one that logged, with 101 records", "progress,solver": "logged 101 records to the channel progress, used by 1 of 4 ranks",
	} {
		t.Run(channels, func(t *testing.T) {
			j := mpiJob(t)
			solve(j, "", "--trace", channels)
			show(j, "logs", func(p *page) {
				p.says("#verdict.good .fine", "No fault found")
				p.says("#marks .odd", "^Unlike the others: rank 0 "+reason+`\.$`)
				p.holds("the mark has the colour of plain text", `!$(".blamed") && getComputedStyle($("#names .odd")).color === getComputedStyle(document.body).color`)
			})
		})
	}
}

func TestOverwrittenHistoryIsNotDrawnAsSilence(t *testing.T) {
	j := mpiJob(t)
	solve(j, "crash", "--record", "all", "--record-size", "64KiB")
	show(j, "logs", func(p *page) {
		p.says("#marks", "Older records were overwritten or lost before they reached the logs: ranks 0-3")
		// A rank may start late, so the stripes have no fixed place.
		opacities := p.eval(`$("#lanes").getContext("2d").getImageData(0, 5, $("#lanes").width, 1).data.filter((_, i) => i %% 4 === 3).join(" ")`)
		j.Once(opacities, `^.*?\b((128 )+(0 )+){3}`)
	})
}

func TestDeadlockHasItsStacksAndBothThemes(t *testing.T) {
	j := mpiJob(t)
	job := MPIs[0].Launch(j, "4", Hpclog(), "run", "--hang", "2s", "--", MPIs[0].Compile(j, "examples/deadlock/ring.c"))
	j.Eventually("all ranks have a stack", func() bool {
		host, _ := os.Hostname()
		return strings.Count(j.Peek("hpclog-logs/run."+host+".log"), "reason=hang state=running") >= 4
	})
	j.Must(job.Process.Signal(syscall.SIGTERM))
	job.Wait()
	showInBoth(j, "hpclog-logs", func(p *page) {
		p.says("#verdict.bad .summary", `^Deadlock: ranks 1-3 .* ring.c:\d+\n`)
		p.says("#stacks pre", `r0 in MPI_Barrier main at ring.c:\d+ r1-3 in MPI_Recv main at ring.c:\d+`)
		p.says("#evidence article:first-of-type .line", `MPI_Recv has not returned.*$`)
		p.click("#verdict .link")
		p.says("#details", `^MPI_Recv has not returned.*Rank[123]Host`)
		p.says("#crashes h3", `^r0-3 after`)
		j.Equal("marks", p.marks(), []string{"rank 1: deadlock", "rank 2: deadlock", "rank 3: deadlock"})
	})
	browse(j, chromium, func(p *page) {
		const background = "getComputedStyle(document.body).backgroundColor"
		light := p.eval(background)
		if p.do("Theme", "dark"); p.eval(background) == light {
			t.Errorf("both themes have the background %s", light)
		}
	})
}

func TestLAMMPSHasItsTimeInMPI(t *testing.T) {
	j := NewJob(t)
	j.Melt(Traced()...)
	j.Run(Hpclog(), "report", "logs", "-o", "logs/run.0.log").Exits(1).Says("is a log, and is left as it is")
	show(j, "logs", func(p *page) {
		p.says("#verdict.good .fine", "No fault found")
		p.says("#mpi .label", "^rank 0\nrank 1$")
		p.says("#mpi td", "MPI_Send\n2,034\n")
	})
}
