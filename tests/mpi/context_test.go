//go:build linux

package mpi

import (
	"fmt"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestVerdictSaysAtWhichStep(t *testing.T) {
	for scenario, want := range map[string][]string{
		"crash":  {`1\. At tag warm, step 7: rank 1 on \S+ crashed at mpi_context.c`},
		"abort":  {`1\. At tag warm, step 7: rank 1 on \S+ called MPI_Abort`},
		"assert": {`1\. At tag warm, step 7: rank 1 on \S+ had a fatal error`},
		"hang":   {`1\. Deadlock: rank 0 never sent`, `r1 +at tag warm, step 7\n`, `r0,2-3 +at tag warm, step 8\n`},
	} {
		t.Run(scenario, func(t *testing.T) {
			EachOf(t, MPIs[:Scaled(1, len(MPIs))], func(j *Job, m MPI) {
				untilItHangs(m, j, "--record", "mpi", "--", m.Compile(j, Data("mpi_context.c"), Shared()...), scenario)
				j.Once(j.Run(Hpclog(), "why").Stdout, want...)
				calls := j.Cat("hpclog-logs", "--rank", "1", "--grep", "^MPI_Allreduce").Stdout
				for step := range 7 {
					j.Once(calls, fmt.Sprintf(` seq=%d .*duration_ns=\d+ context.tag=warm step=%d _kind=call\n`, step+1, step))
				}
			})
		})
	}
}
