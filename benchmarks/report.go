package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"time"
)

// The figures of a page.
const (
	allCoresNanos = "CPU ns a record"
	pageMB        = "Page MB"
	openSeconds   = "Opens, s"
	searchSeconds = "Slowest search, s"
)

type reportedJob struct{ ranks, records int }

// With four text files, cat only copies lines, so those are the hardest to keep up with. The last job is beyond the page's budget.
var reportedJobs = []reportedJob{{4, 1e6}, {1000, 1e6}, {10000, 1e6}, {100000, 1e6}, {4, 5e6}}

func (j reportedJob) name(command string) string {
	return fmt.Sprintf("%s, %d ranks, %dM records", command, j.ranks, j.records/1e6)
}

// The logs are a solver's: for each step a residual with all its digits, a message and two MPI calls. A page is open
// when headless Chromium has drawn its list. The searches are one that finds nothing, one that finds half, and an expression.
var reportGroup = group{"report", "hpclog report on generated text logs", prepareReport, func() (targets []target) {
	for _, j := range reportedJobs {
		name := j.name("report")
		targets = append(targets, atMost(name, recordNanos, 5, j.name("cat")), atMost(name, pageMB, 20), atMost(name, openSeconds, 3), atMost(name, searchSeconds, 0.5))
	}
	return targets
}()}

// write makes a solver's logs. Each step has a residual of full precision, a message and two traced calls.
func (j reportedJob) write() string {
	random := rand.New(rand.NewPCG(2, 2))
	return writeJob("solver", j.ranks, j.records, func(when string, rank, n int) string {
		var text string
		step, channel, level := n/4+1, "solver", "info"
		switch {
		case n == 0:
			channel, text = "hpclog", fmt.Sprintf("start\tsize=%d host=n%d pid=%d _kind=start", j.ranks, rank/64, 100+rank)
		case n%4 == 0:
			text = fmt.Sprintf("iteration\tstep=%d residual=%v", step, random.Float64()/float64(step))
		case n%4 == 1:
			text = fmt.Sprintf("step %d took %f s", step, random.Float64())
		case n%4 == 2:
			text = fmt.Sprintf("MPI_Sendrecv\tcall=MPI_Sendrecv comm=world count=1 type=MPI_DOUBLE bytes=8 peer=%d tag=0 nth=%d source=%d source_tag=0 source_nth=%[2]d",
				(rank+1)%j.ranks, step, (rank+j.ranks-1)%j.ranks)
		default:
			text = fmt.Sprintf("MPI_Allreduce\tcall=MPI_Allreduce comm=world size=%d seq=%d op=MPI_SUM count=1 type=MPI_DOUBLE bytes=8", j.ranks, step)
		}
		if n%4 >= 2 {
			channel, level, text = "mpi", "debug", fmt.Sprintf("%s duration_ns=%d _kind=call", text, 1e7+random.IntN(1e6))
		}
		return fmt.Sprintf("[%s][%s][r%d t%d][%s] [ app.c:%d ] %s\n", channel, when, rank, 100+rank, level, 10+n%4, text)
	})
}

// timePage waits until the records are drawn, and then for the answers to some searches.
const timePage = `(async () => {
	const drawn = async () => { do await new Promise(requestAnimationFrame); while (document.getElementById("explorer").ariaBusy === "true"); return performance.now(); };
	const opened = await drawn(), box = document.getElementById("search");
	let slowest = 0;
	for (const text of ["quota", "step", "seq=\\d*2 .*duration_ns=100"]) {
		const began = performance.now();
		box.value = text;
		box.dispatchEvent(new Event("input"));
		slowest = Math.max(slowest, (await drawn()) - began);
	}
	if (!document.querySelector("#list .record")) throw new Error("the search has found nothing");
	return opened / 1000 + " " + slowest / 1000;
})()`

func browse(page string) (opens, searches float64) {
	var steps strings.Builder
	for _, step := range []map[string]any{{"Window": []int{1300, 900}}, {"Open": "file://" + page}, {"Eval": timePage}} {
		check(json.NewEncoder(&steps).Encode(step))
	}
	browser := exec.Command(work("browser"))
	browser.Stdin, browser.Stderr = strings.NewReader(steps.String()), os.Stderr
	must(fmt.Sscanf(string(must(browser.Output())), "\"\"\n\"\"\n\"%g %g", &opens, &searches))
	return opens, searches
}

func (j reportedJob) time(words ...string) []float64 {
	command, began := exec.Command("hpclog", words...), time.Now()
	check(command.Run())
	cpu := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	return []float64{float64(time.Since(began)) / float64(j.records), float64(cpu) / float64(j.records)}
}

func prepareReport() (trials []trial) {
	must(exec.LookPath("chromium"))
	check(attempt("go", "build", "-C", "../tests/browser", "-o", work("browser")))
	for _, j := range reportedJobs {
		folder, page := j.write(), work("report.html")
		trials = append(trials, trial{j.name("report"), []string{recordNanos, allCoresNanos, pageMB, openSeconds, searchSeconds}, func() []float64 {
			figures := j.time("report", folder, "-o", page)
			opens, searches := browse(page)
			return append(figures, float64(must(os.Stat(page)).Size())/1e6, opens, searches)
		}}, trial{j.name("cat"), []string{recordNanos, allCoresNanos}, func() []float64 { return j.time("cat", folder) }})
	}
	return trials
}
