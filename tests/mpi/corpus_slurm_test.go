//go:build linux && slow

package mpi

import (
	"slices"
	"strings"

	. "github.com/hpclog/hpclog/tests/harness"
)

// batch runs a script under sbatch. In it, "$@" is hpclog run around a program of mpi_causes.c.
func (r trial) batch(flags, script string) {
	r.Write("job.sh", "#!/bin/sh\n"+script)
	r.StartCluster("slurm", slices.Concat([]string{"sbatch", "--wait", "-n", "4"}, strings.Fields(flags),
		[]string{"job.sh", Hpclog(), "run", "--hang", "5m", "--"}, r.program(causes, ""))...).Exited()
}

func (r trial) wantStep(name, outcome string) {
	r.Helper()
	if v, _ := r.ask("--run", name); v.Outcome != outcome || !strings.HasPrefix(v.Step, name) {
		r.Errorf("--run %s gives step %q, which has %s", name, v.Step, v.Outcome)
	}
}

func init() {
	const srun = `srun -K --mpi=pmi2 "$@" `
	slurmRuns = []corpusRun{
		{name: "slurm_steps", run: func(r trial) {
			r.batch("", srun+"steps -1\n"+srun+"steps -1\n")
			r.score(well)
		}},
		{name: "slurm_step_fails", run: func(r trial) {
			r.batch("", srun+"steps -1\n"+srun+"exits\n"+srun+"steps -1\n")
			r.score(r.at(label{Outcomes: "failed", Blamed: "2"}, causes, "the exit"))
			r.Once(r.RunBeside(Hpclog(), "why").Stdout, `^Run 1 of 1: .* job 1\.1, `, `\| giving up: no grid.nc`)
			r.wantStep("1.1", "failed")
			r.wantStep("1.2", "succeeded")
		}},
		{name: "slurm_array_task_fails", run: func(r trial) {
			r.batch("--array 0-2%1", `[ $SLURM_ARRAY_TASK_ID = 1 ] && exec `+srun+"exits\n"+srun+"steps -1\n")
			r.score(r.at(label{Outcomes: "failed", Blamed: "2"}, causes, "the exit"))
			r.wantStep("1_1", "failed")
			r.wantStep("1_2", "succeeded")
		}},
		{name: "slurm_no_network", run: func(r trial) {
			r.batch("", "export UCX_TLS=tcp UCX_NET_DEVICES=absent0\n"+srun+"steps -1\n")
			r.score(label{Outcomes: "failed unknown"})
			r.Never(r.RunBeside(Hpclog(), "why").Stdout, "time limit", "OOM killer has")
		}},
		{name: "slurm_cancels", run: func(r trial) {
			r.batch("", srun+"checkpoints &\nuntil [ -e checkpoint ]; do sleep 0.1; done; scancel $SLURM_JOB_ID; wait")
			r.score(label{Outcomes: "stopped"})
		}},
	}
}
