package main

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

const (
	unscanned, scanned = "--hang, with --causes none", "--hang"

	solverPipe, solverPipeCPU = "Numbers to a pipe, ns a line", "The same, CPU"
	solverFile, solverFileCPU = "Numbers to a file, ns a line", "The same, all CPU"
	readyPipe, readyPipeCPU   = "A ready line to a pipe, ns", "The same, in CPU"

	shortLine, longLine = "A line of 32 MiB, CPU ns a byte", "Of 256 MiB"
)

// awkward has texts whose endless repetition is the worst case of some part of the search.
var awkward = [][2]string{
	{"Letters", "abcdefgh"}, {"Harmless infinities", "tol=inf "}, {"Beginnings of an error", "ERROR: ("}, {"Beginnings of a NaN", "nananana"},
}

// The program formats 8M lines with printf, or prints 24M ready ones. Times include the end of hpclog run.
var scanGroup = group{"scan", "Searching a program's output for causes", prepareScan, scanTargets()}

func scanTargets() (all []target) {
	for _, figure := range []string{solverPipe, solverPipeCPU, solverFile, solverFileCPU, readyPipe, readyPipeCPU} {
		all = append(all, atMost(scanned, figure, 1.05, unscanned))
	}
	for _, text := range awkward {
		all = append(all, target{cell: cell{text[0], longLine}, limit: 1.25, others: []cell{{text[0], shortLine}}})
	}
	return all
}

// timePrints returns the time and all CPU for each repetition, with the end of hpclog run. The pipe's reader is not counted.
func timePrints(causes string, toFile bool, times int, how ...string) []float64 {
	var out io.Writer = new(lineCounter)
	if toFile {
		file, err := os.Create(work("printed"))
		check(err)
		defer func() { check(file.Close()); check(os.Remove(file.Name())) }()
		out = file
	}
	var took time.Duration
	cpu := cpuTime(func() {
		cmd, began := exec.Command("hpclog", append([]string{"run", "--hang", "5m", "--", work("prints"), strconv.Itoa(times)}, how...)...), time.Now()
		cmd.Dir, cmd.Stdout, cmd.Env = work("logs"), out, append(os.Environ(), "HPCLOG_CAUSES="+causes)
		check(cmd.Run())
		took = time.Since(began)
	})
	return []float64{float64(took) / float64(times), float64(cpu) / float64(times)}
}

func prepareScan() (all []trial) {
	check(attempt("cc", "-O2", "-o", work("prints"), "native/prints.c"))
	for _, c := range []struct {
		figures []string
		toFile  bool
		lines   int
		how     string
	}{
		{[]string{solverPipe, solverPipeCPU}, false, 8e6, "numbers"}, {[]string{solverFile, solverFileCPU}, true, 8e6, "numbers"}, {[]string{readyPipe, readyPipeCPU}, false, 24e6, "blocks"},
	} {
		for _, way := range [][2]string{{unscanned, "none"}, {scanned, ""}} {
			all = append(all, trial{way[0], c.figures, func() []float64 { return timePrints(way[1], c.toFile, c.lines, c.how) }})
		}
	}
	for _, text := range awkward {
		all = append(all, trial{text[0], []string{shortLine, longLine}, func() (figures []float64) {
			const blockBytes = 4 << 10
			for _, bytes := range []int{32 << 20, 256 << 20} {
				figures = append(figures, timePrints("", true, bytes/blockBytes, "blocks", strings.Repeat(text[1], blockBytes/len(text[1])))[1]/blockBytes)
			}
			return figures
		}})
	}
	return all
}
