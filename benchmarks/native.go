package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// The contenders in C, C++ and Fortran.
const (
	inC        = "hpclog"
	inCPlus    = "hpclog, C++"
	byFormat   = "hpclog, HPCLOG_FMT_INFO"
	toBinary   = "hpclog, binary"
	toRecorder = "hpclog, recorded only"
	toZstd     = "hpclog, binary, compress=true"
	spdlog     = "spdlog"
	clockAlone = "The clock alone"

	releasedText, releasedBinary = releasedCommit, releasedCommit + ", binary"

	byEvent     = "HPCLOG_EVENT"
	byName      = "hpclog_write_event"
	byDefined   = "hpclog_write_defined"
	inFortran   = "Fortran's hpclog_write"
	byList      = "Fortran's HPCLOG_INFO"
	withContext = "hpclog with a context"
	changing    = "hpclog with a change of the context before each"
	notInline   = "HPCLOG_EVENT with HPCLOG_NO_INLINE"

	quillGrowing  = "Quill, growing queue"
	quillBlocking = "Quill, blocking queue"
)

// A target is judged against the best of these.
var (
	quills = []string{quillGrowing, quillBlocking}
	peers  = append([]string{spdlog}, quills...)
)

var nativeGroup = group{"native", "C and C++", prepareNative, []target{
	atMost(inC, disabled, 1, quills...),
	atMost(inC, callerP50, 1, releasedText),
	atMost(inC, callerP999, 1, quills...),
	atMost(inCPlus, callerP999, 1, quills...),
	atLeast(inC, sustained, 5, quills...),
	atMost(inC, cpuNanos, 0.7, releasedText),
	atMost(toBinary, cpuNanos, 0.7, releasedBinary),
	atMost(toZstd, cpuNanos, 1, inC),
	atMost(toBinary, recordBytes, 24),
}}

var callsGroup = group{"calls", "The ways to log", prepareCalls, []target{
	atMost(byEvent, callerP50, 1.2, inC),
	atMost(withContext, callerP50, 1.05, inC),
	atMost(byName, callerP50, 3, inC),
	atMost(byDefined, callerP50, 3, inC),
	atMost(byList, callerP50, 3, inC),
	atMost(inFortran, callerP50, 3, inC),
}}

func linkHpclog() []string { return linkBuild(*build) }

func linkBuild(folder string) []string {
	return []string{"-I" + folder + "/include", "-L" + folder + "/lib", "-Wl,-rpath," + folder + "/lib", "-lhpclog"}
}

// ours builds native/hpclog.c.
func ours(name, compiler string, flags ...string) logger {
	return builtWith(*build, name, compiler, flags...)
}

func builtWith(folder, name, compiler string, flags ...string) logger {
	program := work(strings.ReplaceAll(name, " ", "_"))
	check(attempt(slices.Concat([]string{compiler, "-O3", "-pthread", "-o", program, "native/hpclog.c"}, flags, linkBuild(folder))...))
	return logger{name, ".log", []string{program}}
}

func (l logger) as(name, extension string) logger { return logger{name, extension, l.command} }

// condaPackage returns the prefix of a package from conda-forge, after installing it if need be.
func condaPackage(name string) (string, error) {
	prefix := work("conda-" + strings.ReplaceAll(name, "=", "-"))
	if _, err := os.Stat(filepath.Join(prefix, "include")); err == nil {
		return prefix, nil
	}
	return prefix, attempt("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", name)
}

// nativeLoggers returns hpclog to text and to a binary file, and then the peers.
var nativeLoggers = sync.OnceValue(func() []logger {
	text := ours(inC, "cc")
	loggers := []logger{text, text.as(toBinary, ".hlog")}
	addPeer := func(name, source string, err error, flags ...string) {
		program := work(fmt.Sprint("peer", len(loggers)))
		if err == nil {
			err = attempt(append([]string{"c++", "-std=c++17", "-O3", "-DNDEBUG", "-pthread", "-o", program, source}, flags...)...)
		}
		if err != nil {
			fmt.Printf("%s is left out: %v\n\n", name, err)
		} else {
			loggers = append(loggers, logger{name, ".log", []string{program}})
		}
	}
	prefix, err := condaPackage("quill")
	include := "-I" + filepath.Join(prefix, "include")
	addPeer(quillGrowing, "native/quill.cpp", err, include, "-DQUEUE_BYTES=1048576", "-DSLEEP_MICROS=10000")
	addPeer(quillBlocking, "native/quill.cpp", err, include, "-DBLOCKING", "-DTRANSIT_EVENTS=256")
	addPeer(spdlog, "native/spdlog.cpp", nil, "-DFMT_HEADER_ONLY")
	return loggers
})

func prepareNative() []trial {
	loggers := nativeLoggers()
	loggers = slices.Insert(slices.Clone(loggers), 2, loggers[0].as(toZstd, ".hlog?compress=true"), loggers[0].as(toRecorder, recordedOnly))
	if folder := releasedBuild(); folder != "" { // each stands next to its match, so that they run within seconds
		text := builtWith(folder, releasedText, "cc")
		loggers = slices.Insert(slices.Insert(loggers, 2, text.as(releasedBinary, ".hlog")), 1, text)
	}
	return trials(loggers, 200e6, 4e6, ours(inCPlus, "c++"), ours(byFormat, "c++", "-std=c++17", "-DFORMAT"), ours(clockAlone, "cc", "-DCLOCK_ALONE"))
}

func oursInFortran(name, flag string) logger {
	flags := []string{"-DFORTRAN", "-lgfortran"}
	for _, source := range []string{built("include", "hpclog.f90"), "native/steps.F90"} {
		object := work(filepath.Base(source) + ".o")
		check(attempt("gfortran", "-O3", flag, "-ffree-line-length-none", "-I"+built("include"), "-J"+work(), "-c", "-o", object, source))
		flags = slices.Insert(flags, 0, object)
	}
	return ours(name, "cc", flags...)
}

func prepareCalls() (all []trial) {
	inFortran := []logger{oursInFortran(byList, "-DSTATEMENT"), oursInFortran(inFortran, "-DWRITE")}
	for _, l := range append([]logger{
		ours(inC, "cc"), ours(byEvent, "cc", "-DEVENT"), ours(notInline, "cc", "-DEVENT", "-DHPCLOG_NO_INLINE"),
		ours(withContext, "cc", "-DCONTEXT"), ours(changing, "cc", "-DCHANGE"), ours(byName, "cc", "-DNAMED"), ours(byDefined, "cc", "-DDEFINED"),
	}, inFortran...) {
		all = append(all, trial{l.name, []string{callerP50, callerP999}, func() []float64 {
			defer l.verify(callerRecords)
			return l.run("caller", callerRecords)
		}})
	}
	for _, l := range inFortran {
		all = append(all, trial{l.name, []string{disabled}, func() []float64 { return l.run("disabled", 20e6) }})
	}
	return all
}
