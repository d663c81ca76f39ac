//go:build linux && slow

package tests

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// cluster runs a script of testdata in a network of its own.
func (j *job) cluster(script string, words ...string) result {
	j.Helper()
	return j.run(slices.Concat(j.inOwnNetwork("mu"), []string{data(script)}, words)...)
}

func (j *job) reductions(ranks, steps int) records {
	j.Helper()
	log := j.log("logs")
	for rank := range ranks {
		j.callCounts(log, rank, map[string]int{"Init_thread": 1, "Allreduce": steps})
	}
	return log
}

func TestSlowJobOnTwoHosts(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		flags := map[string][]string{
			"openmpi": {"--mca", "plm_rsh_agent", j.path("remote"), "--mca", "btl_tcp_if_include", "wire", "--host", "alpha:2,beta:2", "--bind-to", "none"},
			"mpich":   {"-launcher", "rsh", "-launcher-exec", j.path("remote"), "-hosts", "alpha:2,beta:2"},
		}[m.name]
		j = j.with("OMPI_MCA_btl=self,tcp", "OMPI_MCA_oob_tcp_if_include=wire", "UCX_TLS=self,sm")
		j.cluster("two_hosts", slices.Concat([]string{"mpirun." + m.name, "-n", "4"}, flags, traced(m.compile(j, data("mpi_bugs.c")), "steps", "200"))...).exits(0)
		if log := j.reductions(4, 200); log.ofRank(1)[0].Host != "alpha" || log.ofRank(2)[0].Host != "beta" {
			j.Errorf("ranks 1 and 2 are on %s and %s", log.ofRank(1)[0].Host, log.ofRank(2)[0].Host)
		}
		j.once(j.run(hpclog(), "why", "logs").quiet().stdout, `4 ranks on 2 hosts.*\n\nNo fault found.\n$`)
	})
}

func TestSlowJobOf64Ranks(t *testing.T) {
	m := mpis[0]
	j := newJob(t, append(slices.Clone(m.env), "TMPDIR="+shortFolder(t))...)
	j.run(append([]string{"mpirun." + m.name, "--oversubscribe", "-n", "64"}, traced(m.compile(j, data("mpi_bugs.c")), "steps", "100")...)...).quiet()
	j.reductions(64, 100)
	j.findsNothing("logs")
}

func TestSlowJobCancelledBySlurm(t *testing.T) {
	need(t, "slurmctld", "slurmd", "srun", "munged")
	m := mpis[1]
	j := newJob(t, append(slices.Clone(m.env), "TMPDIR="+shortFolder(t))...)
	const script = `srun --mpi=pmi2 -n 4 "$@" & until [ -e ready ]; do sleep 0.1; done; sleep 2; scancel --partition all; wait`
	j.cluster("slurm", append([]string{"sh", "-c", script, "sh"}, traced(m.compile(j, data("mpi_bugs.c")), "steps", "200", "ready")...)...).exits(0)
	j.reductions(4, 200)
	j.once(j.read("logs/run.3.log"), `\] start\t.* launch="\d+\.0"`)
	j.once(j.run(hpclog(), "why", "logs").exits(1).stdout, "1. Ranks 0-3 were ended from outside", "r0-3 +SIGTERM, outside MPI since MPI_Allreduce")
}

func TestSlowOpenMPOnANewRuntime(t *testing.T) {
	prefix := conda(t, "openmp", "llvm-openmp>=19")
	j := newJob(t, "LD_PRELOAD="+filepath.Join(prefix, "lib", "libomp.so"))
	openMPIsLogged(j, "static", "dynamic", "guided")
	develop(t, "", "make", "WERROR=1", "BUILD="+j.dir, "OMP_TOOLS_H="+filepath.Join(prefix, "include", "omp-tools.h"), j.path("lib/libhpclog-omp.so"))
}

func TestSlowLayersBuildForTheNewestMPIs(t *testing.T) {
	eachOf(t, newestMPIs[:2], func(j *job, m mpi) {
		layer := j.path("lib/libhpclog-mpi-" + strings.TrimSuffix(m.name, "5") + ".so")
		develop(j.T, "MPICH_CC=cc OMPI_CC=cc", "make", "WERROR=1", "BUILD="+j.dir, "MPICC="+m.home+"/bin/mpicc", layer)
		program := m.compile(j, data("mpi_newer.c"))
		m.run(j.with("HPCLOG_TRACE=mpi", "HPCLOG_OUTPUT=logs/"), "env", "LD_PRELOAD="+layer, program, "tour").exits(0)
		j.callCounts(j.log("logs"), 1, map[string]int{"Isendrecv": 1, "Session_init": 1})
	})
}

func TestSlowEveryFatalMPIErrorEndsTheJobAsItDoesBare(t *testing.T) {
	everyMPI(t, func(j *job, m mpi) {
		program := m.compile(j, data("mpi_errors.c"))
		for i, name := range strings.Fields(j.run(program, "list").quiet().stdout) {
			// Half of them with threads, since MPICH then takes another way.
			m.behavesAsBare(j, "1", [][]string{{"--"}}, append([]string{program, "fatal"}, []string{"multiple", name}[i%2:]...)...)
		}
	})
}
