//go:build linux

package harness

import (
	"fmt"
	"slices"
	"testing"
)

// Fortran builds a program with hpclog's module.
func Fortran(t *testing.T, source string, flags ...string) string {
	t.Helper()
	return Compile(t, "gfortran", Built("include", "hpclog.f90"), slices.Concat([]string{"-JOUTDIR", source}, flags, Shared())...)
}

// PythonPath is the variable with which Python finds the built package.
func PythonPath() string { return "PYTHONPATH=" + Built("lib", "python") }

// KeptAtKill checks the log of one of the programs named killed, which has run as rank 3.
func (j *Job) KeptAtKill(name, source string) {
	j.Helper()
	log := j.ReadLog(name).On("test")
	j.AllAt(log.OfRank(3), source, LineOf(j.T, Data(source), " logs\n"), 1000)
	for i, r := range log {
		if r.Message == "record" {
			r.Message += " i=" + Field(r, "i") + " by=" + Field(r, "by")
		}
		if r.Message != fmt.Sprintf("record i=%d by=cg", i) {
			j.Fatalf("record %d of %s is %+v", i, source, r)
		}
	}
}
