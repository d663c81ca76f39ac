//go:build linux

package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// MPI is one MPI library, kept on this machine's loopback.
type MPI struct {
	Name      string
	Env, flag []string
	// Conda is its package, and home where that is installed. Debian's have neither.
	Conda, Home string
}

var (
	asRoot     = []string{"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_mpi_yield_when_idle=1"}
	hydraFlags = []string{"-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"}
	mpichEnv   = []string{"UCX_TLS=self,sm", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"}
)

// A job that is killed leaves its shared memory behind. So Open MPI 4 keeps that in the job's folder, and the newest have a /dev/shm of their own.
var MPIs = []MPI{
	{Name: "openmpi", Env: append([]string{"OMPI_MCA_btl=self,vader", "OMPI_MCA_btl_vader_backing_directory=.", "OMPI_MCA_oob_tcp_if_include=lo"}, asRoot...), flag: []string{"--oversubscribe"}},
	{Name: "mpich", Env: []string{"UCX_TLS=self,sm"}, flag: hydraFlags},
}

// The layers that they run under are those built for Debian's, but for that of the standard ABI.
var NewestMPIs = []MPI{
	{Name: "openmpi5", Env: append([]string{"OMPI_MCA_btl=self,sm", "OMPI_MCA_osc=^ucx"}, asRoot...), flag: []string{"--oversubscribe"}, Conda: "openmpi>=5"},
	{Name: "mpich5", Env: mpichEnv, flag: hydraFlags, Conda: "mpich>=5"},
	{Name: "abi", Env: mpichEnv, flag: hydraFlags, Conda: "mpich>=5"},
}

func EachMPI(t *testing.T, test func(j *Job, m MPI)) { EachOf(t, MPIs, test) }

// EveryMPI also takes the newest. It keeps hwloc from starting PoCL, which takes longer than most jobs.
func EveryMPI(t *testing.T, test func(j *Job, m MPI)) {
	EachOf(t, slices.Concat(MPIs, NewestMPIs), func(j *Job, m MPI) { test(j.With("HWLOC_COMPONENTS=-opencl"), m) })
}

func EachOf(t *testing.T, all []MPI, test func(j *Job, m MPI)) {
	t.Parallel()
	for _, m := range all {
		t.Run(m.Name, func(t *testing.T) {
			// Open MPI's sockets need a short path, and a folder that no other mpirun is removing.
			j := NewJob(t, append(slices.Clone(m.Env), "TMPDIR="+ShortFolder(t))...)
			if m.Conda == "" {
				Need(t, "mpirun."+m.Name, "mpicc."+m.Name)
			} else {
				name, _, _ := strings.Cut(m.Conda, ">")
				m.Home = Conda(t, name, m.Conda, "mpi4py")
			}
			if m.Name == "abi" {
				AddLayer(t, "libhpclog-mpi-abi.so", "MPICH_CC=cc", "MPICC="+m.Home+"/bin/mpicc")
			}
			test(j, m)
		})
	}
}

// Conda returns a prefix with packages from conda-forge. It stays in build/ for the next run.
func Conda(t *testing.T, name string, packages ...string) string {
	t.Helper()
	defer lock("conda-" + name)()
	prefix := filepath.Join(Repository, "build", "conda", name)
	if _, err := os.Stat(filepath.Join(prefix, "include")); err != nil {
		Need(t, "micromamba")
		Develop(t, "", append([]string{"micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)...)
	}
	return prefix
}

func (m MPI) IsOpenMPI() bool { return strings.HasPrefix(m.Name, "openmpi") }

func (m MPI) library() string { return map[bool]string{false: "mpi", true: "mpi_abi"}[m.Name == "abi"] }

func (m MPI) Compile(j *Job, source string, flags ...string) string {
	flags = append([]string{"-Wno-stringop-overflow"}, flags...)
	compilers := map[string][2]string{".c": {"mpicc.", "cc"}, ".cpp": {"mpicxx.", "c++"}}[filepath.Ext(source)]
	if m.Home == "" {
		return Compile(j.T, compilers[0]+m.Name, source, flags...)
	}
	if m.Name == "abi" {
		flags = append(flags, "-DMPI_ABI")
	}
	// Their own mpicc wants conda's compiler.
	lib := filepath.Join(m.Home, "lib")
	return Compile(j.T, compilers[1], source, append(flags, "-isystem", m.Home+"/include", "-L"+lib, "-Wl,-rpath,"+lib, "-l"+m.library())...)
}

// InOwnNetwork is the start of a command that has a network with nothing but loopback, and a /dev/shm that ends with it.
func (j *Job) InOwnNetwork(namespaces string) []string {
	j.Helper()
	Need(j.T, "ip")
	flags := "-nm" + namespaces
	if os.Getuid() != 0 {
		flags = "-Urnm" + namespaces
	}
	if exec.Command("unshare", flags, "true").Run() != nil {
		missing(j.T, "unshare with network namespaces")
	}
	return []string{"unshare", flags, "sh", "-c", `ip link set lo up && mount -t tmpfs none /dev/shm && exec "$@"`, "sh"}
}

func (m MPI) Launch(j *Job, ranks string, words ...string) *Process {
	j.Helper()
	return m.Command(j, ranks, words...).Start()
}

func (m MPI) Command(j *Job, ranks string, words ...string) *Process {
	j.Helper()
	launcher := []string{"mpirun." + m.Name}
	if m.Home != "" { // Open MPI 5 takes loopback only if there is nothing else
		launcher = append(j.InOwnNetwork(""), m.Home+"/bin/mpirun")
	}
	return j.Command(slices.Concat(launcher, m.flag, []string{"-n", ranks}, words)...)
}

func (m MPI) Run(j *Job, words ...string) Result {
	j.Helper()
	return m.Launch(j, "4", words...).Wait()
}

// Cluster runs a script of testdata in a network of its own.
func (j *Job) Cluster(script string, words ...string) Result {
	j.Helper()
	return j.StartCluster(script, words...).Wait()
}

func (j *Job) StartCluster(script string, words ...string) *Process {
	j.Helper()
	return j.Start(slices.Concat(j.InOwnNetwork("u"), []string{Data(script)}, words)...)
}

// Traced is the start of a command that logs every MPI call to logs/.
func Traced(words ...string) []string {
	return append([]string{Hpclog(), "run", "--trace", "mpi", "--output", "logs/run.%r.log", "--"}, words...)
}

// Melt runs LAMMPS on two ranks, and returns its table of temperatures and energies.
func (j *Job) Melt(words ...string) []string {
	j.Helper()
	const input = "/usr/share/lammps/examples/melt/in.melt"
	Need(j.T, "lmp", "mpirun.openmpi")
	NeedFile(j.T, input)
	out := j.With(MPIs[0].Env...).With("TMPDIR=" + ShortFolder(j.T)).
		Run(slices.Concat([]string{"mpirun.openmpi", "--oversubscribe", "-n", "2"}, words, []string{"lmp", "-in", input})...).Quiet().Stdout
	_, table, _ := strings.Cut(out, "Step ")
	table, _, _ = strings.Cut(table, "Loop time")
	return strings.Fields(table)
}
