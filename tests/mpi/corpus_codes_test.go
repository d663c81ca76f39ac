//go:build linux && slow

package mpi

import (
	"os"
	"slices"
	"strings"

	. "github.com/hpclog/hpclog/tests/harness"
)

// Real simulation codes, each on an input of testdata/codes that is sound, and on some that are spoilt. Control groups need root, and so are here too.

// code is how to run one. Its command is a script in which "$@" is the launcher with hpclog run.
type code struct {
	name, needs, command string
	ranks                string
	spoilt               []spoilt
}

// spoilt is a script that changes the input, and what the verdict must then be.
type spoilt struct{ name, change, outcome, blamed, cause string }

var codes = []code{
	{"espresso", "pw.x", `"$@" pw.x -in silicon.in`, "1", []spoilt{
		{"unconverged", `sed -i 's/= 50/= 2/' silicon.in`, "failed", "0", `convergence NOT achieved after 2 iterations`},
		{"atoms_overlap", `sed -i 's/0.25/0/g' silicon.in`, "failed", "0", `Error in routine check_atoms \(1\): atoms # 1 and # 2 overlap`},
	}},
	{"lammps", "lmp", `"$@" lmp -in argon.in`, "1", []spoilt{
		{"loses_atoms", `sed -i 's/0.005/0.5/' argon.in`, "failed", "0", `ERROR: Lost atoms: original 500`},
	}},
	{"gromacs", "gmx_mpi", `gmx solvate -cs spc216.gro -box 3 -o conf.gro -p topol.top && gmx grompp -f water.mdp -maxwarn 9 && "$@" gmx_mpi mdrun $(cat flags)`, "2", []spoilt{
		{"unconverged", `sed -i 's/= md/= steep/' water.mdp`, "succeeded", "", `in doubt(?s:.*)Steepest Descents did not converge`},
	}},
	{"gromacs", "gmx_mpi", `"$@" gmx_mpi mdrun -s absent`, "1", []spoilt{
		{"lacks_input", ``, "failed", "0", `Error in user input: .*File 'absent' does not exist`},
	}},
	{"foam", "icoFoam", `blockMesh && "$@" icoFoam`, "1", []spoilt{
		{"unknown_solver", `sed -i s/PCG/PGC/ system/fvSolution`, "failed", "0", `FOAM FATAL IO ERROR: Unknown symmetric matrix solver type PGC`},
		{"diverges", divergingFoam + `; export FOAM_SIGFPE=false`, "failed", "0", `first NaN: smoothSolver: Solving for Ux.*Final residual = -?nan`},
		{"traps", divergingFoam, "failed", "0", `SIGFPE \(floating point exception\), FPE_FLT`},
	}},
	{"petsc", "pkg-config", `mpicc.openmpi -g laplace.c $(pkg-config --cflags --libs PETSc) -o laplace && "$@" ./laplace -ksp_converged_reason $(cat flags)`, "2", []spoilt{
		{"bad_row", `echo -past 1 >flags`, "failed", "1", `laplace.c:15 .*PETSC ERROR: Argument out of range: Row too large`},
		{"unconverged", `echo -pc_type none -ksp_max_it 2 >flags`, "succeeded", "", `in doubt(?s:.*)DIVERGED_ITS`},
	}},
	{"h5py", "/usr/bin/python3", `"$@" /usr/bin/python3 store.py $(cat flags)`, "1", []spoilt{
		{"lacks_dataset", `echo velocity >flags`, "failed", "0", `KeyError: .*'velocity' doesn't exist`},
	}},
}

const divergingFoam = `sed -i 's/deltaT 0.004; endTime 0.2/deltaT 5; endTime 5000/' system/controlDict; sed -i s/0.01/1e-8/ constant/transportProperties`

func (r trial) simulate(c code, change string) {
	Need(r.T, c.needs, "mpirun.openmpi")
	r.Must(os.CopyFS(r.Dir, os.DirFS(Data("codes/"+c.name))))
	r.Write("flags", "")
	env := append(slices.Clone(MPIs[0].Env), "TMPDIR="+ShortFolder(r.T), "HWLOC_COMPONENTS=-opencl", "OMP_NUM_THREADS=1", "WM_PROJECT_DIR=/usr/share/openfoam")
	r.With(env...).Shell(change+"\n"+c.command, "mpirun.openmpi", "--oversubscribe", "-n", c.ranks, Hpclog(), "run", "--record", "all", "--hang", "5m", "--")
}

func (r trial) inGroup(setting string, scenario ...string) {
	NeedRoot(r.T)
	NeedFile(r.T, "/sys/fs/cgroup/cpu/cpu.cfs_quota_us")
	r.Run(slices.Concat([]string{Data("in_group")}, strings.Fields(setting), []string{Hpclog(), "run", "--hang", "5m", Linked(r.T, limits)}, scenario)...)
}

func init() {
	for _, c := range codes {
		if !strings.Contains(c.command, "absent") {
			slowSerialRuns = append(slowSerialRuns, corpusRun{name: c.name, run: func(r trial) {
				r.simulate(c, "")
				r.scoreFlawless()
			}})
		}
		for _, s := range c.spoilt {
			slowSerialRuns = append(slowSerialRuns, corpusRun{name: c.name + "_" + s.name, run: func(r trial) {
				r.simulate(c, s.change)
				r.scoreCause(label{Outcomes: s.outcome, Blamed: s.blamed}, s.cause)
			}})
		}
	}
	slowSerialRuns = append(slowSerialRuns, []corpusRun{
		{name: "group_memory", run: func(r trial) {
			r.inGroup("memory memory.limit_in_bytes 128M", "grows")
			r.scoreCause(failedAlone, `limit on its control group's memory, 128 MiB\n.*--mem`)
		}},
		{name: "group_processes", run: func(r trial) {
			r.inGroup("pids pids.max 100", "starts_threads")
			r.scoreCause(failedAlone, `limit on its control group's processes and threads, 100\n.*pids.max`)
		}},
		{name: "slow_node", run: func(r trial) {
			Need(r.T, "mpirun.mpich")
			words := []string{"mpirun.mpich", "-n", "2", "-launcher", "rsh", "-launcher-exec", r.Path("remote"), "-hosts", "alpha,beta", Hpclog(), "run", "--hang", "5m", "--"}
			r.With("UCX_TLS=self,sm", "HWLOC_COMPONENTS=-opencl").Cluster("two_hosts", append(words, MPIs[1].Compile(r.Job, Data(misuse)), "lags")...).Exits(0)
			r.scoreWaste("slow node", `kept waiting for node beta \(rank 1\).*--exclude`)
		}},
		{name: "throttled", run: func(r trial) {
			r.inGroup("cpu cpu.cfs_quota_us 15000", "computes", "1", "4")
			r.scoreWaste("throttling", `allows only 0.15 cores`)
		}},
		{name: "pages", run: func(r trial) {
			r.inGroup("memory memory.limit_in_bytes 64M", "pages")
			r.scoreWaste("swapping", `waiting for pages from the disk.*64 MiB was full`)
		}},
	}...)
}
