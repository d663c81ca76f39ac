package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The figures of a logger.
const (
	disabled    = "Disabled, ns"
	guarded     = "Disabled behind a check, ns"
	callerP50   = "Caller p50, ns"
	callerP999  = "Caller p99.9, ns"
	allocations = "Allocations"
	sustained   = "Sustained, M/s"
	recordBytes = "Bytes a record"
	cpuNanos    = "CPU a record on one core, ns"
	kept        = "Kept of 1,000 after SIGKILL"
)

// recordedOnly is the extension that tells a program of ours to use the flight recorder alone.
const recordedOnly = ".recorded.log"

// plainWrite is the limit of any logger that writes a file: the same bytes, ready made.
const plainWrite = "A plain write of as many bytes"

const callerRecords = 100e3

var goGroup = group{"go", "Go", prepareGo, []target{
	atMost("hpclog", disabled, 0.25, "zap"),
	atMost("hpclog", guarded, 0.3, "zap"),
	atMost("hpclog", allocations, 0),
	atLeast("hpclog", sustained, 4, "phuslu/log"),
	atMost("hpclog", cpuNanos, 0.5, "phuslu/log"),
}}

// logger is a program that takes a mode, a count and a path.
type logger struct {
	name, extension string
	command         []string
}

func (l logger) run(mode string, count int) (figures []float64) {
	var stderr bytes.Buffer
	cmd := exec.Command(l.command[0], slices.Concat(l.command[1:], []string{mode, strconv.Itoa(count), work("logs", "run"+l.extension)})...)
	// With pipes, Output also waits for a drain that outlives its process.
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && mode != "killed" {
		check(fmt.Errorf("%s, %s: %w\n%s", l.name, mode, err, &stderr))
	}
	for word := range strings.FieldsSeq(string(out)) {
		figures = append(figures, must(strconv.ParseFloat(word, 64)))
	}
	return figures
}

// written counts the records of the work in the logs, and the logs' bytes.
func (l logger) written() (records, size int) {
	for _, path := range must(filepath.Glob(work("logs", "*"))) {
		text := must(os.ReadFile(path))
		if size += len(text); strings.HasPrefix(l.extension, ".hlog") {
			text = must(exec.Command(built("bin", "hpclog"), "cat", path).Output())
		}
		records += bytes.Count(text, []byte("residual"))
	}
	return records, size
}

// verify returns the bytes of a record, after counting them all.
func (l logger) verify(count int) float64 {
	records, size := l.written()
	if l.extension == recordedOnly {
		count = 0
	}
	if records != count {
		check(fmt.Errorf("%s wrote %d of %d records", l.name, records, count))
	}
	if records == 0 {
		return 0
	}
	return float64(size) / float64(records)
}

// sustain has a run that does not count. It leaves the kernel pages that are in use,
// which a virtual machine otherwise has to get from its host while the clock runs.
func (l logger) sustain(mode string, count int) []float64 {
	l.run(mode, count)
	emptyLogs()
	return append(l.run(mode, count), l.verify(count))
}

// cpuPerRecord pins the program and its drain to one core. What they spend on starting and ending does not count.
func (l logger) cpuPerRecord(count int) float64 {
	pinned := logger{l.name, l.extension, append([]string{"taskset", "-c", "0"}, l.command...)}
	idle := cpuTime(func() { pinned.run("sustained", 1) })
	cpuTime(func() { l.run("sustained", count) }) // as in sustain
	emptyLogs()
	busy := cpuTime(func() { pinned.run("sustained", count) })
	l.verify(count)
	return float64(busy-idle) / float64(count)
}

// writePlainly returns the records a microsecond, and the nanoseconds of each. As in sustain, the first run does not count.
func writePlainly(count int, bytesEach float64) []float64 {
	block, took := bytes.Repeat([]byte("x"), 256<<10), time.Duration(0)
	for range 2 {
		emptyLogs()
		file, began := must(os.Create(work("logs", "plain"))), time.Now()
		for left := int(float64(count) * bytesEach); left > 0; left -= len(block) {
			must(file.Write(block[:min(left, len(block))]))
		}
		took = time.Since(began)
		check(file.Close())
	}
	return []float64{float64(count) / float64(took) * 1e3, float64(took) / float64(count)}
}

// trials returns the measurements of each logger, those of one kind next to each
// other. The first logger is ours. Of onlyCallers, only the call is measured.
func trials(loggers []logger, disabledCalls, records int, onlyCallers ...logger) (all []trial) {
	add := func(loggers []logger, run func(logger) []float64, figures ...string) {
		for _, l := range loggers {
			all = append(all, trial{l.name, figures, func() []float64 { return run(l) }})
		}
	}
	add(loggers, func(l logger) []float64 { return l.run("disabled", disabledCalls) }, disabled)
	add(slices.Concat(loggers, onlyCallers), func(l logger) []float64 { return l.run("caller", callerRecords) }, callerP50, callerP999, allocations)
	sizes := map[string]float64{}
	add(loggers, func(l logger) []float64 {
		figures := l.sustain("sustained", records)
		sizes[l.name] = figures[1]
		return figures
	}, sustained, recordBytes)
	all = append(all, trial{plainWrite, []string{sustained, cpuNanos}, func() []float64 { return writePlainly(records, sizes[loggers[0].name]) }})
	add(loggers, func(l logger) []float64 { return []float64{l.cpuPerRecord(records)} }, cpuNanos)
	add(loggers, func(l logger) []float64 {
		cpuTime(func() { l.run("killed", 1000) }) // which waits for the drain
		records, _ := l.written()
		return []float64{float64(records)}
	}, kept)
	return all
}

func prepareGo() []trial {
	check(attempt("go", "build", "-o", work("golog"), "./golog"))
	var loggers []logger
	for _, name := range []string{"hpclog", "zap", "slog", "zerolog", "phuslu/log"} {
		loggers = append(loggers, logger{name, ".jsonl", []string{work("golog"), name}})
	}
	all := trials(loggers, 20e6, 1e6)
	for _, l := range loggers[:2] {
		all = append(all, trial{l.name, []string{guarded}, func() []float64 { return l.run("guarded", 100e6) }})
	}
	return all
}
