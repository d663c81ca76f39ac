//go:build linux && slow

package mpi

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func reductions(j *Job, ranks, steps int) {
	j.Helper()
	log := j.ReadLog("logs")
	for rank := range ranks {
		callCounts(j, log, rank, map[string]int{"Init_thread": 1, "Allreduce": steps})
	}
}

// onTwoHosts runs four ranks with the launcher's words, and wants one file of each host with every record.
func onTwoHosts(j *Job, m MPI, launcher ...string) {
	j.Helper()
	wrapped := []string{Hpclog(), "run", "--record", "all", "--hang", "5m", "--trace", "mpi", "--", m.Compile(j, Data("mpi_bugs.c")), "steps", "200"}
	j.With("OMPI_MCA_btl=self,tcp", "OMPI_MCA_oob_tcp_if_include=wire", "UCX_TLS=self,sm").Cluster("two_hosts", append(launcher, wrapped...)...).Exits(0)
	j.Equal("files", filesIn(j, "hpclog-logs"), []string{"run.alpha.log", "run.beta.log"})
	for rank, host := range []string{"alpha", "alpha", "beta", "beta"} {
		callCounts(j, j.ReadLog("hpclog-logs/run."+host+".log"), rank, map[string]int{"Init_thread": 1, "Allreduce": 200, "Finalize": 1})
	}
	j.Once(j.Run(Hpclog(), "why").Quiet().Stdout, `4 ranks on 2 hosts.*\nThe job succeeded. No fault found.\n\nUse: .*\nMemory: .* on a node`)
}

func TestSlowJobOnTwoHosts(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		flags := map[string][]string{
			"openmpi": {"--mca", "plm_rsh_agent", j.Path("remote"), "--mca", "btl_tcp_if_include", "wire", "--host", "alpha:2,beta:2", "--bind-to", "none"},
			"mpich":   {"-launcher", "rsh", "-launcher-exec", j.Path("remote"), "-hosts", "alpha:2,beta:2"},
		}[m.Name]
		onTwoHosts(j, m, append([]string{"mpirun." + m.Name, "-n", "4"}, flags...)...)
	})
}

func slurmJob(t *testing.T) *Job {
	Need(t, "slurmctld", "slurmd", "srun", "munged")
	return NewJob(t, append(slices.Clone(MPIs[1].Env), "TMPDIR="+ShortFolder(t))...)
}

func TestSlowSlurmJobOnTwoHosts(t *testing.T) {
	onTwoHosts(slurmJob(t), MPIs[1], Data("slurm"), "srun", "--mpi=pmi2", "-N", "2", "-n", "4")
}

func TestSlowCheckpointIsWrittenAfterASignalFromSlurm(t *testing.T) {
	j := slurmJob(t)
	const script = `srun -n 4 "$@" >out & until [ "$(grep -c paused out)" = 4 ]; do sleep 0.1; done; scancel --signal USR1 --partition all; wait $!`
	j.Cluster("slurm", "sh", "-c", script, "sh", Hpclog(), "run", "--record", "all", Compile(t, "cc", Data("signals.c")), "checkpoint", "1500").Exits(0)
	j.Times(4, j.Read("out"), "checkpoint written")
}

func TestSlowJobOf64Ranks(t *testing.T) {
	m := MPIs[0]
	j := NewJob(t, append(slices.Clone(m.Env), "TMPDIR="+ShortFolder(t))...)
	j.Run(append([]string{"mpirun." + m.Name, "--oversubscribe", "-n", "64"}, Traced(m.Compile(j, Data("mpi_bugs.c")), "steps", "100")...)...).Quiet()
	reductions(j, 64, 100)
	j.FindsNothing("logs")
}

func TestSlowJobCancelledBySlurm(t *testing.T) {
	j, m := slurmJob(t), MPIs[1]
	const script = `srun --mpi=pmi2 -n 4 "$@" & until [ -e ready ]; do sleep 0.1; done; sleep 2; scancel --partition all; wait`
	j.Cluster("slurm", append([]string{"sh", "-c", script, "sh"}, Traced(m.Compile(j, Data("mpi_bugs.c")), "steps", "200", "ready")...)...).Exits(0)
	reductions(j, 4, 200)
	j.Once(j.Read("logs/run.3.log"), `\] start\t.* launch="\d+\.0"`)
	j.Once(j.Run(Hpclog(), "why", "logs").Exits(1).Stdout, "1. Ranks 0-3 were ended from outside", "r0-3 +SIGTERM, outside MPI since MPI_Allreduce")
}

