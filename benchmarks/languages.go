package main

import (
	"fmt"
	"path/filepath"
	"slices"
)

// The contenders in Python.
const (
	inPython       = "hpclog.Handler"
	fileHandler    = "logging.FileHandler"
	withFields     = ", three fields"
	compileSeconds = "Compiling, s"
)

// FileHandler writes the same parts of a line, and flushes each record as it always does. NullHandler is what logging itself takes.
var pythonGroup = group{"python", "Python", preparePython, []target{
	atMost(inPython, callerP50, 1, fileHandler),
	atMost(inPython, cpuNanos, 1, fileHandler),
	atMost(inPython+withFields, callerP50, 1, fileHandler+withFields),
	atMost(inPython+withFields, cpuNanos, 1, fileHandler+withFields),
}}

func preparePython() (all []trial) {
	for _, c := range [][2]string{
		{inPython, "hpclog"}, {fileHandler, "file"}, {inPython + withFields, "hpclog-fields"}, {fileHandler + withFields, "file-fields"},
	} {
		l := logger{c[0], ".log", []string{"env", "PYTHONPATH=" + built("lib", "python"), "python3", "-B", "native/steps.py", c[1]}}
		all = append(all, trial{l.name, []string{callerP50, callerP999, cpuNanos}, func() []float64 {
			figures := l.run("caller", callerRecords/2)
			emptyLogs()
			return append(figures, l.cpuPerRecord(200e3))
		}})
	}
	alone := logger{"logging.NullHandler", recordedOnly, []string{"env", "PYTHONPATH=" + built("lib", "python"), "python3", "-B", "native/steps.py", "none"}}
	return append(all, trial{alone.name, []string{callerP50, callerP999}, func() []float64 { return alone.run("caller", callerRecords/2) }})
}

// The figure is the CPU of c++ -O2. Quill gets only LogMacros.h and Logger.h.
var compileGroup = group{"compile", "Compiling C++", prepareCompile, []target{
	atMost("hpclog.hpp, 1 statement", compileSeconds, 1, "Quill, 1 statement"),
	atMost("hpclog.hpp, 100 statements", compileSeconds, 1, "Quill, 100 statements"),
}}

// prepareCompile gives Quill only the two headers that a file which logs needs.
func prepareCompile() (all []trial) {
	quill := []string{"-DQUILL", "-I" + filepath.Join(must(condaPackage("quill")), "include")}
	for _, size := range []struct{ name, flag string }{{"1 statement", "-DONE"}, {"100 statements", "-DHUNDRED"}} {
		for i, flags := range [][]string{{"-I" + built("include")}, quill} {
			command := slices.Concat([]string{"c++", "-std=c++17", "-O2", "-c", "-o", work("compiled.o"), "native/compile.cpp", size.flag}, flags)
			all = append(all, trial{fmt.Sprintf("%s, %s", []string{"hpclog.hpp", "Quill"}[i], size.name), []string{compileSeconds}, func() []float64 {
				return []float64{cpuTime(func() { check(attempt(command...)) }).Seconds()}
			}})
		}
	}
	return all
}
