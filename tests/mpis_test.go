//go:build linux

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// mpi is one MPI library, kept on this machine's loopback.
type mpi struct {
	name      string
	env, flag []string
	// conda is its package, and home where that is installed. Debian's have neither.
	conda, home string
}

var (
	asRoot     = []string{"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_mpi_yield_when_idle=1"}
	hydraFlags = []string{"-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"}
	mpichEnv   = []string{"UCX_TLS=self,sm", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"}
)

var mpis = []mpi{
	{name: "openmpi", env: append([]string{"OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo"}, asRoot...), flag: []string{"--oversubscribe"}},
	{name: "mpich", env: []string{"UCX_TLS=self,sm"}, flag: hydraFlags},
}

// The layers that they run under are those built for Debian's, but for that of the standard ABI.
var newestMPIs = []mpi{
	{name: "openmpi5", env: append([]string{"OMPI_MCA_btl=self,sm", "OMPI_MCA_osc=^ucx"}, asRoot...), flag: []string{"--oversubscribe"}, conda: "openmpi>=5"},
	{name: "mpich5", env: mpichEnv, flag: hydraFlags, conda: "mpich>=5"},
	{name: "abi", env: mpichEnv, flag: hydraFlags, conda: "mpich>=5"},
}

func eachMPI(t *testing.T, test func(j *job, m mpi)) { eachOf(t, mpis, test) }

// everyMPI also takes the newest. It keeps hwloc from starting PoCL, which takes longer than most jobs.
func everyMPI(t *testing.T, test func(j *job, m mpi)) {
	eachOf(t, slices.Concat(mpis, newestMPIs), func(j *job, m mpi) { test(j.with("HWLOC_COMPONENTS=-opencl"), m) })
}

func eachOf(t *testing.T, all []mpi, test func(j *job, m mpi)) {
	t.Parallel()
	for _, m := range all {
		t.Run(m.name, func(t *testing.T) {
			// Open MPI's sockets need a short path, and a folder that no other mpirun is removing.
			j := newJob(t, append(slices.Clone(m.env), "TMPDIR="+shortFolder(t))...)
			if m.conda == "" {
				need(t, "mpirun."+m.name, "mpicc."+m.name)
			} else {
				name, _, _ := strings.Cut(m.conda, ">")
				m.home = conda(t, name, m.conda, "mpi4py")
			}
			if m.name == "abi" {
				addLayer(t, "libhpclog-mpi-abi.so", "MPICH_CC=cc", "MPICC="+m.home+"/bin/mpicc")
			}
			test(j, m)
		})
	}
}

var condaInstall sync.Mutex

// conda returns a prefix with packages from conda-forge. It stays in build/ for the next run.
func conda(t *testing.T, name string, packages ...string) string {
	t.Helper()
	condaInstall.Lock()
	defer condaInstall.Unlock()
	prefix := filepath.Join(repository, "build", "conda", name)
	if _, err := os.Stat(filepath.Join(prefix, "include")); err != nil {
		need(t, "micromamba")
		develop(t, "", append([]string{"micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)...)
	}
	return prefix
}

func (m mpi) isOpenMPI() bool { return strings.HasPrefix(m.name, "openmpi") }

func (m mpi) library() string { return map[bool]string{false: "mpi", true: "mpi_abi"}[m.name == "abi"] }

func (m mpi) compile(j *job, source string, flags ...string) string {
	flags = append([]string{"-Wno-stringop-overflow"}, flags...)
	compilers := map[string][2]string{".c": {"mpicc.", "cc"}, ".cpp": {"mpicxx.", "c++"}}[filepath.Ext(source)]
	if m.home == "" {
		return compile(j.T, compilers[0]+m.name, source, flags...)
	}
	if m.name == "abi" {
		flags = append(flags, "-DMPI_ABI")
	}
	// Their own mpicc wants conda's compiler.
	lib := filepath.Join(m.home, "lib")
	return compile(j.T, compilers[1], source, append(flags, "-isystem", m.home+"/include", "-L"+lib, "-Wl,-rpath,"+lib, "-l"+m.library())...)
}

// inOwnNetwork is the start of a command that has a network with nothing but loopback.
func (j *job) inOwnNetwork(namespaces string) []string {
	j.Helper()
	need(j.T, "ip")
	flags := "-n" + namespaces
	if os.Getuid() != 0 {
		flags = "-Urn" + namespaces
	}
	if exec.Command("unshare", flags, "true").Run() != nil {
		missing(j.T, "unshare with network namespaces")
	}
	return []string{"unshare", flags, "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}
}

func (m mpi) launch(j *job, ranks string, words ...string) *process {
	j.Helper()
	launcher := []string{"mpirun." + m.name}
	if m.home != "" { // Open MPI 5 takes loopback only if there is nothing else
		launcher = append(j.inOwnNetwork(""), m.home+"/bin/mpirun")
	}
	return j.start(slices.Concat(launcher, m.flag, []string{"-n", ranks}, words)...)
}

func (m mpi) run(j *job, words ...string) result {
	j.Helper()
	return m.launch(j, "4", words...).wait()
}
