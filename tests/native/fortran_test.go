//go:build linux

package native

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func fortranStatements(t *testing.T) string {
	return Fortran(t, Data("statements.F90"), append(fortranChecks, "-std=f2008")...)
}

var fortranChecks = []string{"-fopenmp", "-fcheck=all,no-array-temps", "-ffpe-trap=invalid,zero,overflow"}

// logsArrays takes a compiler that passes parts of derived types rightly, or one that gets a remark.
func logsArrays(j *Job, program, part string) {
	const refused = "[an array of a type or rank that hpclog does not take]"
	j.Equal("lines", bodies(j.With("HPCLOG_TRACE=test").Run(program).Quiet().Stdout), []string{
		"info [3,2,1] [2,4,6] [4,6,7,9] [1,4,7,2,5,8,3,6,9]\tv=[2,5,8]", "info [4,5,6] [] [6,5] [1,2,3,4] [true,false] [1]",
		`info ["1+2i","3+4i"] ab cd [` + strings.Repeat("1,", 31) + `"969 more [cut]"]`, "info [1] " + refused + " " + refused,
		"info [7,8,9] " + part + " " + part, "info [7,8,9]", "info [7,8,9]", "info [3,2,1] [1,4,7] [3,2,1] [4,5,6]", "info [4,5,6] [3,2,1]", "info [1,2,4,5] ab cd", "info [1,2,3,4,5,6,7,8,9] [2,4,6]",
	})
}

func TestFortran2018TakesSeveralArrays(t *testing.T) {
	j := NewJob(t)
	program := Compile(t, "gfortran", Built("include", "hpclog_f2018.f90"), slices.Concat([]string{"-JOUTDIR", "-std=f2018", "-O0", Data("arrays.F90")}, fortranChecks, Shared())...)
	part := "[7,8,9]"
	if strings.Contains(j.With("HPCLOG_TRACE=test").Run(program).Stdout, "wrongly") {
		part = "[this gfortran passes the array wrongly: put it in parentheses]"
	}
	logsArrays(j, program, part)
}

func TestFortranArrayIsAnItem(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=test")
	j.Equal("lines", bodies(j.Run(fortranStatements(t), "array").Quiet().Stdout), []string{
		"info ids [7,8,9] are 3", "info row\tv=[2,4] w=[0.5]", "info [1,3,2,4]", "info [true,false] []", `info ["1+2i"]`,
	})
}

func TestFortranContext(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=test")
	j.Equal("lines", bodies(j.Run(fortranStatements(t), "context").Quiet().Stdout), []string{"info both\tn=1 step=7 by=context", "info one\tstep=7.5", "info none"})
}

func logsItsItems(j *Job, program string) {
	once := []string{
		"trace step 7 done by cg {} 100%",
		"debug done\tdt=0.1 by=cg",
		"info the sum is = 0.1 true -3 9223372036854775807 x=",
		"info ef cg! 1.5-2i [a type that hpclog does not take] nan",
		"warn \tz=0.1+2i w=1+0.1i",
		`error arrays` + "\t" + `column=[2,2.5,3] row=[0.5,2,3.5] none=[] i=[1,-2] l=[1099511627776] f=[0.1,-1e+30] b=[true,false] c="[\"1+2i\",\"3-4i\"]" nan="[\"NaN\"]"`,
		"info \t" + `long="[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,\"9 more [cut]\"]"`,
		"info ", "info 1 >= 2 n /= 3 (i,j)= 4\tx(1)=5", "info gap\ta=[absent] b=2", "error name is cg", "info bare\tv=[1,2]",
	}
	out := j.With("HPCLOG_TRACE=test", "HPCLOG_OUTPUT=stdout,run.hlog,run.jsonl").Run(program, "items").Quiet().Stdout
	j.Equal("lines", bodies(out), slices.Concat(once, once))
	j.Times(2, out, fmt.Sprintf(`\[ statements.F90:%d \] arrays`, LineOf(j.T, Data("statements.F90"), `"arrays"`)), `\[ - \] bare`)
	j.Equal("lines from the binary log", []string{j.Cat("run.hlog", "--channel", "test").Quiet().Stdout}, []string{out})
	j.Times(2, j.Read("run.jsonl"), `"fields":\{"z":"0.1\+2i","w":"1\+0.1i"\}`, `"row":\[0.5,2,3.5\],"none":\[\]`, `"file":"","line":0,"msg":"bare"`)
	j.Times(2, j.Cat("run.hlog", "--field", "z=0.1+2i").Quiet().Stdout, "\n")
	if bare := j.Parse(out)[len(once)-1]; bare.File != "" {
		j.Errorf("a record without a place is read as %+v", bare)
	}
}

func TestFortranItems(t *testing.T) { logsItsItems(NewJob(t), fortranStatements(t)) }

func TestFortranSpansAndLimits(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all,-off", "HPCLOG_OUTPUT=run.log")
	j.Run(fortranStatements(t), "limits").Quiet()
	hasSpanAndLimits(j, j.ReadLog("run.log"))
}

func TestFortranStatementsWithinStatements(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all")
	log := j.Parse(j.Run(fortranStatements(t), "threads").Quiet().Stdout)
	outer := log.On("test")
	for i, n := range outer.Numbered("outer") {
		if Number(Field(outer[i], "twice")) != 2*n {
			t.Fatalf("%+v", outer[i])
		}
	}
	if len(outer.Numbered("outer")) != 4000 || len(log.On("inner").Numbered("inner")) != 4000 {
		t.Errorf("%d outer records, of %d", len(outer), len(log))
	}
	j.Counts(j.Parse(j.Run(fortranStatements(t), "deep").Exits(0).Says("a record is left out at statements.F90").Stdout), "record", 8)
}

func TestFortranChannelsBeyondTheRoomForSites(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=test,-test.20000")
	log := j.Parse(j.Run(fortranStatements(t), "channels").Quiet().Stdout)
	if j.Counts(log, "record", 19999); log[len(log)-1].Channel != "test.19999" {
		t.Errorf("the last record is %+v", log[len(log)-1])
	}
}

func TestFortranFatalStatementsAbort(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=-off", "HPCLOG_OUTPUT=stdout")
	for _, scenario := range []string{"fatal", "assert"} {
		j.Equal(scenario, bodies(j.Run(fortranStatements(t), scenario).DiesOf(syscall.SIGABRT).Stdout)[:1], []string{"fatal last\tn=0"})
	}
	j.With("HPCLOG_DRAIN=./none").Run(fortranStatements(t), "fatal").DiesOf(syscall.SIGABRT).Says(`\[fatal\] \[ statements.F90:\d+ \] last\tn=0`)
}

func TestFortranConfigures(t *testing.T) {
	j := NewJob(t)
	j.Once(j.Run(fortranStatements(t), "configure").Exits(0).Says(`unknown level "loud"`).Stdout, `status -22\n`)
}
