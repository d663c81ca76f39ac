//go:build linux && slow

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// conda returns a prefix with packages from conda-forge. It stays in build/ for the next run.
func conda(t *testing.T, name string, packages ...string) string {
	t.Helper()
	prefix := filepath.Join(repository, "build", "conda", name)
	if _, err := os.Stat(filepath.Join(prefix, "include")); err != nil {
		need(t, "micromamba")
		develop(t, "", append([]string{"micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)...)
	}
	return prefix
}

// cluster runs a script of testdata in a network of its own.
func (j *job) cluster(script string, words ...string) result {
	j.Helper()
	need(j.T, "ip")
	flags := "-nmu"
	if os.Getuid() != 0 {
		flags = "-Urnmu"
	}
	if exec.Command("unshare", flags, "true").Run() != nil {
		missing(j.T, "unshare with network namespaces")
	}
	return j.run(slices.Concat([]string{"unshare", flags, data(script)}, words)...)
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
	j.once(j.run(hpclog(), "why", "logs").exits(1).stdout, "1. Ranks 0-3 were ended from outside", "r0-3 +SIGTERM, outside MPI since MPI_Allreduce")
}

func TestSlowOpenMPOnANewRuntime(t *testing.T) {
	prefix := conda(t, "openmp", "llvm-openmp>=19")
	j := newJob(t, "LD_PRELOAD="+filepath.Join(prefix, "lib", "libomp.so"))
	openMPIsLogged(j, "static", "dynamic", "guided")
	develop(t, "", "make", "WERROR=1", "BUILD="+j.dir, "OMP_TOOLS_H="+filepath.Join(prefix, "include", "omp-tools.h"), j.path("lib/libhpclog-omp.so"))
}