// Slurm kills the agent with the step, and nothing is recovered afterwards.
func TestSlowEveryEndOfASlurmJobLeavesItsEvidence(t *testing.T) {
	NeedRoot(t)
	t.Parallel()
	const whenReady = ` & until [ "$(grep -c started out)" = 4 ]; do sleep 0.1; done; sleep 2; `
	for name, c := range map[string]struct{ scenario, ending, said, verdict string }{
		"abort":      {"aborts", "", "Killed", `1\. Rank 2 .* called MPI_Abort`},
		"time_limit": {"spins", whenReady + "scontrol update JobId=1 EndTime=now+1; wait", "DUE TO TIME LIMIT", "ended from outside, by SIGTERM"},
		"scancel":    {"spins", whenReady + "scancel 1; wait", "CANCELLED", "ended from outside, by SIGTERM"},
	} {
		for how, script := range map[string]string{"exec": `echo started; exec "$@"`, "script": `echo started; "$@"; exit $?`} {
			t.Run(name+"_"+how, func(t *testing.T) {
				j := slurmJob(t).With("PROCTRACK=cgroup", "HWLOC_COMPONENTS=-opencl")
				words := []string{Hpclog(), "run", "--record", "all", "--hang", "5m", "sh", "-c", script, "sh", MPIs[1].Compile(j, Data("mpi_causes.c")), c.scenario}
				r := j.StartCluster("slurm", append([]string{"sh", "-c", `: >out; srun --time=5 --mpi=pmi2 -n 4 "$@" >out` + c.ending, "sh"}, words...)...).Exited()
				if !strings.Contains(r.Stderr, c.said) {
					t.Fatalf("Slurm did not say %q:\n%s", c.said, r.Stderr)
				}
				log := j.ReadLog("hpclog-logs")
				for rank := range 4 {
					callCounts(j, log, rank, map[string]int{"Init_thread": 1, "Allreduce": 1})
					j.Once(strings.Join(log.OfRank(rank).On("stdout").Messages(), "\n"), "started")
				}
				// The agent may see some ranks die before it is killed, and those get a row of their own.
				const waits = ` +.*in MPI_Allreduce`
				j.Once(j.RunBeside(Hpclog(), "why").Exits(1).Stdout, c.verdict, `r0\S*`+waits, `r(0-)?1\S*`+waits, `r(\S+,)?3`+waits)
			})
		}
	}
}

func TestSlowOpenMPOnANewRuntime(t *testing.T) {
	prefix := Conda(t, "openmp", "llvm-openmp>=19")
	j := NewJob(t, "LD_PRELOAD="+filepath.Join(prefix, "lib", "libomp.so"))
	openMPIsLogged(j, "static", "dynamic", "guided")
	Develop(t, "", "make", "WERROR=1", "BUILD="+j.Dir, "OMP_TOOLS_H="+filepath.Join(prefix, "include", "omp-tools.h"), j.Path("lib/libhpclog-omp.so"))
}

func TestSlowLayersBuildForTheNewestMPIs(t *testing.T) {
	EachOf(t, NewestMPIs[:2], func(j *Job, m MPI) {
		layer := j.Path("lib/libhpclog-mpi-" + strings.TrimSuffix(m.Name, "5") + ".so")
		Develop(j.T, "MPICH_CC=cc OMPI_CC=cc", "make", "WERROR=1", "BUILD="+j.Dir, "MPICC="+m.Home+"/bin/mpicc", layer)
		program := m.Compile(j, Data("mpi_newer.c"))
		m.Run(j.With("HPCLOG_TRACE=mpi", "HPCLOG_OUTPUT=logs/"), "env", "LD_PRELOAD="+layer, program, "tour").Exits(0)
		callCounts(j, j.ReadLog("logs"), 1, map[string]int{"Isendrecv": 1, "Session_init": 1})
	})
}

func TestSlowEveryFatalMPIErrorEndsTheJobAsItDoesBare(t *testing.T) {
	EveryMPI(t, func(j *Job, m MPI) {
		program := m.Compile(j, Data("mpi_errors.c"))
		for i, name := range strings.Fields(j.Run(program, "list").Quiet().Stdout) {
			// Half of them with threads, since MPICH then takes another way.
			behavesAsBare(m, j, "1", [][]string{{"--"}}, append([]string{program, "fatal"}, []string{"multiple", name}[i%2:]...)...)
		}
	})
}
