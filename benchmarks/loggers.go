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
	atMost("hpclog", callerP50, 1.2, "Quill"),
	atLeast("hpclog", sustained, 2, "Quill", "spdlog"),
	atMost("hpclog, binary", recordBytes, 24),
}}

var goGroup = group{"go", "Go", prepareGo, []target{
	atMost("hpclog", callerP50, 0.1, "zap"),
	atMost("hpclog", allocations, 0),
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

// trials returns the measurements of each logger, those of one kind next to each other.
func trials(loggers []logger, sustainedRecords int) (all []trial) {
	add := func(run func(logger) []float64, figures ...string) {
		for _, l := range loggers {
			all = append(all, trial{l.name, figures, func() []float64 { return run(l) }})
		}
	}
	add(func(l logger) []float64 { return l.run("disabled", 20e6) }, disabled)
	add(func(l logger) []float64 { return l.run("caller", 100e3) }, callerP50, callerP999, allocations)
	add(func(l logger) []float64 {
		figures := l.run("sustained", sustainedRecords)
		records, size := l.written()
		if records != sustainedRecords {
			check(fmt.Errorf("%s wrote %d of %d records", l.name, records, sustainedRecords))
		}
		return append(figures, float64(size)/float64(records))
	}, sustained, recordBytes)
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

func prepareNative() []trial {
	check(attempt(append([]string{"cc", "-O3", "-o", work("hpclog"), "native/hpclog.c"}, linkHpclog()...)...))
	loggers := []logger{{"hpclog", ".log", []string{work("hpclog")}}, {"hpclog, binary", ".hlog", []string{work("hpclog")}}}
	addPeer := func(name string, err error, flags ...string) {
		program := strings.ToLower(name)
		if err == nil {
			err = attempt(append([]string{"c++", "-std=c++17", "-O3", "-DNDEBUG", "-pthread", "-o", work(program), "native/" + program + ".cpp"}, flags...)...)
		}
		if err != nil {
			fmt.Printf("%s is left out: %v\n\n", name, err)
		} else {
			loggers = append(loggers, logger{name, ".log", []string{work(program)}})
		}
	}
	prefix, err := condaPackage("quill")
	addPeer("Quill", err, "-I"+filepath.Join(prefix, "include"))
	addPeer("spdlog", nil, "-DFMT_HEADER_ONLY")
	return trials(loggers, 4e6)
}

func prepareGo() []trial {
	check(attempt("go", "build", "-o", work("golog"), "./golog"))
	var loggers []logger
	for _, name := range []string{"hpclog", "zap", "slog", "zerolog", "phuslu/log"} {
		loggers = append(loggers, logger{name, ".jsonl", []string{work("golog"), name}})
	}
	all := trials(loggers, 1e6)
	for _, l := range loggers[:2] {
		all = append(all, trial{l.name, []string{guarded}, func() []float64 { return l.run("guarded", 100e6) }})
	}
	return all
}
