//go:build linux && slow

package native

import (
	"regexp"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func newestGCC(t *testing.T, tool string) string {
	return Conda(t, "gcc", "gxx_linux-64=16", "gfortran_linux-64=16") + "/bin/x86_64-conda-linux-gnu-" + tool
}

// Its linker knows an older C library than the one that libhpclog was built with.
const newerLibrary = "-Wl,--allow-shlib-undefined"

func TestSlowFormatsMatchStdFormat(t *testing.T) {
	j := NewJob(t)
	sameAsReference(j, Compile(t, newestGCC(t, "g++"), Data("formats.cpp"), append(Shared(), "-std=c++26", "-DSTANDARD", newerLibrary)...), 10000)
}

func TestSlowNumPysValuesBecomeFields(t *testing.T) {
	j := NewJob(t, PythonPath(), "HPCLOG_OUTPUT=stdout?format=json")
	const program = `import hpclog, logging, numpy as n
logging.basicConfig(handlers=[hpclog.Handler()])
logging.warning("x", extra=dict(i=n.int32(3), f=n.float32(.5), l=n.longdouble(2), b=n.True_, a=n.eye(2), t=n.timedelta64(5, "ns"), big=n.zeros(2000)))`
	j.Once(j.Run(Conda(t, "numpy", "numpy")+"/bin/python", "-c", program).Quiet().Stdout,
		regexp.QuoteMeta(`{"i":3,"f":0.5,"l":"2.0","b":true,"a":[[1.0,0.0],[0.0,1.0]],"t":"5 nanoseconds","big":"[0. 0. 0. ... 0. 0. 0.]"}`))
}

func TestSlowNewestFortran(t *testing.T) {
	j := NewJob(t)
	compile := func(module, source string) string {
		return Compile(t, newestGCC(t, "gfortran"), Built("include", module), append(Shared(), "-JOUTDIR", "-O2", Data(source), newerLibrary)...)
	}
	logsItsItems(j, compile("hpclog.f90", "statements.F90"))
	logsArrays(j, compile("hpclog_f2018.f90", "arrays.F90"), "[7,8,9]")
}
