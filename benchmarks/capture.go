package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"
)

const (
	barePipe, keptLines, writtenLines = "A bare pipe", "Captured by --hang", "--capture, to a text file"

	blockRate, blockCPU = "Buffered, M lines/s", "Buffered, CPU ns a line"
	lineRate, lineCPU   = "A write a line, M lines/s", "A write a line, CPU ns a line"
)

// The program prints a ready line of 53 bytes: 8M times through stdio's buffer, or 1M times with a write each.
// The latter can beat a bare pipe, since the relay gathers lines and so wakes the reader less often.
var captureGroup = group{"capture", "A program's output, to a pipe", prepareCapture, []target{
	atLeast(keptLines, blockRate, 0.5, barePipe), atLeast(keptLines, lineRate, 0.5, barePipe),
}}

// printing returns the rate and the CPU of the program with all that hpclog adds. The pipe's reader is not counted.
func printing(wrapper []string, lines int, buffering string) []float64 {
	words := append(slices.Clone(wrapper), work("prints"), strconv.Itoa(lines), buffering)
	var arrived lineCounter
	var took time.Duration
	cpu := cpuTime(func() {
		cmd, began := exec.Command(words[0], words[1:]...), time.Now()
		cmd.Dir, cmd.Stdout = work("logs"), &arrived
		check(cmd.Run())
		took = time.Since(began)
	})
	if int(arrived) != lines {
		check(fmt.Errorf("%v: %d lines arrived", words, arrived))
	}
	return []float64{float64(lines) / took.Seconds() / 1e6, float64(cpu) / float64(lines)}
}

func prepareCapture() (all []trial) {
	check(attempt("cc", "-O2", "-o", work("prints"), "native/prints.c"))
	add := func(name string, wrapper ...string) {
		all = append(all, trial{name, []string{blockRate, blockCPU, lineRate, lineCPU}, func() []float64 {
			return append(printing(wrapper, 8e6, "blocks"), printing(wrapper, 1e6, "lines")...)
		}})
	}
	add(barePipe)
	add(keptLines, "hpclog", "run", "--hang", "5m", "--")
	add(writtenLines, "hpclog", "run", "--capture", "--")
	return all
}
