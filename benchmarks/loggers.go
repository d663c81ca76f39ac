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
	kept        = "Kept of 1,000 after SIGKILL"
)

var nativeGroup = group{"native", "C and C++", prepareNative, []target{
	atMost("hpclog", disabled, 1, "Quill"),
	atMost("hpclog", callerP50, 0.7, "Quill"),
	atMost("hpclog", callerP999, 1, "Quill"),
	sustainsAtLeast("hpclog", 5, "Quill", "spdlog"),
	sustainsAtLeast("hpclog, binary", 15, "Quill", "spdlog"),
	atMost("hpclog, binary", recordBytes, 24),
}}

var goGroup = group{"go", "Go", prepareGo, []target{
	atMost("hpclog", disabled, 0.25, "zap"),
	atMost("hpclog", guarded, 0.3, "zap"),
	atMost("hpclog", callerP50, 0.1, "phuslu/log"),
	atMost("hpclog", allocations, 0),
	sustainsAtLeast("hpclog", 5, "phuslu/log"),
	sustainsAtLeast("hpclog", 10, "zap"),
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
		if size += len(text); l.extension == ".hlog" {
			text = must(exec.Command(built("bin", "hpclog"), "cat", path).Output())
		}
		records += bytes.Count(text, []byte("residual"))
	}
	return records, size
}

// verify returns the bytes of a record, after counting them all.
func (l logger) verify(count int) float64 {
	records, size := l.written()
	if records != count {
		check(fmt.Errorf("%s wrote %d of %d records", l.name, records, count))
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

// trials returns the measurements of each logger, those of one kind next to each other.
func trials(loggers []logger, disabledCalls, sustainedRecords int) (all []trial) {
	add := func(run func(logger) []float64, figures ...string) {
		for _, l := range loggers {
			all = append(all, trial{l.name, figures, func() []float64 { return run(l) }})
		}
	}
	add(func(l logger) []float64 { return l.run("disabled", disabledCalls) }, disabled)
	add(func(l logger) []float64 { return l.run("caller", 100e3) }, callerP50, callerP999, allocations)
	add(func(l logger) []float64 { return l.sustain("sustained", sustainedRecords) }, sustained, recordBytes)
	add(func(l logger) []float64 {
		l.run("killed", 1000)
		records, _ := l.written()
		return []float64{float64(records)}
	}, kept)
	return all
}

func linkHpclog() []string {
	return []string{"-I" + built("include"), "-L" + built("lib"), "-Wl,-rpath," + built("lib"), "-lhpclog"}
}

// condaPackage returns the prefix of a package from conda-forge, after installing it if need be.
func condaPackage(name string) (string, error) {
	prefix := work("conda-" + name)
	if _, err := os.Stat(filepath.Join(prefix, "include")); err == nil {
		return prefix, nil
	}
	return prefix, attempt("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", name)
}

func prepareNative() []trial { return trials(nativeLoggers("FEW_THREADS"), 200e6, 4e6) }

// nativeLoggers builds the peers with a macro that says what they are for.
func nativeLoggers(purpose string) []logger {
	check(attempt(append([]string{"cc", "-O3", "-pthread", "-o", work("hpclog"), "native/hpclog.c"}, linkHpclog()...)...))
	loggers := []logger{{"hpclog", ".log", []string{work("hpclog")}}, {"hpclog, binary", ".hlog", []string{work("hpclog")}}}
	addPeer := func(name string, err error, flags ...string) {
		program := strings.ToLower(name)
		if err == nil {
			err = attempt(append([]string{"c++", "-std=c++17", "-O3", "-DNDEBUG", "-D" + purpose, "-pthread", "-o", work(program + purpose), "native/" + program + ".cpp"}, flags...)...)
		}
		if err != nil {
			fmt.Printf("%s is left out: %v\n\n", name, err)
		} else {
			loggers = append(loggers, logger{name, ".log", []string{work(program + purpose)}})
		}
	}
	prefix, err := condaPackage("quill")
	addPeer("Quill", err, "-I"+filepath.Join(prefix, "include"))
	addPeer("spdlog", nil, "-DFMT_HEADER_ONLY")
	return loggers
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
