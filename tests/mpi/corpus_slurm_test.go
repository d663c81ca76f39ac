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
			r.scoreCause(label{Outcomes: "failed unknown"}, `UCX ERROR no usable transports`)
			r.Never(r.RunBeside(Hpclog(), "why").Stdout, "time limit", "OOM killer has")
		}},
		{name: "slurm_idle_cores", run: func(r trial) {
			r.Write("job.sh", "#!/bin/sh\nexec \"$@\" computes 1 11")
			r.StartCluster("slurm", "sbatch", "--wait", "-c", "8", "job.sh", Hpclog(), "run", "--hang", "5m", "--", Linked(r.T, limits)).Exited()
			r.scoreWaste("idle", `the job held [48] cores, and kept only [01]\.\d busy: start more ranks or threads`)
		}},
		{name: "slurm_time_limit", run: func(r trial) {
			r.Write("job.sh", "#!/bin/sh\nexec \"$@\" sh -c 'echo at step 7; scontrol update JobId=1 EndTime=now+1; exec sleep 80'")
			r.StartCluster("slurm", "sbatch", "--wait", "--time", "5", "job.sh", Hpclog(), "run", "--hang", "5m", "--").Exited()
			r.scoreCause(label{Outcomes: "stopped"}, `by SIGTERM from slurmstepd \(process \d+\), at the job's time limit`)
			r.Once(r.RunBeside(Hpclog(), "why").Stdout, `\| at step 7`)
		}},
		{name: "slurm_cancels", run: func(r trial) {
			r.batch("", srun+"checkpoints &\nuntil [ -e checkpoint ]; do sleep 0.1; done; scancel $SLURM_JOB_ID; wait")
			r.score(label{Outcomes: "stopped"})
		}},
	}
}
