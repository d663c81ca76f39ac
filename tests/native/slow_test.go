//go:build linux && slow

package native

import (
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

func TestSlowNewestFortran(t *testing.T) {
	j := NewJob(t)
	flags := append(Shared(), "-JOUTDIR", "-O2", Data("statements.F90"), newerLibrary)
	logsItsItems(j, Compile(t, newestGCC(t, "gfortran"), Built("include", "hpclog.f90"), flags...))
}
